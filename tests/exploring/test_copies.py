import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from contextures import Sequences
from contextures.data.kinds import as_input
from contextures.exploring.copies import Copies, find_copies
from contextures.exploring.space import Space


def copies_in(rows, **options):
    data = as_input(rows)
    return find_copies(data, Space.of(data, **options))


def named(copies):
    """Each copy's row, with the row that it repeats."""
    return {row: int(of) for row, of in enumerate(copies.duplicate_of) if of >= 0}


def sentences(rng, count, n_words=12):
    words = ["".join(rng.choice(list("abcdefghilmnoprstu"), 5)) for _ in range(150)]
    return [" ".join(rng.choice(words, n_words)) for _ in range(count)]


def test_edited_texts_are_copies_and_shuffled_words_are_not(rng):
    texts = sentences(rng, 120)
    edited = [
        texts[0],
        texts[1].upper() + "!!",
        texts[2][:20] + "x" + texts[2][21:],
        texts[3] + " Sent from my phone",
        texts[4].partition(" ")[2],
    ]
    same_words = " ".join(texts[5].split()[::-1])
    copies = copies_in(pd.DataFrame({"text": [*texts, *edited, same_words]}))
    assert named(copies) == {120 + row: row for row in range(5)}
    assert (copies.n_exact, copies.n_near) == (1, 4)


def test_texts_of_one_pattern_are_no_copies(rng):
    names = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 10)) for _ in range(100)]
    texts = [f"Who was the first president of the republic of {name}?" for name in names]
    assert not named(copies_in(pd.DataFrame({"text": texts})))


def test_many_copies_of_one_text_are_one_family(rng):
    texts = sentences(rng, 100)
    texts += [f"{texts[7]} {number}" for number in range(40)]
    families = copies_in(pd.DataFrame({"text": texts})).families()
    assert {7, *range(100, 140)} == set(np.concatenate(families))
    assert len(families) == 1


def test_blank_texts_and_unknown_words_are_no_copies(rng):
    texts = [*sentences(rng, 60), "", "", None, "ЖЖЖ", "ΩΩΩ", ":)", ":("]
    assert not named(copies_in(pd.DataFrame({"text": texts})))


def test_a_long_text_is_compared_at_its_end_too(rng):
    texts = sentences(rng, 30, n_words=600)
    texts += [texts[0] + " Regards", texts[1][:1800] + texts[2][1800:]]
    assert named(copies_in(pd.DataFrame({"text": texts}))) == {30: 0}


def test_only_the_named_text_decides(rng):
    texts = sentences(rng, 50)
    frame = pd.DataFrame({"note": [*texts, texts[3]], "price": rng.normal(size=51)})
    assert named(copies_in(frame, text="note")) == {50: 3}


def test_a_row_with_one_changed_cell_or_rounded_numbers_is_a_copy(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 7)), columns=list("abcdefg"))
    frame["town"] = rng.choice(["Oslo", "Rome", "Bern"], 400)
    changed = frame.iloc[[2]].assign(c=frame["c"][2] + 0.7)
    shouted = frame.iloc[[3]].assign(town=frame["town"][3].upper())
    copies = copies_in(pd.concat([frame, frame.iloc[[1]].round(2), changed, shouted]))
    assert named(copies) == {400: 1, 401: 2, 402: 3}
    assert copies.is_exact[400:].tolist() == [False, False, True]


@pytest.mark.parametrize("width", [1, 2, 5, 30])
def test_random_numbers_hold_no_copies(width, rng):
    assert not named(copies_in(rng.normal(size=(1500, width))))


def test_a_curve_in_many_columns_holds_no_copies(rng):
    """Its close rows agree in every column, so only the lack of a gap can tell."""
    times = rng.random((1000, 1))
    assert not named(copies_in(np.sin(times * np.arange(1, 11))))


def test_people_who_share_a_town_and_an_age_are_no_copies(rng):
    frame = pd.DataFrame(
        {
            "email": [f"{text}@example.org" for text in sentences(rng, 300, n_words=1)],
            "town": rng.choice(["Oslo", "Rome", "Bern"], 300),
            "age": rng.integers(20, 60, 300),
        }
    )
    frame["email"] = [f"{row}{email}" for row, email in enumerate(frame["email"])]
    assert named(copies_in(pd.concat([frame, frame.iloc[[9]]]))) == {300: 9}


def test_a_row_under_a_new_name_is_a_copy_if_its_cells_are_telling(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd"))
    frame["order"] = [f"ORD-{row}" for row in range(200)]
    copies = copies_in(pd.concat([frame, frame.iloc[[5]].assign(order="ORD-999")]))
    assert named(copies) == {200: 5}
    assert copies.n_exact == 0


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=2, max_size=30))
def test_exact_copies_are_those_that_a_list_finds(rows):
    truth = {at: rows.index(row) for at, row in enumerate(rows) if rows.index(row) < at}
    copies = copies_in(np.array(rows, float))
    assert named(copies) == truth
    assert copies.n_near == 0


def test_families_follow_copies_of_copies():
    copies = Copies(np.array([-1, -1, 1, -1, 2, 0, 4]), np.zeros(7, bool))
    assert [family.tolist() for family in copies.families()] == [[1, 2, 4, 6], [0, 5]]
    assert len(copies.families(1)) == 1


def photos(rng, count):
    blurred = gaussian_filter(rng.normal(size=(count, 64, 64, 1)), (0, 3, 3, 0))
    return (128 + 400 * blurred + [40, 0, -40]).clip(0, 255).astype(np.uint8)


def test_resized_recompressed_and_cropped_photos_are_copies(rng):
    originals = photos(rng, 40)
    first, second, third, fourth = map(Image.fromarray, originals[:4])
    second.save(saved := io.BytesIO(), "jpeg", quality=30)
    changed = [first.resize((40, 40)), Image.open(saved), third.crop((3, 1, 62, 60))]
    changed.append(fourth.convert("L").convert("RGB"))
    recoloured = originals[4, ..., ::-1]
    more = [*(np.asarray(photo.resize((64, 64))) for photo in changed), recoloured]
    copies = copies_in(np.concatenate([originals, more]))
    assert named(copies) == {40 + row: row for row in range(4)}


def test_a_second_shot_that_has_moved_is_no_copy(rng):
    scenes = photos(rng, 30)
    moved = scenes[:1, 3:63, :60]
    assert not named(copies_in(np.concatenate([scenes[:, :60, :60], moved])))


def test_plain_photos_of_different_shades_are_no_copies(rng):
    plain = np.stack([np.full((64, 64, 3), shade, np.uint8) for shade in (0, 90, 255)])
    assert not named(copies_in(np.concatenate([photos(rng, 20), plain])))


def test_quieter_and_padded_recordings_are_copies(rng):
    times = np.arange(1000) / 8000
    notes = rng.uniform(200, 3000, (30, 5, 1))
    tunes = list(np.sin(2 * np.pi * notes * times).reshape(30, -1) / 2)
    tunes += [tunes[0] / 3 + rng.normal(0, 0.002, 5000), np.pad(tunes[1], (700, 1500))]
    assert named(copies_in(Sequences(tunes, rate=8000))) == {30: 0, 31: 1}
