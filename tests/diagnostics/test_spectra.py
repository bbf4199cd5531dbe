import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

from contextures import ContextEncoder, InputError, Spectrum, score_contexts
from contextures import diagnostics as d
from contextures.contexts import RBF, CutMix, Joint, Kernel, Mask, Neighbors


def test_tau_by_hand():
    s = np.sqrt([0.9, 0.5, 0.2, 0.1])
    expected = [1 / 0.5 + 0.9 / 1.6, 1 / 0.8 + 1.4 / 1.6, 1 / 0.9 + 1]
    np.testing.assert_allclose(d.tau_curve(s), expected)
    found = d.usefulness(s)
    assert (found.tau, found.dimension) == (pytest.approx(min(expected)), 3)
    assert d.tail_energy(s, 2) == pytest.approx(0.3)
    assert d.tau_curve([1, 1, 0.5])[0] == np.inf


@pytest.mark.parametrize(
    ("squares", "is_trusted"),
    [
        ([0.9, 0.5, 0.2, 0.1], True),
        ([0.11, 0.01, 0.001], True),
        ([0.09, 0.01, 0.001], False),
        ([0.7, 0.68, 0.65], True),  # τ = 1 / 0.32 + 0.7 / 1.38 = 3.6
        ([0.8, 0.78, 0.75], False),  # τ = 1 / 0.25 + 1 = 5
        ([1, 1, 1], False),
        ([0.5], False),
    ],
)
def test_tau_is_trusted_only_between_very_weak_and_very_strong(squares, is_trusted):
    assert d.usefulness(np.sqrt(squares)).tau_is_trusted is is_trusted


@given(st.floats(0.002, 2))
def test_decay_rate_recovers_an_exponential(rate):
    assert d.decay_rate(np.exp(-rate * np.arange(1, 300) / 2)) == pytest.approx(rate, rel=1e-4)


def test_verdicts_name_the_setting_and_never_rank_first(rng):
    named = {
        "wide": RBF(1e-9),
        "narrow": RBF(1e9),
        "none": Mask(0),
        "k=2": Neighbors(2),
        "kernel": Kernel(),
    }
    named |= {"all": Neighbors(400), "fine": Neighbors(25)}
    ranking = score_contexts(rng.normal(size=(400, 3)), named)
    found = {record.context: record for record in ranking.contexts}
    assert {record.context for record in ranking.contexts[:2]} == {"fine", "kernel"}
    for name, association, advice in [
        ("wide", "too weak", "Raise gamma"),
        ("narrow", "too strong", "Lower gamma"),
        ("none", "too strong", "Raise rate"),
        ("k=2", "too strong", "Raise n_neighbors"),
        ("all", "too weak", "Lower n_neighbors"),
    ]:
        assert found[name].association == association and advice in found[name].advice
    assert found["kernel"].tau is None and found["fine"].association == "moderate"
    assert score_contexts(rng.normal(size=(99, 2)), [RBF(1e-9), RBF(1e9)]).recommended is None


def test_practice_error_orders_embeddings_by_what_they_keep(rng):
    X = rng.normal(size=(900, 3))
    good = ContextEncoder(RBF(), 64).fit_transform(X)
    errors = [d.practice_error(Z, X) for Z in (good, X, X[:, :1], rng.normal(size=(900, 64)))]
    assert errors == sorted(errors) and errors[-1] == pytest.approx(1, abs=0.02)


def test_post_hoc_spectrum_is_a_lower_bound_that_the_contexture_attains(rng):
    X = rng.normal(size=(200, 3))
    M = truth.dual_operator(truth.rbf_conditionals(X, X, 0.5))
    s, mu = truth.top(M, 6)
    own = d.post_hoc_spectrum(mu[:, :5] @ rng.normal(size=(5, 8)) + 3, RBF(0.5), X)
    np.testing.assert_allclose(own.singular_values, s[:5], atol=1e-7)
    assert d.trace_gap(own, s) == pytest.approx(s[5] ** 2)
    Z = np.tanh(X @ rng.normal(size=(3, 5)))
    other, Z = d.post_hoc_spectrum(Z, RBF(0.5), X), Z - Z.mean(axis=0)
    assert (other.singular_values < s[:5]).all() and d.trace_gap(other, s) > s[5] ** 2
    assert d.ratio_trace(other) == pytest.approx(np.trace(np.linalg.solve(Z.T @ Z, Z.T @ M @ Z)))


def test_two_views_estimate_the_spectrum(rng):
    x = rng.normal(size=(40_000, 2))
    first, second = (x + rng.normal(size=x.shape) * [0.5, 1] for _ in range(2))
    np.testing.assert_allclose(
        d.two_view_spectrum(first, second).singular_values ** 2, [0.8, 0.5], atol=0.01
    )


