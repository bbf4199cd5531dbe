"""The filled file's interval, beside simulations in which the truth is known."""

import numpy as np
import pytest

from contextures.evaluation.whole_file import FileRows
from contextures.learning.scores import PairedScores
from contextures.targets.metrics import METRICS, wilson

RUNS = 200
TESTED = 100


def covers(stated, truth):
    return stated.low - 1e-9 <= truth <= stated.high + 1e-9


@pytest.mark.parametrize("n_predicted", [1, 10, 5000])
@pytest.mark.parametrize("accuracy", [0.7, 0.98])
def test_it_covers_the_accuracy_of_few_rows_and_of_many(rng, n_predicted, accuracy):
    rows, n_covered = FileRows(TESTED, n_predicted), 0
    n_right = rng.binomial(TESTED, accuracy, RUNS)
    for count, n_runs in zip(*np.unique(n_right, return_counts=True), strict=True):
        tested = wilson(count / TESTED, 0.64 * TESTED)
        stated = rows.score(METRICS["accuracy"], tested)
        truths = (TESTED + rng.binomial(n_predicted, accuracy, n_runs)) / (TESTED + n_predicted)
        n_covered += sum(covers(stated, truth) for truth in truths)
        assert stated.high - stated.low <= tested.high - tested.low
    assert n_covered >= 0.93 * RUNS


def test_it_covers_the_error_of_a_few_amounts(rng):
    n_predicted, n_covered, rmse = 5, 0, METRICS["rmse"]
    for _ in range(RUNS):
        misses, later = rng.laplace(size=TESTED), rng.laplace(size=n_predicted)
        scores = PairedScores(rmse, np.zeros(TESTED), np.arange(TESTED), rng, draws=200)
        stated = FileRows(TESTED, n_predicted).score(rmse, scores.score(misses[:, None]), misses**2)
        n_covered += covers(stated, np.sqrt((later**2).sum() / (TESTED + n_predicted)))
    assert n_covered >= 0.93 * RUNS


def test_it_allows_for_the_hard_rows_having_been_chosen():
    """Of 600 rows, the 200 chosen ones would be wrong half the time, and the others seldom."""
    tested = wilson(1 - (200 * 0.5 + 400 * 0.1) / 600, TESTED)
    truth = 1 - 400 * 0.1 / (600 + TESTED)
    for n_chosen, is_covered in [(200, True), (0, False)]:
        stated = FileRows(200 + TESTED, 400, n_chosen).score(METRICS["accuracy"], tested)
        assert covers(stated, truth) == is_covered


def test_it_allows_for_the_plain_rows_having_been_labelled_from_a_search():
    """Of 2,000 rows, the 1,400 searched ones would seldom be wrong, and the others often."""
    tested = wilson(1 - (1400 * 0.06 + 600 * 0.4) / 2000, TESTED)
    truth = 1 - 600 * 0.4 / (2000 + TESTED)
    for n_searched, is_covered in [(1400, True), (0, False)]:
        rows = FileRows(1400 + TESTED, 600, n_searched=n_searched)
        assert covers(rows.score(METRICS["accuracy"], tested), truth) == is_covered
