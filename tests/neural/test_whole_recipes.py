"""Whatever a recipe holds, the vectors are those of sentence-transformers."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tiny_models import SIZES, VOCABULARY, WIDTH, random_texts, save_bert, word_tokenizer

from contextures import ContextureClassifier, InputError, Sequences, load
from contextures.core.texts import WithWords
from contextures.encoders.pretrained import open_embedder
from contextures.neural import Pretrained
from contextures.neural.pretrained.fine_tuning import TunedText

TEXTS = ["w1 w2", "W3 w4 w5 w6 w7 w8 w9 w10 w11", "w12 " * 50, ""]
CHAT = "{% for message in messages %}w1 w2 {{ message['content'] }} w3{% endfor %}"
TRANSFORMER = "sentence_bert_config.json"
DEVICE = {"device": "cpu"}


def saved(folder, *steps):
    SentenceTransformer(modules=list(steps), **DEVICE).save(str(folder), create_model_card=False)
    return folder


def mean_of_bert(tmp_path, *further, **options):
    transformer = modules.Transformer(save_bert(tmp_path / "bert", **options))
    return saved(tmp_path / "model", transformer, modules.Pooling(WIDTH), *further)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def check_against_the_library(folder, texts=TEXTS):
    truth = SentenceTransformer(str(folder), **DEVICE).encode(texts)
    np.testing.assert_allclose(Pretrained(folder).transform(texts), truth, atol=1e-5)


def test_a_plain_recipe_needs_no_library(tmp_path):
    folder = mean_of_bert(tmp_path, modules.Normalize())
    check_against_the_library(folder)
    assert Pretrained(folder).opened(False).library is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"processing_kwargs": {"text": {"max_length": 4}}},
        {"processing_kwargs": {"text": {"add_special_tokens": False}}},
        {"tokenizer_args": {"truncation_side": "left", "model_max_length": 5}},
        {"config_args": {"num_hidden_layers": 1}},
        {
            "modality_config": {
                "text": {"method": "forward", "method_output_name": ["hidden_states", 1]}
            }
        },
        {"do_lower_case": True},
        {"max_seq_length": 40},  # more than the tokenizer's own limit
    ],
    ids=str,
)
def test_the_settings_of_the_transformer(tmp_path, settings):
    folder = mean_of_bert(tmp_path)
    edit(folder / TRANSFORMER, **settings)
    check_against_the_library(folder)


def test_settings_under_an_older_name(tmp_path):
    folder = mean_of_bert(tmp_path)
    edit(folder / TRANSFORMER, max_seq_length=4)
    (folder / TRANSFORMER).rename(folder / "sentence_roberta_config.json")
    check_against_the_library(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"chat_template": CHAT},
        {"padding_side": "left"},
        {"template": "$A"},
        {
            "template": "[CLS]:1 $A:1",
            "model_input_names": ["input_ids", "token_type_ids", "attention_mask"],
        },
    ],
    ids=["chat template", "left padding", "no marks", "token types"],
)
def test_odd_tokenizers(tmp_path, options):
    check_against_the_library(
        mean_of_bert(tmp_path, tokenizer=word_tokenizer(**options)), TEXTS[:3]
    )


def test_a_blank_text_without_any_token(tmp_path):
    folder = mean_of_bert(tmp_path, tokenizer=word_tokenizer("$A"))
    np.testing.assert_array_equal(Pretrained(folder).transform([""]), np.zeros((1, WIDTH)))


def test_a_recipe_may_read_more_than_2048_tokens(tmp_path):
    tokenizer = word_tokenizer(model_max_length=2200)
    folder = mean_of_bert(tmp_path, tokenizer=tokenizer, max_position_embeddings=2200)
    check_against_the_library(folder, ["w1 " * 2050 + "w2 " * 100])


def test_the_encoder_of_t5_alone(tmp_path):
    config = transformers.T5Config(
        vocab_size=len(VOCABULARY), d_model=WIDTH, d_kv=8, d_ff=32, num_layers=2, num_heads=2
    )
    base = str(tmp_path / "t5")
    transformers.T5EncoderModel(config).save_pretrained(base)
    word_tokenizer().save_pretrained(base)
    folder = saved(tmp_path / "model", modules.Transformer(base), modules.Pooling(WIDTH))
    check_against_the_library(folder)
    truth = Pretrained(folder).transform(TEXTS)
    for model in (Pretrained(folder, pooling="mean"), Pretrained(base)):
        np.testing.assert_allclose(model.transform(TEXTS), truth, atol=1e-5)


def test_a_transformer_in_a_folder_of_its_own(tmp_path):
    folder = mean_of_bert(tmp_path)
    (inner := folder / "0_Transformer").mkdir()
    for file in list(folder.iterdir()):
        if file.is_file() and file.name not in (
            "modules.json",
            "config_sentence_transformers.json",
        ):
            file.rename(inner / file.name)
    steps = json.loads((folder / "modules.json").read_text())
    steps[0]["path"] = inner.name
    (folder / "modules.json").write_text(json.dumps(steps))
    check_against_the_library(folder)


def static_model(folder, seed=0):
    torch.manual_seed(seed)
    return saved(folder, modules.StaticEmbedding(word_tokenizer(), embedding_dim=WIDTH))


def routed_model(folder, seed=0):
    query, document = (
        [modules.Transformer(save_bert(folder.parent / name, seed + at)), modules.Pooling(WIDTH)]
        for at, name in enumerate(["query", "document"])
    )
    return saved(folder, modules.Router.for_query_document(query, document))


@pytest.mark.slow
@pytest.mark.parametrize("save", [static_model, routed_model])
def test_models_that_are_no_single_transformer(tmp_path, rng, save):
    for seed in (0, 5):  # the second time, the folder is saved anew
        check_against_the_library(folder := save(tmp_path / "model", seed))
    with pytest.raises(InputError, match="only its own recipe"):
        Pretrained(folder, pooling="max").transform(TEXTS)
    model = ContextureClassifier(pretrained=folder, fine_tune=True)
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        model.fit(random_texts(rng, 20), [0, 1] * 10)


@pytest.mark.slow
def test_a_length_holds_for_one_call_and_cuts_are_counted(tmp_path):
    folder = mean_of_bert(tmp_path, modules.Dense(WIDTH, 5))
    reference = SentenceTransformer(str(folder), **DEVICE)
    reference.max_seq_length = 4
    with pytest.warns(UserWarning, match="2 were cut to their first 4 tokens"):
        found = Pretrained(folder, max_length=4).transform(TEXTS)
    np.testing.assert_allclose(found, reference.encode(TEXTS), atol=1e-5)
    with pytest.warns(UserWarning, match="1 were cut to their first 32 tokens"):
        check_against_the_library(folder)


def test_the_recipe_of_a_model_of_sound(tmp_path, rng):
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Wav2Vec2Config(intermediate_size=16, conv_dim=[8] * 7, **sizes)
    base = tmp_path / "base"
    transformers.Wav2Vec2Model(config).save_pretrained(base)
    (base / "vocab.json").write_text(json.dumps({"<pad>": 0, "<unk>": 1, "|": 2}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(base / "vocab.json"))
    extractor = transformers.Wav2Vec2FeatureExtractor()
    transformers.Wav2Vec2Processor(extractor, tokenizer).save_pretrained(base)
    folder = saved(
        tmp_path / "model", modules.Transformer(str(base)), modules.Pooling(WIDTH, "max")
    )
    wave = rng.normal(size=4000).astype(np.float32)
    truth = SentenceTransformer(str(folder), **DEVICE).encode([wave])
    found = Pretrained(folder).transform(Sequences([wave], 16000))
    np.testing.assert_allclose(found, truth, atol=1e-5)


@pytest.mark.slow
def test_both_towers_of_a_recipe_for_clip(tmp_path, rng):
    base = tmp_path / "base"
    vision = {
        key: SIZES[key] for key in ("hidden_size", "num_attention_heads", "intermediate_size")
    }
    config = transformers.CLIPConfig(text_config=SIZES, vision_config=vision, projection_dim=6)
    transformers.CLIPModel(config).save_pretrained(base)
    transformers.CLIPProcessor(transformers.CLIPImageProcessor(), word_tokenizer()).save_pretrained(
        base
    )
    folder = saved(tmp_path / "model", modules.Transformer(str(base)), modules.Normalize())
    reference = SentenceTransformer(str(folder), **DEVICE)
    image = Image.fromarray(rng.integers(0, 255, (32, 32, 3), np.uint8))
    image.save(path := tmp_path / "image.png")
    found = Pretrained(folder).transform([tmp_path / "missing.png", path])
    assert np.isnan(found[0]).all()
    np.testing.assert_allclose(found[1:], reference.encode([image]), atol=1e-5)
    as_text = reference.encode([{"text": str(path)}])
    np.testing.assert_allclose(Pretrained(folder).transform([str(path)]), as_text, atol=1e-5)


def test_a_module_with_code_of_its_own_is_refused(tmp_path):
    folder = mean_of_bert(tmp_path)
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    steps = json.loads((folder / "modules.json").read_text())
    steps[1]["type"] = "mine.Pooling"
    (folder / "modules.json").write_text(json.dumps(steps))
    with pytest.raises(InputError, match="code of its own"):
        Pretrained(folder).transform(TEXTS)
    assert not (tmp_path / "ran").exists()


def change_weights(file, change):
    weights = {name: weight.clone() for name, weight in load_file(file).items()}
    change(weights)
    save_file(weights, file, {"format": "pt"})


def test_missing_weights_are_refused_and_not_drawn_at_random(tmp_path):
    folder = mean_of_bert(tmp_path, modules.Dense(WIDTH, 5))
    change_weights(
        folder / "model.safetensors", lambda weights: weights.pop("embeddings.LayerNorm.bias")
    )
    with pytest.raises(InputError, match="lacks the weights"):
        Pretrained(folder).transform(TEXTS)


def move_one_word(folder):
    def change(weights):
        weights["embeddings.word_embeddings.weight"][VOCABULARY.index("w2"), 0] += 1

    change_weights(folder / "model.safetensors", change)


def move_the_dense_layer(folder):
    change_weights(
        folder / "2_Dense/model.safetensors", lambda weights: weights["linear.bias"].add_(1)
    )


def pool_otherwise(folder):
    edit(folder / "1_Pooling/config.json", pooling_mode="max")


def rewrite_the_template(folder):
    (folder / "chat_template.jinja").write_text(CHAT.replace("w3", "w4"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", [move_one_word, move_the_dense_layer, pool_otherwise, rewrite_the_template]
)
def test_a_folder_that_changes_gives_new_vectors_and_a_saved_model_refuses_it(tmp_path, change):
    tokenizer = word_tokenizer(chat_template=CHAT)
    folder = mean_of_bert(tmp_path, modules.Dense(WIDTH, 5), tokenizer=tokenizer)
    embedder = open_embedder(folder, given_files=False)
    before = embedder(TEXTS)
    change(folder)
    assert not np.allclose(Pretrained(folder).transform(TEXTS), before, atol=1e-3)
    check_against_the_library(folder)
    with pytest.raises(InputError, match="than when this model was fitted"):
        embedder(TEXTS)


def test_a_relative_name_follows_the_working_folder(tmp_path, monkeypatch):
    found = []
    for seed in (0, 1):
        place = Path(save_bert(tmp_path / str(seed) / "model", seed))
        monkeypatch.chdir(place.parent)
        found.append(Pretrained("model").transform(TEXTS))
    assert not np.allclose(*found, atol=1e-3)


def test_earlier_models_keep_the_vectors_that_passed_over_a_template(tmp_path):
    folder = mean_of_bert(tmp_path, tokenizer=word_tokenizer(chat_template=CHAT))
    without_template = Pretrained(tmp_path / "bert").transform(TEXTS)
    pickled_earlier = Pretrained.__new__(Pretrained)
    pickled_earlier.__setstate__(vars(Pretrained(folder)))
    opened = pickled_earlier.opened(False)
    embedder = replace(
        open_embedder(folder, given_files=False),
        fingerprint=opened.fingerprint,
        version=opened.version,
        reading="modules",
    )
    for embed in (embedder, pickle.loads(pickle.dumps(pickled_earlier)).transform):
        np.testing.assert_allclose(embed(TEXTS), without_template, atol=1e-5)
    pickled_now = pickle.loads(pickle.dumps(Pretrained(folder)))
    truth = SentenceTransformer(str(folder), **DEVICE).encode(TEXTS[:3])
    np.testing.assert_allclose(pickled_now.transform(TEXTS[:3]), truth, atol=1e-5)
    assert not np.allclose(truth, without_template[:3], atol=1e-3)


@pytest.mark.slow
def test_fine_tuning_starts_from_the_recipes_vectors(tmp_path, rng):
    tokenizer = word_tokenizer(chat_template=CHAT)
    folder = mean_of_bert(tmp_path, modules.Dense(WIDTH, 5), tokenizer=tokenizer)
    texts = random_texts(rng, 40)
    rows = WithWords(np.zeros((40, 1)), None, np.array(texts, object))
    embedder = open_embedder(folder, given_files=False)
    truth = SentenceTransformer(str(folder), **DEVICE).encode(texts)
    np.testing.assert_allclose(TunedText(embedder, {})(rows), truth, atol=1e-5)
    replaced = {"encoder.layer.2.output.LayerNorm.bias": np.ones(WIDTH, np.float32)}
    assert not np.allclose(TunedText(embedder, replaced)(rows), truth, atol=1e-3)
    model = ContextureClassifier(pretrained=folder, fine_tune=True, random_state=0)
    model.fit(texts, [text < "w25" for text in texts]).save(tmp_path / "saved")
    np.testing.assert_allclose(
        load(tmp_path / "saved").predict_proba(texts), model.predict_proba(texts)
    )
