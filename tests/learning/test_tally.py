"""Corrected means and their intervals, against closed forms and simulations."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest, ttest_1samp

from contextures.choosing.lottery import Lottery
from contextures.learning.corrected_mean import Spread, corrected_mean
from contextures.learning.tally import Asked, Tally, Unasked
from contextures.targets import Classes, Numbers

CLASSES = Classes(np.array(["no", "yes"]))
N_RUNS = 300


def tally_of(truth, predicted, rows, chances=1.0, copies=None, target=CLASSES, skipped=(), late=()):
    truth, predicted = truth[:, None].astype(float), predicted[:, None]
    copies = np.arange(len(truth)) if copies is None else copies
    labels = np.where(np.isin(rows, skipped)[:, None], np.nan, truth[rows])
    is_late = np.isin(rows, late)
    asked = Asked(predicted[rows], copies[rows], labels, chances * ~is_late, rows, is_late)
    others = np.delete(np.arange(len(truth)), rows)
    return Tally.of(asked, Unasked(predicted[others], copies[others]), len(others), target)


def coverage_and_bias(tallies, truth):
    found = [tally.means() for tally in tallies]
    covers = [each.low[0] <= truth.mean() <= each.high[0] for each in found]
    return np.mean(covers), np.mean([each.value[0] for each in found]) - truth.mean()


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_without_a_model_the_interval_is_wilsons(hits):
    labels = (np.arange(20) < hits)[:, None] * 1.0
    found = corrected_mean(np.zeros(1), labels, np.ones(20), Spread.of(labels, are_shares=True))
    expected = binomtest(hits, 20).proportion_ci(method="wilson")
    assert [found.low[0], found.high[0]] == pytest.approx(list(expected), abs=1e-9)


def test_the_mean_of_symmetric_numbers_has_about_students_interval(rng):
    half = rng.normal(size=(20, 1))
    labels = np.vstack([half, -half]) + 5
    found = corrected_mean(np.zeros(1), labels, np.ones(40), Spread.of(labels, are_shares=False))
    expected = ttest_1samp(labels[:, 0], 0).confidence_interval()
    assert [found.low[0], found.high[0]] == pytest.approx(list(expected), abs=1e-3)


@pytest.mark.parametrize(("offset", "n_rows"), [(0, 2000), (-7, 2000), (0, 200)])
def test_unequal_chances_and_a_biased_model_give_a_true_interval(rng, offset, n_rows):
    scores = 3 * rng.normal(size=n_rows) + offset
    truth, predicted = rng.random(n_rows) < expit(scores), expit(scores + 1.5)
    lottery = Lottery(np.arange(n_rows), 0.1 + np.sqrt(predicted * (1 - predicted)))

    def run(seed):
        rows, chances = np.zeros(0, int), np.zeros(0)
        for _ in range(4):
            more = lottery.draw(rows, 25, seed)
            rows, chances = np.append(rows, more[0]), np.append(chances, more[1])
        return tally_of(truth, predicted, rows, chances)

    coverage, bias = coverage_and_bias(map(run, range(N_RUNS)), truth)
    assert coverage >= 0.93 and abs(bias) < 0.005 < abs(predicted.mean() - truth.mean())


@pytest.mark.parametrize("n_drawn_first", [0, 50, 100])
def test_rows_that_are_labelled_in_bulk_before_or_after_the_draws_leave_the_interval_true(
    rng, n_drawn_first
):
    truth = np.arange(2000) < 600
    predicted = np.where(truth, 0.6, 0.4)

    def run():
        first = rng.permutation(2000)[:n_drawn_first]
        searched = np.setdiff1d(np.arange(500), first)
        left = np.setdiff1d(np.arange(500, 2000), first)
        rows = np.concatenate([first, searched, rng.permutation(left)[: 100 - n_drawn_first]])
        return tally_of(truth, predicted, rows, late=searched)

    assert coverage_and_bias((run() for _ in range(N_RUNS)), truth)[0] >= 0.93


@pytest.mark.parametrize(("n_rows", "n_labels"), [(3, 1), (5, 3), (10, 8), (25, 5), (25, 20)])
@pytest.mark.parametrize("share", [0.08, 0.5])
def test_a_segment_with_few_rows_left_is_covered(rng, n_rows, n_labels, share):
    predicted, n_covered = np.full(n_rows, share), 0
    for truth in rng.random((N_RUNS, n_rows)) < share:
        found = tally_of(truth, predicted, np.arange(n_labels)).means()
        n_covered += found.low[0] <= truth.mean() <= found.high[0]
    assert n_covered / N_RUNS >= 0.93


def test_a_skewed_numbers_mean_is_covered(rng):
    x = rng.normal(size=2000)
    truth = np.exp(x + 0.5 * rng.normal(size=2000))
    draws = (rng.permutation(2000)[:100] for _ in range(N_RUNS))
    tallies = (tally_of(truth, np.exp(x), rows, target=Numbers()) for rows in draws)
    assert coverage_and_bias(tallies, truth)[0] >= 0.93


@pytest.mark.parametrize("skips_copies", [True, False])
def test_copies_count_though_no_model_knew_them(rng, skips_copies):
    copies = np.maximum(np.arange(1000), 299)  # the first 300 are the same
    truth = (copies == 299) | (rng.random(1000) < 0.1)

    def run(_):
        order = rng.permutation(1000)
        if skips_copies:
            order = order[np.sort(np.unique(copies[order], return_index=True)[1])]
        return tally_of(truth, np.full(1000, 0.1), order[:60], copies=copies)

    coverage, bias = coverage_and_bias(map(run, range(100)), truth)
    assert coverage >= 0.93 and abs(bias) < 0.01


def test_chosen_rows_are_counted_but_correct_nothing():
    truth = np.arange(1000) < 100
    rows, chances = np.arange(50, 150), np.repeat([0.0, 1.0], 50)
    assert tally_of(truth, np.zeros(1000), rows, chances).means().value == pytest.approx(0.05)


def test_with_all_rows_asked_only_the_skipped_are_in_doubt():
    truth, rows = np.arange(100) < 30, np.arange(100)
    exact = tally_of(truth, np.full(100, 0.5), rows).means()
    assert [exact.low, exact.value, exact.high] == pytest.approx([0.3] * 3)
    skipping = tally_of(truth, np.full(100, 0.5), rows, skipped=range(25, 35)).means()
    assert [skipping.low, skipping.high] == pytest.approx([0.25, 0.35])


def test_the_stated_labels_halve_the_interval(rng):
    truth, predicted = rng.random(2000) < 0.4, np.full(2000, 0.4)
    before = tally_of(truth, predicted, np.arange(200))
    after = tally_of(truth, predicted, np.arange(200 + before.labels_to_halve()))
    widths = [each.high - each.low for each in (before.means(), after.means())]
    assert widths[1] / widths[0] == pytest.approx(0.5, abs=0.02)


def test_each_row_is_drawn_as_often_as_its_chance_says():
    lottery = Lottery(np.arange(8), np.array([1, 1, 2, 2, 3, 3, 4, 40.0]))
    counts, stated = np.zeros((2, 8))
    for seed in range(2000):
        rows, chances = lottery.draw(np.array([0]), 3, seed)
        counts[rows] += 1
        stated[rows] = chances
    assert counts / 2000 == pytest.approx(stated * 3 / 7, abs=0.03)
    assert counts[0] == 0 and counts[7] == 2000 and counts.sum() == 6000
