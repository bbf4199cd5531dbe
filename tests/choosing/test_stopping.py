"""The rule to stop, on searches whose truth is known."""

import numpy as np
import pytest

from contextures.choosing.stopping import Stretches, fewest_that_fail, most_left, time_of


def is_ever_wrong(total, n_hidden, recall, rng):
    """The ranking finds all but `n_hidden` at once, and those by chance.

    The bound is lowest just before a find, so looking there is as bad as looking after every row.
    """
    times = [0.0] * (total - n_hidden)
    for n_left in range(n_hidden, 0, -1):
        times.append(rng.exponential(1 / n_left))
        stretches = Stretches(np.array(times), times[-1])
        if most_left(stretches, total - n_left, n_left, recall) < n_left:
            return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("total", "n_hidden", "recall"), [(30, 30, 0.95), (110, 12, 0.95), (40, 20, 0.8)]
)
def test_the_bound_seldom_fails_however_often_one_looks(total, n_hidden, recall):
    rng = np.random.default_rng(0)
    n_wrong = sum(is_ever_wrong(total, n_hidden, recall, rng) for _ in range(500))
    assert 5 <= n_wrong <= 33  # a risk of 5% gives more in 1 case of 20; none would be too timid


@pytest.mark.parametrize(("total", "fewest"), [(1, 1), (19, 1), (20, 2), (40, 3), (100, 6)])
def test_the_misses_that_spoil_a_recall(total, fewest):
    assert fewest_that_fail(total, 0.95) == fewest
    assert (total - fewest) / total < 0.95 <= (total - fewest + 1) / total


def test_reading_half_of_the_unread_rows_takes_log_2():
    assert time_of(np.arange(501, 1001)).sum() == pytest.approx(np.log(2))


def test_without_evidence_any_row_may_be_left():
    assert most_left(Stretches(np.zeros(6), 0.0), 5, 900, 0.95) == 900


def test_the_bound_falls_as_a_stretch_grows():
    start = Stretches(np.full(41, 0.001), 0.001)
    bounds = [most_left(start.after(time), 40, 2000, 0.95) for time in (0.05, 0.2, 0.6, 1.2)]
    assert bounds == sorted(set(bounds), reverse=True) and bounds[-1] == 2
