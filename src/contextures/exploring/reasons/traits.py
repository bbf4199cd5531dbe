"""Plain traits, such as length or darkness, in which a text, photo or recording is extreme."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import laplace

from contextures.data.input import Input
from contextures.exploring.contents import Content, joined_cells, photo_of, recording_of
from contextures.exploring.space import Space
from contextures.runtime.types import Array

_USUAL_ROWS = 300  # these show which values of a trait are usual
_EXTREME_SHARE = 0.01
_MOST_NAMED = 2
_PHOTO_SIDE = 96
_LEAST_CONTRAST = 2.0  # the deviation of values from 0 to 255
_JUDGED_CHARACTERS = 2000
_USUAL_TEXTS = 20_000  # these show which words are usual
_LEAST_WORD_LETTERS = 3
_LONGEST_WORD = 30
_N_QUOTED_WORDS = 4


@dataclass(frozen=True)
class PlainTrait:
    """A row is named as `low` or `high` if its measure is extreme, and `factor` from the median."""

    measure: Callable[[Any], float]
    low: str | None
    high: str | None
    factor: float = 2.0

    def words_for(self, item: Any, usual: Array) -> str | None:
        lowest, median, highest = np.quantile(usual, [_EXTREME_SHARE, 0.5, 1 - _EXTREME_SHARE])
        value = self.measure(item)
        if value <= lowest and value * self.factor < median:
            return self.low
        return self.high if value >= highest and value > median * self.factor else None


def _share_of(is_counted: Callable[[str], bool], text: str) -> float:
    """Return a share of the characters, raised by a tenth so that a mere few are never extreme."""
    characters = "".join(text[:_JUDGED_CHARACTERS].split())
    return 0.1 + sum(map(is_counted, characters)) / len(characters)


def _is_symbol(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"


def _repeats(text: str) -> float:
    """Return how many times a run of three characters occurs, on average, at the text's start."""
    runs = [text[at : at + 3] for at in range(min(len(text), 100))]
    return len(runs) / len(set(runs))


def _pixels(photo: Any) -> Array:
    return np.asarray(photo.resize((_PHOTO_SIDE, _PHOTO_SIDE)), np.float32)


def _sharpness(photo: Any) -> float:
    side = min(_PHOTO_SIDE, *photo.size)  # enlarging would smooth it
    grey = np.asarray(photo.convert("L").resize((side, side)), np.float32)
    return float((laplace(grey).std() + 1) / (grey.std() + 1))


def _crossings(recording: tuple[Array, int]) -> float:
    """Return how often the wave changes its sign in a second, which rises with pitch and hiss."""
    wave, rate = recording
    return float(np.diff(wave > wave.mean()).mean() * rate)


_TRAITS = {
    Content.TEXTS: [
        PlainTrait(len, "It is much shorter than most.", "It is much longer than most.", 3),
        PlainTrait(partial(_share_of, str.isdigit), None, "It is full of digits.", 3),
        PlainTrait(partial(_share_of, _is_symbol), None, "It is full of symbols.", 3),
        PlainTrait(partial(_share_of, str.isupper), None, "It is full of capitals.", 4),
        PlainTrait(_repeats, None, "It repeats itself."),
    ],
    Content.PHOTOS: [
        PlainTrait(
            lambda photo: _pixels(photo).mean(),
            "It is much darker than most.",
            "It is much brighter than most.",
            1.4,
        ),
        PlainTrait(_sharpness, "It is blurred or smooth.", "It is grainy or full of detail.", 1.7),
        PlainTrait(
            lambda photo: 1 + np.ptp(_pixels(photo), axis=2).mean(),
            "It has much less colour than most.",
            "It has much more colour than most.",
        ),
        PlainTrait(
            lambda photo: photo.width / photo.height,
            "It is much narrower than most.",
            "It is much wider than most.",
            1.5,
        ),
    ],
    Content.RECORDINGS: [
        PlainTrait(
            lambda recording: recording[0].std(),
            "It is much quieter than most.",
            "It is much louder than most.",
        ),
        PlainTrait(
            lambda recording: len(recording[0]) / recording[1],
            "It is much shorter than most.",
            "It is much longer than most.",
        ),
        PlainTrait(_crossings, "It is much deeper than most.", "It is much shriller than most."),
    ],
}
_UNLIKE_ALL = {
    Content.TEXTS: "No other text says anything like it.",
    Content.PHOTOS: "No other photo shows anything like it.",
    Content.RECORDINGS: "No other recording sounds like it.",
}


