"""Noise is not passed off as groups, and groups of the same kinds of rows are not missed."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from contextures.data.kinds import as_input
from contextures.exploring.evidence import holds_groups
from contextures.exploring.groups import find_groups
from contextures.exploring.noise import Cloud, with_words_shuffled
from contextures.exploring.space import Space

N_ROWS = 600


def categories(rng, count, kinds=None):
    """Columns of three values. With `kinds`, four cells in five tell the row's kind."""
    codes = rng.integers(3, size=(count, N_ROWS))
    if kinds is not None:
        codes = np.where(rng.random(codes.shape) < 0.8, kinds, codes)
    return pd.DataFrame(np.array(["red", "green", "blue"])[codes.T]).add_prefix("colour ")


def independent_columns(rng):
    return categories(rng, 2).assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=N_ROWS), "D"),
        spent=rng.exponential(size=N_ROWS) * (rng.random(N_ROWS) < 0.5),
        height=np.where(rng.random(N_ROWS) < 0.2, np.nan, rng.normal(size=N_ROWS)),
        visits=rng.poisson(2, N_ROWS),
    )


def species(rng):
    kinds = rng.integers(3, size=N_ROWS)
    return categories(rng, 1).assign(
        species=np.array(["gull", "tern", "skua"])[kinds],
        beak=3 * kinds + rng.normal(size=N_ROWS),
        wing=4 * (kinds == 1) + rng.normal(size=N_ROWS),
    )


def texts(rng, n_topics):
    """Six words each. Some words are far more common than others, as in any language."""
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(240)])
    chances = 1 / np.arange(1, len(words) // n_topics + 1)
    topics = words.reshape(n_topics, -1)[rng.integers(n_topics, size=N_ROWS)]
    dealt = [rng.choice(topic, 6, p=chances / chances.sum()) for topic in topics]
    return pd.DataFrame({"text": [" ".join(each) for each in dealt]})


NOISE = {
    "a line": lambda rng: rng.normal(size=(N_ROWS, 1)),
    "a slanted Gaussian": lambda rng: rng.normal(size=(N_ROWS, 20)) @ rng.normal(size=(20, 20)),
    "few wide rows": lambda rng: rng.normal(size=(40, 300)),
    "a square": lambda rng: rng.random((N_ROWS, 2)),
    "skewed columns": lambda rng: rng.lognormal(size=(N_ROWS, 10)),
    "ratings": lambda rng: rng.integers(5, size=(N_ROWS, 4)).astype(float),
    "copies": lambda rng: np.repeat(rng.normal(size=(100, 5)), 20, axis=0),
    "sparse counts": lambda rng: sp.csr_array(rng.poisson(0.05, (N_ROWS, 200)).astype(float)),
    "categories": lambda rng: categories(rng, 6),
    "columns of every kind": independent_columns,
    "shuffled words": lambda rng: texts(rng, 1),
}
GROUPS = {
    "categories": lambda rng: categories(rng, 10, rng.integers(3, size=N_ROWS)),
    "a category that goes with numbers": species,
    "topics": lambda rng: texts(rng, 4),
    "one column of many": lambda rng: np.column_stack(
        [rng.normal(size=(N_ROWS, 9)), rng.normal(7 * rng.integers(2, size=N_ROWS))]
    ),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_holds_no_groups(rng, kind):
    assert not holds_groups(Space.of(as_input(NOISE[kind](rng))))


@pytest.mark.parametrize("kind", GROUPS)
def test_groups_are_told_from_noise(rng, kind):
    assert holds_groups(Space.of(as_input(GROUPS[kind](rng))))


def test_noise_is_one_group_unless_more_are_asked_for(rng):
    space = Space.of_vectors(rng.normal(size=(300, 5)))
    unasked, asked = find_groups(space), find_groups(space, 4)
    assert (len(unasked.level), len(asked.level)) == (1, 4)
    assert not unasked.are_found and not asked.are_found
    assert len(unasked.levels) > 1


def test_a_cloud_keeps_correlations_and_ties_and_closes_valleys(rng):
    shared = rng.normal(size=2000)
    two_peaks = rng.normal(10 * rng.integers(2, size=2000))
    rows = np.column_stack([shared, shared + rng.normal(size=2000), two_peaks, shared.round()])
    drawn = Cloud(rows, np.zeros(4, bool), rng).draw()
    assert np.corrcoef(drawn.T)[0, 1] == pytest.approx(0.5**0.5, abs=0.05)
    assert set(drawn[:, 3]) <= set(rows[:, 3])
    own, closed = (np.diff(np.quantile(each[:, 2], [0.2, 0.4, 0.6])) for each in (rows, drawn))
    assert own[1] > 4 * own[0] and closed[1] < 2 * closed[0]


def test_a_shuffle_keeps_the_words_and_the_lengths(rng):
    frame = texts(rng, 4)
    shuffled = with_words_shuffled(as_input(frame).table(), ["text"], rng).frame["text"].str.split()
    assert shuffled.map(len).eq(6).all()
    assert sorted(shuffled.sum()) == sorted(frame["text"].str.split().sum())
    assert (shuffled != frame["text"].str.split()).mean() > 0.99
