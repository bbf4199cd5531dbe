"""Cells are read alike, whichever engine of patterns pandas picks."""

import sys

import numpy as np
import pandas as pd
import pytest

from contextures.data.cells import cells
from contextures.data.columns.base import category_keys
from contextures.data.columns.ngrams import count_words, maskable_pieces


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
def test_scripts_without_spaces_however_the_text_is_stored(dtype):
    texts = pd.Series(["two words", "漢字漢字漢字"], dtype=dtype)
    assert count_words(texts).tolist() == [2, 3]
    assert maskable_pieces(texts) == [["two ", "words"], ["漢字"] * 3]


def test_every_kind_of_space_becomes_a_plain_one():
    spaces = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
    _, text = cells.distinct_text(pd.Series([f"a{space}{space}b" for space in spaces]))
    assert set(text) == {"a b"}


def test_codes_lose_their_padding_in_any_script():
    _, text = cells.distinct_text(pd.Series(["007", "0٣", "٣.0"]))
    assert category_keys(text, None, padded=True, keeps_case=False).tolist() == ["7", "٣", "٣"]


def test_digits_that_arrow_cannot_read_are_no_numbers():
    _, text = cells.distinct_text(pd.Series(["4", "१२.5", "１２"]))
    np.testing.assert_array_equal(cells.parse_numbers(text, None), [4, np.nan, 12])
