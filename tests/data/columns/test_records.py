"""A few rows are encoded cell by cell, and must get what a long table's rows get."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contextures import ContextEncoder, InputError
from contextures.contexts import Linear
from contextures.runtime.notices import ContextureWarning

CELLS = {
    "size": [1, 2.5, -40.0, True, None, np.nan, np.inf, "7", "1,5", np.float32(3), np.int8(2)],
    "city": ["Köln", "KÖLN", " Oslo ", "Ko\u0308ln", "NA", "", None, np.nan, "Paris", 3],
    "code": ["007", "7", 7, 7.0, "012", "7.0", None],
    "paid": [True, False, "TRUE", 0, 1, "0"],
    "day": ["2024-03-01", pd.Timestamp("2023-05-05"), None],
}


@pytest.fixture(scope="module")
def encoder():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": np.where(rng.random(90) < 0.1, np.nan, rng.normal(size=90)),
            "city": rng.choice(["Köln", "Oslo", "Lyon", ""], 90),
            "code": rng.choice(["007", "012", "100"], 90),
            "paid": rng.choice(["true", "false"], 90),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, 90), "D"),
        }
    )
    with warnings.catch_warnings(action="ignore"):
        return ContextEncoder(Linear(), 30, random_state=0).fit(table)


def outcome(encoder, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            values = encoder.transform(X)[0].round(8).tolist()
        except InputError as error:
            values = str(error)
    return values, sum(each.category is ContextureWarning for each in caught)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.fixed_dictionaries({name: st.sampled_from(cells) for name, cells in CELLS.items()}))
def test_one_row_gets_the_features_and_warnings_of_a_long_table(encoder, row):
    expected = outcome(encoder, pd.DataFrame([row] * 100))
    for form in (row, [row], pd.DataFrame([row])):
        assert outcome(encoder, form) == expected
