import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from contextures import ContextureWarning, InputError
from contextures.diagnostics.size import SpikedModel, recommend_size, regression_errors

models = st.builds(
    SpikedModel,
    st.floats(0.1, 8),
    st.floats(0.1, 0.95) | st.floats(1.1, 6),
    st.floats(0, 8),
    st.floats(0, 1),
    st.floats(0.02, 1),
)


def spectrum_data(rng, n_labels, n=3000, p=60, noise=0.5):
    X = rng.normal(size=(n, p)) / np.arange(1, p + 1) ** 0.5
    y = X[:, :8] @ np.sqrt(np.arange(1, 9) / 8) + noise * rng.normal(size=n)
    return (
        X @ np.linalg.qr(rng.normal(size=(p, p))).Q + 3,
        y,
        np.where(np.arange(n) < n_labels, y, np.nan),
    )


@pytest.mark.parametrize(
    ("n_u", "n_l", "m", "theta"),
    [(360, 60, 24, 4), (60, 20, 48, 4), (240, 90, 30, 0.4), (30, 30, 90, 1)],
)
def test_formulas_match_simulation(n_u, n_l, m, theta):
    model = SpikedModel(120 / n_u, 120 / n_l, theta, 0.8, 0.25)
    mean, spread = (np.array(list(vars(each).values())) for each in model.simulate(120, m, 100))
    formula = np.array(list(vars(model.errors(m / 120)).values()))
    assert (abs(formula - mean) <= 3 * spread + 0.05 * formula + 1e-9).all()


@given(models)
def test_the_optimum_and_its_boundaries_agree_with_a_search(model):
    grid = np.linspace(0, 1, 401)
    errors = np.array([model.errors(alpha).generalisation for alpha in grid])
    best, margins = model.optimal_fraction(), model.boundaries()
    assert model.errors(best).generalisation <= errors.min() + 1e-9
    assert model.overlap(1) == pytest.approx(1)
    if min(abs(margins.low), abs(margins.high)) > 1e-2:
        beyond = best == 1 if model.gamma_l < 1 else best * model.gamma_l > 1
        assert beyond == (margins.high > 0)
        assert beyond or (best == 0) == (margins.low > 0)


def test_without_a_spike_pca_is_a_random_projection():
    assert SpikedModel(0.5, 2, 0, 0.5, 0.1).overlap(0.3) == pytest.approx(0.3)


def test_a_label_and_its_worth_in_rows_bring_the_same_gain():
    def least(n_u, n_l):
        model = SpikedModel(1e5 / n_u, 1e5 / n_l, 4, 0.9, 0.25)
        return model.errors(model.optimal_fraction()).generalisation

    rate, now = SpikedModel(2, 0.8, 4, 0.9, 0.25).substitution_rate(), least(50_000, 125_000)
    assert now - least(50_000 + rate, 125_000) == pytest.approx(
        now - least(50_000, 125_001), rel=0.01
    )
    assert SpikedModel(10, 4, 4, 0.9, 0.25).substitution_rate() == np.inf


@pytest.mark.parametrize(("m", "ridge"), [(25, 0), (150, 0), (150, 0.02)])
def test_any_spectrum_matches_simulation(m, ridge, rng):
    c, b, found = 1 / np.arange(1, m + 1), rng.normal(size=m) / 2, []
    for _ in range(200):
        Z = rng.normal(size=(60, m)) * np.sqrt(c)
        y = Z @ b + 0.5 * rng.normal(size=60)
        fit = Z.T @ np.linalg.solve(Z @ Z.T + (60 * ridge + 1e-8) * np.eye(60), y)
        found.append(
            [c @ (fit - b) ** 2 + 0.25, np.mean((Z @ fit - y) ** 2), (fit - b) @ (fit - b)]
        )
    formula = regression_errors(c, c * b**2, c @ b**2 + 0.25, 60, ridge)
    np.testing.assert_allclose(
        list(vars(formula).values()), np.mean(found, 0), rtol=0.07, atol=1e-6
    )


