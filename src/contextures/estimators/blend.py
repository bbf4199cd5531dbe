"""Weighing the parts by their held-out predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.special import log_softmax, softmax

from contextures.core.maps import RowMap, WeightedSum, affine
from contextures.estimators.task import Head, Task, Trial
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array, Matrix

_CAUTION = 60.0  # the pull towards even weights, in labels' worth of evidence
_LEAST_WEIGHT = 0.015


@saved_as("Link")
@dataclass(frozen=True)
class Link:
    """Turns a part's scores into probabilities at `sharpness`, or clips numbers to a range."""

    sharpness: float | None = None
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def fit(cls, held_out: Array, task: Task) -> "Link":
        if not task.classify:
            # Stay at an end where labels pile up. Elsewhere, leave room to extrapolate.
            y = task.labels.values
            room = [
                np.ptp(y) * ((y == end).sum() < max(3, 0.02 * len(y))) for end in (y.min(), y.max())
            ]
            return cls(None, float(y.min() - room[0]), float(y.max() + room[1]))
        n, scores, onehot = len(task), _both_classes(held_out), task.labels.targets
        smoothed = (n * onehot + 1 / onehot.shape[1]) / (n + 1)

        def loss(log: float) -> float:
            return -(smoothed * log_softmax(np.exp(log) * scores, axis=1)).sum()

        return cls(float(np.exp(minimize_scalar(loss, bounds=(-2, 4), options={"xatol": 0.03}).x)))

    def __call__(self, scores: Array) -> Array:
        if self.sharpness is None:
            return np.clip(scores, self.low, self.high)
        return softmax(self.sharpness * _both_classes(scores), axis=1)


def _both_classes(scores: Array) -> Array:
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


@saved_as("Linked")
@dataclass(frozen=True, eq=False)
class Linked(RowMap):
    inner: RowMap
    link: Link

    def __call__(self, X: Matrix) -> Array:
        return self.link(self.inner(X))


@dataclass(frozen=True)
class Blend:
    """Links and weights for some trials, and the error of each alone and of the mix without it.

    Errors are mean squares over that of predicting the mean, on the labels used for choosing.
    """

    trials: list[Trial]
    links: list[Link]
    weights: Array
    alone: Array
    without: Array
    #: For numbers, an average of cautious parts is too cautious, and is stretched about `mean`.
    stretch: float
    mean: float

    @classmethod
    def fit(cls, trials: list[Trial], task: Task) -> "Blend":
        links = [Link.fit(trial.held_out, task) for trial in trials]
        targets, m = task.labels.targets, len(trials)
        pulls = np.array([trial.part.pull for trial in trials])
        pairs = zip(links, trials, strict=True)
        misses = np.array([(link(trial.held_out) - targets).ravel() for link, trial in pairs])
        products = misses @ misses.T / max(len(task) * targets.var(axis=0).sum(), 1e-300)
        weights, without = _weights(products, pulls, task), np.full(m, np.nan)
        for left_out in range(m if m > 1 else 0):
            others = np.delete(np.delete(products, left_out, 0), left_out, 1)
            rest = _weights(others, np.delete(pulls, left_out), task)
            without[left_out] = rest @ others @ rest
        stretch, mean = 1.0, float(task.mean[0])
        if not task.classify:
            truth = task.centred[:, 0]
            mixed = weights @ misses + truth
            stretch = float(np.clip(mixed @ truth / max(mixed @ mixed, 1e-300), 0.8, 1.25))
        return cls(trials, links, weights, products.diagonal(), without, stretch, mean)

    def used(self) -> list[Trial]:
        return [trial for trial, weight in zip(self.trials, self.weights, strict=True) if weight]

    def _terms(self, heads: dict[str, Head]) -> list[tuple[Head, Link, float]]:
        terms = zip(self.trials, self.links, self.weights, strict=True)
        return [(heads[trial.part.name], link, weight) for trial, link, weight in terms if weight]

    def predict(self, heads: dict[str, Head], task: Task) -> Array:
        mixed = np.asarray(sum(w * link(head.on(task)) for head, link, w in self._terms(heads)))
        if self.stretch == 1:
            return mixed
        return self.links[0](self.mean + self.stretch * (mixed - self.mean))

    def function(self, heads: dict[str, Head]) -> RowMap:
        terms = self._terms(heads)
        parts: list[RowMap] = [Linked(head.function, link) for head, link, _ in terms]
        mixed = WeightedSum(parts, np.array([weight for *_, weight in terms]))
        if self.stretch == 1:
            return mixed
        offset = np.array([(1 - self.stretch) * self.mean])
        return Linked(affine(mixed, np.array([[self.stretch]]), offset), self.links[0])


def _weights(products: Array, pulls: Array, task: Task) -> Array:
    """The point of the simplex that minimises the error, plus a penalty on uneven weights.

    The penalty is heavier on parts that are worse alone.
    """
    m, n = len(products), len(task)
    # A clean record on n labels still leaves room for about one mistake in n.
    least = products.diagonal().min() + (3 / n if task.classify else 0)
    products = products / max(least, 1e-9 * products.max(), 1e-300)
    penalties = _CAUTION / n * pulls * np.clip(products.diagonal(), 1, 1e4) ** 2
    root = np.linalg.cholesky(products + np.diag(penalties + 1e-9 * products.max())).T
    # Without a linear term, the constrained minimum is the rescaled solution of this problem.
    weights = nnls(np.vstack([root, np.ones(m)]), np.append(np.zeros(m), 1), maxiter=100 * m)[0]
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()
