import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_wine, make_moons
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import cross_val_score
from xgboost import XGBRegressor

from contextures import (
    ContextureClassifier,
    ContextureRegressor,
    ContextureWarning,
    InputError,
    LabelledKFold,
)
from contextures.contexts import Graph, Neighbors, TreeTeacher
from contextures.core.kernels import Gaussian
from contextures.learning.folds import linked, make_folds
from contextures.learning.forest import Forest
from contextures.learning.kernel_ridge import kernel_ridge


def few(y, count):
    return np.where(np.arange(len(y)) < count, y, np.nan)


def test_unlabelled_rows_carry_a_few_labels_along_the_moons():
    X, y = make_moons(900, noise=0.06, random_state=0)
    y = 2 * y - 1
    model = ContextureClassifier(random_state=0).fit(X, few(y, 12))
    apart = ContextureClassifier(random_state=0).fit(X[:12], y[:12], X_unlabelled=X[12:])
    assert model.classes_.tolist() == [-1, 1] and model.predict(X).dtype.kind == "i"
    assert (
        model.score(X, y) > 0.99 and max(model.mix_, key=lambda p: p["weight"])["uses_unlabelled"]
    )
    np.testing.assert_allclose(apart.predict_proba(X), model.predict_proba(X))
    assert model.score(X, few(-y, 5)) == 0


def test_digits_with_100_labels():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    model = ContextureClassifier(n_components=12, random_state=0).fit(X[order], few(y[order], 100))
    assert model.score(X, y) > 0.94 and model.transform(X).shape == (len(X), 12)
    assert sum(part["weight"] for part in model.mix_) == pytest.approx(1)


@pytest.mark.slow
def test_a_wide_table_where_few_columns_matter(rng):
    X = rng.normal(size=(1200, 60))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=1200)
    ours = ContextureRegressor(random_state=0).fit(X, few(y, 300)).predict(X[300:])
    trees = XGBRegressor(n_jobs=1).fit(X[:300], y[:300]).predict(X[300:])
    assert np.mean((ours - y[300:]) ** 2) < 0.5 * np.mean((trees - y[300:]) ** 2)


def test_a_linear_target_is_extrapolated(rng):
    X = rng.normal(size=(400, 3))
    y = 1e6 + X @ [1, 2, -1]
    assert ContextureRegressor(random_state=0).fit(X, few(y, 30)).score(X, y) > 0.995


def test_the_labels_choose_to_standardise_a_matrix_of_mixed_units(rng):
    X, y = load_wine(return_X_y=True)
    order = rng.permutation(len(y))
    model = ContextureClassifier(random_state=0).fit(X[order], few(y[order], 50))
    assert model.preparation_.standardises and model.score(X, y) > 0.9


def test_a_graph_adds_what_the_columns_lack(rng):
    y = rng.integers(0, 2, 500)
    pairs = rng.integers(0, 500, (4000, 2))
    edges = pairs[(y[pairs[:, 0]] == y[pairs[:, 1]]) | (rng.random(4000) < 0.1)]
    X = rng.normal(size=(500, 5)) + 0.2 * y[:, None]
    assert (
        ContextureClassifier([Graph(edges)], random_state=0).fit(X, few(y, 40)).score(X, y) > 0.95
    )


@pytest.mark.parametrize("probe", ["polynomial", "inverse_laplacian", "truncated"])
def test_each_probe_can_be_asked_for_without_raw_parts(probe):
    X, y = make_moons(400, noise=0.08, random_state=0)
    model = ContextureClassifier([Neighbors(12)], probe=probe, raw=False).fit(X, few(y, 40))
    (part,) = model.mix_
    assert probe[:7] in part["setting"] and model.score(X, y) > 0.95


def test_a_label_driven_context_is_scored_on_labels_it_never_saw(rng):
    X, y = rng.normal(size=(150, 8)), rng.integers(0, 2, 150)
    (part,) = ContextureClassifier([TreeTeacher(20)], raw=False, random_state=0).fit(X, y).mix_
    assert part["alone"] > 0.9