def test_the_curve_is_leave_one_out_on_both_sides_of_the_peak(rng):
    X, y, known = spectrum_data(rng, 24)
    size, F = recommend_size(X, known), PCA().fit_transform(X)[:24]
    assert size.peak == 23
    for point in size.curve[3], size.curve[-3]:
        fitted = cross_val_predict(
            LinearRegression(), F[:, : point.dimension], y[:24], cv=LeaveOneOut()
        )
        assert point.cross_validated == pytest.approx(np.mean((fitted - y[:24]) ** 2), rel=1e-3)


def test_the_recommendation_and_forecast_hold_on_new_rows(rng):
    def error(n, m):
        fitted = LinearRegression().fit(F[:n, :m], y[:n])
        return np.mean((fitted.predict(F[600:, :m]) - y[600:]) ** 2)

    ratios = []
    for _ in range(5):
        X, y, known = spectrum_data(rng, 150)
        size, F = recommend_size(X, known), PCA().fit_transform(X)
        best, later = min(error(150, m) for m in range(1, 61)), size.forecast[2]
        ratios.append(
            [error(150, size.recommended) / best, later.error / error(600, later.dimension)]
        )
        assert size.range[0] <= size.recommended <= size.range[1] and later.labels == 600
    chosen, forecast = np.median(ratios, axis=0)
    assert chosen < 1.1 and forecast == pytest.approx(1, abs=0.2)


def test_an_error_rate_is_forecast_near_the_bayes_rate(rng):
    y = rng.integers(2, size=2000)
    X = rng.normal(size=(2000, 20)) + np.outer(2 * y - 1, np.eye(20)[0])
    assert recommend_size(X, y).forecast[2].error == pytest.approx(norm.cdf(-1), abs=0.025)


def test_rows_are_worth_more_when_they_are_few(rng):
    X, _, known = spectrum_data(rng, 40, 20_000, 150)
    few, many = (recommend_size(X[:n], known[:n]) for n in (80, 20_000))
    assert few.rows_per_label < many.rows_per_label / 100
    assert few.forecast[4].error < few.forecast[3].error < few.forecast[0].error


def test_ridge_is_advised_for_a_diffuse_signal(rng):
    X = rng.normal(size=(1000, 200))
    y = np.where(np.arange(1000) < 200, X @ rng.normal(size=200) + rng.normal(size=1000), np.nan)
    assert recommend_size(X, y).better == "ridge"


def test_a_bad_fit_is_flagged_and_too_few_labels_are_refused(rng):
    X, _, known = spectrum_data(rng, 300)
    with pytest.warns(ContextureWarning, match="assumptions fit this data badly"):
        assert not recommend_size(X * np.exp(rng.normal(size=(3000, 1))), known**3).assumptions_hold
    with pytest.warns(ContextureWarning, match="better than guessing"):
        recommend_size(X, rng.normal(size=3000))
    with pytest.raises(InputError, match="5 distinct labelled rows are too few"):
        recommend_size(X[295:], known[295:])


def test_a_table_and_a_matrix_get_the_same_answer(cli, rng, tmp_path):
    X, _, known = spectrum_data(rng, 50, 300, 12)
    np.save(tmp_path / "X.npy", X)
    table = pd.DataFrame(X).add_prefix("e").assign(name=[f"n{i}" for i in range(300)], y=known)
    table.to_csv(data := tmp_path / "d.csv", index=False)
    first = cli("size", data, "--target", "y", "--json", "--out", tmp_path / "report").json
    second = cli("size", tmp_path / "X.npy", "--labels", data, "--target", "y", "--json").json
    assert first["recommended"] == second["recommended"] == recommend_size(X, known).recommended
    assert first["predicted_error"] == pytest.approx(second["predicted_error"])
    assert f"{first['recommended']} of 12" in (tmp_path / "report" / "report.html").read_text()
