"""Exploring a cluster's rows: what was found in a draw of them is carried over to them all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from contextures.data.cells.nested import with_derived
from contextures.data.cluster.embedding import Pieces
from contextures.data.cluster.rows import ClusterRows
from contextures.data.columns.table import Table, id_text, require_column
from contextures.exploring.copies import NO_ROW
from contextures.exploring.findings import Findings
from contextures.exploring.following import Followers, Guide
from contextures.exploring.groups import Level
from contextures.report.exploration.tables import lines_of_rows
from contextures.runtime.progress import stage
from contextures.runtime.types import Array
from contextures.store.spool import Spool


@dataclass(frozen=True)
class _Piece:
    """What is known of the rows from `start` on."""

    start: int
    ids: pd.Series | None
    found: Followers
    originals: Array


def over_all_rows(
    drawn: Findings, rows: ClusterRows
) -> tuple[Findings, Callable[[], Iterator[pd.DataFrame]]]:
    """Return the findings with counts of all the `rows`, and a function that yields their table."""
    pile, space = drawn.pile, drawn.space
    assert space.preparation is not None
    table = pile.data.table()
    id_column = None if table is None or pile.ids is None else str(pile.ids.name)
    guide = Guide.of(space, drawn.groups, drawn.places, drawn.oddness.gauge)
    pieces = Pieces(rows, pile.conventions, space.preparation.embedders(), held=table)
    with stage("Placing all the rows"):
        followed = pieces.results(partial(_followed, guide, id_column))
        spool = Spool(_with_drawn_rows(piece, drawn) for piece in followed)

    sizes = [np.zeros(len(level), np.int64) for level in drawn.groups.levels]
    n_standing_out = 0
    for piece in spool:
        n_standing_out += int(piece.found.stand_out.sum())
        for of_level, groups in zip(sizes, piece.found.groups.T, strict=True):
            of_level += np.bincount(groups, minlength=len(of_level))
    numbers = np.argsort(_by_size(sizes[drawn.groups.chosen]))

    def lines() -> Iterator[pd.DataFrame]:
        for piece in spool:
            found = piece.found
            positions = piece.start + np.arange(len(found.places))
            groups = numbers[found.groups[:, drawn.groups.chosen]]
            scores = {"oddness": found.oddness}
            yield lines_of_rows(positions, piece.ids, groups, found.places, piece.originals, scores)

    oddness = replace(drawn.oddness, n_standing_out=n_standing_out)
    return replace(_with_sizes(drawn, sizes), oddness=oddness), lines


def _followed(guide: Guide, id_column: str | None, rows: Any, start: int) -> _Piece:
    ids = None
    if id_column is not None and isinstance(rows, Table):
        frame = with_derived(rows.frame, [id_column])
        ids = id_text(frame[require_column(frame, id_column, "A part")]).rename(id_column)
    return _Piece(start, ids, guide.follow(rows), np.full(rows.shape[0], NO_ROW))


def _with_drawn_rows(piece: _Piece, drawn: Findings) -> _Piece:
    """Give the rows of the draw just what the page shows of them."""
    positions, found = drawn.pile.positions, piece.found
    own = np.arange(*np.searchsorted(positions, [piece.start, piece.start + len(found.places)]))
    at = positions[own] - piece.start
    found.groups[at] = np.column_stack([level.of_rows[own] for level in drawn.groups.levels])
    found.places[at] = drawn.places[own]
    found.oddness[at] = drawn.oddness.of_rows[own]
    found.stand_out[at] = drawn.oddness.stand_out[own]
    originals = drawn.copies.duplicate_of[own]
    piece.originals[at] = np.where(originals == NO_ROW, NO_ROW, positions[originals])
    return piece


def _with_sizes(drawn: Findings, sizes: list[Array]) -> Findings:
    """Groups are numbered by their sizes, which in all the rows may come in another order."""
    levels, names = [], []
    for level, of_level, counts in zip(drawn.groups.levels, drawn.names, sizes, strict=True):
        order = _by_size(counts)
        typical = [level.typical[group] for group in order]
        levels.append(Level(np.argsort(order)[level.of_rows], typical, counts[order]))
        names.append([of_level[group] for group in order])
    return replace(drawn, groups=replace(drawn.groups, levels=levels), names=names)


def _by_size(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")