def test_sparse_rows_and_labels_with_gaps_of_any_type(rng):
    X = sp.random_array((200, 2500), density=0.01, rng=rng).tolil()
    y = rng.integers(0, 2, 200)
    X[:, 0] = 3 * y[:, None]
    labels = pd.Series(np.where(y, "b", "a"), dtype="string").where(np.arange(200) < 40)
    assert (
        ContextureClassifier().fit(X.tocsr(), labels).score(X.tocsr(), np.where(y, "b", "a")) > 0.95
    )


def test_many_labels_all_reach_the_final_heads(rng):
    X = rng.uniform(-1, 1, (5400, 2))
    y = np.sin(25 * X[:, 0]) * np.sin(25 * X[:, 1])
    head = kernel_ridge(Gaussian(150.0), X[:5200], y[:5200, None], 1e-3)
    assert np.mean((head(X[5200:])[:, 0] - y[5200:]) ** 2) < 0.01 * y.var()
    small = kernel_ridge(Gaussian(1.0), X[:50], y[:50, None], 0.1)
    K = Gaussian(1.0)(X[:60], X[:50]) + 1
    expected = KernelRidge(0.1, kernel="precomputed").fit(K[:50], y[:50] - y[:50].mean()).predict(K)
    np.testing.assert_allclose(small(X[:60])[:, 0], expected + y[:50].mean(), atol=1e-8)


def test_a_forest_predicts_as_scikit_learn_does(rng):
    X, Y = rng.normal(size=(200, 4)), rng.normal(size=(200, 3))
    reference = ExtraTreesRegressor(5, random_state=0).fit(X[:100], Y[:100])
    forest = Forest.of([tree.tree_ for tree in reference.estimators_])
    np.testing.assert_allclose(forest(X), reference.predict(X), atol=1e-6)


def test_a_time_limit_leaves_parts_out_and_says_so(rng):
    X = rng.normal(size=(300, 3))
    with pytest.warns(ContextureWarning, match="time limit.*extra trees"):
        model = ContextureRegressor(time_limit=1e-6).fit(X, few(X[:, 0], 50))
    assert len(model.mix_) == 3 and model.score(X, X[:, 0]) > 0.99


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([None] * 20, "no labels"),
        (["a"] * 20, "one class"),
        ([0, 1] * 9, "20 rows"),
        ([0, "a"] * 10, "mixes"),
    ],
)
def test_unusable_labels_are_named(y, message, rng):
    with pytest.raises(InputError, match=message):
        ContextureClassifier().fit(rng.normal(size=(20, 2)), y)


@given(st.integers(0, 999))
def test_folds_partition_the_rows_and_split_no_group(seed):
    rng = np.random.default_rng(seed)
    copies, customers = rng.integers(0, 200, (2, 60))
    folds = make_folds(rng.integers(0, 3, 60), linked(copies, customers), 5, rng)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(60))
    for train, test in folds:
        assert not {*copies[train]} & {*copies[test]} and not {*customers[train]} & {
            *customers[test]
        }


def test_the_splitter_keeps_unlabelled_rows_in_training():
    X, y = make_moons(200, noise=0.05, random_state=0)
    for train, test in LabelledKFold(3).split(X, few(y, 30)):
        assert test.max() < 30 and set(range(30, 200)) <= set(train) and len(set(y[test])) == 2
    assert cross_val_score(ContextureClassifier(), X, few(y, 30), cv=LabelledKFold(2)).mean() > 0.9


def test_a_table_of_few_distinct_rows_is_learned_and_its_copies_are_not_split(rng):
    table = pd.DataFrame({"level": rng.choice(list("abcdef"), 300)})
    y = table["level"].map(dict(zip("abcdef", [5.5, 1, 9, 2, 7, 3], strict=True)))
    with pytest.warns(ContextureWarning, match="only 6 distinct rows"):
        assert ContextureRegressor().fit(table, y).score(table, y) > 0.99
    for train, test in LabelledKFold(3).split(table, y):
        assert not set(table["level"][train]) & set(table["level"][test])
