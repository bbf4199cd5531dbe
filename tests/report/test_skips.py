"""Random rows that got no label widen the score and the promises."""

import numpy as np
import pandas as pd
import pytest

from contextures import ContextureClassifier, ContextureRegressor, DataFile, evaluate
from contextures.contexts import Linear
from contextures.data.dataset import Wanted
from contextures.targets import Classes
from contextures.targets.metrics import METRICS, wilson
from contextures.targets.skips import SkippedShare
from contextures.workflows.reading import open_source, read_dataset
from contextures.workflows.unlabelled import read_to_label

N_RANDOM = 200


def fit_with_skips(kind, X, y, is_hard):
    known = pd.Series(y, dtype=object).where((np.arange(len(y)) < N_RANDOM) & ~is_hard)
    model = kind([Linear()], random_state=0)
    return evaluate(model, X, known, random_rows=range(N_RANDOM), known_before=["x0"])


@pytest.mark.slow
def test_skipped_coin_flips_lower_the_score_and_leave_no_row_sure(rng):
    X = rng.normal(size=(1500, 2))
    is_hard = rng.random(1500) < 0.3
    y = np.where(is_hard, rng.random(1500) < 0.5, X[:, 0] > 0)
    result = fit_with_skips(ContextureClassifier, X, y, is_hard)
    truth = np.mean((result.model.predict(X) == y)[N_RANDOM:])
    stated = result.summary["evaluation"]["scores"]["model"]
    assert stated["low"] < truth < stated["high"]
    assert stated["value"] == pytest.approx(truth, abs=0.06)
    assert result.summary["skipped_rows"] == is_hard[:N_RANDOM].sum()
    assert all(each["recall"]["low"] < truth for each in result.summary["mistakes"]["by_class"])
    assert result.summary["learning_curve"]["forecast"][-1]["error"]["high"] > 1 - truth
    assert not result.model.predict_sure(X, 0.95).any()


@pytest.mark.slow
def test_intervals_for_numbers_cover_the_skipped_rows_too(rng):
    X = rng.normal(size=(1500, 2))
    is_hard = rng.random(1500) < 0.3
    y = X[:, 0] + np.where(is_hard, 1.5, 0.1) * rng.normal(size=1500)
    result = fit_with_skips(ContextureRegressor, X, y, is_hard)
    truth = np.sqrt(np.mean((result.model.predict(X) - y)[N_RANDOM:] ** 2))
    stated = result.summary["evaluation"]["scores"]["model"]
    assert stated["low"] < truth < stated["high"]
    low, high = result.model.predict_interval(X, 0.9).T
    assert np.mean((low <= y) & (y <= high)) >= 0.9


@pytest.mark.parametrize("share", [0.0, 0.1, 0.3])
def test_the_interval_covers_and_grows_by_at_most_the_skipped_share(rng, share):
    """The hardest rows have the least chance of a right answer, which is 80% on average."""
    covered = []
    for _ in range(1000):
        ease = rng.random(100)
        is_wrong = (rng.random(100) > 0.6 + 0.4 * ease)[ease >= share]
        truth = np.arange(len(is_wrong)) % 2
        outcome = Classes(np.arange(2)).outcome(truth, np.eye(2)[truth ^ is_wrong], truth)
        plain = wilson(1 - is_wrong.mean(), len(truth))
        skipped = SkippedShare(len(truth), 100 - len(truth))
        stated = skipped.of_score(plain, METRICS["accuracy"], outcome, outcome.outputs)
        assert stated.high - stated.low <= plain.high - plain.low + skipped.share + 1e-12
        covered.append(stated.low <= 0.8 <= stated.high)
    assert np.mean(covered) >= 0.93


@pytest.fixture
def sheet(tmp_path, rng):
    """Offers eight rows out of order: six at random, and then two informative ones."""
    pd.DataFrame({"a": rng.normal(size=20)}).to_csv(tmp_path / "d.csv", index=False)
    rows = read_to_label(open_source(DataFile(tmp_path / "d.csv")), "y")
    return rows.sheet(np.array([9, 3, 7, 1, 8, 2, 5, 4]), ["random"] * 6 + ["informative"] * 2)


def random_rows(sheet, folder):
    sheet.to_csv(folder / "s.csv", index=False)
    source = open_source(DataFile(folder / "d.csv", labels=folder / "s.csv"))
    return set(np.flatnonzero(read_dataset(source, Wanted("y")).named["y"].is_random))


@pytest.mark.parametrize("order", ["row", "y", "row_key"])
def test_a_blank_is_a_skip_only_before_the_last_answer_however_sorted(sheet, tmp_path, order):
    sheet["y"] = ["cat", None, "dog", "cat", None, None, None, None]
    assert random_rows(sheet.sort_values(order), tmp_path) == {9, 3, 7, 1}
    sheet.loc[6, "y"] = "dog"
    assert random_rows(sheet.sort_values(order), tmp_path) == {9, 3, 7, 1, 8, 2}


def test_without_keys_the_order_of_the_file_counts(sheet, tmp_path):
    sheet["y"] = ["cat", None, "dog", None, None, None, None, None]
    assert random_rows(sheet.drop(columns="row_key"), tmp_path) == {9, 3, 7}


def test_a_marked_skip_counts_even_as_the_last_line(sheet, tmp_path):
    sheet["y"] = ["cat", "dog", *[None] * 6]
    sheet["skipped"] = [None, None, "yes", *[None] * 5]
    assert random_rows(sheet, tmp_path) == {9, 3, 7}
