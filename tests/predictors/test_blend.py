import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from contextures.core.labels import EncodedLabels
from contextures.core.maps import affine
from contextures.predictors.blend import Blend, blend_weights
from contextures.predictors.defaults import CAUTION, LEAST_WEIGHT
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Trial
from contextures.predictors.learners.kernels import MetricLearner
from contextures.predictors.learners.trees import BoostedLearner
from contextures.targets import Numbers


@given(seed=st.integers(0, 999), n_labels=st.sampled_from([20, 200, 5000]))
def test_the_weights_minimise_the_stated_objective(seed, n_labels):
    rng = np.random.default_rng(seed)
    misses = rng.normal(size=(5, 50)) * rng.uniform(0.5, 2, (5, 1)) + rng.normal(size=50)
    products, pulls = misses @ misses.T / 50, rng.choice([0.5, 1.0], 5)
    relative = products / products.diagonal().min()
    penalised = relative + np.diag(CAUTION / n_labels * pulls * relative.diagonal() ** 2)
    truth = minimize(
        lambda w: w @ penalised @ w,
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-13,
    ).x
    truth[truth < LEAST_WEIGHT] = 0
    found = blend_weights(products, pulls, n_labels, unseen_mistakes=0)
    np.testing.assert_allclose(found, truth / truth.sum(), atol=1e-4)


def test_independent_errors_are_weighed_by_their_precision_when_labels_are_many():
    weights = blend_weights(np.diag([1.0, 2.0, 4.0]), np.ones(3), 10**9, unseen_mistakes=0)
    np.testing.assert_allclose(weights, np.array([4, 2, 1]) / 7, atol=1e-5)


def test_a_blend_reports_its_errors_and_predicts_alike_on_old_and_new_rows(rng):
    y = rng.normal(size=4000)
    X = y[:, None] + rng.normal(size=(4000, 2)) * [0.2, 0.4]
    rows = LabelledRows(X, EncodedLabels(np.arange(4000), y, Numbers()), np.arange(4000), seed=0)
    heads = {name: Head(affine(None, np.eye(2)[:, [i]])) for i, name in enumerate("ab")}
    trials = [Trial(MetricLearner(name, None), head.on(rows), None) for name, head in heads.items()]
    blend = Blend.fit(trials, rows)
    first, second = blend.members
    assert (first.alone, second.alone) == pytest.approx((0.04, 0.16), rel=0.1)
    assert first.without == pytest.approx(second.alone) and first.weight == pytest.approx(
        0.8, abs=0.05
    )
    function = blend.function({name: head.function for name, head in heads.items()})
    np.testing.assert_allclose(function(X), blend.predict(heads, rows), atol=1e-12)


@pytest.mark.parametrize(("n_labels", "kept"), [(2000, "ac"), (100, "abc")])
def test_enough_labels_drop_a_slow_learner_that_another_can_stand_in_for(n_labels, kept, rng):
    y, shared, own = rng.normal(size=(3, n_labels, 1))
    positions = np.arange(n_labels)
    rows = LabelledRows(y, EncodedLabels(positions, y[:, 0], Numbers()), positions, seed=0)
    learners = {"a": BoostedLearner(True), **{name: MetricLearner(name, None) for name in "bc"}}
    misses = {"a": shared, "b": shared + 0.02 * rng.normal(size=y.shape), "c": own}
    trials = {name: Trial(learners[name], y + 0.3 * misses[name], None) for name in "abc"}
    assert len(Blend.fit([*trials.values()], rows).used()) == 3
    blend = Blend.fit([*trials.values()], rows, drops_slow=True)
    assert [member.name for member in blend.used()] == [learners[name].name for name in kept]
