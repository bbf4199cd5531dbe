"""How right a filled file is, with its given labels and the model's answers together."""

from dataclasses import dataclass, replace

import numpy as np

from contextures.data.labels.picks import INFORMATIVE, SEARCHED
from contextures.evaluation.comparison import on_new_rows, paired_scores
from contextures.evaluation.examination import Examination
from contextures.evaluation.nested import HeldOut
from contextures.evaluation.pile import CountedPile
from contextures.runtime.types import Array
from contextures.targets import Target
from contextures.targets.metrics import METRICS, Estimate, Metric, Z

_DRAWS = 20_000
# The test stands for the chosen rows and the unlabelled ones together. Rows are chosen for being
# hard, so those that are left are easier. A chosen row's loss is from 1 to these times another's.
_HARDNESS_OF_ANSWERS = 8.0
_HARDNESS_OF_AMOUNTS = 3.0  # a model knows less well where it will miss
# Rows that are labelled from a search are mostly plain cases, so those that are left are harder.
_HARDNESS_OF_SEARCHED = (0.1, 1.5)
# A file holds large misses that are too rare to show in a test. So as far as the test's width
# allows, an error's interval leaves only this share of the draws above it.
_RARE_MISSES = 0.005


@dataclass(frozen=True)
class TestedAnswers:
    """What a test says of the `target`'s answers, and how many labels had two of the picks."""

    held: HeldOut
    target: Target
    n_chosen: int
    n_searched: int

    @classmethod
    def of(cls, examination: Examination, pile: CountedPile) -> "TestedAnswers":
        held, labelled = replace(examination.held, fitted=[]), pile.labels.rows
        n_chosen, n_searched = (
            pile.picks.are(labelled, each).sum() for each in (INFORMATIVE, SEARCHED)
        )
        return cls(held, examination.target, int(n_chosen), int(n_searched))

    def of_whole_file(
        self, metric: Metric, n_given: int, n_predicted: int, step: float | None
    ) -> Estimate:
        """Score the file. Its predicted amounts, if it has such, are rounded to a `step`."""
        answers, truth = self.target.as_answered(self.held.of_kept), self.held.labels.values
        tested = paired_scores(self.held, metric).score(answers)
        tested = on_new_rows(self.held, metric, tested, answers)
        rows_a_group = len(answers) / len(np.unique(self.held.plan.groups))
        rows = FileRows(n_given, n_predicted, self.n_chosen, self.n_searched, rows_a_group)
        if not metric.power:
            return rows.score(metric, tested)
        rounded = np.round(answers / step) * step if step else answers
        exact, losses = (abs(each[:, 0] - truth) ** metric.power for each in (answers, rounded))
        rounding = float(np.average(losses - exact, weights=self.held.weights))
        return rows.score(metric, tested, losses, rounding)


@dataclass(frozen=True)
class FileRows:
    """`n_chosen` and `n_searched` are among the given. About `rows_a_group` rows err together."""

    n_given: int
    n_predicted: int
    n_chosen: int = 0
    n_searched: int = 0
    rows_a_group: float = 1.0

    def score(
        self, metric: Metric, tested: Estimate, losses: Array | None = None, rounding: float = 0.0
    ) -> Estimate:
        """Turn the `tested` score into the file's.

        Three things are unknown, and are drawn together: the model's mean loss, how much easier or
        harder the rows are that nobody chose, and the luck of just these rows. Amounts have the
        tested rows' `losses`. That the file's answers are rounded adds `rounding` to their mean.
        """
        rng = np.random.default_rng(0)
        value, *ends = (_loss(each, metric) for each in (tested.value, tested.low, tested.high))
        means = np.maximum(_mean_losses(value, min(ends), max(ends), rng) + rounding, 0)
        ease = self._ease(metric, rng.random(_DRAWS), rng.random(_DRAWS))
        of_rows = self._with_luck(means * ease, losses, rng)
        usual = max(value + rounding, 0) * self._ease(metric, *np.full((2, 1), 0.5))[0]
        share = self.n_predicted / (self.n_given + self.n_predicted)
        scores = _score(share * of_rows, metric)
        found = Estimate.of(float(_score(share * usual, metric)), scores)
        width = tested.high - tested.low
        if metric.power:
            rare = min(float(np.quantile(scores, 1 - _RARE_MISSES)), found.low + width)
            found = replace(found, high=max(found.high, rare))
        return _no_wider(found, width, metric)

    def _ease(self, metric: Metric, of_chosen: Array, of_searched: Array) -> Array:
        """Return the predicted rows' mean loss, over that of all the rows that the test stands for.

        The two arrays say where each hardness lies in its range, from 0 to 1.
        """
        chosen = (_HARDNESS_OF_AMOUNTS if metric.power else _HARDNESS_OF_ANSWERS) ** of_chosen
        least, most = _HARDNESS_OF_SEARCHED
        searched = least * (most / least) ** of_searched
        losses = self.n_predicted + chosen * self.n_chosen + searched * self.n_searched
        return (self.n_predicted + self.n_chosen + self.n_searched) / losses

    def _with_luck(self, means: Array, losses: Array | None, rng: np.random.Generator) -> Array:
        """Draw the mean loss of the predicted rows, for each of the model's `means`."""
        n_independent = max(round(self.n_predicted / self.rows_a_group), 1)
        if losses is None:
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


def _no_wider(found: Estimate, width: float, metric: Metric) -> Estimate:
    """Take any excess off the good end, where a miss does no harm."""
    if metric.higher_is_better:
        return replace(found, high=min(found.high, max(found.low + width, found.value)))
    return replace(found, low=max(found.low, min(found.high - width, found.value)))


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
