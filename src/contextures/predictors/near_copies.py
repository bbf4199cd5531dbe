"""Finding rows that are nearly the same. A test keeps those together, and one label serves all."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from contextures.core.sample import Sample, row_keys
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.learning.folds import linked
from contextures.runtime.notices import holding
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array, Matrix
from contextures.search.index import Index

# Nearness is judged among all rows, and this many others show how crowded those are.
_OTHER_ROWS = 5000
_NEIGHBORS = 16  # so a row is found with up to about a dozen near-copies
# A near-copy is closer than this share of the distance to that last neighbour...
_NEAR_SHARE = 0.1
# ...and so close that an ordinary neighbour would be with under this chance.
_CHANCE_OF_NEARNESS = 1e-3
_LEAST_ROWS = 2 * _NEIGHBORS
_MOST_PAIRS_SEARCHED_EXACTLY = 25_000_000  # an index would save little, and must be compiled

# Rows that agree in all columns but one are near-copies if enough of the values are rare.
_RARE_VALUE_SHARE = 0.05
_CHANCE_OF_AGREEING = 0.05
_MOST_COLUMNS_TO_OMIT = 200  # one of more columns hardly moves the distance

_SAME_TEXT_COSINE = 0.8  # about that of a sentence and itself with one word changed
_MOST_TEXTS = 8000  # all pairs are compared
_TEXTS_AT_ONCE = 500
_COMMON_NGRAMS = 256  # most pairs of texts share some of these, so a dense product is faster

# If the groups are this large, or this few for each class, they are the data's own clusters.
_LARGEST_GROUP_SHARE = 0.25
_LEAST_GROUPS_A_CLASS = 2


def near_copies(
    data: Input, preparation: Preparation, sample: Sample, chosen: Array, n_classes: int = 1
) -> Array:
    """Give one number to those of the `chosen` input rows that are copies or near-copies."""
    own, copies = np.unique(sample.inverse[chosen], return_inverse=True)
    others = np.setdiff1d(sample.rng("near copies").permutation(len(sample))[:_OTHER_ROWS], own)
    rows = sample.rows[np.concatenate([own, others])]
    groupings = [
        _by_distance(rows, len(own), sample.seed)[copies],
        _by_all_columns_but_one(rows, len(own), sample.sources)[copies],
    ]
    words = preparation.words
    if words and (words.tell_all or words.is_embedded_alone) and len(chosen) <= _MOST_TEXTS:
        with holding():
            groupings.append(_by_words(preparation.for_model(data.rows[chosen]).words))
    groups = copies
    for grouping in groupings:
        joined = linked(groups, grouping)
        if not _are_clusters(joined, n_classes):
            groups = joined
    return groups


def _are_clusters(groups: Array, n_classes: int) -> bool:
    sizes = np.bincount(groups)
    are_few = len(sizes) <= _LEAST_GROUPS_A_CLASS * n_classes
    return bool(are_few or sizes.max() > _LARGEST_GROUP_SHARE * len(groups))


def _by_distance(rows: Matrix, n_own: int, seed: int) -> Array:
    """Group the first `n_own` rows where they are far closer than rows usually are."""
    if rows.shape[0] < _LEAST_ROWS:
        return np.arange(n_own)
    is_exact = n_own * rows.shape[0] <= _MOST_PAIRS_SEARCHED_EXACTLY
    found = Index.build(rows, _NEIGHBORS, is_exact, seed).search(rows[:n_own])
    shares = np.sqrt(found.distances / np.maximum(found.reach[found.queries], 1e-300))
    # In m dimensions, a ball with a share r of the radius holds r^m of the neighbours.
    dimension = np.log(2) / max(-np.log(max(float(np.median(shares)), 1e-9)), 1e-9)
    by_chance = (_CHANCE_OF_NEARNESS / _NEIGHBORS) ** (1 / max(dimension, 1))
    near = (shares < min(_NEAR_SHARE, by_chance)) & (found.columns < n_own)
    return _joined(found.queries[near], found.columns[near], n_own)


def _by_all_columns_but_one(rows: Matrix, n_own: int, sources: Array) -> Array:
    groups = np.arange(n_own)
    columns = np.unique(sources)
    if not isinstance(rows, np.ndarray) or len(columns) > _MOST_COLUMNS_TO_OMIT:
        return groups
    blocks_of_columns = (np.ascontiguousarray(rows[:, sources == each]) for each in columns)
    codes = np.column_stack([pd.factorize(row_keys(block))[0] for block in blocks_of_columns])
    shares = np.column_stack([np.bincount(each)[each] for each in codes.T])[:n_own] / len(rows)
    surprises = np.where(shares <= _RARE_VALUE_SHARE, -np.log(shares), 0)
    enough = np.log(len(rows) / _CHANCE_OF_AGREEING)
    # With a random factor for each column, a sum is a key that one column can be taken out of.
    factors = np.random.default_rng(0).integers(1 << 40, size=len(columns))
    terms = codes[:n_own] * factors
    keys = terms.sum(axis=1, keepdims=True) - terms
    are_telling = surprises.sum(axis=1, keepdims=True) - surprises >= enough
    for key, is_telling in zip(keys.T, are_telling.T, strict=True):
        groups = linked(groups, np.where(is_telling, key, -1 - np.arange(n_own)))
    return groups


def _by_words(words: sp.csr_array) -> Array:
    by_rows_held = np.argsort(-np.bincount(words.indices, minlength=words.shape[1]), kind="stable")
    common = words[:, by_rows_held[:_COMMON_NGRAMS]].toarray()
    rare = words[:, by_rows_held[_COMMON_NGRAMS:]]
    firsts, seconds = [], []
    for at in blocks(words.shape[0], _TEXTS_AT_ONCE):
        later = slice(at.start, None)  # earlier texts have met these already
        cosines = common[later] @ common[at].T + (rare[later] @ rare[at].T).toarray()
        first, second = (cosines >= _SAME_TEXT_COSINE).nonzero()
        firsts.append(at.start + first)
        seconds.append(at.start + second)
    return _joined(np.concatenate(firsts), np.concatenate(seconds), words.shape[0])


def _joined(first: Array, second: Array, n_rows: int) -> Array:
    links = sp.coo_array((np.ones(len(first)), (first, second)), (n_rows, n_rows))
    return connected_components(links, directed=False)[1]
