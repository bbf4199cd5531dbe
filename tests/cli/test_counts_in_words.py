"""A count of one takes the singular."""

import numpy as np
import pandas as pd
import pytest

from contextures import ContextEncoder, InputError


@pytest.fixture
def table(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])


def test_a_table_of_one_row(table):
    with pytest.raises(InputError, match="The table has 1 row, and it needs at least 2"):
        ContextEncoder().fit(table[:1])


def test_one_gap_and_one_row_left_to_label(table, cli):
    labels = np.where(table["a"] > 0, "high", "low").tolist()
    table.assign(y=["N/A", *labels[1:]]).to_csv("rows.csv", index=False)
    said = cli("suggest", "rows.csv", "--target", "y", "--out", "batch.csv").err
    assert "1 cell marking a gap will count as unlabelled" in said
    assert "there is only 1 unlabelled row left" in said


def test_a_file_of_one_label(table, cli):
    table.to_csv("rows.csv", index=False)
    pd.DataFrame({"y": ["high"]}).to_csv("labels.csv", index=False)
    typed = ["fit", "rows.csv", "--target", "y", "--labels", "labels.csv", "--out", "run"]
    assert "labels.csv has 1 row, but" in cli(*typed, status=2).err
