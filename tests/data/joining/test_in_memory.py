"""Python's arguments that have an entry for each row."""

import dask
import dask.dataframe
import numpy as np
import pandas as pd
import pytest

from contextures import (
    ContextEncoder,
    ContextureClassifier,
    InputError,
    LabelledKFold,
    Sequences,
    diagnostics,
    evaluate,
    score_contexts,
    suggest,
)
from contextures.contexts import Labels, Linear, Teacher

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
y = (X["a"] > 0).astype(int)


def model():
    return ContextureClassifier([Linear()], raw=False, random_state=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda other: model().fit(X, other),
        lambda other: model().fit(X, y, groups=other),
        lambda other: model().fit(X.to_numpy(), y, groups=other),
        lambda other: model().fit(Sequences(X), other),
        lambda other: model().fit(X, y).score(X, other),
        lambda other: model().fit(X, y).score(X, y, sample_weight=other),
        lambda other: ContextureClassifier([Teacher(other.to_frame())]).fit(X, y),
        lambda other: ContextEncoder(Labels()).fit(X, other),
        lambda other: ContextEncoder(Teacher(other.to_frame())).fit_transform(X),
        lambda other: evaluate(None, X, other),
        lambda other: evaluate(None, X, y, forward=other),
        lambda other: evaluate(None, X, y, random_rows=other > 0),
        lambda other: suggest(X, other),
        lambda other: score_contexts(X, [Linear()], other),
        lambda other: list(LabelledKFold(2).split(X, other)),
        lambda other: diagnostics.cka(X, other.to_frame()),
        lambda other: diagnostics.logme(X, other),
        lambda other: diagnostics.size.recommend_size(X, other),
        lambda other: diagnostics.composition.audit(X, {"y": y, "other": other}),
    ],
)
def test_the_same_index_in_another_order_is_refused_with_both_cures(call):
    with pytest.raises(InputError, match=r"another order.*reindex.*to_numpy"):
        call(y.sample(frac=1, random_state=0))


def test_both_cures_work_and_an_index_that_only_counts_is_no_objection():
    shuffled = y.sample(frac=1, random_state=0)
    assert model().fit(X, shuffled.reindex(X.index)).score(X, y) > 0.9
    assert model().fit(X.loc[shuffled.index], shuffled.to_numpy()).score(X, y) > 0.9
    some = shuffled[:40]
    assert model().fit(X.loc[some.index].reset_index(drop=True), some).score(X, y) > 0.9


def test_an_index_that_is_shifted_is_refused():
    with pytest.raises(InputError, match="another order"):
        model().fit(X[2:], y[1:-1])


def test_the_columns_of_a_merged_dask_frame_stay_in_step():
    rows = dask.dataframe.from_pandas(X.reset_index(), npartitions=6)
    labels = dask.dataframe.from_pandas(y.rename("y").reset_index(), npartitions=3)
    both = rows.merge(labels, on="index")
    with dask.config.set(num_workers=4):
        assert model().fit(both[["a", "b"]], both["y"]).score(X, y) > 0.9
        with pytest.raises(InputError, match="persist"):
            model().fit(both[["a", "b"]].to_dask_array(), both["y"].to_dask_array())
        both = both.persist()
        arrays = both[["a", "b"]].to_dask_array(), both["y"].to_dask_array()
        assert model().fit(*arrays).score(X.to_numpy(), y) > 0.9
