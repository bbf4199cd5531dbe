"""The goal of a good model: some rows at random for its test, and the rest for what they teach."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.linalg
from scipy.stats import rankdata
from sklearn.preprocessing import normalize

from contextures.choosing.goal import Goal, LabelsSoFar, NextRows, Offer
from contextures.choosing.greedy import TakenRows, cover, cut_variance
from contextures.choosing.live_score import Score, live_score
from contextures.choosing.opinion import Opinion, can_learn, form_opinion
from contextures.choosing.pool import Pool
from contextures.data.input import Input
from contextures.data.labels.picks import INFORMATIVE, RANDOM
from contextures.learning.gaussian_process import METRIC_ROWS, Matern, column_weights
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.settings import Settings
from contextures.runtime.types import Array, dense, squared_norms
from contextures.targets import Loss

# These constants were chosen on the sets of benchmarks/chosen_labels.py, with other seeds.

# Wider rows are pixels or an embedding, whose direction says more than their length.
_WIDEST_TABLE = 200
_WIDEST_MATRIX = 30
_GRAPH_WEIGHT = 1.0  # beside the linear components
# Doubt is spent on about this many times the classes over the labels, as a share of all rows. So
# a few labels for each class spread widely, and many gather at the boundaries.
_DOUBTFUL_ROWS = 2.0
_LEAST_DOUBTFUL_SHARE = 0.07
# These shares of a batch look for classes that were not yet seen, and for more of a rare one.
_EXPLORING_SHARE = 0.1
_RARE_SHARE = 0.15
_UNCHECKED_SHARE = 0.5  # at most, for classes that so far only the guesses name
# A class is rare if the commonest has this many times its labels, and it has fewer than these.
_RARE_RATIO = 5
_ENOUGH_OF_A_CLASS = 10
_COLUMN_FREEDOM = 0.8  # how far the labels may move the columns' weights
# Part of what looks like noise on few labels is signal, which more labels will resolve.
_TRUE_NOISE_SHARE = 0.4
_LEAST_NUMBER_WEIGHT = 0.2  # of the mean, so that no region is given up where the learners agree
_ROUNDING = 1e-9


class ModelGoal(Goal):
    """`check` is the share of its offers to draw at random."""

    def __init__(self, data: Input, answered: Array, settings: Settings, check: float = 0) -> None:
        super().__init__(data, answered, settings)
        self.check = check

    def offer(self, so_far: LabelsSoFar, batch: NextRows, picks: Sequence[str]) -> Offer | None:
        """Without an informative row at hand, draw one."""
        pool = self.pool
        is_open = ~np.isin(pool.copies, pool.copies[np.isin(pool.rows, so_far.closed)])
        if picks.count(RANDOM) + 1 > self.check * (len(picks) + 1) + _ROUNDING:
            for row in batch.informative[is_open[pool.places(batch.informative)]]:
                return Offer(int(row), INFORMATIVE)
        drawable = pool.order[is_open[pool.order]]
        return Offer(int(pool.rows[drawable[0]]), RANDOM) if len(drawable) else None

    def next_batch(self, so_far: LabelsSoFar, n_random: int, n_informative: int) -> NextRows:
        pool, labels = self.pool, so_far.labels
        opinion = form_opinion(pool, labels) if labels and can_learn(pool, labels) else None
        known = np.zeros(0, np.int64) if labels is None else labels.rows
        places = pool.order  # the known rows only say what is covered already
        used = pool.copies[pool.places(np.union1d(known, so_far.closed))]
        picks = TakenRows(pool.copies[places], ~np.isin(pool.copies[places], used))
        while len(picks.taken) < n_random and picks.is_open.any():
            picks.take(int(picks.is_open.argmax()))  # the places are in random order
        n_drawn = len(picks.taken)
        picks.is_open &= ~pool.have_nothing_to_read(places)
        if n_informative and picks.is_open.any():
            if opinion is not None and opinion.labelled.target.loss is Loss.SQUARE:
                _by_variance(pool, opinion, n_informative, picks)
            else:
                if pool.guesses:
                    most = int(_UNCHECKED_SHARE * n_informative)
                    pool.guesses.take_unchecked(places, pool.places(known), most, picks)
                n_left = n_drawn + n_informative - len(picks.taken)
                _by_doubt(pool, pool.places(known), opinion, n_left, picks)
        rows = pool.rows[places[picks.taken]]
        return NextRows(rows[:n_drawn], rows[n_drawn:], opinion)

    def estimate(self, so_far: LabelsSoFar) -> Score | None:
        return live_score(self.pool, so_far)


def _by_doubt(
    pool: Pool, known: Array, opinion: Opinion | None, count: int, picks: TakenRows
) -> None:
    """Explore, then cover the rows by their doubt, and then look for more of any rare class."""
    points = _points(pool, opinion)
    squares = _squared_distances(points[pool.order], points[pool.order])
    to_known = _squared_distances(points[pool.order], points[known]).min(axis=1, initial=np.inf)
    n_exploring = round(_EXPLORING_SHARE * count) if len(known) else 0
    if n_exploring:  # by plain distance, so that a small group far from all labels comes first
        cover(-squares, -to_known, to_known, n_exploring, picks)

    scale = np.float32(-1 / _usual_reach(squares, to_known, count))
    likeness = np.exp(np.multiply(squares, scale, out=squares), out=squares)
    covered = np.exp(scale * to_known)
    if opinion is None:
        cover(likeness, covered, np.ones(len(likeness)), count - n_exploring, picks)
        return
    probabilities = opinion.outputs[pool.order]
    rare = _rare_classes(opinion.labelled)
    n_rare = round(_RARE_SHARE * count) if len(rare) else 0
    doubt = _doubt(probabilities, opinion.labelled)
    cover(likeness, covered, doubt, count - n_exploring - n_rare, picks)

    for turn in range(n_rare):
        if picks.is_open.any():
            chances = probabilities[:, rare[turn % len(rare)]]
            picks.take(int(np.where(picks.is_open, chances, -1).argmax()))


def _usual_reach(squares: Array, to_known: Array, count: int) -> float:
    """Return how far a row would lie from its nearest label after `count` more, as a square."""
    to_random = squares[:count].min(axis=0, where=squares[:count] > 0, initial=squares.max())
    return max(float(np.median(np.minimum(to_known, to_random))), 1e-12)


def _points(pool: Pool, opinion: Opinion | None) -> Array:
    """Return the coordinates in which rows that are near each other should share a label."""
    everywhere = np.arange(len(pool.rows))
    features = pool.features(everywhere)
    embeddings = pool.embeddings(everywhere)
    if not embeddings:
        return dense(features)
    linear, *graphs = embeddings
    if not _holds_measurements(pool):
        return np.hstack([normalize(linear), *(_GRAPH_WEIGHT * normalize(each) for each in graphs)])
    if opinion is None:
        return linear
    kernel, _ = _learned_kernel(opinion.labelled)
    return kernel.mapped(features)


def _holds_measurements(pool: Pool) -> bool:
    widest = _WIDEST_TABLE if pool.preparation.standardises else _WIDEST_MATRIX
    return pool.sample.rows.shape[1] <= widest


def _learned_kernel(rows: LabelledRows) -> tuple[Matern, float]:
    """Return the kernel whose column weights suit the labels, and the noise beside it."""
    rows = rows.at_most(METRIC_ROWS)
    return column_weights(dense(rows.X).astype(np.float64), rows.centred, _COLUMN_FREEDOM)


def _rare_classes(rows: LabelledRows) -> Array:
    counts = rows.labels.targets.sum(axis=0)
    is_rare = (_RARE_RATIO * counts <= counts.max()) & (counts < _ENOUGH_OF_A_CLASS)
    return np.flatnonzero(is_rare)[np.argsort(counts[is_rare], kind="stable")]


def _doubt(probabilities: Array, rows: LabelledRows) -> Array:
    """Weigh each row by the rank of its margin, since chosen labels calibrate no probability."""
    ranks = rankdata(rows.target.margins(probabilities)) / len(probabilities)
    share = max(_LEAST_DOUBTFUL_SHARE, _DOUBTFUL_ROWS * probabilities.shape[1] / len(rows))
    return np.exp(-ranks / share)


def _by_variance(pool: Pool, opinion: Opinion, count: int, picks: TakenRows) -> None:
    """Take the rows that cut a Gaussian process's expected square loss the most."""
    labelled = opinion.labelled
    features = pool.features(pool.order)
    if features.shape[1] > _WIDEST_TABLE and pool.contextures:
        features = pool.embeddings(pool.order)[0]
        labelled = replace(labelled, X=pool.embeddings(labelled.labels.rows)[0])
    kernel, noise = _learned_kernel(labelled)
    noise *= _TRUE_NOISE_SHARE
    anchors = kernel.mapped(labelled.X)
    root = np.linalg.cholesky(kernel(labelled.X, anchors) + noise * np.eye(len(labelled)))
    explained = scipy.linalg.solve_triangular(root, kernel(features, anchors).T, lower=True)
    explained = explained.astype(np.float32)
    covariance = kernel(features, kernel.mapped(features), np.float32)
    covariance -= explained.T @ explained
    disagreement = opinion.disagreement[pool.order]
    weights = disagreement / (disagreement.mean() or 1.0) + _LEAST_NUMBER_WEIGHT
    cut_variance(covariance, noise, weights, count, picks)


def _squared_distances(rows: Array, others: Array) -> Array:
    rows, others = rows.astype(np.float32), others.astype(np.float32)
    squares = (-2 * rows) @ others.T
    squares += squared_norms(others)
    squares += squared_norms(rows)[:, None]
    return np.maximum(squares, 0, out=squares)
