import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from contextures.data.columns.ngrams import NGrams, maskable_pieces


def column(texts):
    return pd.Series(texts, dtype="string[pyarrow]")


def cosines(rows):
    return (rows @ rows.T).toarray()


def test_cosines_are_the_mean_of_those_of_word_and_character_tf_idf(rng):
    words = ["red", "blue", "shoe", "shoes", "hat", "for", "sale", "old"]
    texts = list({" ".join(rng.choice(words, 5)): 0 for _ in range(40)})
    shared = {"sublinear_tf": True, "min_df": 2}
    of_words = TfidfVectorizer(ngram_range=(1, 2), **shared)
    of_characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared)
    halves = (
        of_words.fit_transform([f"start {text}" for text in texts]),
        of_characters.fit_transform(texts),
    )
    found = NGrams.fit(column(texts))(column(texts))
    np.testing.assert_allclose(cosines(found), sum(map(cosines, halves)) / 2, atol=1e-5)


def test_words_that_differ_only_in_a_combining_mark_stay_apart():
    texts = column(["काम", "कम", "काम आज", "कम आज"])
    grams = NGrams.fit(texts)
    of_words = grams(texts).multiply(grams.plain_word_weights() > 0).tocsr()
    assert cosines(of_words)[0, 2] > 1.5 * cosines(of_words)[0, 3]


@pytest.mark.parametrize("text", ["今天的天气很好", "วันนี้อากาศดีมาก", "आज मौसम अच्छा है"])
def test_a_text_in_any_script_has_several_pieces_and_none_starts_with_a_mark(text):
    (pieces,) = maskable_pieces(column([text]))
    assert len(pieces) >= 3
    assert not column(pieces).str.contains(r"^\p{M}").any()


@given(st.text("ab 天气วันี้का.", max_size=20))
def test_pieces_join_to_their_text(text):
    assert "".join(maskable_pieces(column([text]))[0]) == text
