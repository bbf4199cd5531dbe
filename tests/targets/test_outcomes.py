"""Suspect labels and intervals, given outputs whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from contextures.targets import Classes, Numbers


def of_two_classes(labels, risk):
    outputs = np.column_stack([1 - risk, risk])
    return Classes(np.arange(2)).outcome(labels, outputs, np.arange(len(labels)))


def unbalanced(rng, slope, level):
    risk = expit(slope * rng.normal(size=150) + level)
    return (rng.random(150) < risk).astype(int), risk


def test_flipped_labels_of_either_class_are_among_the_first_suspects(rng):
    found = []
    for _ in range(100):
        labels, risk = unbalanced(rng, 4, -4)
        flipped = [rng.choice(np.flatnonzero(labels == each), 5, False) for each in (0, 1)]
        labels[np.concatenate(flipped)] ^= 1
        first = of_two_classes(labels, risk).suspects()[:20]
        found.append([np.isin(each, first).sum() for each in flipped])
    assert np.mean(found, axis=0).min() > 3.5


@pytest.mark.parametrize(("slope", "level"), [(0.5, 0), (2, 0), (2, -2), (1, -3), (6, -6)])
def test_few_true_labels_stand_out_however_hard_the_task(rng, slope, level):
    outcomes = [of_two_classes(*unbalanced(rng, slope, level)) for _ in range(50)]
    assert np.mean([each.stand_out() for each in outcomes]) < 0.03
    for each in outcomes:
        assert set(each.suspects()[: each.stand_out().sum()]) == set(*each.stand_out().nonzero())


def test_a_slipped_digit_stands_out_and_true_numbers_that_pile_up_do_not(rng):
    predictions = np.maximum(rng.normal(size=300), 0)
    labels = predictions + rng.normal(0, 0.2, 300) * (predictions > 0)
    slipped = np.argsort(labels)[-40]
    labels[slipped] *= 10
    outcome = Numbers().outcome(labels, predictions[:, None], np.arange(300))
    assert outcome.suspects()[0] == slipped
    assert 1 <= outcome.stand_out().sum() <= 9


@pytest.mark.parametrize(
    "deviation",
    [np.ones_like, lambda price: 0.2 * price, lambda price: 1 / (1 + np.log(price) ** 2)],
    ids=["even", "growing", "peaked"],
)
def test_intervals_cover_each_fifth_of_the_predictions(rng, deviation):
    coverages = []
    for _ in range(60):
        predictions = rng.lognormal(size=2200)
        misses = deviation(predictions) * rng.normal(size=2200)
        labels = predictions + misses
        record = Numbers().outcome(labels[:200], predictions[:200, None], np.arange(200)).record
        covers = abs(misses[200:]) <= record.half_widths(predictions[200:], 0.9)
        coverages.append(covers[np.argsort(predictions[200:])].reshape(5, -1).mean(axis=1))
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.015)
    assert np.mean(coverages, axis=0).min() > 0.85
