"""Real small models, against transformers called directly. They are downloaded on first use."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
import transformers
from PIL import Image

from contextures import ContextureClassifier, InputError, load
from contextures.neural import Pretrained
from contextures.neural.pretrained import batches
from contextures.neural.pretrained.hub import open_model
from contextures.runtime.progress import listening

MINILM, PYTHIA = "sentence-transformers/all-MiniLM-L6-v2", "EleutherAI/pythia-70m"
DINO = "facebook/dinov2-small"
TEXTS = ["A short one.", "A much longer sentence, which pads the others in its batch.", "Ünï 漢字"]


def direct(name, text):
    network = open_model(name, None, False).network
    inputs = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt")
    with torch.no_grad():
        return [s[0].numpy() for s in network(**inputs, output_hidden_states=True).hidden_states]


@pytest.fixture(scope="module")
def reviews():
    rng = np.random.default_rng(0)
    words = {"good": ["wonderful", "superb", "delightful"], "bad": ["awful", "dreadful", "dire"]}
    mood, things = rng.choice(list(words), 60), rng.choice(["film", "meal", "book", "trip"], 60)
    text = [
        f"the {t} was {rng.choice(words[m])} {i}"
        for i, (t, m) in enumerate(zip(things, mood, strict=True))
    ]
    return pd.DataFrame({"id": [f"{i:03}" for i in range(60)], "review": text, "mood": mood})


def test_the_first_position_of_a_causal_model_is_refused():
    assert Pretrained(MINILM, pooling="cls").transform(TEXTS).shape == (3, 384)
    with pytest.raises(InputError, match="only the start"):
        Pretrained(PYTHIA, pooling="cls").transform(TEXTS)


def test_a_sentence_model_follows_its_own_recipe():
    means = np.array([direct(MINILM, text)[-1].mean(axis=0) for text in TEXTS])
    unit = means / np.linalg.norm(means, axis=1, keepdims=True)
    np.testing.assert_allclose(Pretrained(MINILM).transform(TEXTS), unit, atol=1e-5)


@pytest.mark.slow
def test_layers_and_poolings_ignore_the_padding():
    states = [direct(PYTHIA, text)[2] for text in TEXTS]
    truths = {"mean": lambda s: s.mean(0), "max": lambda s: s.max(0), "last": lambda s: s[-1]}
    for pooling, truth in truths.items():
        Z = Pretrained(PYTHIA, 2, pooling).transform([*TEXTS, "", None])
        np.testing.assert_allclose(Z[:3], list(map(truth, states)), atol=1e-3)
        assert np.isfinite(Z).all()
    with pytest.raises(InputError, match="layer must be a whole number from -7 to 6"):
        Pretrained(PYTHIA, 7).transform(TEXTS)


@pytest.mark.slow
def test_an_interrupted_run_resumes_and_still_counts_truncation(
    cli, reviews, tmp_path, monkeypatch
):
    reviews.to_csv(data := tmp_path / "d.csv", index=False)
    line = ["embed", data, "--model", MINILM, "--id", "id", "--max-length", 5, "-o"]
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "0")
    monkeypatch.setattr(batches, "_TOKENISED_TEXTS", 16)
    assert "Truncated inputs: 60 were cut to their first 5" in cli(*line, tmp_path / "a.csv").err
    calls, longest_first = [], batches._longest_first

    def interrupted(texts, *settings):
        calls.append(len(texts))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return longest_first(texts, *settings)

    monkeypatch.setattr(batches, "_longest_first", interrupted)
    cli(*line, tmp_path / "b.csv", status=130)
    assert not (tmp_path / "b.csv").exists()
    (kept,) = (tmp_path / "b.csv.checkpoint").iterdir()
    assert kept.stat().st_mode & 0o077 == 0
    assert "Truncated inputs: 60" in cli(*line, tmp_path / "b.csv").err
    assert calls == [16, 16, 16, 16, 12]
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert (tmp_path / "b.csv").read_text().splitlines()[1].startswith("000,")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.csv", "b.csv", "d.csv"]


@pytest.mark.slow
def test_fit_embeds_a_column_and_predict_takes_raw_rows(cli, reviews, tmp_path):
    reviews.assign(mood=reviews["mood"][:20]).to_csv(data := tmp_path / "d.csv", index=False)
    line = ["--target", "mood", "--id", "id", "--context", "linear", "--no-raw"]
    cli("fit", data, "--model", MINILM, *line, "--out", tmp_path / "run")
    new = pd.DataFrame({"id": [1, 2], "review": ["it was marvellous", "it was terrible"]})
    new.to_csv(data, index=False)
    cli("predict", tmp_path / "run", data, "-o", tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["prediction"].tolist() == ["good", "bad"]
    assert load(tmp_path / "run").predict(new).tolist() == ["good", "bad"]


@pytest.mark.slow
def test_a_folder_of_images_gives_class_tokens(cli, rng, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    image = Image.fromarray(rng.integers(0, 255, (40, 50, 3), np.uint8))
    image.save(folder / "b.png")
    (folder / "a.png").write_bytes(b"no image")
    assert "a.png" in cli("embed", folder, "--model", DINO, "-o", tmp_path / "z.csv").err
    opened, found = open_model(DINO, None, True), pd.read_csv(tmp_path / "z.csv", index_col="path")
    with torch.no_grad():
        truth = opened.network(**opened.processor(image, return_tensors="pt")).pooler_output
    assert list(found.index) == ["b.png"]
    np.testing.assert_allclose(found, truth, atol=1e-4)
    (tmp_path / "d.csv").write_text("text\nsome words here\n")
    done = cli("embed", tmp_path / "d.csv", "--model", DINO, "-o", tmp_path / "y.csv", status=2)
    assert "reads images" in done.err


def save_sound_model(folder, seed):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Wav2Vec2Config(intermediate_size=16, conv_dim=[8] * 7, **sizes)
    transformers.Wav2Vec2Model(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)


def test_a_local_model_on_files_and_a_change_of_its_weights(cli, rng, tmp_path):
    save_sound_model(model := tmp_path / "model", 0)
    (folder := tmp_path / "sounds").mkdir()
    for i in range(12):
        soundfile.write(folder / f"{i:02}.wav", rng.normal(0, 0.1, 900 + 50 * i), 8000)
    (folder / "05-broken.wav").write_bytes(b"RIFF")
    table = pd.DataFrame({"clip": [f"sounds\\{i:02}.wav" for i in range(12)]})
    table.to_csv(data := tmp_path / "d.csv", index=False)
    found, out = [], tmp_path / "z.csv"
    for source, more in ((folder, []), (data, ["--files", "clip"])):
        line = ["--context", "linear", "--dim", 2, "--out", tmp_path / "run", "--overwrite"]
        cli("fit", source, "--model", model, *more, *line)
        cli("transform", tmp_path / "run", source, "-o", out)
        found.append(pd.read_csv(out)[["z1", "z2"]])
    np.testing.assert_allclose(*found, atol=1e-4)
    save_sound_model(model, 1)
    assert "other weights" in cli("transform", tmp_path / "run", data, "-o", out, status=2).err


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.C", "AutoModel": "mine.M"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="code of its own"):
        Pretrained(tmp_path).transform(TEXTS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_an_unknown_model_and_no_network_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="no model of that name"):
        Pretrained("sentence-transformers/no-such-model").transform(TEXTS)
    (tmp_path / "d.csv").write_text("text\nsome words here\n")
    line = [sys.executable, "-m", "contextures", "embed", "d.csv", "--model", MINILM, "-o", "z.csv"]
    line += ["--pooling", "mean"]  # so that torch runs it
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    done = subprocess.run(line, cwd=tmp_path, env=offline, capture_output=True, text=True)
    assert done.returncode == 2 and "hub cannot be reached" in done.stderr


def test_each_text_goes_through_the_model_once():
    counts = []

    def listener(title, n_texts):
        counts.append(n_texts)
        return nullcontext(lambda: None)

    with listening(listener):
        first = Pretrained(MINILM).transform(TEXTS[:2])
        np.testing.assert_array_equal(Pretrained(MINILM).transform(TEXTS)[:2], first)
    assert counts == [2, 1]
    assert not np.allclose(Pretrained(MINILM, pooling="cls").transform(TEXTS[:2]), first, atol=0.01)


def test_class_names_count_only_if_the_labels_agree():
    kinds = {
        "animal": "dog cat horse cow sheep tiger rabbit wolf monkey goat",
        "vehicle": "car truck bus tram van bicycle train tractor scooter taxi",
        "fruit": "apple pear banana mango cherry peach grape melon plum lemon",
        "instrument": "violin piano guitar flute drum cello trumpet harp oboe banjo",
    }
    texts = [f"this is a {words.split()[i]}" for i in range(10) for words in kinds.values()]

    def weight_of_names(names):
        y = names * 3 + [None] * 28
        model = ContextureClassifier(pretrained=MINILM, random_state=0).fit(texts, y)
        assert model.score(texts[12:], names * 7) > 0.8
        return sum(part["weight"] for part in model.mix_ if "class names" in part["part"])

    assert weight_of_names(list(kinds)) > 0.1 > weight_of_names(list(kinds)[::-1])


@pytest.mark.slow
def test_words_are_masked_before_the_model_reads_them(cli, reviews, tmp_path):
    reviews.drop(columns="mood").to_csv(data := tmp_path / "d.csv", index=False)
    line = ["--id", "id", "--model", MINILM, "--context", "mask_words:rate=0.3", "--dim", 4]
    cli("fit", data, *line, "--out", tmp_path / "run")
    encoder = load(tmp_path / "run")
    assert encoder.transform(reviews).shape == (60, 4)
    assert (
        0.2 < encoder.spectrum_.singular_values[-1] < encoder.spectrum_.singular_values[0] < 0.999
    )


def test_half_precision_moves_the_vectors_only_slightly():
    full, half = (Pretrained(MINILM, half=half).transform(TEXTS) for half in (False, True))
    assert half.dtype == np.float32 and not np.array_equal(full, half)
    assert (full * half).sum(axis=1).min() > 0.999
