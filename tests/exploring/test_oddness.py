import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from contextures import Sequences
from contextures.data.kinds import as_input
from contextures.exploring.oddness import find_oddness
from contextures.exploring.space import Space


def oddness_of(rows):
    data = as_input(rows)
    return find_oddness(data, Space.of(data))


def reasons_of(rows):
    return {odd.row: odd.reason for odd in oddness_of(rows).oddest}


def test_oddness_is_the_mean_distance_to_ten_neighbours(rng):
    rows = rng.normal(size=(200, 3))
    distances = np.sort(cdist(rows, rows))[:, 1:11].mean(axis=1)
    oddness = oddness_of(rows)
    assert oddness.of_rows == pytest.approx(distances / np.median(distances), rel=1e-4)
    assert oddness.oddest[0].row == distances.argmax()
    assert oddness.oddest[0].nearest == cdist(rows, rows)[distances.argmax()].argsort()[1]


def test_no_row_of_even_noise_stands_out(rng):
    assert oddness_of(rng.random((1000, 8))).n_standing_out == 0


def test_the_reason_names_the_wrong_cell(rng):
    height = rng.normal(170, 10, 600).round()
    frame = pd.DataFrame(
        {"height": height, "weight": (height - 100 + rng.normal(size=600)).round()}
    )
    frame["age"] = rng.integers(20, 70, 600)
    frame["size"] = np.where(height > 170, "large", "small")
    frame.loc[3, "age"] = 455
    frame.loc[4] = [190, 90, 45, "small"]
    oddness = oddness_of(frame)
    reasons = {odd.row: odd.reason for odd in oddness.oddest}
    assert (oddness.oddest[0].row, oddness.oddest[0].stands_out) == (3, True)
    assert reasons[3].startswith("age is 455, the highest of all, where similar rows mostly have 6")
    assert "height" not in reasons[3]
    assert reasons[4].startswith("size is small, where similar rows have large.")


def test_copies_of_an_odd_row_are_odd_and_listed_once(rng):
    rows = np.vstack([rng.random((200, 8)), np.full((3, 8), 5)])
    oddness = oddness_of(rows)
    assert oddness.n_standing_out == 3
    assert [odd.row for odd in oddness.oddest if odd.stands_out] == [200]


def test_odd_texts_say_how(rng):
    words = ["card", "payment", "refund", "failed", "where", "account", "late", "please", "help"]
    texts = [" ".join(rng.choice(words, 7)) for _ in range(300)]
    texts += ["Где моя карта и мои деньги сейчас", "4829 1193 5521 0093 7741 2210", "ok"]
    texts += ["bake the lasagne until golden and serve"]
    oddness = oddness_of(pd.DataFrame({"text": texts}))
    reasons = {odd.row: odd.reason for odd in oddness.oddest if odd.stands_out}
    assert sorted(reasons) == [300, 301, 302, 303]
    assert "another script" in reasons[300]
    assert "digits" in reasons[301]
    assert "shorter" in reasons[302]
    assert "lasagne" in reasons[303]


def test_odd_photos_say_how(rng):
    smooth = gaussian_filter(rng.normal(size=(60, 32, 32, 3)), (0, 2, 2, 0))
    photos = (150 + 150 * smooth).clip(0, 255).astype(np.uint8)
    photos[0] = 255
    photos[1] //= 4
    photos[2] = rng.integers(256, size=(32, 32, 1))
    reasons = reasons_of(photos)
    assert "blank" in reasons[0]
    assert "darker" in reasons[1]
    assert "grainy" in reasons[2]


def test_odd_recordings_say_how(rng):
    waves = [np.sin(np.arange(2000) * pitch) / 2 for pitch in rng.uniform(0.2, 0.3, 40)]
    waves[0] /= 1000
    waves[1] = rng.normal(0, 0.3, 2000)
    reasons = reasons_of(Sequences(waves, rate=8000))
    assert "quieter" in reasons[0]
    assert "shriller" in reasons[1]


@given(st.integers(2, 30), st.sampled_from([1, 3, 25, 200]), st.booleans(), st.integers(0, 99))
def test_any_matrix_gets_finite_oddness_and_reasons(n_rows, width, is_sparse, seed):
    rows = np.random.default_rng(seed).integers(2, size=(n_rows, width)).astype(float)
    oddness = oddness_of(sp.csr_array(rows) if is_sparse else rows)
    assert np.isfinite(oddness.of_rows).sum() == n_rows
    assert all(odd.reason.endswith(".") and odd.nearest != odd.row for odd in oddness.oddest)


def test_no_reason_names_a_cell_that_similar_rows_have_too(rng):
    frame = pd.DataFrame(rng.integers(0, 3, (150, 14))).add_prefix("n")
    reasons = " ".join(reasons_of(frame).values())
    said = re.findall(r"is (\d), where similar rows mostly have (\d)(?: to (\d))?", reasons)
    assert said and not any(low <= own <= (high or low) for own, low, high in said)
