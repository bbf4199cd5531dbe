"""Groups against planted truth."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_mutual_info_score as agreement

from contextures import InputError
from contextures.data.kinds import as_input
from contextures.exploring import space as space_module
from contextures.exploring.groups import find_groups
from contextures.exploring.space import Space
from contextures.exploring.typical import typical_of


def blobs(rng, sizes, width, apart=8.0):
    """Unit Gaussians, whose centres are at least `apart` from each other."""
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = rng.normal(size=(len(truth), width))
    rows[np.arange(len(truth)), truth % width] += apart * (1 + truth // width)
    return rows, truth


@pytest.mark.parametrize(
    ("sizes", "width"),
    [
        ([400, 400], 1),
        ([300, 300], 2),
        ([12, 12, 12], 5),
        ([500, 200, 100, 40], 10),
        ([40] * 30, 30),
        ([3000] * 3, 2),
    ],
)
def test_it_finds_planted_groups_and_their_number(rng, sizes, width):
    rows, truth = blobs(rng, sizes, width)
    groups = find_groups(Space.of_vectors(rows))
    assert groups.are_found
    assert len(groups.level) == len(sizes)
    assert agreement(truth, groups.level.of_rows) > 0.98


def test_groups_need_not_be_round():
    rows, truth = make_moons(800, noise=0.06, random_state=0)
    assert agreement(truth, find_groups(Space.of_vectors(rows)).level.of_rows) > 0.98


def test_it_finds_the_handwritten_digits():
    """k-means gets 0.74, when it is told their number."""
    rows, truth = load_digits(return_X_y=True)
    assert agreement(truth, find_groups(Space.of_vectors(rows)).level.of_rows) > 0.82


def test_an_island_does_not_hide_the_groups_of_the_mainland(rng):
    rows, truth = load_digits(return_X_y=True)
    rows = np.vstack([rows, rng.normal(100, 3, (400, 64))])
    found = find_groups(Space.of_vectors(rows)).level.of_rows
    assert agreement(truth, found[: len(truth)]) > 0.8


def test_coarser_levels_join_the_groups_that_lie_close(rng):
    rows, truth = blobs(rng, [60] * 6, 8)
    rows[:, -1] += 60 * (truth >= 3)
    levels = find_groups(Space.of_vectors(rows)).levels
    assert agreement(truth >= 3, levels[0].of_rows) == 1


@given(st.integers(1, 60), st.integers(1, 4), st.integers(0, 1000), st.data())
def test_any_rows_get_nested_levels_and_the_number_asked_for(n_rows, width, seed, data):
    rng = np.random.default_rng(seed)
    rows = rng.integers(rng.choice([2, 5, 1000]), size=(n_rows, width)).astype(float)
    _, copy_of = np.unique(rows, axis=0, return_inverse=True)
    asked = data.draw(st.none() | st.integers(1, copy_of.max() + 1))
    groups = find_groups(Space.of_vectors(rows), asked)

    assert len(groups.level) == (asked or len(groups.level))
    for coarse, fine in pairwise(groups.levels):
        assert len(coarse) < len(fine) == len(set(zip(coarse.of_rows, fine.of_rows, strict=True)))
    for level in groups.levels:
        assert len(level.sizes) == len(level)
        assert level.sizes[-1] > 0 and (np.diff(level.sizes) <= 0).all()
        assert len(set(zip(copy_of, level.of_rows, strict=True))) == copy_of.max() + 1
        for group, typical in enumerate(level.typical):
            assert set(level.of_rows[typical]) == {group}
            assert len(set(copy_of[typical])) == len(typical)


def test_many_groups_can_be_asked_for(rng):
    assert len(find_groups(Space.of_vectors(rng.normal(size=(400, 3))), 350).level) == 350


@pytest.mark.parametrize(("asked", "finding"), [(1300, "1,200 rows differ"), (1001, "at most")])
def test_an_impossible_number_is_refused(rng, asked, finding):
    with pytest.raises(InputError, match=finding):
        find_groups(Space.of_vectors(rng.normal(size=(1200, 2))), asked)


def test_copies_count_in_the_sizes_and_change_no_group(rng):
    rows, truth = blobs(rng, [200, 100, 50], 6)
    copied = np.append(np.arange(len(rows)), np.full(3000, np.argmax(truth == 2)))
    level = find_groups(Space.of_vectors(rows[copied])).level
    assert level.sizes.tolist() == [3050, 200, 100]


def test_far_rows_and_the_unit_change_no_group(rng):
    rows, truth = blobs(rng, [150] * 3, 6)
    with_far = np.vstack([rows, 1e4 * np.eye(6)[:2]])
    for scaled in (with_far, 1e-6 * with_far + 1e-3):
        found = find_groups(Space.of_vectors(scaled)).level.of_rows
        assert agreement(truth, found[: len(rows)]) > 0.98


def test_rows_outside_the_core_join_their_group(rng, monkeypatch):
    monkeypatch.setattr(space_module, "_MOST_CORE_ROWS", 400)
    rows, truth = blobs(rng, [1500, 1000, 500], 6)
    level = find_groups(Space.of_vectors(rows)).level
    assert np.array_equal(level.of_rows, truth)
    assert [set(truth[typical]) for typical in level.typical] == [{0}, {1}, {2}]


def test_the_same_seed_gives_the_same_groups(rng):
    rows = rng.normal(size=(200, 4))
    first, again = (find_groups(Space.of_vectors(rows, seed=3), 5) for _ in range(2))
    assert np.array_equal(first.level.of_rows, again.level.of_rows)


def test_a_named_text_alone_decides(rng):
    topics = [[f"{topic}{letter}" for letter in "abcdefghijklmno"] for topic in ("xx", "yy", "zz")]
    numbers, _ = blobs(rng, [120, 120], 12)
    truth = rng.integers(3, size=len(numbers))
    frame = pd.DataFrame(numbers).add_prefix("number ")
    frame["note"] = [" ".join(rng.choice(topics[topic], 6)) for topic in truth]
    space = Space.of(as_input(frame), text="note")
    assert space.columns == ["note"]
    assert agreement(truth, find_groups(space).level.of_rows) > 0.98


def test_typical_rows_are_central_and_no_near_copies(rng):
    rows = rng.normal(size=(200, 20))
    rows[:10] = 0.5 * rows[0] + 1e-3 * rng.normal(size=(10, 20))
    typical = typical_of(rows, centre_of_all=np.full(20, 5.0))
    assert len(typical) == 12 and np.count_nonzero(typical < 10) == 1
    from_centre = np.linalg.norm(rows - rows.mean(axis=0), axis=1)
    assert from_centre[typical].max() < np.quantile(from_centre, 0.15)
