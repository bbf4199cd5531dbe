"""A pickle goes through the model format, and loses nothing on the way."""

import copy
import pickle
import pickletools

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics.pairwise import rbf_kernel

from contextures import Concatenation, ContextEncoder, ContextureClassifier, InputError
from contextures.contexts import Kernel, Linear, Teacher
from contextures.core.side import FromFile
from contextures.store import pickles


class OwnEncoder(ContextEncoder):
    def __init__(self, context=None, n_components=None, factor=1):
        super().__init__(context, n_components)
        self.factor = factor

    def transform(self, X):
        return self.factor * super().transform(X)


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(scope="module")
def fitted():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc"))
    y = np.where(X["a"] > 0, "high", "low")
    return ContextureClassifier([Linear()], 2, random_state=0).fit(X, y), X


def test_a_pickle_names_one_function_of_ours(fitted):
    model, X = fitted
    model.predict(X)  # which fills its caches
    steps = pickletools.genops(pickle.dumps(model, protocol=2))
    named = {name for step, name, _ in steps if step.name == "GLOBAL" and "contextures" in name}
    assert named == {"contextures.store.pickles new_object"}


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_duplicate_has_the_same_attributes_and_answers(fitted, duplicate):
    model, X = fitted
    twin = duplicate(model)
    assert list(vars(twin)) == list(vars(model))
    assert (twin.fitted_ is model.fitted_) == (duplicate is copy.copy)
    np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


def test_the_users_own_code_and_data_are_kept(rng):
    table = pd.DataFrame(rng.normal(size=(9, 2)), index=list("abcdefghi"), columns=["u", "v"])
    contexts = [Kernel(rbf_kernel), Teacher(table), Teacher(FromFile("t.npy", table))]
    kernel, given, read = pickled(Concatenation(contexts)).contexts
    assert kernel.kernel is rbf_kernel
    pd.testing.assert_frame_equal(given.embeddings, table)
    assert read.embeddings.values is given.embeddings


def test_shared_objects_stay_shared():
    context = Linear()
    encoder = ContextEncoder(context)
    encoder.callback = encoder.transform
    first, second = pickled([encoder, ContextEncoder(context)])
    assert first.context is second.context
    assert first.callback.__self__ is first


def test_scikit_learns_settings_are_kept(fitted):
    X = fitted[1]
    encoder = ContextEncoder(Linear(), 2).set_output(transform="pandas").fit(X)
    pd.testing.assert_frame_equal(pickled(encoder).transform(X), encoder.transform(X))
    with sklearn.config_context(enable_metadata_routing=True):
        model = pickled(ContextureClassifier().set_fit_request(groups="shop"))
        assert model.get_metadata_routing().fit.requests["groups"] == "shop"


def test_joblib_can_map_a_models_arrays(fitted, tmp_path):
    model, X = fitted
    joblib.dump(model, tmp_path / "m.joblib")
    mapped = joblib.load(tmp_path / "m.joblib", mmap_mode="r")
    assert isinstance(mapped.encoder_.spectrum_.singular_values, np.memmap)
    np.testing.assert_array_equal(mapped.predict_proba(X), model.predict_proba(X))


def test_a_users_subclass_is_kept_and_is_migrated_like_its_base(fitted):
    X = fitted[1]
    encoder = OwnEncoder(Linear(), 2, factor=3).fit(X)
    of_format_3 = dict(vars(encoder))
    del of_format_3["id_column_"]
    for name in ("preparation", "function"):
        of_format_3[f"_{name}"] = of_format_3.pop(f"{name}_")
    earlier = object.__new__(OwnEncoder)
    earlier.__setstate__(of_format_3)
    for twin in (pickled(encoder), earlier):
        assert type(twin) is OwnEncoder and set(vars(twin)) == set(vars(encoder))
        np.testing.assert_array_equal(twin.transform(X), encoder.transform(X))


def test_a_pickle_of_a_newer_format_is_refused(monkeypatch):
    monkeypatch.setattr(pickles, "FORMAT_VERSION", 99)
    with pytest.raises(InputError, match="newer format version 99"):
        pickled(Linear())
