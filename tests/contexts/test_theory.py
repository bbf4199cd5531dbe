import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import truth

from contextures import Concatenation, ContextEncoder, ContextureWarning, InputError
from contextures.contexts import (
    RBF,
    SCARF,
    ConvexCombination,
    Convolution,
    CutMix,
    Graph,
    Joint,
    Labels,
    LearnedMetric,
    Linear,
    Mask,
    MaskedNeighbors,
    MaskedRBF,
    Neighbors,
    Noise,
    Paired,
    Teacher,
    TreeTeacher,
)
from contextures.contexts.masked import draw_masks
from contextures.data.kinds import as_input


def fitted(context, X, d, y=None):
    encoder = ContextEncoder(context, d, random_state=0)
    return encoder.fit_transform(X, y), encoder.spectrum_.singular_values, encoder


def test_a_joint_table_keeps_its_own_marginal(rng):
    J = rng.random((30, 7)) ** 3 * rng.random((30, 1))
    s, mu, _ = truth.svd_of_joint(J)
    Z, found, _ = fitted(Joint(J), rng.normal(size=(30, 2)), 4)
    np.testing.assert_allclose(found, s[:4], atol=1e-9)
    np.testing.assert_allclose(np.abs(Z), np.abs(mu[:, :4]), atol=1e-6)


def test_a_graph_prefers_smooth_functions_to_alternating_ones(rng):
    """On a cycle, the plain walk's largest singular value belongs to the alternating function."""
    cycle, angles = np.column_stack([np.arange(8), np.arange(1, 9) % 8]), np.arange(8) * np.pi / 4
    W = np.roll(np.eye(8), 1, axis=0) + np.roll(np.eye(8), -1, axis=0) + 0.1 * np.eye(8)
    assert truth.overlap(truth.svd_of_joint(W)[1][:, :1], np.cos(4 * angles)[:, None]) > 0.999
    Z, s, _ = fitted(Graph(np.vstack([cycle, cycle[:3, ::-1]])), rng.normal(size=(8, 2)), 2)
    np.testing.assert_allclose(s, (1 + np.cos(np.pi / 4)) / 2)
    assert truth.overlap(Z, np.column_stack([np.cos(angles), np.sin(angles)])) > 1 - 1e-9


def test_isolated_nodes_are_kept_and_flagged(rng):
    X = rng.normal(size=(5, 2))
    with pytest.warns(
        ContextureWarning, match=r"2 isolated rows have no edges \(counting from 0: 3, 4"
    ):
        Z, _, encoder = fitted(Graph([[0, 1], [1, 2]]), X, 1)
    np.testing.assert_allclose(np.abs(Z[:, 0]), [2**0.5, 0, 2**0.5, 0, 0], atol=1e-6)
    one_edge = ContextEncoder(Graph([[0, 1]]), 2).fit(X[:4])
    assert len(one_edge.transform(X[:4])) == 4 and np.isfinite(encoder.transform(X + 1)).all()


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (Graph([[0, 1], [2, 40]]), "Edge 2 .* node 40, but the rows are numbered 0 to 19"),
        (Graph([[0, 1, -2]]), "weight -2"),
        (Graph([0, 1, 2]), "shape"),
        (Graph([["a", "b"]]), "row numbers"),
        (Graph(sp.eye(5)), "adjacency"),
        (Teacher(np.ones((19, 3))), "teacher has 19 rows, but the data has 20"),
        (Teacher(np.full((20, 3), np.nan)), "NaN"),
        (Paired(np.ones((5, 3))), "5 rows"),
        (Joint(-np.ones((20, 3))), "negative"),
        (Labels(), "learns from labels"),
        (ConvexCombination([Linear(), RBF()], [1]), "2 numbers"),
        (Convolution([]), "list of contexts"),
    ],
)
def test_faulty_side_data_is_named(context, message, rng):
    with pytest.raises(InputError, match=message):
        ContextEncoder(context, 2).fit(rng.normal(size=(20, 2)))


