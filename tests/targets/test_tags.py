"""The target of tags against scikit-learn, and against simulations whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from contextures.learning.folds import make_folds
from contextures.learning.tag_logistic import tag_logistic_path
from contextures.targets import Tags
from contextures.targets.metrics import METRICS

LEVELS = np.array([0.0, -2.0, -3.0, -5.0])
TARGET = Tags(np.array(list("abcd"), object), ";")


def simulated(rng, n_rows):
    """Return the tags' true chances, and marks that were drawn with those."""
    chances = expit(LEVELS + rng.normal(size=(n_rows, 4)) * [3, 0.5, 2, 2])
    return chances, (rng.random(chances.shape) < chances).astype(np.int8)


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_a_metric_scores_the_tags_that_the_target_gives(rng, average):
    chances, marks = simulated(rng, 300)
    weights = rng.integers(0, 3, (1, 300))
    given = TARGET.answering_for(f"{average}_f1", chances).marks(chances)
    expected = f1_score(marks, given, average=average, sample_weight=weights[0])
    assert METRICS[f"{average}_f1"].compute(marks, chances, weights) == pytest.approx([expected])


def test_thresholds_that_read_no_label_are_nearly_the_best_in_hindsight(rng):
    chances, marks = simulated(rng, 20_000)
    given = TARGET.answering_for("macro_f1", chances).marks(chances)
    cuts = np.linspace(0.05, 0.6, 12)
    in_hindsight = np.max([f1_score(marks, chances >= cut, average=None) for cut in cuts], axis=0)
    assert (f1_score(marks, given, average=None) > in_hindsight - 0.015).all()


def test_a_rare_tags_threshold_stays_near_the_common_one():
    sure = np.arange(200) % 2
    chances = np.column_stack([sure, sure, np.full(200, 0.1), np.full(200, 0.002)])
    of_sure, _, of_hard, of_rare = TARGET.answering_for("macro_f1", chances).thresholds
    assert of_hard < 0.25 and 0.4 < of_rare < of_sure


def test_the_link_recovers_the_chances_behind_least_squares_scores(rng):
    shares = np.array([0.4, 0.1, 0.05, 0.02])
    evidence = rng.normal(size=(5000, 4))
    chances = expit(np.log(shares) + 2 * evidence)
    marks = (rng.random(chances.shape) < chances).astype(np.int8)
    scores = marks.mean(axis=0) + 0.4 * marks.std(axis=0) * evidence
    assert abs(TARGET.link(scores, marks)(scores) - chances).mean() < 0.01


def test_logistic_regression_of_all_tags_is_that_of_each(rng):
    X = rng.normal(size=(80, 5))
    marks = np.column_stack([X[:, :2] + rng.normal(size=(80, 2)) > 0.5, np.ones(80)])
    ((weights, levels),) = tag_logistic_path(X, marks, [0.5])
    for tag in range(2):
        expected = LogisticRegression(C=0.5).fit(X, marks[:, tag]).predict_proba(X)[:, 1]
        np.testing.assert_allclose(expit(X @ weights + levels)[:, tag], expected, atol=0.01)
    assert (expit(X @ weights + levels)[:, 2] > 0.99).all()


def test_a_missing_tag_and_a_wrong_one_stand_out_but_not_a_rare_one(rng):
    marks = (rng.random((100, 4)) < [0.5, 0.3, 0.3, 0]).astype(np.int8)
    marks[:2, 0] = 1, 0
    chances = np.where(marks, 0.95, 0.01)
    marks[:2, 0] = 0, 1
    marks[2, 3] = 1
    outcome = TARGET.outcome(marks, chances, np.arange(100))
    assert set(outcome.suspects()) == set(np.flatnonzero(outcome.stand_out())) == {0, 1}


def test_folds_spread_a_rare_tag(rng):
    marks = np.column_stack([rng.random(100) < 0.5, np.arange(100) < 5]).astype(np.int8)
    folds = make_folds(marks, np.arange(100), 5, rng)
    assert [marks[test, 1].sum() for _, test in folds] == [1] * 5


def test_a_mark_on_one_tag_is_a_leak(rng):
    _, marks = simulated(rng, 300)
    leaks = TARGET.leaks(marks)
    assert "tagged 'b'" in leaks.by_mark(marks[:, 1] == 1).where
    assert leaks.by_mark(rng.random(300) < 0.2) is None
