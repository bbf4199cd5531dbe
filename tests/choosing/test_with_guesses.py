"""Guesses guide the choice of rows, and are never shown to whoever labels them."""

import numpy as np
import pandas as pd
import pytest

from contextures import suggest
from contextures.cli import main
from contextures.runtime.errors import InputError


def test_the_first_rows_include_a_class_that_only_the_guesses_name():
    X = np.random.default_rng(0).normal(size=(600, 5))
    guess = np.array(["common"] * 588 + ["Rare.", "rare"] * 3 + ["scarce"] * 6)
    rows = suggest(X, n=6, check=0, guess=guess)["row"]
    assert rows.between(588, 593).any()
    assert (rows >= 594).any()


def test_doubt_is_spent_where_the_guesses_leave_it():
    """The columns say nothing, so only the rows without a guess are in doubt."""
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(600, 5)), rng.choice(["a", "b"], 600).astype(object)
    has_none = rng.random(600) < 0.2
    y = np.where(np.arange(600) < 60, truth, None)
    rows = suggest(X, y, n=20, check=0, guess=np.where(has_none, None, truth))["row"]
    assert has_none[rows].mean() > 0.7


def test_a_search_takes_no_guesses():
    with pytest.raises(InputError, match="guess does not work with find"):
        suggest(np.eye(20), find="spam", guess=["spam", "ham"] * 10)


def test_a_sheet_does_not_show_the_guess(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    table.assign(llm=np.where(table["a"] > 0, "spam", "ham")).to_csv(tmp_path / "pile.csv")
    sheet = tmp_path / "sheet.csv"
    assert main(["suggest", str(tmp_path / "pile.csv"), "--guess", "llm", "-o", str(sheet)]) == 0
    assert len(pd.read_csv(sheet)) == 20
    assert not {"llm", "spam", "ham"} & set(sheet.read_text().replace("\n", ",").split(","))