def test_labels_span_the_classes_or_the_number(rng):
    X, y = rng.normal(size=(90, 3)), rng.choice(list("abc"), 90, p=[0.6, 0.3, 0.1])
    Z, s, _ = fitted(Labels(), X, 5, y)
    np.testing.assert_allclose(s, [1, 1], atol=1e-6)
    assert truth.overlap(Z, pd.get_dummies(y).to_numpy(float)[:, :2]) > 1 - 1e-6
    number = rng.normal(size=90)
    assert truth.overlap(fitted(Labels(), X, 5, number)[0], number[:, None]) > 1 - 1e-6


def test_a_teacher_gives_its_principal_components_and_generalises(rng):
    X, W = rng.normal(size=(900, 5)), rng.normal(size=(5, 12))
    teacher = np.tanh(X @ W / 3)
    Z, _, encoder = fitted(Teacher(teacher[:700]), X[:700], 3)
    axes = np.linalg.svd(teacher[:700] - teacher[:700].mean(axis=0))[2][:3].T
    assert truth.overlap(Z, teacher[:700] @ axes) > 1 - 1e-9
    assert truth.overlap(encoder.transform(X[700:]), teacher[700:] @ axes) > 0.99


def test_the_whitened_teacher_kernel_has_unit_eigenvalues(rng):
    """Scaled by the batch size m, as published, they would be m/N."""
    teacher = rng.normal(size=(400, 3)) * [9, 3, 1]
    U = np.linalg.svd(teacher - teacher.mean(axis=0), full_matrices=False)[0]
    assert np.linalg.eigvalsh(40 * U @ U.T / 400)[-1] == pytest.approx(0.1)
    np.testing.assert_allclose(fitted(Teacher(teacher, whiten=True), teacher, 5)[1], [1, 1, 1])


@pytest.mark.parametrize("context", [TreeTeacher(), LearnedMetric(), LearnedMetric("full")])
def test_label_driven_contexts_find_the_column_that_matters(context, rng):
    X = rng.normal(size=(500, 12))
    y = np.where(np.arange(500) < 200, np.sin(1.5 * X[:, 3]), np.nan)
    Z, target = fitted(context, X, 6, y)[0][200:], np.sin(1.5 * X[200:, 3:4])
    assert (
        truth.overlap(Z, target) > 0.93 > 0.8 > truth.overlap(fitted(RBF(), X, 6)[0][200:], target)
    )


@pytest.mark.parametrize(
    ("context", "squares"),
    [(Mask(0.3), [0.7] * 4 + [0.49] * 6), (CutMix(0.3), [0.49] * 4 + [0.2401] * 6)],
)
def test_corruptions_of_the_hypercube_have_the_known_spectrum(context, squares):
    Z, s, _ = fitted(context, truth.hypercube(4), 10)
    np.testing.assert_allclose(s**2, squares, atol=0.03)
    assert truth.overlap(Z[:, :4], truth.hypercube(4)) > 0.99


def test_gaussian_noise_and_pairs_give_hermite_polynomials(rng):
    x = rng.normal(size=(6000, 1))
    for context in (Noise(1.0), Paired(x + rng.normal(size=x.shape))):
        Z, s, _ = fitted(context, x, 2)
        np.testing.assert_allclose(s**2, [0.5, 0.25], atol=0.04)
        assert truth.overlap(Z, np.hstack([x, x**2])) > 0.95


def test_unrelated_views_show_little_association(rng):
    assert (
        fitted(Paired(rng.normal(size=(2000, 3))), rng.normal(size=(2000, 3)), 2)[1][0] ** 2 < 0.15
    )


@pytest.mark.parametrize("name", ["rbf", "neighbors"])
def test_masked_contexts_average_conditionals(name, rng):
    X = rng.normal(size=(80, 5))
    context = MaskedRBF(0.5, 0.4, 6) if name == "rbf" else MaskedNeighbors(7, 0.4, 6)
    law, setting = (
        (truth.rbf_conditionals, 0.5) if name == "rbf" else (truth.neighbor_conditionals, 7)
    )
    masks, shares = draw_masks(as_input(X).preparation(None).sample(X, 0), 0.4, 6)
    assert (masks.sum(axis=1) == 3).all()
    P = sum(w * law(X[:, m], X[:, m], setting) for m, w in zip(masks, shares, strict=True))
    np.testing.assert_allclose(fitted(context, X, 5)[1], truth.svd_of_joint(P)[0][:5], atol=1e-8)