def odd_traits(data: Input, space: Space, rows: Array, content: Content) -> tuple[list[str], Array]:
    """Say for each of some input `rows` what makes it odd, and mark those that hold nothing."""
    drawn = space.sample.rng("usual rows").permutation(len(data))
    usual_items = [item for item in _items(data, space, drawn[:_USUAL_ROWS], content) if item]
    traits = _TRAITS[content] if usual_items else []
    usual = [np.array([trait.measure(item) for item in usual_items]) for trait in traits]
    vocabulary = None
    if content is Content.TEXTS:
        others = np.setdiff1d(drawn[:_USUAL_TEXTS], rows)
        vocabulary = _Vocabulary.of(_items(data, space, others, content))

    def reason(item: Any) -> str:
        if emptiness := _emptiness(item, content):
            return emptiness
        found = [trait.words_for(item, values) for trait, values in zip(traits, usual, strict=True)]
        if vocabulary:
            found = [*found, vocabulary.of_words(item)]
            if script := vocabulary.of_script(item):
                return script
        return " ".join([words for words in found if words][:_MOST_NAMED]) or _UNLIKE_ALL[content]

    items = _items(data, space, rows, content)
    are_empty = np.array([_emptiness(item, content) is not None for item in items])
    return [reason(item) for item in items], are_empty


def _emptiness(item: Any, content: Content) -> str | None:
    if item is None:
        return "Its file cannot be read."
    if content is Content.RECORDINGS:
        return None if np.ptp(item[0]) else "It is silent."
    if content is Content.PHOTOS:
        is_plain = _pixels(item).std(axis=(0, 1)).max() < _LEAST_CONTRAST
        return "It is blank." if is_plain else None
    return None if item else "It is blank."


def _items(data: Input, space: Space, rows: Array, content: Content) -> list[Any]:
    """Return the rows' texts, photos or recordings, with None for a file that cannot be read."""
    if content is Content.TEXTS:
        return joined_cells(data.plain_part(rows), space.columns).tolist()
    if content is Content.RECORDINGS:
        return [recording_of(view) for view in data.views(rows)]
    return [_small_photo(photo_of(view, _PHOTO_SIDE)) for view in data.views(rows)]


def _small_photo(photo: Any) -> Any:
    if photo is not None:
        photo.thumbnail((2 * _PHOTO_SIDE, 2 * _PHOTO_SIDE))
    return photo


@dataclass(frozen=True)
class _Vocabulary:
    """The `words` that ordinary texts use, and the `scripts` that they are written in."""

    words: set[str]
    scripts: set[str | None]

    @classmethod
    def of(cls, texts: list[str]) -> "_Vocabulary":
        words = {word for text in texts for word in _words(text)}
        scripts = Counter(map(_script, texts[:: 1 + len(texts) // _USUAL_ROWS]))
        least = _EXTREME_SHARE * scripts.total()
        return cls(words, {script for script, count in scripts.items() if count > least})

    def of_script(self, text: str) -> str | None:
        script = _script(text)
        return None if script in {None, *self.scripts} else "It is in another script than most."

    def of_words(self, text: str) -> str | None:
        unusual = Counter(word for word in _words(text) if word not in self.words)
        quoted = ", ".join(word for word, _ in unusual.most_common(_N_QUOTED_WORDS))
        return f"It has unusual words: {quoted}." if unusual else None


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", text[:_JUDGED_CHARACTERS].casefold())
    return [word for word in words if _LEAST_WORD_LETTERS <= len(word) <= _LONGEST_WORD]


def _script(text: str) -> str | None:
    """Name the script of most of a text's first letters, such as "LATIN"."""
    letters = filter(str.isalpha, text[:200])
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in letters)
    return max(scripts, key=scripts.__getitem__, default=None)
