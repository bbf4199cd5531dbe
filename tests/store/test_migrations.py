"""What each step makes of the models that earlier releases saved and pickled."""

import dataclasses
import io
import json
import pickle

import joblib
import numpy as np
import pytest
from saved_models import FIXTURES, open_fixture, recorded_rows

from contextures import ContextEncoder, InputError
from contextures.contexts import Neighbors
from contextures.store.classes import SAVED_NAMES, Saved
from contextures.store.migrations import upgraded

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def saved_objects(model):
    found = []

    class Collector(pickle.Pickler):
        def persistent_id(self, value):
            if type(value) in SAVED_NAMES:
                found.append(value)

    Collector(io.BytesIO()).dump(model)
    return found


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("joblib-v*/*")), ids=lambda path: path.name)
def test_each_object_of_a_pickle_gets_todays_fields_and_no_others(folder):
    objects = saved_objects(open_fixture(folder))
    assert not {"Boosted", "RoundOutputs"} & {SAVED_NAMES[type(value)] for value in objects}
    for value in objects:
        if dataclasses.is_dataclass(value):
            fields = {field.name for field in dataclasses.fields(value)}
            assert fields <= set(vars(value)) <= fields | set(dir(type(value)))
        else:
            arguments = {name for name in vars(value) if not name.endswith("_")}
            assert arguments == set(value.get_params(deep=False))


@pytest.mark.parametrize("source", ["v1", "joblib-v1"])
def test_a_predictor_of_format_1_knows_neither_its_rows_nor_a_test(source):
    folder = FIXTURES / source / "classifier"
    model = open_fixture(folder)
    assert model.classes_.tolist() == [0, 1]
    assert (model.fitted_.familiarity, model.fitted_.record, model.fitted_.id_column) == (None,) * 3
    with pytest.raises(InputError, match="Fit it again"):
        model.unfamiliar(recorded_rows(json.loads((folder / "expected.json").read_text())))


def test_an_encoder_keeps_its_id_column():
    fields = {"_preparation": "p", "_function": "f", "_id_column": "order"}
    assert upgraded(Saved("ContextEncoder", fields), 3).fields["id_column_"] == "order"


def test_a_predictor_keeps_its_id_column():
    names = ["_preparation", "_predictor", "_function", "encoder_", "mix_", "n_components_"]
    fields = dict.fromkeys(names) | {"_id_column": "order"}
    assert upgraded(Saved("ContextureRegressor", fields), 3).fields["fitted_"].id_column == "order"


def test_an_unfitted_estimator_of_format_1_gains_the_later_arguments_and_nothing_else():
    state = dict(vars(ContextEncoder(Neighbors(7))))
    del state["weighted"], state["columns"]
    encoder = object.__new__(ContextEncoder)
    encoder.__setstate__(state)
    assert vars(encoder) == vars(ContextEncoder(state["context"]))


@pytest.mark.parametrize(
    ("name", "fields", "version", "reading"),
    [
        ("Embedder", {}, 1, "pooling"),
        ("Embedder", {"version": None}, 3, "pooling"),  # of format 1, and saved again since
        ("Embedder", {"version": "c9745ed"}, 3, "modules"),
        ("Pretrained", {}, 1, "pooling"),
        ("Pretrained", {"prefix": None, "_of_format_1": True}, 1, "pooling"),
        ("Pretrained", {"prefix": None}, 1, "modules"),  # a pickle states no version
    ],
)
def test_a_pretrained_model_is_told_how_much_of_its_recipe_to_read(name, fields, version, reading):
    found = upgraded(Saved(name, fields), version).fields
    assert found["reading" if name == "Embedder" else "_reading"] == reading


@pytest.mark.parametrize(("name", "shown"), [("classes", "<dd"), ("numbers", "data:image/")])
def test_a_pickled_result_keeps_its_model_and_its_pages(name, shown):
    result, X, predictions = joblib.load(FIXTURES / "results-7fbd639" / f"{name}.joblib")
    np.testing.assert_allclose(result.model.predict(X), predictions, atol=1e-3)
    assert "data:image/" in result.report() or "<svg" in result.report()
    assert shown in result.review()