@pytest.mark.parametrize("context", [SCARF(0.5), CutMix(0.5)])
def test_a_corrupted_category_is_still_a_category(context, rng):
    table = pd.DataFrame(
        {"kind": rng.choice(30, 600).astype(str), "a": rng.random(600), "b": rng.random(600)}
    )
    table["kind"] = "k" + table["kind"]
    sample = as_input(table).preparation(None).sample(table, 0)
    views = context.corruption(sample)(sample.rows, rng)
    assert set(views[:, :30].ravel()) == {0, 1} and (views[:, :30].sum(axis=1) == 1).all()
    assert 0.4 < (views[:, :30] != sample.rows[:, :30]).any(axis=1).mean() < 0.56
    assert all(len(set(mask[:30])) == 1 for mask in draw_masks(sample, 0.3, 9)[0])


@pytest.fixture
def operators(rng):
    X = rng.normal(size=(120, 3)) * [2, 1, 0.5]
    near = truth.dual_operator(truth.neighbor_conditionals(X, X, 9))
    return (
        X,
        near,
        truth.dual_operator(truth.rbf_conditionals(X, X, 0.4)),
        truth.centred_kernel(X @ X.T),
    )


def test_mixes_are_the_stated_operators_and_nest(operators):
    X, near, smooth, linear = operators
    blend = ConvexCombination([RBF(0.4), Linear()], [3, 1])
    mixed = 0.75 * smooth + 0.25 * linear
    for context, M in [
        (blend, mixed),
        (Convolution([Neighbors(9), RBF(0.4)]), near @ smooth @ near),
        (Convolution([RBF(0.4), Neighbors(9)]), smooth @ near @ smooth),
        (Convolution([Neighbors(9), blend, RBF(0.4)]), near @ mixed @ smooth @ mixed @ near),
    ]:
        (Z, s, _), (expected, functions) = fitted(context, X, 4), truth.top(M, 4)
        np.testing.assert_allclose(s, expected, atol=1e-8)
        assert truth.overlap(Z, functions) > 1 - 1e-6


def test_the_published_shortcut_for_convolution_has_another_optimum(operators):
    """Constraining T_1·Φ in place of Φ makes T_1·Φ, not Φ, the last context's contexture."""
    X, near, smooth, _ = operators
    shortcut = np.linalg.pinv(smooth, hermitian=True, rtol=1e-6) @ truth.top(near, 4)[1]
    assert truth.overlap(fitted(Convolution([RBF(0.4), Neighbors(9)]), X, 4)[0], shortcut) < 0.5


def test_minimax_weights_equalise_the_losses(rng):
    X = rng.normal(size=(150, 4))
    first, second = X[:, :2] * [1, 0.8], (X[:, :2] + 0.7 * X[:, 2:]) * [1, 0.5]
    T = [truth.centred_kernel(A @ A.T) for A in (first, second)]
    T[1] = truth.centred_kernel(np.tanh(second) @ np.tanh(second).T)
    Z, _, encoder = fitted(
        ConvexCombination([Teacher(first), Teacher(np.tanh(second))], "minimax"), X, 2
    )
    grid = np.linspace(0, 1, 201)
    best = min(grid, key=lambda w: (truth.top(w * T[0] + (1 - w) * T[1], 2)[0] ** 2).sum())
    assert 0 < best < 1 and encoder.mix_weights_[0] == pytest.approx(best, abs=0.01)
    assert np.trace(Z.T @ T[0] @ Z) == pytest.approx(np.trace(Z.T @ T[1] @ Z), rel=0.01)


def test_concatenation_joins_its_parts(operators):
    X = operators[0]
    joined = Concatenation([ContextEncoder(Linear(), 2), Concatenation([RBF(0.4)], 3)]).fit(X)
    expected = np.hstack([fitted(Linear(), X, 2)[0], fitted(RBF(0.4), X, 3)[0]])
    np.testing.assert_allclose(joined.transform(X), expected, atol=1e-9)
    assert [len(spectrum) for spectrum in joined.spectra_] == [2, 3]
