"""Text as the model's input, without a pretrained model."""

import numpy as np
import pandas as pd
import pytest

from contextures import ContextEncoder, ContextureClassifier, InputError, evaluate, load
from contextures.contexts import MaskWords

ALPHABETS = {
    "latin": ([chr(code) for code in range(ord("a"), ord("z"))], 5, " "),
    "chinese": ([chr(code) for code in range(0x4E00, 0x5000)], 2, ""),
    "thai": ([letter + mark for letter in "กขคงจชซดตถทนบปผพฟมยรลวสห" for mark in "ิีุ"], 3, ""),
    "devanagari": ([letter + mark for letter in "कखगचजटतदनपबमरलस" for mark in "ािीुे"], 3, " "),
}


def marked_texts(script, n_texts, n_classes, rng):
    """Each text has one word of its class, among five of 200 that mean nothing."""
    letters, length, space = ALPHABETS[script]
    words = np.array(["".join(rng.choice(letters, length)) for _ in range(n_classes + 200)])
    y = np.arange(n_texts) % n_classes
    texts = [rng.permutation([words[each], *rng.choice(words[n_classes:], 5)]) for each in y]
    return [space.join(text) for text in texts], y


def with_labels(y, n_labels):
    return np.where(np.arange(len(y)) < n_labels, y, np.nan)


@pytest.mark.slow
@pytest.mark.parametrize("script", ALPHABETS)
def test_one_telling_word_is_found_in_any_script_and_survives_saving(script, rng, tmp_path):
    texts, y = marked_texts(script, 500, 10, rng)
    model = ContextureClassifier(random_state=0).fit(texts[:400], with_labels(y[:400], 50))
    assert model.score(texts[400:], y[400:]) > 0.9
    model.save(tmp_path / "model")
    new = [*texts[400:405], "", None, "quite unlike the others"]
    np.testing.assert_allclose(
        load(tmp_path / "model").predict_proba(new), model.predict_proba(new)
    )


@pytest.mark.slow
def test_the_linear_baseline_reads_tf_idf_beside_the_other_columns(rng):
    texts, y = marked_texts("latin", 240, 2, rng)
    table = pd.DataFrame({"note": texts, "size": rng.normal(size=240)})
    summary = evaluate(None, table, with_labels(y, 40)).summary
    assert summary["linear_features"] == "TF-IDF and the columns"
    assert summary["evaluation"]["scores"]["linear"]["value"] > 0.85


def test_masking_finds_what_many_words_share_before_what_one_says(rng):
    topics = np.array([[f"topic{topic}word{word}" for word in range(12)] for topic in "ab"])
    topic, tag = rng.integers(0, 2, (2, 300))
    texts = [
        " ".join([*rng.choice(topics[first], 6), ["urgent", "later"][second]])
        for first, second in zip(topic, tag, strict=True)
    ]
    first = ContextEncoder(MaskWords(), 1, random_state=0).fit_transform(texts)[:, 0]
    assert abs(np.corrcoef(first, topic)[0, 1]) > 0.95


def test_masking_needs_text(rng):
    with pytest.raises(InputError, match="needs a column of free text"):
        ContextEncoder(MaskWords()).fit(rng.normal(size=(50, 3)))
