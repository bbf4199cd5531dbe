"""The embedding that is learned without labels, its weights, and contexts on learned features."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_circles
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifierCV
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from contextures import (
    Concatenation,
    ContextEncoder,
    InputError,
    Stack,
    evaluate,
    format_spec,
    load,
    parse_spec,
    score_contexts,
)
from contextures.contexts import RBF, LearnedMetric, Linear, Neighbors


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))[:900]
    return X[order], y[order]


def probe(X, y):
    ridge = RidgeClassifierCV(np.logspace(-3, 3, 7) * X.var(axis=0).sum())
    return ridge.fit(X[:100], y[:100]).score(X[100:], y[100:])


def test_weighted_linear_components_are_principal_components_up_to_scale(rng):
    X = rng.normal(size=(200, 4)) * [5, 3, 2, 1]
    found = ContextEncoder(Linear(), 4, weighted=True).fit_transform(X)
    truth = PCA().fit_transform(X) / np.sqrt(X.var(axis=0).sum())
    np.testing.assert_allclose(abs(found), abs(truth), atol=1e-5)


def test_the_default_serves_a_target_that_it_never_saw(digits):
    X, y = digits
    result = evaluate(None, X)
    Z = result.model.transform(X)
    assert Z.shape[1] <= 128 and probe(Z, y) > probe(X, y) + 0.03
    again = parse_spec(result.summary["context"]).set_params(random_state=0).fit_transform(X)
    np.testing.assert_allclose(again, Z, atol=1e-5)


def test_what_is_kept_matches_a_direct_count(digits):
    X, _ = digits
    result = evaluate(ContextEncoder(Linear(), 10, weighted=True), X)
    pca = PCA(10).fit(X)
    before, after = (
        NearestNeighbors(n_neighbors=10).fit(rows).kneighbors()[1] for rows in (X, pca.transform(X))
    )
    shared = np.mean([len({*a} & {*b}) for a, b in zip(before, after, strict=True)]) / 10
    kept = result.summary["kept"]
    assert kept["neighborhoods"] == pytest.approx(shared, abs=0.01)
    assert kept["variance"] == pytest.approx(pca.explained_variance_ratio_.sum(), abs=0.01)


def test_an_embedding_that_keeps_little_is_warned_of(cli, rng, tmp_path):
    np.save(tmp_path / "x.npy", rng.normal(size=(300, 30)))
    done = cli("fit", tmp_path / "x.npy", "--dim", 2, "--out", tmp_path / "run")
    assert "keeps only" in done.err
    assert "How much of the input did it keep?" in (tmp_path / "run/report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 7, 150])
def test_dim_gives_that_many_columns(width, cli, rng, tmp_path):
    np.save(tmp_path / "x.npy", X := rng.normal(size=(300, 3)))
    cli("fit", tmp_path / "x.npy", "--dim", width, "--out", tmp_path / "run")
    assert load(tmp_path / "run").transform(X).shape == (300, width)


def test_a_wide_kernel_is_not_cut_to_the_one_component_of_tau(cli, digits, tmp_path):
    np.save(tmp_path / "x.npy", X := digits[0])
    cli("fit", tmp_path / "x.npy", "--context", "rbf:gamma=1e-4", "--out", tmp_path / "run")
    np.testing.assert_allclose(load(tmp_path / "run").transform(X).var(axis=0), [1] * 64, 1e-3)
    assert ContextEncoder(RBF(1e-4), "auto").fit(X).n_components_ > 15


def test_a_total_needs_weights(rng):
    with pytest.raises(InputError, match="total needs weighted"):
        Concatenation([Linear(), RBF()], 2, total=3).fit(rng.normal(size=(50, 3)))


def test_the_labels_decide_the_ranking():
    X, y = make_circles(400, noise=0.04, factor=0.4, random_state=0)
    labels = np.where(np.arange(400) < 60, y, np.nan)
    ranking = score_contexts(X, [Linear(), Neighbors(15)], labels)
    assert ranking.recommended == "neighbors:k=15"


def test_without_labels_the_mix_is_recommended_as_a_valid_spec(digits):
    recommended = score_contexts(digits[0][:400]).recommended
    assert parse_spec(recommended).weighted


def test_neighbours_on_a_learned_metric_ignore_columns_of_noise(rng, tmp_path):
    X = rng.normal(size=(500, 15))
    y = 1 * (X[:, 0] * X[:, 1] > 0)
    stack = parse_spec("stack(metric,neighbors:k=15):dim=8")
    assert format_spec(stack) == format_spec(Stack([LearnedMetric(), Neighbors(15)], 8))
    scores = []
    for encoder in (stack, ContextEncoder(Neighbors(15), 8)):
        Z = encoder.set_params(random_state=0).fit(X[:300], y[:300]).transform(X)
        scores.append(KNeighborsClassifier().fit(Z[:300], y[:300]).score(Z[300:], y[300:]))
    assert scores[0] > 0.85 > 0.7 > scores[1]
    stack.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").transform(X), stack.transform(X))
