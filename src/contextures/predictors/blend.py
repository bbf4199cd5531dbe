"""Weighing the learners by their predictions of labels that they had not seen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from contextures.core.maps import RowMap, WeightedSum, affine
from contextures.predictors.defaults import (
    CAUTION,
    CHOICE_LABELS,
    LEAST_LABELS_TO_DROP_LEARNERS,
    LEAST_WEIGHT,
    MOST_LOSS_BY_DROPPING,
)
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, Trial
from contextures.predictors.links import Linked, Logarithms
from contextures.runtime.types import Array
from contextures.targets.links import Link, logarithms

# Where one class has nearly all the labels, the errors rest on the few others.
_LABELS_PER_UNCOMMON = 4
_LARGEST_ERROR_RATIO = 1e4  # keeps the penalty on a hopeless learner finite
_SHUTTING_OUT = 1e6  # a pull that leaves a learner no weight
_DOUBT = 1e-5  # is added to probabilities before their logarithms are taken


@dataclass(frozen=True)
class Member:
    """A trial in a blend, with its link and its weight.

    `alone` is its own error, and `without` that of a blend of the others. Both are mean squares
    over that of predicting the mean, on the labels used for choosing.
    """

    trial: Trial
    link: Link
    weight: float
    alone: float
    without: float | None

    @property
    def name(self) -> str:
        return self.trial.learner.name


@dataclass(frozen=True)
class Blend:
    """A weighted mean of learners. For numbers, it is then stretched by `stretch` about `mean`.

    `of_logarithms` may recalibrate probabilities. Where a class is rare, it `averages_logarithms`,
    since a plain mean could not fall below its most cautious member's part in it.
    """

    members: list[Member]
    stretch: float
    mean: float
    of_logarithms: Link | None
    averages_logarithms: bool

    @classmethod
    def fit(cls, trials: list[Trial], rows: LabelledRows, drops_slow: bool = False) -> "Blend":
        """Weigh `trials`, which all hold predictions of the same `rows`.

        With `drops_slow`, slow learners get no weight if the others do nearly as well.
        """
        targets = rows.labels.targets
        links = [_link(trial, rows) for trial in trials]
        pairs = list(zip(trials, links, strict=True))
        held_out = np.array([link(trial.held_out) for trial, link in pairs])
        misses = (held_out - targets).reshape(len(trials), -1)
        products = misses @ misses.T / max(len(rows) * targets.var(axis=0).sum(), 1e-300)
        pulls = _pulls(trials, products, rows)
        if drops_slow and _evidence(rows) >= LEAST_LABELS_TO_DROP_LEARNERS:
            pulls = _without_slow(trials, products, pulls, rows)
        weights = blend_weights(products, pulls, _evidence(rows), rows.target.unseen_mistakes)
        members = [
            Member(
                trial,
                link,
                weight=float(weights[number]),
                alone=float(products[number, number]),
                without=_error_without(number, products, pulls, rows),
            )
            for number, (trial, link) in enumerate(pairs)
        ]
        stretch = 1.0
        if not rows.has_very_few_numbers():
            stretch = _best_stretch(weights @ misses, targets, rows.target.stretch_range)
        of_logarithms = None
        if rows.has_rare_class():
            mixed = np.tensordot(weights, logarithms(held_out, _DOUBT), 1)
            of_logarithms = Link.recalibrating(mixed, targets)
        elif rows.target.is_lopsided(rows.labels.values):
            of_logarithms = Link.towards_shares(targets)
        return cls(members, stretch, float(rows.mean[0]), of_logarithms, rows.has_rare_class())

    def used(self) -> list[Member]:
        return [member for member in self.members if member.weight]

    def predict(self, heads: Mapping[str, Head], rows: LabelledRows) -> Array:
        """Predict rows of the data set, given each used member's head by its name."""
        return self.mixed(each.link(heads[each.name].on(rows)) for each in self.used())

    def held_out(self) -> Array:
        """Return its outputs for the rows on which it was weighed, from its members' trials."""
        return self.mixed(each.link(each.trial.held_out) for each in self.used())

    def mixed(self, outputs: Iterable[Array]) -> Array:
        """Join the used members' outputs, which have passed their links."""
        if self.averages_logarithms:
            outputs = (logarithms(each, _DOUBT) for each in outputs)
        pairs = zip(self.used(), outputs, strict=True)
        mixed = np.asarray(sum(member.weight * output for member, output in pairs))
        if self.of_logarithms:
            logs = mixed if self.averages_logarithms else logarithms(mixed, _DOUBT)
            return self.of_logarithms(logs)
        if self.stretch == 1:
            return mixed
        return self._range(self.mean + self.stretch * (mixed - self.mean))

    def function(self, functions: Mapping[str, RowMap]) -> RowMap:
        """Return the same as a function of any row, given each used member's function."""
        used = self.used()
        linked: list[RowMap] = [Linked(functions[each.name], each.link) for each in used]
        if self.averages_logarithms:
            linked = [Logarithms(each, _DOUBT) for each in linked]
        mixed = WeightedSum(linked, np.array([each.weight for each in used]))
        if self.of_logarithms:
            logs = mixed if self.averages_logarithms else Logarithms(mixed, _DOUBT)
            return Linked(logs, self.of_logarithms)
        if self.stretch == 1:
            return mixed
        offset = np.array([(1 - self.stretch) * self.mean])
        return Linked(affine(mixed, np.array([[self.stretch]]), offset), self._range)

    @property
    def _range(self) -> Link:
        """For numbers, every member has the same link, which clips to the labels' range."""
        return self.members[0].link


