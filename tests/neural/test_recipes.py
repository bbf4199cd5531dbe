"""Tiny models of each odd kind, against the libraries that define them."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer, models

from contextures import InputError, Sequences
from contextures.encoders.pretrained import open_embedder
from contextures.neural import Pretrained

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A short one.", "A much longer sentence, which pads the others in its batch."]
SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(MINILM, model_max_length=10**9)


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def sentence_model(folder, tokenizer, pooling="mean", dense=False, **options):
    bert = transformers.BertModel(transformers.BertConfig(**SIZES))
    steps = [models.Transformer(str(saved(folder / "bert", bert, tokenizer)))]
    steps += [models.Pooling(16, pooling), *[models.Dense(16, 5)] * dense]
    reference = SentenceTransformer(modules=steps, device="cpu", **options)
    reference.save(str(folder / "model"), create_model_card=False)
    return folder / "model", reference


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe",
    [
        {"pooling": "weightedmean"},
        {"pooling": "mean_sqrt_len_tokens"},
        {"pooling": ["cls", "max"]},
        {"dense": True},
        {"truncate_dim": 4},
        {"prompts": {"query": "find: "}, "default_prompt_name": "query"},
    ],
)
def test_a_recipe_gives_the_references_vectors(tmp_path, tokenizer, recipe):
    folder, reference = sentence_model(tmp_path, tokenizer, **recipe)
    for prefix in (None, "passage: "):
        found = Pretrained(folder, prefix=prefix).transform(TEXTS)
        np.testing.assert_allclose(found, reference.encode(TEXTS, prompt=prefix), atol=1e-5)


def test_models_of_format_1_keep_the_vectors_that_they_were_fitted_on(tmp_path, tokenizer):
    folder, _ = sentence_model(tmp_path, tokenizer, dense=True)
    means = Pretrained(folder, pooling="mean").transform(TEXTS)
    embedder = open_embedder(folder, given_files=False)
    assert embedder(TEXTS).shape == (2, 5)
    np.testing.assert_allclose(
        replace(embedder, version=None, reading="pooling")(TEXTS), means, atol=1e-6
    )
    old = Pretrained.__new__(Pretrained)
    old.__setstate__(
        {key: item for key, item in vars(Pretrained(folder)).items() if key != "prefix"}
    )
    np.testing.assert_allclose(pickle.loads(pickle.dumps(old)).transform(TEXTS), means, atol=1e-6)


def test_a_saved_model_pins_the_commit_or_the_recipe(tmp_path, tokenizer):
    embedder = open_embedder(Pretrained(MINILM), given_files=False)
    commit = huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(MINILM, "config.json"))
    assert embedder.encoder.held_to(embedder.version, "whole").revision == commit.commit_hash
    folder, _ = sentence_model(tmp_path, tokenizer)
    embedder = open_embedder(folder, given_files=False)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode": "max"}))
    with pytest.raises(InputError, match="other settings"):
        embedder(TEXTS)


@pytest.mark.slow
def test_a_cached_model_without_the_hub(tmp_path):
    truth = Pretrained(MINILM).transform(TEXTS)
    cached = huggingface_hub.try_to_load_from_cache(MINILM, "config.json")
    repository = os.path.dirname(os.path.dirname(os.path.dirname(cached)))
    shutil.copytree(repository, tmp_path / os.path.basename(repository))
    program = f"""
import pathlib, huggingface_hub
from contextures.neural.pretrained import encoder, hub
def down(*_, **__):
    raise ConnectionError
huggingface_hub.get_hf_file_metadata = down
huggingface_hub.set_client_factory(lambda: exit("the hub was asked again"))
print(encoder.Pretrained({MINILM!r}).transform({TEXTS!r})[0, 0])
next(pathlib.Path({str(tmp_path)!r}).rglob("modules.json")).unlink()
hub.open_model.cache_clear()
encoder.Pretrained({MINILM!r}).transform({TEXTS!r})
"""
    variables = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True)
    assert done.stdout, done.stderr
    assert float(done.stdout) == pytest.approx(truth[0, 0], abs=1e-6)
    assert b"whether it has a modules.json" in done.stderr


def test_a_masked_autoencoder_sees_every_patch_in_order(tmp_path, rng):
    config = transformers.ViTMAEConfig(image_size=32, mask_ratio=0.0, **SIZES)
    whole = transformers.ViTMAEModel(config).eval()
    processor = transformers.AutoImageProcessor.from_pretrained(
        "facebook/dinov2-small", size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32}
    )
    image = rng.integers(0, 255, (32, 32, 3), np.uint8)
    with torch.no_grad():
        truth = whole(**processor(image, return_tensors="pt")).last_hidden_state[:, 0]
    whole.config.mask_ratio = 0.75
    found = Pretrained(saved(tmp_path, whole, processor)).transform([image])
    np.testing.assert_allclose(found, truth, atol=1e-5)


def test_the_texts_of_clip_are_projected(tmp_path, tokenizer):
    text = SIZES | {"eos_token_id": tokenizer.sep_token_id}
    config = transformers.CLIPConfig(text_config=text, vision_config=SIZES, projection_dim=6)
    clip = transformers.CLIPModel(config).eval()
    inputs = tokenizer(TEXTS, padding=True, return_tensors="pt", return_token_type_ids=False)
    with torch.no_grad():
        truth = clip.get_text_features(**inputs).pooler_output
    found = Pretrained(saved(tmp_path, clip, tokenizer)).transform(TEXTS)
    np.testing.assert_allclose(found, truth, atol=1e-5)


def test_roberta_without_a_stated_limit(tmp_path, tokenizer):
    config = transformers.RobertaConfig(max_position_embeddings=34, **SIZES)
    with pytest.warns(UserWarning, match="first 32 tokens"):
        Pretrained(saved(tmp_path, transformers.RobertaModel(config), tokenizer)).transform(
            ["a " * 99]
        )


def test_sound_that_is_too_long_too_short_or_without_a_rate(tmp_path, rng):
    config = transformers.ASTConfig(max_length=100, **SIZES)
    parts = transformers.ASTModel(config), transformers.ASTFeatureExtractor(max_length=100)
    model = Pretrained(saved(tmp_path, *parts))
    with pytest.warns(UserWarning, match="first 1.0. seconds"):
        model.transform(Sequences([rng.normal(size=32000)], 16000))
    with pytest.warns(UserWarning, match="too short"), pytest.warns(match="taken as 16,000 Hz"):
        found = model.transform([rng.normal(size=300), rng.normal(size=4000)])
    assert np.isnan(found[:, 0]).tolist() == [True, False]


def test_a_model_of_timm_says_what_it_needs(tmp_path):
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    with pytest.raises(InputError, match="needs the package timm"):
        Pretrained(tmp_path).transform([np.zeros((8, 8), np.uint8)])


def test_a_bad_context_is_refused_before_the_model_is_opened(cli, tmp_path):
    (tmp_path / "d.csv").write_text("text\nsome words here\n")
    line = ["--model", tmp_path, "--context", "neighbors:kk=3", "--out", tmp_path / "run"]
    assert "kk" in cli("fit", tmp_path / "d.csv", *line, status=2).err
