"""How right a filled file is, with its given labels and the model's answers together."""

from dataclasses import dataclass, replace

import numpy as np

from contextures.evaluation.comparison import on_new_rows, paired_scores
from contextures.evaluation.examination import Examination
from contextures.evaluation.nested import HeldOut
from contextures.predictors.examples import Examples
from contextures.runtime.types import Array
from contextures.targets import Target
from contextures.targets.metrics import METRICS, Estimate, Metric, Z

_DRAWS = 20_000
# The test stands for the chosen rows and the unlabelled ones together. Rows are chosen for being
# hard, so those that are left are easier. A chosen row's loss is between these times another's.
_HARDNESS_OF_CHOSEN = (1.0, 8.0)


@dataclass(frozen=True)
class TestedAnswers:
    """What a test says of the `target`'s answers. `n_chosen` labels were not drawn at random."""

    held: HeldOut
    target: Target
    n_chosen: int

    @classmethod
    def of(cls, examination: Examination, examples: Examples) -> "TestedAnswers":
        n_chosen = len(examples.labels) - examples.n_random_labels()
        held = replace(examination.held, fitted=[])
        return cls(held, examination.target, 0 if examples.is_random is None else n_chosen)

    def of_whole_file(
        self, metric: Metric, n_given: int, n_predicted: int, step: float | None
    ) -> Estimate:
        """Score the file. Its predicted amounts, if it has such, are rounded to a `step`."""
        answers = self.target.as_answered(self.held.of_kept)
        if step:
            answers = np.round(answers / step) * step
        tested = paired_scores(self.held, metric).score(answers)
        tested = on_new_rows(self.held, metric, tested, answers)
        losses = abs(answers - self.held.labels.targets)[:, 0] ** (metric.power or 1)
        rows_a_group = len(answers) / len(np.unique(self.held.plan.groups))
        rows = FileRows(n_given, n_predicted, self.n_chosen, rows_a_group)
        return rows.score(metric, tested, losses)


@dataclass(frozen=True)
class FileRows:
    """`n_chosen` counts some of the given labels. About `rows_a_group` rows err together."""

    n_given: int
    n_predicted: int
    n_chosen: int = 0
    rows_a_group: float = 1.0

    def score(self, metric: Metric, tested: Estimate, losses: Array) -> Estimate:
        """Turn the `tested` score into the file's. For amounts, `losses` shows how rows vary.

        Three things are unknown, and are drawn together: the model's mean loss, how much easier
        the rows are that nobody chose, and the luck of just these rows.
        """
        rng = np.random.default_rng(0)
        value, *ends = (_loss(each, metric) for each in (tested.value, tested.low, tested.high))
        means = _mean_losses(value, min(ends), max(ends), rng)
        least, most = np.log(_HARDNESS_OF_CHOSEN)
        hardness = np.exp(rng.uniform(least, most, _DRAWS))
        of_rows = self._with_luck(means * self._ease(hardness), metric, losses, rng)
        share = self.n_predicted / (self.n_given + self.n_predicted)
        usual = value * self._ease(np.exp((least + most) / 2))
        return Estimate.of(float(_score(share * usual, metric)), _score(share * of_rows, metric))

    def _ease(self, hardness: Array) -> Array:
        """Return the predicted rows' mean loss, over that of them and the chosen rows."""
        return (self.n_predicted + self.n_chosen) / (self.n_predicted + hardness * self.n_chosen)

    def _with_luck(
        self, means: Array, metric: Metric, losses: Array, rng: np.random.Generator
    ) -> Array:
        """Draw the mean loss of the predicted rows, for each of the model's `means`."""
        n_independent = max(round(self.n_predicted / self.rows_a_group), 1)
        if not metric.power:
            return rng.binomial(n_independent, means.clip(0, 1)) / n_independent
        if not losses.var():
            return means
        shape = n_independent * losses.mean() ** 2 / losses.var()
        return means * rng.gamma(shape, 1 / shape, len(means))


def metric_of_file(target: Target, judged_by: str | None) -> str:
    """Name a metric that is a mean over rows, since only to such a one can given labels add.

    The F1 score over all tags is nearly one, if the given rows have as many tags as the others.
    """
    return judged_by if judged_by and METRICS[judged_by].power else target.default_metric


def perfect_score(metric: Metric) -> Estimate:
    best = float(_score(np.zeros(()), metric))
    return Estimate(best, best, best)


def _mean_losses(value: float, low: float, high: float, rng: np.random.Generator) -> Array:
    """Draw losses whose middle 95% lie from `low` to `high`. Their roots are nearly normal."""
    normal = rng.standard_normal(_DRAWS) / Z
    middle = np.sqrt(value)
    reach = np.where(normal < 0, middle - np.sqrt(low), np.sqrt(high) - middle)
    return np.maximum(middle + reach * normal, 0) ** 2


def _loss(score: float, metric: Metric) -> float:
    return score**metric.power if metric.power else 1 - score


def _score(loss: Array, metric: Metric) -> Array:
    return loss ** (1 / metric.power) if metric.power else 1 - loss
