"""Each objective's optimum on a small finite space, where an encoder is a table of values."""

import numpy as np
import pytest
import torch
import truth
from scipy.special import softmax

from contextures import InputError
from contextures.neural import objectives as o

COUNTS = np.array(
    [
        [7, 3, 0, 0, 1, 1],
        [4, 6, 1, 0, 0, 1],
        [0, 2, 7, 3, 0, 0],
        [0, 0, 4, 6, 2, 0],
        [1, 0, 0, 3, 5, 3],
        [3, 0, 0, 0, 2, 7],
        [1, 1, 5, 1, 2, 2],
    ]
)
S, MU, NU = truth.svd_of_joint(COUNTS / 1.0)
P, Q = COUNTS / 12, (COUNTS / COUNTS.sum(axis=0)).T
# Samples in which each outcome occurs exactly as often as its probability says.
X, A = np.nonzero(COUNTS)
X, A = (np.tile(v.repeat(COUNTS[COUNTS > 0]), 12) for v in (X, A))
_views = COUNTS.T @ COUNTS
FIRST, SECOND = (v.repeat(_views[_views > 0]) for v in np.nonzero(_views))
DUAL = torch.tensor(truth.dual_operator(P))


def optimum(loss, *shapes, exact=True):
    torch.manual_seed(0)
    tables = [(0.5 * torch.randn(shape, dtype=torch.float64)).requires_grad_() for shape in shapes]
    search = {"line_search_fn": "strong_wolfe", "tolerance_change": 1e-14, "max_iter": 500}
    optimiser = torch.optim.LBFGS(tables, **search) if exact else torch.optim.Adam(tables, 0.03)

    def closure():
        optimiser.zero_grad()
        (value := loss(*tables)).backward()
        return value

    for _ in range(1 if exact else 700):
        optimiser.step(closure)
    return closure().item(), *(table.detach().numpy() for table in tables)


def of_kernel(objective):
    return lambda Z: objective.kernel_loss(Z - Z.mean(dim=0), DUAL @ Z)


def of_views(objective):
    return lambda Z: objective.loss(Z[FIRST], Z[SECOND])


def white(Z):
    return torch.tensor(np.linalg.qr(Z - Z.mean(axis=0))[0] * np.sqrt(len(Z)))


def principal(F, d):
    return np.linalg.svd(F - F.mean(axis=0))[0][:, :d]


def test_svme_and_kise_learn_the_contexture():
    _, phi, _ = optimum(lambda f, g: o.SVME().loss(f[X], g[A]), (7, 2), (6, 2))
    _, other = optimum(of_kernel(o.KISE()), (7, 2))
    assert min(truth.overlap(phi, MU[:, :2]), truth.overlap(other, MU[:, :2])) > 0.9999
    least, phi = (1 - S[:2] ** 2).sum(), white(phi)
    assert o.SVME().loss(phi[X], (torch.tensor(Q) @ phi)[A]).item() == pytest.approx(
        least, abs=1e-4
    )
    assert of_kernel(o.KISE())(phi).item() == pytest.approx(least, abs=1e-4)


def test_spectral_contrastive_in_both_modes():
    value, psi = optimum(of_views(o.SpectralContrastive()), (6, 2))
    assert value == pytest.approx(-(S[:2] ** 4).sum() / 2, abs=2e-3)
    np.testing.assert_allclose(np.linalg.eigvalsh(np.cov(psi[A].T))[::-1], S[:2] ** 2, atol=5e-3)
    assert truth.overlap(P @ psi, MU[:, :2]) > 0.9999
    value, phi = optimum(of_kernel(o.SpectralContrastive()), (7, 2))
    assert (
        value == pytest.approx(-(S[:2] ** 4).sum() / 2) and truth.overlap(phi, MU[:, :2]) > 0.9999
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "objective", [o.NonContrastive(), o.VICReg(), o.BarlowTwins(1.0)], ids=repr
)
def test_non_contrastive_objectives_span_the_top_functions(objective):
    _, psi = optimum(of_views(objective), (6, 2), exact=False)
    assert truth.overlap(psi[A], NU[A, :2]) > 0.99


@pytest.mark.slow
def test_small_weights_lose_rank():
    for objective in (o.VICReg(covariance=0.001), o.BarlowTwins(0.005)):
        psi = optimum(of_views(objective), (6, 2), exact=False)[1][A]
        assert abs(np.corrcoef(psi.T)[0, 1]) > 0.99


def test_graph_embedding_ranks_eigenvalues_by_sign():
    u, angles = np.tile(np.arange(8), 2), np.arange(8) * np.pi / 4
    v = (u + np.repeat([1, -1], 8)) % 8
    phi = optimum(lambda f: o.GraphEmbedding().loss(f[u], f[v]), (8, 2))[1]
    assert truth.overlap(phi, np.column_stack([np.cos(angles), np.sin(angles)])) > 0.9999


def test_neural_ef_and_neural_svd_give_the_functions_in_order():
    phi = optimum(of_kernel(o.NeuralEF()), (7, 3), exact=False)[1]
    _, f, g = optimum(lambda f, g: o.NeuralSVD().loss(f[X], g[A]), (7, 3), (6, 3))
    for found, expected in ((phi[X], MU[X]), (f[X], MU[X]), (g[A], NU[A])):
        assert min(truth.overlap(found[:, [j]], expected[:, [j]]) for j in range(3)) > 0.995
    np.testing.assert_allclose(f[X].std(axis=0) * g[A].std(axis=0), S[:3], atol=0.01)


