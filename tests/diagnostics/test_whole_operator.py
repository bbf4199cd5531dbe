"""Numbers that depend on all of an operator, against dense algebra and closed forms."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from contextures import ContextEncoder, InputError, score_contexts
from contextures import contexts as c
from contextures import diagnostics as d
from contextures.diagnostics.composition import audit
from contextures.report.words import ranking_table

CUBE = np.array(list(itertools.product([-1.0, 1.0], repeat=8)))


def dual(P):
    """TT* for the conditionals `P` of equally likely rows."""
    return P / P.sum(axis=0) @ P.T


def nearest(X, k):
    return (cdist(X, X).argsort().argsort() < k) / k


def gaussian(X, gamma):
    K = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    return K / K.sum(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def digits():
    return load_digits().data[:700] + 0.01 * np.random.default_rng(0).normal(size=(700, 64))


@pytest.mark.parametrize("kind", ["sparse", "dense", "sum", "sandwich"])
def test_the_tail_includes_the_components_that_were_not_kept(kind, digits):
    near, smooth = dual(nearest(digits, 5)), dual(gaussian(digits, 0.004))
    parts = [c.Neighbors(5), c.RBF(0.004)]
    context, matrix = {
        "sparse": (parts[0], near),
        "dense": (parts[1], smooth),
        "sum": (c.ConvexCombination(parts, [0.3, 0.7]), 0.3 * near + 0.7 * smooth),
        "sandwich": (c.Convolution(parts), near @ smooth @ near),
    }[kind]
    squares = np.linalg.eigvalsh(matrix)[::-1][1:]
    spectrum = ContextEncoder(context, 16, random_state=0).fit(digits).spectrum_
    for kept in (8, 16):
        assert d.tail_energy(spectrum, kept) == pytest.approx(squares[kept:].sum(), rel=0.02)


def test_score_shows_every_tail_at_one_dimension(digits):
    scores = score_contexts(digits, {"tight": c.Neighbors(5), "loose": c.Neighbors(30)}).contexts
    for score in scores:
        squares = np.linalg.eigvalsh(dual(nearest(digits, 5 if score.context == "tight" else 30)))
        assert score.common_tail_energy == pytest.approx(squares[:-65].sum(), rel=1e-3)
    titles, rows = ranking_table([vars(score) | {"tail_is_whole": False} for score in scores])
    assert rows[0][titles.index("Tail beyond 64")].startswith("≥ ")


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.1, 0.8, 0.99])
@pytest.mark.parametrize("kind", [c.Mask, c.CutMix])
def test_the_complexity_of_a_corruption_on_the_hypercube(kind, rate):
    of_one_bit = 1 - rate if kind is c.Mask else (1 - rate) ** 2  # its squared singular value
    found = d.complexity(kind(rate), CUBE)
    assert found.estimated and found.kappa == pytest.approx((1 + of_one_bit) ** 4, rel=0.1)


def test_the_complexity_of_noise_is_that_of_an_integral():
    X = np.array([[-1.0], [0.0], [0.2], [3.0]])
    densities = np.exp(-((np.linspace(-12, 14, 5000) - X) ** 2) / (2 * X.var()))
    truth = (len(X) * dual(densities / densities.sum(axis=1, keepdims=True)).diagonal()).max()
    assert d.complexity(c.Noise(1.0), X).kappa == pytest.approx(truth**0.5, rel=0.03)
    assert not d.complexity(c.RBF(), X).estimated


def test_the_post_hoc_functions_undo_any_mixing_of_the_contexture(rng):
    X = rng.gamma(3, size=(300, 2)) * [1, 0.6]
    squares, vectors = np.linalg.eigh(dual(gaussian(X, 0.3)))
    truth = vectors[:, ::-1][:, 1:5] * len(X) ** 0.5
    Z = np.column_stack([truth @ rng.normal(size=(4, 6)) + 5, np.ones(300)])
    found = d.post_hoc(Z, c.RBF(0.3), X)
    np.testing.assert_allclose(found.spectrum.singular_values**2, squares[::-1][1:5], atol=1e-8)
    np.testing.assert_allclose(abs(found.transform(Z[:9])), abs(truth[:9]), atol=1e-5)
    task = truth[:, 0] + truth[:, 3]
    rho = d.compatibility(found.transform(Z), found.spectrum, task).value
    assert rho == pytest.approx(np.sqrt((squares[-2] + squares[-5]) / 2), abs=1e-3)


@pytest.mark.parametrize(("overlap", "phase"), [(0.0, "factored"), (0.91, "decodable")])
def test_factors_that_share_their_directions_are_not_factored(overlap, phase, rng):
    """A third factor is orthogonal to both, and must not hide the overlap in a mean."""
    codes = rng.integers(3, size=(600, 3))
    first, other, third = np.split(np.eye(9), 3)
    second = overlap**0.5 * first + (1 - overlap) ** 0.5 * other
    Z = first[codes[:, 0]] + second[codes[:, 1]] + third[codes[:, 2]]
    found = audit(Z, codes, mlp=False)
    assert (found.phase, found.zero_shot_accuracy) == (phase, 1)
    assert found.worst_overlap == pytest.approx(overlap, abs=1e-6)


def test_a_corruptions_tail_is_marked_as_a_bound(rng):
    scores = score_contexts(rng.normal(size=(150, 3)), [c.Mask(), c.Neighbors(5)]).contexts
    is_whole = {each.context.partition(":")[0]: each.tail_is_whole for each in scores}
    assert is_whole == {"mask": False, "neighbors": True}


def test_a_diagnostic_refuses_what_is_no_context(rng):
    with pytest.raises(InputError, match="needs one context"):
        d.complexity("rbf", rng.normal(size=(20, 2)))
