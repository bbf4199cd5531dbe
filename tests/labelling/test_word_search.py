"""The index of words, against Python's own test of each text."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from contextures.labelling.word_search import WordIndex

LETTERS = "abé. \n\u2028\x1f"


@given(
    st.lists(st.text(LETTERS, max_size=12), max_size=12),
    st.lists(st.text(LETTERS, min_size=1, max_size=3), max_size=2),
)
def test_the_index_finds_the_texts_that_hold_every_phrase(texts, phrases):
    later_part = pa.array(["a b", *texts], pa.large_string())[1:]
    expected = [row for row, text in enumerate(texts) if all(each in text for each in phrases)]
    assert WordIndex(later_part).rows_with(phrases).tolist() == expected
