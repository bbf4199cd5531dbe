"""The main job on scikit-learn's handwritten digits, where the hidden labels are known."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from contextures.predictors.estimators import ContextureClassifier
from contextures.runtime.seeds import as_seed
from contextures.workflows.fit import evaluate
from contextures.workflows.results import FitResult

DATA_FILE = "digits.csv"
_LABELS = 100


class DemoResult(FitResult):
    """A result that also saves its data, for the user to try the other commands on."""

    def __init__(self, result: FitResult, data: pd.DataFrame, hidden_accuracy: float) -> None:
        summary = result._exact | {"data": DATA_FILE, "hidden_accuracy": hidden_accuracy}
        super().__init__(result.model, summary, result.held_out, result._picture, result._review)
        self.data = data

    def _write(self, folder: Path, report: str) -> None:
        super()._write(folder, report)
        self.data.to_csv(folder / DATA_FILE, index=False)


def run_demo(random_state: int, **resources: Any) -> DemoResult:
    X, truth = load_digits(return_X_y=True, as_frame=True)
    is_labelled = np.random.default_rng(as_seed(random_state)).permutation(len(X)) < _LABELS
    y = truth.where(is_labelled).rename("digit")
    result = evaluate(
        ContextureClassifier(scale=False, random_state=random_state, **resources), X, y
    )
    hidden_accuracy = result.model.score(X[~is_labelled], truth[~is_labelled])
    return DemoResult(result, X.astype(int).assign(digit=y.astype("Int64")), hidden_accuracy)
