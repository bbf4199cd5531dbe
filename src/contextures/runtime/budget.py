"""The time limit, and how it is shared among the steps of a job. No other module divides it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from contextures.runtime.checks import check_positive
from contextures.runtime.clock import now
from contextures.runtime.deadline import unless_late
from contextures.runtime.errors import argument

T = TypeVar("T")

# A pretrained model may take this share to embed the rows, before anything is learned from them.
_EMBEDDING_SHARE = 0.4
# The test repeats the fit in up to five folds, so it gets most of a job's time.
_FIT_SHARE = 0.4
# A network is trained once and then serves every fold, so the test costs little beside it.
_FIT_SHARE_WITH_NETWORK = 0.8
# Within a fit, the networks leave a quarter for the learners that use the labels.
_TRAINING_SHARE = 0.75
# In less time than this, a network learns too little to beat the raw rows.
_LEAST_SECONDS_FOR_A_NETWORK = 60
# Fine-tuning that nobody asked for may be expected to take this share of a fit.
_TUNING_SHARE = 0.4
# Without labels, only the ordering of the components follows the training.
_TRAINING_SHARE_WITHOUT_LABELS = 0.85
# Ranking contexts must leave time to learn the best one from all the rows.
_RANKING_SHARE = 0.4
# Further contexts get this share of what is left, since the labels must still be fitted.
_CONTEXTS_SHARE = 0.3
# Trials get this share, since the chosen learners are then fitted again.
_TRIALS_SHARE = 0.65
# If trials of trees were cut, the baseline's trees get what is left, or this share of the fit.
_FALLBACK_SHARE = 0.5
# Further folds get this share, since the report's other questions come after them.
_FOLDS_SHARE = 0.75
# In a fold that must finish, a baseline leaves time for the next, and to start again on few labels.
_BASELINE_SHARE = 0.6
_LAST_BASELINE_SHARE = 0.8
# With a suspected leak the model is tested again, though without its baselines.
_FIRST_TEST_SHARE = 0.6
# Starting up, drawing the report and saving the model get this long, or a share of a short limit.
_REPORT_SECONDS = 5.0
_REPORT_SHARE = 0.15
# Supervised networks are the test's last step, and leave the rest for probes and the report.
_RIVAL_SHARE = 0.6
_LEAST_RIVAL_SECONDS = 1.0
# A share of a spent budget is this short and not zero, so that the essential steps still run.
_LEAST_SECONDS = 1e-3

# A cautious guess at how many rows two cores learn a few contextures from in half the time.
_ALWAYS_AFFORDABLE_ROWS = 5000
_ROWS_A_SECOND = 2500
_COLUMNS_THAT_HALVE_THE_RATE = 200
# The same for the labels that boosted trees can fit. Kernels and random trees manage a part.
_ALWAYS_AFFORDABLE_LABELS = 2000
_LABELS_A_SECOND = 7000
_COLUMNS_THAT_HALVE_THE_LABELS = 30
_COSTLY_LEARNERS_SHARE = 0.1


@dataclass(frozen=True)
class Budget:
    """Seconds to keep within, from `start`."""

    seconds: float = math.inf
    start: float = field(default_factory=now)

    @classmethod
    def of(cls, time_limit: float | None) -> "Budget":
        """Start the clock on a user's `time_limit`, where None is no limit."""
        if time_limit is None:
            return cls()
        return cls(check_positive(argument("time_limit"), time_limit))

    def as_time_limit(self) -> float | None:
        return None if math.isinf(self.seconds) else self.seconds

    def elapsed(self) -> float:
        return now() - self.start

    def left(self) -> float:
        return self.seconds - self.elapsed()

    def is_spent(self) -> bool:
        return self.left() < 0

    def attempt(self, work: Callable[[], T]) -> T | None:
        """Return the result of `work`, or give it up and return None if the time runs out."""
        return unless_late(self.start + self.seconds, work)

    def before_report(self) -> "Budget":
        """Return this budget, less the time that writing the results will take."""
        return Budget(self.seconds - min(_REPORT_SECONDS, _REPORT_SHARE * self.seconds), self.start)

    def for_fit_before_test(self, trains_network: bool) -> "Budget":
        """Return the part for fitting a model that will then be tested."""
        return self._part(_FIT_SHARE_WITH_NETWORK if trains_network else _FIT_SHARE)

    def for_test_before_another(self) -> "Budget":
        return self._part(_FIRST_TEST_SHARE)

    def for_ranking(self) -> "Budget":
        return self._part(_RANKING_SHARE)

    def for_further_contexts(self) -> "Budget":
        return self._part(_CONTEXTS_SHARE)

    def for_further_folds(self) -> "Budget":
        return self._part(_FOLDS_SHARE)

    def for_baseline(self, is_last: bool) -> "Budget":
        return self._part(_LAST_BASELINE_SHARE if is_last else _BASELINE_SHARE)

    def for_trials(self) -> "Budget":
        return self._part(_TRIALS_SHARE)

    def for_fallback(self) -> "Budget":
        return Budget(max(self.left(), _FALLBACK_SHARE * self.seconds))

    def seconds_for_embedding(self) -> float | None:
        """Return how long a pretrained model may take, or None if there is no limit."""
        return None if self.as_time_limit() is None else _EMBEDDING_SHARE * self.seconds

    @staticmethod
    def limit_for_embedding(seconds: float) -> int:
        """Return a time limit under which a pretrained model may take this long."""
        return math.ceil(seconds / _EMBEDDING_SHARE)

    def seconds_for_each_network(self, n_networks: int, labels_follow: bool) -> float | None:
        """Return how long each of `n_networks` may train, or None if there is no limit."""
        if self.as_time_limit() is None:
            return None
        share = _TRAINING_SHARE if labels_follow else _TRAINING_SHARE_WITHOUT_LABELS
        return self._part(share).seconds / max(n_networks, 1)

    def seconds_for_each_rival(self, folds_left: int) -> float:
        return max(_LEAST_RIVAL_SECONDS, _RIVAL_SHARE * self.left() / folds_left)

    def allows_unasked_network(self) -> bool:
        """Say whether there is time for a network that the user did not ask for."""
        return self.seconds >= _LEAST_SECONDS_FOR_A_NETWORK

    def allows_unasked_tuning(self, expected_seconds: float) -> bool:
        return expected_seconds <= _TUNING_SHARE * self.seconds

    def affordable_rows(self, width: int) -> float:
        """Return how many rows of `width` columns there is time to learn contextures from."""
        rate = _ROWS_A_SECOND / (1 + width / _COLUMNS_THAT_HALVE_THE_RATE)
        return _ALWAYS_AFFORDABLE_ROWS + max(self.left(), 0) * rate

    def affordable_labels(self, width: int, costly: bool = False) -> float:
        """Return how many labels there is time to fit, where `width` counts columns and classes."""
        rate = _LABELS_A_SECOND / (1 + width / _COLUMNS_THAT_HALVE_THE_LABELS)
        share = _COSTLY_LEARNERS_SHARE if costly else 1.0
        return _ALWAYS_AFFORDABLE_LABELS + share * self.seconds * rate

    def _part(self, share: float) -> "Budget":
        """Start a new budget with a `share` of the time that is left."""
        return Budget(max(share * self.left(), _LEAST_SECONDS))
