"""The main job on scikit-learn's handwritten digits, where the hidden labels are known."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import load_digits

from contextures.data.files.outputs import write_chunks
from contextures.predictors.estimators import ContextureClassifier
from contextures.runtime.seeds import as_seed
from contextures.workflows.fit import evaluate
from contextures.workflows.results import FitResult
from contextures.workflows.suggest import suggest

DATA_FILE = "digits.csv"
_LABELS = 100
# Few labels show the gain from choosing them best.
_LOOP_LABELS = 30
_BATCHES = 3
_UNSEEN_ROWS = 500


class DemoResult(FitResult):
    """A result that also saves its data, for the user to try the other commands on."""

    def __init__(self, result: FitResult, data: pd.DataFrame, more: dict[str, Any]) -> None:
        summary = result.exact | {"data": DATA_FILE, **more}
        super().__init__(result.model, summary, result.held_out, result._picture, result._review)
        self.data = data

    def _write(self, folder: Path, report: str) -> None:
        super()._write(folder, report)
        write_chunks(folder / DATA_FILE, [self.data])


def run_demo(random_state: int, **resources: Any) -> DemoResult:
    X, truth = load_digits(return_X_y=True, as_frame=True)
    is_labelled = np.random.default_rng(as_seed(random_state)).permutation(len(X)) < _LABELS
    y = truth.where(is_labelled).rename("digit")
    result = evaluate(
        ContextureClassifier(scale=False, random_state=random_state, **resources), X, y
    )
    more = {
        "hidden_accuracy": result.model.score(X[~is_labelled], truth[~is_labelled]),
        "loop": _chosen_beside_random(X, truth, result.model, random_state),
    }
    return DemoResult(result, X.astype(int).assign(digit=y.astype("Int64")), more)


def _chosen_beside_random(
    X: pd.DataFrame, truth: pd.Series, model: ContextureClassifier, seed: int
) -> dict[str, Any]:
    """Answer what `suggest` asks from the truth, and score it and random labels on other rows."""
    order = np.random.default_rng(as_seed(seed)).permutation(len(X))
    unseen, pool = np.split(order, [_UNSEEN_ROWS])
    rows, answers = X.iloc[pool].reset_index(drop=True), truth.iloc[pool].reset_index(drop=True)
    options: dict[str, Any] = {"scale": False, "memory": model.memory, "n_jobs": model.n_jobs}
    chosen: list[int] = []
    for _ in range(_BATCHES):
        so_far = answers.where(answers.index.isin(chosen))
        picks = suggest(
            rows, so_far, _LOOP_LABELS // _BATCHES, 0, "classification", seed, **options
        )
        chosen += picks["row"].tolist()
    found: dict[str, Any] = {"labels": _LOOP_LABELS}
    for name, labelled in (("chosen", chosen), ("random", range(_LOOP_LABELS))):
        fitted = clone(model).fit(rows, answers.where(answers.index.isin(labelled)))
        found[name] = fitted.score(X.iloc[unseen], truth.iloc[unseen])
    return found