@pytest.mark.parametrize("alpha", [0.2, 0.7])
def test_complexity_of_masking_the_hypercube(alpha):
    found = d.complexity(Joint(truth.masking_table(5, alpha)), truth.hypercube(5))
    assert found.kappa**2 == pytest.approx((2 - alpha) ** 5) == found.mean**2
    assert d.complexity(CutMix(1.0), truth.hypercube(3)).kappa == pytest.approx(1, abs=0.01)


def test_one_outlier_sets_kappa_but_not_the_percentiles(rng):
    found = d.complexity(RBF(0.5), np.vstack([rng.normal(size=(399, 2)), [[30, 30]]]))
    assert found.kappa == pytest.approx(20) and found.by_percentile[99] < 5


def test_compatibility_intervals_cover_the_truth(rng):
    X = rng.normal(size=(800, 2))
    encoder = ContextEncoder(Neighbors(40), 200)
    Z, y = encoder.fit_transform(X), np.sin(3 * X[:, 0]) + X[:, 1]
    centred = y - y.mean()
    M = truth.dual_operator(truth.neighbor_conditionals(X, X, 40))
    rho = np.sqrt(centred @ M @ centred / (centred @ centred))
    assert d.compatibility(Z, encoder.spectrum_, y).value == pytest.approx(rho, abs=1e-3)
    draws = [np.where(rng.permutation(800) < 80, y, np.nan) for _ in range(100)]
    found = [d.compatibility(Z, encoder.spectrum_, labels) for labels in draws]
    assert sum(f.low <= rho <= f.high for f in found) >= 87
    noise = [d.compatibility(Z, encoder.spectrum_, rng.permutation(labels)) for labels in draws]
    assert np.mean([f.value for f in noise]) < 0.2 < 0.7 < np.mean([f.value for f in found])


def basis(size):
    """Orthonormal centred functions on a finite space."""
    return np.linalg.qr(np.eye(size + 1) - 1 / (size + 1))[0][:, :size] * np.sqrt(size + 1)


def test_the_contexture_attains_the_least_worst_case_error_but_not_alone():
    s, epsilon, mu = np.sqrt([0.9, 0.7, 0.5, 0.2, 0.1]), 1 - np.sqrt(0.85), basis(5)
    tilted = np.column_stack([mu[:, 0], np.cos(0.3) * mu[:, 1] + np.sin(0.3) * mu[:, 3]])
    assert d.worst_case_error(s, 2, epsilon) == pytest.approx(0.125)
    for Z in (mu[:, :2], tilted):
        assert d.encoder_worst_case_error(Z, mu, s, epsilon) == pytest.approx(0.125, abs=1e-6)
    assert d.worst_case_error(s, 2, 0.5) == 1
    with pytest.raises(InputError, match="No task"):
        d.worst_case_error(s, 2, 0.01)


def test_the_printed_trace_gap_bound_fails_where_ours_holds():
    s, level, gap = np.sqrt([0.25, 0.1]), 0.115, 0.1
    printed = (0.25 - level + 0.5 * gap) / (0.25 - gap**2)
    assert (
        printed
        < d.worst_case_error(s, 1, 1 - level**0.5)
        <= d.trace_gap_bound(s, gap, 1 - level**0.5)
    )


@given(st.integers(0, 10_000))
def test_worst_case_error_lies_between_sampled_tasks_and_the_bound(seed):
    rng, mu = np.random.default_rng(seed), basis(4)
    squares = np.sort(rng.random(4))[::-1]
    level = rng.uniform(squares[2], squares[0])
    frame = np.linalg.qr(np.eye(4, 2) + 0.15 * rng.normal(size=(4, 2)))[0]
    worst = d.encoder_worst_case_error(mu @ frame, mu, np.sqrt(squares), 1 - level**0.5)
    tasks = rng.normal(size=(100_000, 4)) * [3, 1, 1, 1]
    tasks /= np.linalg.norm(tasks, axis=1, keepdims=True)
    sampled = (1 - ((tasks[tasks**2 @ squares >= level] @ frame) ** 2).sum(axis=1)).max()
    own = np.sqrt(np.linalg.eigvalsh(frame.T * squares @ frame))[::-1]
    bound = d.trace_gap_bound(np.sqrt(squares), d.trace_gap(own, np.sqrt(squares)), 1 - level**0.5)
    assert worst - 0.03 < sampled <= worst + 1e-6 <= bound + 2e-6


def test_a_compatible_task_need_not_have_a_smooth_preimage():
    """The published bound 4ε‖g‖² holds for g = T*f, and fails for the g with Tg = f."""
    squares, u = np.array([0.99, 1e-4]), np.sqrt([0.99, 0.01])
    mu = basis(200)[:, :2]
    epsilon = 1 - d.compatibility(mu, Spectrum(np.sqrt(squares)), mu @ u, classify=False).value

    def roughness(g):
        return 2 * (1 - squares) @ g**2 / (g @ g)

    assert roughness(u * np.sqrt(squares)) <= 4 * epsilon < roughness(u / np.sqrt(squares))
