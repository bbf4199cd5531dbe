"""Cross-validating a baseline's settings, from simple to flexible, until they get clearly worse."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from contextures.predictors.labelled import LabelledRows
from contextures.runtime.deadline import stop_if_late
from contextures.runtime.types import Array
from contextures.targets.links import best_power

#: Settings are tuned in few folds of a bounded number of labels, to keep the test affordable.
TUNING_LABELS = 3000
_FOLDS = 3
_MOST_TARGETS_FOR_ALL_FOLDS = 200_000  # labels times classes; with more, one fold is enough
_CLEARLY_WORSE = 1.02  # times the least error so far

#: Takes training and test rows, and yields the test's predictions at one setting after another.
Path = Callable[[LabelledRows, LabelledRows], Iterator[Array]]


@dataclass(frozen=True)
class BestSetting:
    """The position of the best setting, its error, and its `held_out` outputs for `targets`."""

    position: int
    error: float
    held_out: Array
    targets: Array

    def power(self) -> float:
        """Return the power that calibrates probabilities."""
        return best_power(self.held_out, self.targets)


def choose(path: Path, train: LabelledRows) -> BestSetting:
    tuning = train.at_most(TUNING_LABELS)
    folds = [fold for fold in tuning.folds("baseline", _FOLDS) if len(fold[0])]
    if not folds:
        return BestSetting(0, 0.0, np.zeros((0, 1)), np.zeros((0, 1)))
    if tuning.targets.size > _MOST_TARGETS_FOR_ALL_FOLDS:
        folds = folds[:1]
    targets = tuning.labels.targets[np.concatenate([held for _, held in folds])]
    paths = [path(tuning[fitted], tuning[held]) for fitted, held in folds]
    best, least_error, of_best = 0, np.inf, targets
    for position, by_fold in enumerate(zip(*paths, strict=False)):
        stop_if_late()
        held_out = np.concatenate(by_fold)
        error = float(((held_out - targets) ** 2).sum())
        if error > _CLEARLY_WORSE * least_error:
            break
        if error < least_error:
            best, least_error, of_best = position, error, held_out
    return BestSetting(best, least_error, of_best, targets)
