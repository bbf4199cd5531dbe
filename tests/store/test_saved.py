import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

from contextures import ContextEncoder, ContextureClassifier, InputError, load
from contextures.contexts import Kernel
from contextures.store import saved


@pytest.fixture(scope="module")
def stored(shop, tmp_path_factory):
    X, path = shop.drop(columns=["order", "returned"]), tmp_path_factory.mktemp("saved") / "model"
    model = ContextureClassifier(random_state=np.random.RandomState(0)).fit(X, shop["returned"])
    model.save(path)
    return model, X, path


def test_a_model_comes_back_whole(stored):
    model, X, path = stored
    loaded = load(path)
    for method in ("predict", "predict_proba", "transform"):
        np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert loaded.mix_ == model.mix_ and set(vars(loaded)) == set(vars(model))
    assert sorted(file.name for file in path.iterdir()) == ["model.json", "model.safetensors"]


def test_own_code_is_asked_for_and_not_saved(rng, tmp_path):
    X = rng.normal(size=(40, 2))
    encoder = ContextEncoder(Kernel(rbf_kernel), 2).fit(X)
    encoder.save(tmp_path / "m")
    with pytest.raises(InputError, match=r"load\(path, kernel=\.\.\.\)"):
        load(tmp_path / "m")
    np.testing.assert_array_equal(
        load(tmp_path / "m", kernel=rbf_kernel).transform(X), encoder.transform(X)
    )


@given(
    name=st.sampled_from([saved.MANIFEST, saved.ARRAYS]),
    place=st.floats(0, 0.999),
    cut=st.booleans(),
)
def test_any_cut_or_altered_byte_is_refused(stored, tmp_path_factory, name, place, cut):
    copy = Path(shutil.copytree(stored[2], tmp_path_factory.mktemp("damaged") / "model"))
    content = bytearray((copy / name).read_bytes())
    content[at := int(place * len(content))] ^= 4
    (copy / name).write_bytes(content[:at] if cut else content)
    with pytest.raises(InputError, match=r"damaged|newer"):
        load(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer format version 99"),
        ({"model": {"object": ["Popen", {"args": "true"}, {}]}}, "unknown kind"),
        ({"model": {"object": ["ContextEncoder", {}, {"transform": 1}]}}, "overwrite"),
        ({"model": [1, 2]}, "no estimator"),
    ],
)
def test_a_newer_or_forged_model_is_refused(change, message, stored, tmp_path):
    copy = Path(shutil.copytree(stored[2], tmp_path / "model"))
    manifest = json.loads((copy / saved.MANIFEST).read_text()) | change
    manifest["sha256"] = saved._checksum(manifest, copy / saved.ARRAYS)
    (copy / saved.MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        load(copy)
