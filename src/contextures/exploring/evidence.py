"""Whether some rows hold groups at all. Any method finds groups in noise, so this is asked apart.

A component of the neighbour context *leaks* 1 − s² of its variance in one step between neighbours.
Groups show as components that leak far less than those of noise that resembles the rows.
"""

from collections.abc import Callable

import numpy as np

from contextures.data.table.input import TableInput
from contextures.data.table.preparation import TablePreparation
from contextures.exploring.noise import Cloud, with_words_shuffled
from contextures.exploring.space import Space
from contextures.runtime.types import Array

_LEAST_ROWS = 12
_JUDGED_ROWS = 1500
_JUDGED_TEXTS = 1000  # their shuffled twins must be embedded
_COMPONENTS = 16
_ROWS_A_NEIGHBOUR = 6  # among few rows, the neighbours must not reach beyond a group
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 4, 10
# In few dimensions, even noise leaks next to nothing unless the steps are longer.
_FEW_FEATURES, _MOST_NEIGHBOURS_IN_FEW = 3, 30
_JITTER = 1e-3  # of the rows' spread. It keeps equal rows from being merged.

# Rows hold groups if they leak at most this share of what noise does,
_TELLING_SHARE = 0.7
# in each of its draws, and lie this many of their standard deviations below their mean.
_TELLING_DEVIATIONS = 4.0
_FEWEST_DRAWS, _MOST_DRAWS = 4, 24
_DRAWN_ROWS = 6000  # in all draws together, since few rows vary more and cost less
# One draw settles it if the share is far beyond chance, which needs enough rows and features.
_OBVIOUS_SHARE, _OBVIOUS_ROWS, _OBVIOUS_FEATURES = 0.5, 500, 8

_SHUFFLES = 20
_TELLING_EXCESS = 1.5  # of the strongest correlation, over the strongest in any shuffle
_LEAST_CORRELATION = 0.2
_MOST_CORRELATED_FEATURES = 128


def holds_groups(space: Space, among: Array | None = None) -> bool:
    """Say whether the distinct rows, or those `among` them, keep apart more than noise would."""
    rng = space.sample.rng("noise")
    judged = rng.permutation(np.arange(len(space)) if among is None else among)[:_JUDGED_ROWS]
    if len(judged) < _LEAST_ROWS:
        return False
    rows = space.vectors[judged]
    are_codes, sources = _codes_and_sources(space, rows)
    # Each category is a tight group of its own, which says nothing unless it goes with more.
    if are_codes.any() and not _codes_depend(rows, are_codes, sources, rng):
        rows, are_codes = rows[:, ~are_codes], are_codes[~are_codes]
    if not np.ptp(rows, axis=0).any():
        return False
    rows = rows - np.median(rows, axis=0)
    if not _beat_noise(rows, Cloud(rows, are_codes, rng).draw, rng):
        return False
    return _beat_shuffled_words(space, judged[:_JUDGED_TEXTS], rng)


def _beat_noise(rows: Array, draw: Callable[[], Array], rng: np.random.Generator) -> bool:
    own = _log_leaks(rows, rng)
    draws = [_log_leaks(draw(), rng)]
    is_steady = len(rows) >= _OBVIOUS_ROWS and rows.shape[1] >= _OBVIOUS_FEATURES
    if is_steady and (own - draws[0]).min() < np.log(_OBVIOUS_SHARE):
        return True
    n_draws = np.clip(_DRAWN_ROWS // len(rows), _FEWEST_DRAWS, _MOST_DRAWS)
    draws += [_log_leaks(draw(), rng) for _ in range(n_draws - 1)]
    usual = np.mean(draws, axis=0)
    by_chance = np.array([_excess(each, usual) for each in draws])
    margins = np.hypot(np.log(_TELLING_SHARE), _TELLING_DEVIATIONS * by_chance.std(axis=0, ddof=1))
    limits = np.minimum(-margins, by_chance.min(axis=0) + np.log(_TELLING_SHARE))
    return bool((_excess(own, usual) < limits).any())


def _excess(log_leaks: Array, usual: Array) -> Array:
    """Tight groups leak little, and also leave the next component to leak more than usual."""
    excess = log_leaks - usual
    return excess - np.maximum(np.append(excess[1:], 0), 0)


def _beat_shuffled_words(space: Space, judged: Array, rng: np.random.Generator) -> bool:
    """Texts that share one word lie close even if their words were dealt at random."""
    if space.table is None or not space.is_text:
        return True
    shuffled = with_words_shuffled(space.table[space.first_rows[judged]], space.columns, rng)
    if shuffled is None:
        return True
    excess = _log_leaks(space.vectors[judged], rng)
    excess -= _log_leaks(space.place(TableInput(shuffled)), rng)
    return bool(excess.min() < np.log(_TELLING_SHARE))


def _log_leaks(rows: Array, rng: np.random.Generator) -> Array:
    n_rows = len(rows)
    most = _MOST_NEIGHBOURS if rows.shape[1] > _FEW_FEATURES else _MOST_NEIGHBOURS_IN_FEW
    n_neighbours = int(np.clip(n_rows // _ROWS_A_NEIGHBOUR, _FEWEST_NEIGHBOURS, most))
    n_components = min(_COMPONENTS, n_rows // _FEWEST_NEIGHBOURS)
    jitter = _JITTER * rows.std(axis=0) * rng.standard_normal(rows.shape, np.float32)
    solution = Space.of_vectors(rows + jitter).learn(n_neighbours, n_components)
    leaks = np.ones(n_components)
    values = solution.spectrum.singular_values
    leaks[: len(values)] = np.maximum(1 - values**2, 0)
    one_link = 1 / (n_rows * n_neighbours)  # less than this is a matter of luck
    return np.log(leaks + one_link)


def _codes_and_sources(space: Space, rows: Array) -> tuple[Array, Array]:
    """Mark the features that are no measurements, and say which column each came from."""
    is_extreme = (rows == rows.min(axis=0)) | (rows == rows.max(axis=0))
    are_codes = is_extreme.all(axis=0) & (np.ptp(rows, axis=0) > 0)
    if rows.shape[1] != space.features.shape[1]:
        return are_codes, np.arange(rows.shape[1])
    sources = space.sample.sources
    if isinstance(space.preparation, TablePreparation) and not space.is_text:
        are_codes |= np.isin(sources, space.preparation.columns_of("category", "date", "text"))
    return are_codes, sources


def _codes_depend(rows: Array, are_codes: Array, sources: Array, rng: np.random.Generator) -> bool:
    """Say whether a code is correlated with another column, by a permutation test."""
    spreads = rows.std(axis=0)
    widest = np.argsort(-spreads, kind="stable")[: np.count_nonzero(spreads)]
    codes = widest[are_codes[widest]][:_MOST_CORRELATED_FEATURES]
    others = widest[:_MOST_CORRELATED_FEATURES]
    are_apart = sources[codes, None] != sources[others]
    standard = (rows - rows.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    of_codes, of_others = standard[:, codes], standard[:, others]

    def strongest(order: Array) -> float:
        correlations = of_codes[order].T @ of_others / len(rows)
        return float(np.abs(correlations[are_apart]).max(initial=0))

    by_chance = np.median([strongest(rng.permutation(len(rows))) for _ in range(_SHUFFLES)])
    return strongest(np.arange(len(rows))) > max(_TELLING_EXCESS * by_chance, _LEAST_CORRELATION)
