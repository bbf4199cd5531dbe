"""The graphs that we build, against the library transformers."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tiny_models import WIDTH, WORDS, known_bert, known_dinov2, random_texts

from contextures import ContextureWarning
from contextures.data.pretrained.in_torch import TorchEmbedder
from contextures.encoders.pretrained import open_embedder
from contextures.encoders.resources import resources
from contextures.pretrained.catalogue import ENGLISH
from contextures.pretrained.embedders import TextEmbedder, fastest_embedder, published_embedder
from contextures.pretrained.graph import INPUT, Graph
from contextures.pretrained.texts import TextNetwork, text_network
from contextures.runtime.resources import using
from contextures.store.saved import read_model, write_model


@pytest.fixture(scope="module")
def dinov2(tmp_path_factory):
    return known_dinov2(tmp_path_factory.mktemp("dinov2"))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def mean_states(model, text, network=None):
    """Return the mean state of each layer, as transformers computes it."""
    network = network or transformers.AutoModel.from_pretrained(model.name)
    tokens = transformers.AutoTokenizer.from_pretrained(model.name)(text, return_tensors="pt")
    with torch.no_grad():
        states = network(tokens["input_ids"], output_hidden_states=True).hidden_states
    return torch.cat(states[1:]).mean(dim=1).numpy()


def test_a_named_model_gives_its_librarys_vectors_of_a_texts_start(bert, rng):
    texts = [*random_texts(rng, 4), "", " ".join(WORDS[:30])]
    with pytest.warns(ContextureWarning, match="1 were cut to their first 16 tokens"):
        found = published_embedder(bert)(texts)
    starts = [" ".join(text.split()[:14]) for text in texts]
    expected = [mean_states(bert, text)[-1] for text in starts]
    np.testing.assert_allclose(found, unit(np.array(expected)), atol=1e-5)


def test_a_long_text_is_read_whole_and_layers_follow(bert):
    embedder = TextEmbedder(replace(bert, middle_layers=(1,)), "float32", is_as_published=False)
    (found,) = embedder([" ".join(WORDS[:21])])
    first, second = (mean_states(bert, " ".join(words)) for words in (WORDS[:11], WORDS[11:21]))
    np.testing.assert_allclose(found, unit(13 * first + 12 * second)[[-1, 0]].ravel(), atol=1e-5)


def test_tuned_weights_take_their_places(bert):
    name = "encoder.layer.1.output.dense.weight"
    network = transformers.AutoModel.from_pretrained(bert.name)
    weight = network.get_parameter(name).data.mul_(-2).numpy()
    tuned = TextNetwork(bert, "float32", {name: weight})
    (entry,) = published_embedder(bert).entries_by(tuned, ["w1 w2"])
    np.testing.assert_allclose(
        entry.vector, unit(mean_states(bert, "w1 w2", network)[-1]), atol=1e-5
    )


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from(WORDS), max_size=40).map(" ".join), min_size=1), st.booleans()
)
def test_in_int8_a_vector_is_close_and_owes_nothing_to_its_batch(bert, texts, has_threads):
    def vectors(texts, precision):
        entries = fastest_embedder(bert).entries_by(text_network(bert, precision), texts)
        return np.array([entry.vector for entry in entries])

    with using(2 if has_threads else 1):
        together = vectors(texts, "int8")
    np.testing.assert_allclose(together[-1], vectors(texts[-1:], "int8")[0], atol=1e-6)
    assert (together * vectors(texts, "float32")).sum(axis=1).min() > 0.995


def test_the_largest_products_do_not_overflow_whichever_weights_are_taken(rng):
    rows, matrix = (rng.choice([-1, 1], (8, 64)).astype(np.float32) for _ in range(2))
    for signed_weights in (None, False):
        graph = Graph("int8", signed_weights)
        (product,) = graph.products(INPUT, matrix)
        (found,) = graph.session(product, 2).run(None, {INPUT: rows})
        np.testing.assert_allclose(found, rows @ matrix.T, atol=1e-4)


def test_photos_get_their_librarys_vectors(dinov2, rng, tmp_path):
    images = [
        Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8)) for size in [(30, 47), (9, 7)]
    ]
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for image, path in zip(images, paths, strict=False):
        image.save(path)
    paths[2].write_text("no image")
    pixels = transformers.BitImageProcessorPil.from_pretrained(dinov2.name)(
        images, return_tensors="pt"
    )
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(dinov2.name)(
            **pixels
        ).pooler_output.numpy()
    with pytest.warns(ContextureWarning, match="cannot be read"):
        found = published_embedder(dinov2)(paths)
    np.testing.assert_allclose(found[:2], expected, atol=1e-4)
    assert np.isnan(found[2]).all()
    fast = fastest_embedder(dinov2)([*images, np.zeros((1, 50_000), np.uint8)])
    assert (fast[:2] * unit(expected)).sum(axis=1).min() > 0.995 and np.isfinite(fast).all()


def test_a_saved_embedder_can_carry_its_model(tmp_path):
    embedder = fastest_embedder(known_bert(tmp_path / "bert", seed=1))
    expected = embedder(["w1 w5"])
    for name, carries in (("light", False), ("heavy", True)):
        (tmp_path / name).mkdir()
        write_model([embedder, replace(embedder)], tmp_path / name, carries)
    light, heavy = (
        (tmp_path / name / "model.safetensors").stat().st_size for name in ("light", "heavy")
    )
    assert light < 100 and heavy < 1.5 * (tmp_path / "bert/model.safetensors").stat().st_size
    shutil.rmtree(tmp_path / "bert")
    text_network.cache_clear()
    loaded, _ = read_model(tmp_path / "heavy", {})
    np.testing.assert_allclose(loaded(["w1  w5"]), expected, atol=1e-6)
    assert loaded.precision == "int8" and expected.shape == (1, WIDTH)


@pytest.mark.slow
def test_the_english_model_runs_without_torch_or_telemetry(tmp_path):
    texts = ["How far is it from Denver to Aspen?", "Naïve café 😀", ""]
    ENGLISH.fetch()
    program = f"""
import sys, numpy
from contextures.encoders.pretrained import open_embedder
numpy.save(sys.argv[1], open_embedder({ENGLISH.name!r}, False)({texts!r}))
assert "torch" not in sys.modules
"""
    home = tmp_path / "home"
    hub = {"HF_HUB_CACHE": str(ENGLISH.folder().parents[2]), "HF_HUB_OFFLINE": "1"}
    environment = os.environ | hub | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    subprocess.run([sys.executable, "-c", program, tmp_path / "z.npy"], env=environment, check=True)
    assert not list(home.rglob("Microsoft"))  # where the runtime keeps a device's ID

    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(ENGLISH.name, revision=ENGLISH.revision).encode(texts)
    np.testing.assert_allclose(np.load(tmp_path / "z.npy"), expected, atol=1e-5)
    fastest = fastest_embedder(ENGLISH)
    assert (fastest.split(fastest(texts))[0] * expected).sum(axis=1).min() > 0.98


@pytest.mark.slow
def test_on_a_device_a_named_model_runs_in_torch():
    assert isinstance(open_embedder(ENGLISH.name, given_files=False), TextEmbedder)
    with resources("torch:cpu", None, None):
        assert isinstance(open_embedder(ENGLISH.name, given_files=False), TorchEmbedder)