def test_simclr_is_the_cross_entropy_of_finding_the_twin(rng):
    Z = rng.normal(size=(10, 3))
    unit = Z / np.linalg.norm(Z, axis=1, keepdims=True)
    odds = np.exp(unit @ unit.T / 0.5) * (1 - np.eye(10))
    expected = -np.log(odds[np.arange(10), np.arange(5, 15) % 10] / odds.sum(axis=1)).mean()
    assert o.SimCLR(0.5).loss(*torch.tensor(Z).chunk(2)).item() == pytest.approx(expected)


def regressed(objective, values, classes=False):
    targets = torch.tensor(objective.targets(values[A], classes))
    shapes = (7, 1), (1, values.shape[1]), (values.shape[1],)
    return optimum(lambda f, W, b: objective.loss(f[X] @ W + b, targets), *shapes)[1]


def test_regression_objectives_give_principal_components_of_the_mean_target(rng):
    values = rng.normal(size=(6, 3)) * [3, 2, 1]
    for objective, expected, given in [
        (o.Supervised(), P, np.eye(6)),
        (o.Supervised(), P @ values, values),
        (o.Distillation(), P @ values, values),
        (o.RewardModelling(), P @ values / values[A].std(axis=0), values),
    ]:
        assert truth.overlap(regressed(objective, given), principal(expected, 1)) > 0.9999


def test_balanced_targets_give_the_contexture_and_balanced_weights_do_not():
    merged = np.eye(3)[[0, 0, 0, 0, 1, 2]]
    mu = truth.svd_of_joint(COUNTS @ merged)[1][:, :1]
    assert truth.overlap(regressed(o.Supervised(balanced=True), merged, True), mu) > 0.99999
    targets = torch.tensor(merged[A])
    weights = targets @ targets.mean(dim=0) ** -0.5

    def published(f, W, b):
        return (weights * (f[X] @ W + b - targets).square().sum(dim=1)).mean()

    assert truth.overlap(optimum(published, (7, 1), (1, 3), (3,))[1], mu) < 0.999


@pytest.mark.parametrize("objective", [o.MaskedReconstruction(), o.Denoising(2)], ids=repr)
def test_reconstruction_gives_principal_components_of_the_mean_row(objective, rng):
    rows, levels = rng.normal(size=(7, 3)), objective.levels

    def loss(g, W, b):
        return objective.loss((g[A] @ W + b).view(-1, levels, 3), torch.tensor(rows[X]))

    psi = optimum(loss, (6, 1), (1, 3 * levels), (3 * levels,))[1]
    assert truth.overlap(psi[A], principal((Q @ rows)[A], 1)) > 0.9999


def test_cross_entropy_learns_the_log_probabilities():
    table = np.array([[5, 2, 1], [1, 1, 6], [2, 4, 2]])
    rows, classes = (each.repeat(table.ravel()) for each in np.nonzero(table))
    targets = torch.tensor(o.CrossEntropy().targets(np.eye(3)[classes], True))
    _, logits = optimum(lambda f: o.CrossEntropy().loss(f[rows], targets), (3, 3))
    np.testing.assert_allclose(softmax(logits, axis=1), table / 8, atol=1e-4)
    with pytest.raises(InputError, match="needs classes"):
        o.CrossEntropy().targets(np.array([[0.3], [2.0]]), False)


def test_bradley_terry_learns_the_log_odds():
    wins = np.array([[0, 2, 6], [1, 0, 3], [1, 1, 0]])  # as strengths of 6, 3 and 1 would give
    winners, losers = (each.repeat(wins[wins > 0]) for each in np.nonzero(wins))
    _, reward = optimum(lambda r: o.BradleyTerry().loss(r[winners], r[losers]), (3, 1))
    np.testing.assert_allclose(np.exp(reward - reward[2])[:, 0], [6, 3, 1], rtol=1e-3)


def test_a_masked_autoencoder_learns_the_mean_of_only_what_is_hidden():
    """The first cell is shown and the second hidden, so a view tells two rows' second apart."""
    rows = torch.tensor([[1.0, 2], [1, 4], [-1, -3], [-1, -7]], dtype=torch.float64)
    views, seen = rows * torch.tensor([1, 0]), [0, 0, 1, 1]

    def loss(table):
        return o.MaskedAutoencoder()._reconstruction_loss(table[seen][:, None], rows, views)

    value, table = optimum(loss, (2, 2))
    np.testing.assert_allclose(table[:, 1], [3, -5], atol=1e-4)
    assert value == pytest.approx(2.5) and abs(table[:, 0] - [1, -1]).min() > 0.01


def test_vicregs_published_weights_map_as_documented():
    first, second = torch.randn(2, 4000, 6, generator=torch.Generator().manual_seed(0)) * 0.6
    first, second = first + first.roll(1, 1), second + first
    covariances = [torch.cov(each.T) for each in (first, second)]
    variance = sum((1 - (C.diag() + 1e-4).sqrt()).relu().mean() for C in covariances) / 2
    covariance = sum((C - C.diag().diag()).square().sum() / 6 for C in covariances)
    published = 25 * (first - second).square().mean() + 25 * variance + covariance
    assert 25 * o.VICReg(1, 0.08).loss(first, second).item() == pytest.approx(
        float(published), rel=1e-3
    )