def blend_weights(products: Array, pulls: Array, n_labels: int, unseen_mistakes: int) -> Array:
    """Find the weights, not negative and summing to 1, of least error plus a penalty.

    `products` holds the mean products of the learners' misses, so weights w have the error
    w·products·w. The penalty is on each squared weight, which favours even weights. It fades as the
    labels grow, and is heavier on learners that are worse alone.
    """
    count = len(products)
    least_error = products.diagonal().min() + unseen_mistakes / n_labels
    relative = products / max(least_error, 1e-9 * products.max(), 1e-300)
    worse = np.clip(relative.diagonal(), 1, _LARGEST_ERROR_RATIO)
    penalties = CAUTION / n_labels * pulls * worse**2
    root = np.linalg.cholesky(relative + np.diag(penalties + 1e-9 * relative.max())).T
    # Without a linear term, the constrained minimum is the rescaled solution of this problem.
    system = np.vstack([root, np.ones(count)])
    weights, _ = nnls(system, np.append(np.zeros(count), 1), maxiter=100 * count)
    weights[weights < LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()


def _pulls(trials: list[Trial], products: Array, rows: LabelledRows) -> Array:
    """Return each learner's own pull, unless it must pay its way and does not."""
    pulls = np.array([trial.learner.pull for trial in trials])
    for number, trial in enumerate(trials):
        least_gain = trial.learner.least_gain
        if least_gain and (without := _error_without(number, products, pulls, rows)) is not None:
            weights = blend_weights(products, pulls, _evidence(rows), rows.target.unseen_mistakes)
            if weights @ products @ weights >= (1 - least_gain) * without:
                pulls[number] = _SHUTTING_OUT
    return pulls


def _without_slow(trials: list[Trial], products: Array, pulls: Array, rows: LabelledRows) -> Array:
    """Shut out one slow learner after another, the least missed first, while little is lost."""
    n_labels = _evidence(rows)

    def error(pulls: Array) -> float:
        weights = blend_weights(products, pulls, n_labels, rows.target.unseen_mistakes)
        return float(weights @ products @ weights)

    def without(number: int) -> Array:
        return np.where(np.arange(len(pulls)) == number, _SHUTTING_OUT, pulls)

    allowed = error(pulls) * (1 + MOST_LOSS_BY_DROPPING * min(1, n_labels / CHOICE_LABELS))
    slow = [number for number, trial in enumerate(trials) if trial.learner.is_slow]
    slow = [number for number in slow if pulls[number] < _SHUTTING_OUT]
    while slow and np.count_nonzero(pulls < _SHUTTING_OUT) > 1:
        least_error, number = min((error(without(number)), number) for number in slow)
        if least_error > allowed:
            break
        pulls = without(number)
        slow.remove(number)
    return pulls


def _evidence(rows: LabelledRows) -> int:
    """Return how many labels' worth of evidence the rows give on which learner is best."""
    if not rows.has_rare_class():
        return len(rows)
    n_uncommon = len(rows) - int(rows.labels.targets.sum(axis=0).max())
    return int(np.clip(_LABELS_PER_UNCOMMON * n_uncommon, 1, len(rows)))


def _link(trial: Trial, rows: LabelledRows) -> Link:
    if trial.learner.gives_probabilities:
        return rows.target.link_of_probabilities(trial.held_out, rows.labels.values)
    return rows.target.link(trial.held_out, rows.labels.values)


def _error_without(
    left_out: int, products: Array, pulls: Array, rows: LabelledRows
) -> float | None:
    others = np.delete(np.arange(len(products)), left_out)
    if not len(others):
        return None
    among_others = products[np.ix_(others, others)]
    weights = blend_weights(
        among_others, pulls[others], _evidence(rows), rows.target.unseen_mistakes
    )
    return float(weights @ among_others @ weights)


def _best_stretch(misses: Array, targets: Array, limits: tuple[float, float]) -> float:
    truth = (targets - targets.mean(axis=0)).ravel()
    predicted = truth + misses
    slope = predicted @ truth / max(predicted @ predicted, 1e-300)
    return float(np.clip(slope, *limits))
