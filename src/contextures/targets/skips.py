"""Random rows that the labeller skipped. They may be the hardest, so a score allows for them."""

from dataclasses import dataclass

from contextures.runtime.types import Array
from contextures.targets.metrics import Estimate, Metric, wilson
from contextures.targets.outcome import Outcome


@dataclass(frozen=True)
class SkippedShare:
    """Turns what the `n_tested` rows show into what holds for them and `n_skipped` others."""

    n_tested: int
    n_skipped: int

    @property
    def share(self) -> float:
        return self.n_skipped / (self.n_tested + self.n_skipped)

    def of_score(
        self, tested: Estimate, metric: Metric, outcome: Outcome, guessed: Array
    ) -> Estimate:
        """Widen the score of an `outcome`. `guessed` holds the outputs that ignore the columns."""
        if not self.n_skipped:
            return tested
        guess = metric.of(outcome.truth, outcome.chance(guessed))
        if metric.higher_is_better:
            return self._of_merit(tested, guess)
        worst = metric.of(outcome.worst_labels(outcome.outputs), outcome.outputs)
        return self._of_error(tested, guess, worst, metric)

    def of_gain(self, tested: Estimate) -> Estimate:
        """On the skipped rows, a method may keep its lead or have none."""
        low = min(tested.low, self._mixed(tested.low, 0.0))
        high = max(tested.high, self._mixed(tested.high, 0.0))
        return Estimate(self._mixed(tested.value, 0.0), low, high)

    def _of_merit(self, tested: Estimate, guess: float) -> Estimate:
        """Widen a score from 0 to 1 by the skipped share. Its value counts those rows as guesses.

        The low end has the first claim on that share, since rows are skipped for being hard.
        """
        most_skipped = wilson(self.share, self.n_tested + self.n_skipped).high
        fall = min(self.share, most_skipped * tested.low)
        rise = min(self.share - fall, most_skipped * (1 - tested.high))
        value = self._mixed(tested.value, min(tested.value, guess))
        return Estimate(value, tested.low - fall, tested.high + rise)

    def _of_error(self, tested: Estimate, guess: float, worst: float, metric: Metric) -> Estimate:
        """Widen an error, which on the skipped rows may be anything from 0 to the `worst`."""
        power = metric.power or 1
        value = self._mixed(tested.value, max(tested.value, guess), power)
        high = self._mixed(tested.high, max(tested.high, guess, worst), power)
        return Estimate(value, self._mixed(tested.low, 0.0, power), high)

    def _mixed(self, of_tested: float, of_skipped: float, power: int = 1) -> float:
        mean = (1 - self.share) * of_tested**power + self.share * of_skipped**power
        return float(mean ** (1 / power))
