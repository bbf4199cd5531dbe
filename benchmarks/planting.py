"""Near-copies of texts, photos, recordings and a table's rows, as they arise in use."""

import io
import string

import numpy as np
from PIL import Image, ImageEnhance

SIGNATURES = ("Thanks!", "Sent from my iPhone", "- Anna", "Regards, Tom", "pls help")
PREFIXES = ("RT @newsdesk:", "Re:", "Fwd:", "Hi,")
WORDS = ("really", "just", "now", "also", "the", "please")


def with_typos(text, rng):
    """One typo, and one more for each 60 characters."""
    letters = list(text)
    for at in rng.integers(len(letters), size=1 + len(letters) // 60):
        letter = rng.choice(list(string.ascii_lowercase))
        letters[at] = rng.choice(["", letter, letters[at] + letter])
    return "".join(letters)


def with_word(text, rng, n_removed):
    words = text.split()
    at = rng.integers(len(words))
    if len(words) == 1:  # a script without spaces
        at = rng.integers(len(text))
        return text[:at] + "非常" + text[at + 2 * n_removed :]
    return " ".join([*words[:at], rng.choice(WORDS), *words[at + n_removed :]])


def without_punctuation(text, rng):
    return text.translate(str.maketrans("", "", string.punctuation)) + "!!"


TEXT_CHANGES = {
    "case and spaces": lambda text, rng: text.upper().replace(" ", "  ", 1),
    "punctuation": without_punctuation,
    "typos": with_typos,
    "word added": lambda text, rng: with_word(text, rng, 0),
    "word changed": lambda text, rng: with_word(text, rng, 1),
    "signature": lambda text, rng: f"{text} {rng.choice(SIGNATURES)}",
    "prefix": lambda text, rng: f"{rng.choice(PREFIXES)} {text}",
}


def recoded(image, kind, **options):
    image.save(content := io.BytesIO(), kind, **options)
    return Image.open(content).convert("RGB")


def resized(image, rng):
    factor = rng.choice([0.5, 0.75, 1.5])
    return image.resize([round(side * factor) for side in image.size])


def cropped(image, rng):
    """Up to 8% is cut from each side."""
    left, top, right, bottom = rng.uniform(0, 0.08, 4) * np.tile(image.size, 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


def brightened(image, rng):
    return ImageEnhance.Brightness(image).enhance(rng.choice([0.8, 1.1, 1.2]))


PHOTO_CHANGES = {
    "resized": resized,
    "recompressed": lambda image, rng: recoded(image, "jpeg", quality=int(rng.integers(25, 60))),
    "other format": lambda image, rng: recoded(image, rng.choice(["gif", "webp"])),
    "cropped": cropped,
    "brightened": brightened,
    "several": lambda image, rng: recoded(resized(cropped(image, rng), rng), "jpeg", quality=60),
}

SOUND_CHANGES = {
    "quieter": lambda wave, rng: wave * rng.uniform(0.3, 0.8),
    "8 bits": lambda wave, rng: np.round(wave / abs(wave).max() * 127) / 127 * abs(wave).max(),
    "hiss": lambda wave, rng: wave + rng.normal(0, 0.02 * wave.std(), len(wave)),
    "trimmed": lambda wave, rng: wave[int(rng.uniform(0, 0.05) * len(wave)) :],
    "padded": lambda wave, rng: np.pad(wave, rng.integers(2000, size=2)),
}


def with_copies(items, changes, count, rng):
    """Return the items followed by copies, the item that each copies, and each one's change."""
    originals = rng.choice(len(items), count, replace=False)
    names = np.resize(list(changes), count)
    copies = [changes[name](items[at], rng) for at, name in zip(originals, names, strict=True)]
    return [*items, *copies], originals, names
