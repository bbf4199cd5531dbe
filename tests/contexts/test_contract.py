import numpy as np
import pytest

from contextures import (
    Concatenation,
    Context,
    ContextEncoder,
    check_context,
    contexts,
    load,
)
from contextures.core.operator import Operator

_rng = np.random.default_rng(0)
X = _rng.normal(size=(160, 4))
X[150:] = X[:10]
y = np.where(np.arange(160) % 3, np.digitize(X[:, 0], [-0.5, 0.5]), np.nan)
views = np.tanh(X @ _rng.normal(size=(4, 6))) + 0.1 * _rng.normal(size=(160, 6))
edges = np.column_stack([np.arange(160).repeat(2), _rng.integers(0, 160, 320)])


def jitter(rows, rng):
    return rows + rng.normal(0, 0.5, rows.shape)


c = contexts
EXAMPLES = [
    c.Neighbors(10),
    c.Neighbors(10, pca=3),
    c.RBF(),
    c.Linear(),
    c.Kernel("poly"),
    c.Labels(),
    c.Graph(edges),
    c.Joint(_rng.random((160, 9)) ** 4),
    c.Paired(views),
    c.Preferences(np.argsort(-X[:, 0]).reshape(2, 80).T),
    c.MaskedRBF(0.5, n_masks=4),
    c.MaskedNeighbors(8, n_masks=4),
    c.SCARF(),
    c.CutMix(),
    c.Mask(),
    c.Noise(),
    c.Composition([c.Mask(), c.Noise()]),
    c.Transformation(jitter),
    c.Teacher(views),
    c.Teacher(views, whiten=True),
    c.TreeTeacher(n_rounds=8),
    c.LearnedMetric(),
    c.LearnedMetric("full"),
    c.Convolution([c.Graph(edges), c.ConvexCombination([c.Linear(), c.Labels()])]),
    c.ConvexCombination([c.Neighbors(10), c.Teacher(views)], [1, 3]),
    c.ConvexCombination([c.RBF(), Concatenation([c.Linear(), c.Neighbors(10)], 3)]),
]
every_context = pytest.mark.parametrize("context", EXAMPLES, ids=lambda c: type(c).__name__)


def test_every_context_has_an_example():
    own_tests = {
        "Future",
        "MaskWords",
    }  # they read sequences and texts, where these rows are numbers
    assert {type(example).__name__ for example in EXAMPLES} == set(contexts.__all__) - own_tests


@pytest.mark.slow
@every_context
def test_contract(context):
    check_context(context, X, y)


@pytest.mark.slow
@every_context
def test_a_saved_encoder_embeds_new_rows_from_their_columns(context, tmp_path):
    encoder = ContextEncoder(context, 3, random_state=0)
    Z, new = encoder.fit_transform(X, y), _rng.normal(size=(9, 4))
    encoder.save(tmp_path / "model")
    loaded = load(tmp_path / "model", function=jitter)
    np.testing.assert_allclose(loaded.transform(new), encoder.transform(new), rtol=0, atol=1e-12)
    np.testing.assert_allclose(loaded.transform(X + 1e-9), Z, atol=1e-5)


@pytest.mark.slow
@every_context
def test_landmark_solver_takes_every_context(context):
    exact = ContextEncoder(context, 2, random_state=0).fit(X, y).spectrum_.singular_values
    rough = ContextEncoder(context, 2, solver="landmarks", random_state=0).fit(X, y)
    np.testing.assert_allclose(rough.spectrum_.singular_values, exact, atol=0.02)


class Scaled(Operator):
    def __init__(self, inner, forward, backward):
        super().__init__(inner.weights)
        self.inner, self.forward, self.backward = inner, forward, backward

    def product(self, V):
        return self.forward * self.inner.product(V)

    def extend(self, F):
        return self.inner.extend(self.backward * F)


class Mine(Context):
    def __init__(self, forward, backward):
        self.forward = forward
        self.backward = backward

    def operator(self, sample):
        return Scaled(contexts.RBF().operator(sample), self.forward, self.backward)


def test_check_context_passes_a_sound_context_and_names_each_fault():
    check_context(Mine(0.5, 0.5))
    for context, rule in [
        (Mine(-1, -1), "semi-definite"),
        (Mine(50, 50), "exceeds 1"),
        (Mine(1, 2), "extend"),
    ]:
        with pytest.raises(AssertionError, match=rule):
            check_context(context)
