"""The forms in which Python holds rows all give the same model."""

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV

from contextures import ContextureClassifier, InputError, LabelledKFold
from contextures.contexts import Linear, Neighbors

FORMS = {
    "polars": polars.from_pandas,
    "arrow": lambda frame: pyarrow.Table.from_pandas(frame, preserve_index=False),
    "records": lambda frame: frame.to_dict("records"),
    "columns": lambda frame: frame.to_dict("list"),
}


def quick(context=None):
    return ContextureClassifier([context or Linear()], raw=False, random_state=0)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_tables_are_matched_by_column_name(shop, form):
    X, y = shop.drop(columns=["order", "returned"]).astype({"city": "category"}), shop["returned"]
    expected = quick().fit(X, y).predict_proba(X)
    model = quick().fit(form(X[:60]), y[:60], X_unlabelled=form(X[60:]))
    assert list(model.feature_names_in_) == list(X)
    np.testing.assert_allclose(model.predict_proba(form(X.iloc[:, ::-1])), expected, atol=1e-9)
    with pytest.raises(InputError, match="lacks the column 'price'"):
        model.predict(form(X.drop(columns="price")))


def test_a_dict_is_one_row(shop):
    X = shop.drop(columns=["order", "returned"])
    model = quick().fit(X, polars.from_pandas(shop["returned"]))
    row = X.iloc[7].to_dict() | {"unused": [1, 2]}
    np.testing.assert_allclose(model.predict_proba(row), model.predict_proba(X)[7:8])


@pytest.mark.slow
@pytest.mark.parametrize("form", [list, np.array, pd.Series, polars.Series, pyarrow.array])
def test_a_list_of_texts_is_a_column_of_them(rng, form):
    words = np.array([["rain", "wind", "cloud", "snow"], ["goal", "team", "match", "coach"]])
    y = rng.integers(0, 2, 80)
    texts = [" ".join(["about", *rng.choice(words[kind], 5)]) for kind in y]
    by_name = quick().fit(pd.DataFrame({"note": texts}), y)
    by_list = quick().fit(form(texts), y)
    for model in (by_name, by_list):
        assert list(model.predict(form(["rain and snow", "our team has a coach"]))) == [0, 1]
    with pytest.raises(InputError, match="list of texts"):
        by_list.predict("rain")


def test_searches_and_calibration_take_unlabelled_rows():
    X, truth = make_moons(400, noise=0.06, random_state=0)
    grid = {"contexts": [[Linear()], [Neighbors(12)]]}
    apart = {"X": X[:30], "y": truth[:30], "X_unlabelled": X[30:]}
    together = {"X": X, "y": np.where(np.arange(400) < 30, truth, np.nan)}
    direct = quick(Neighbors(12)).fit(**together).predict_proba(X)
    for cv, data in ((3, apart), (LabelledKFold(3), together)):
        search = GridSearchCV(quick(), grid, cv=cv).fit(**data)
        np.testing.assert_allclose(search.predict_proba(X), direct)
    calibrated = CalibratedClassifierCV(quick(Neighbors(12)), cv=3).fit(**apart)
    alone = CalibratedClassifierCV(quick(Neighbors(12)), cv=3).fit(X[:30], truth[:30])
    assert calibrated.score(X, truth) > alone.score(X, truth) + 0.05
