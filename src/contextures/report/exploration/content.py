"""What the page's scripts read. In it, a row is referred to by its `place` among the page's."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from contextures.exploring.copies import NO_ROW
from contextures.exploring.findings import FIRST_GROUP, Findings
from contextures.exploring.names import Name
from contextures.report.exploration import colourings, words
from contextures.report.exploration.compact import CUT_MARK
from contextures.report.exploration.packing import Packed, packed
from contextures.runtime.types import Array

_N_ALIKE = 8
_TYPICAL_ROWS = 3
_TYPICAL_PICTURES = 12
_MOST_SETS_OF_COPIES = 240
_SHOWN_COPIES = 4  # of one set
_MAP_WIDTH = 100_000  # places are whole numbers up to this, which is finer than any zoom needs
_CENTRAL_ROWS = 200  # of a group, among which the place of its name is sought
_CHARACTERS_ON_THE_MAP = 24
_CROWD_SHARE = 0.3


@dataclass(frozen=True)
class PageContent:
    findings: Findings
    packed: Packed

    @classmethod
    def of(cls, findings: Findings, most_bytes: float) -> "PageContent":
        seed = findings.space.sample.seed
        return cls(findings, packed(findings.pile, _featured(findings), most_bytes, seed))

    @property
    def n_rows(self) -> int:
        return len(self.packed.rows)

    @property
    def has_cut_cells(self) -> bool:
        cells = chain.from_iterable(record["cells"] for record in self.packed.records)
        return any(cell.endswith(CUT_MARK) for cell in cells)

    def as_json(self) -> dict[str, Any]:
        findings, columns = self.findings, self.packed.columns
        n_levels = len(findings.groups.levels)
        return {
            "nRows": findings.n_rows,
            "columns": columns,
            "textColumn": columns.index(findings.text) if findings.text in columns else None,
            "rows": self._rows(),
            "levels": [self._groups(position) for position in range(n_levels)],
            "chosenLevel": findings.groups.chosen,
            "areFound": findings.groups.are_found,
            "colourings": [colouring.as_json() for colouring in self._colourings()],
            "firstCode": colourings.FIRST_CODE,
            "oddest": self._oddest(),
            "newest": self._places_of(_newest(findings)),
            "copies": self._copies(),
        }

    @cached_property
    def _place_of_row(self) -> Array:
        """For each of all the rows, its place, or -1."""
        places = np.full(len(self.findings.pile.data), -1)
        places[self.packed.rows] = np.arange(self.n_rows)
        return places

    def _places_of(self, rows: Array) -> list[int]:
        places = self._place_of_row[rows]
        return places[places >= 0].tolist()

    @cached_property
    def _points(self) -> Array:
        points = self.findings.places[self.packed.rows].astype(float)
        points -= points.min(axis=0)
        return np.rint(points * _MAP_WIDTH / (points.max() or 1)).astype(int)

    def _rows(self) -> list[dict[str, Any]]:
        findings, rows = self.findings, self.packed.rows
        groups = np.column_stack([level.of_rows[rows] for level in findings.groups.levels])
        alike, originals = self._alike(), findings.copies.duplicate_of
        reasons = {odd.row: odd.reason for odd in findings.oddness.oddest}
        positions = findings.pile.positions
        lines = []
        for place, (row, record) in enumerate(zip(rows, self.packed.records, strict=True)):
            x, y = self._points[place].tolist()
            line = {"place": place, "row": int(positions[row]), "x": x, "y": y, **record}
            line |= {"groups": groups[place].tolist(), "alike": alike[place].tolist()}
            if originals[row] != NO_ROW:
                line["copyOf"] = int(positions[originals[row]])
            if row in reasons:
                line["reason"] = reasons[row]
            lines.append(line)
        return lines

    def _alike(self) -> Array:
        """For each of the page's rows, the places of its nearest, without its exact copies."""
        space = self.findings.space
        distinct, first_places, inverse = np.unique(
            space.inverse[self.packed.rows], return_index=True, return_inverse=True
        )
        if len(distinct) < 2:
            return np.zeros((self.n_rows, 0), int)
        if len(distinct) < len(space):
            space = space.subset(distinct)
        return first_places[space.neighbours.rows[inverse, :_N_ALIKE]]

    def _groups(self, position: int) -> list[dict[str, Any]]:
        """Return the groups of the level at this `position`."""
        level, names = self.findings.groups.levels[position], self.findings.names[position]
        changes = self.findings.novelty and self.findings.novelty.changes[position]
        has_pictures = self.findings.text is None and "media" in self.packed.records[0]
        are_sounds = "loudness" in self.packed.records[0]
        n_typical = _TYPICAL_PICTURES if has_pictures and not are_sounds else _TYPICAL_ROWS
        of_places, sizes = level.of_rows[self.packed.rows], level.sizes
        return [
            {
                "number": group + FIRST_GROUP,
                "name": name.text,
                "shortName": _short(name),
                "fit": words.of_name(name),
                "size": int(sizes[group]),
                "typical": self._places_of(level.typical[group])[:n_typical],
                "change": words.of_change(changes[group]) if changes else "",
                "isRest": len(level) == 1,
                **_crowded_point(self._points[of_places == group]),
            }
            for group, name in enumerate(names)
        ]

    def _colourings(self) -> list[colourings.Colouring]:
        findings, rows, records = self.findings, self.packed.rows, self.packed.records
        found = []
        if findings.novelty and findings.novelty.is_alarming:
            found.append(colourings.by_newness(findings.novelty.is_new[rows]))
        if findings.novelty:
            found.append(colourings.by_score("Novelty", findings.novelty.of_rows[rows]))
        found.append(colourings.by_score("Oddness", findings.oddness.of_rows[rows]))
        for at, column in enumerate(self.packed.columns):
            cells = [record["cells"][at] for record in records]
            found.append(colourings.by_column(column, cells, findings.pile.conventions))
        return found

    def _oddest(self) -> list[dict[str, Any]]:
        places = ((self._place_of_row[odd.row], odd) for odd in self.findings.oddness.oddest)
        return [{"place": int(at), "standsOut": odd.stands_out} for at, odd in places if at >= 0]

    def _copies(self) -> list[dict[str, Any]]:
        sets = []
        for rows in self.findings.copies.families(_MOST_SETS_OF_COPIES):
            members = self._places_of(_shown_copies(self.findings, rows))
            are_exact = bool(self.findings.copies.is_exact[rows[1:]].all())
            if len(members) > 1:
                sets.append({"title": words.of_set(len(rows), are_exact), "members": members})
        return sets


def _featured(findings: Findings) -> Array:
    """Return the rows that the page lists. They take turns, so that no list crowds out another."""
    groups = findings.groups
    copies = findings.copies.families(_MOST_SETS_OF_COPIES)
    lists: list[Any] = [
        _in_turns(groups.level.typical),
        _in_turns([typical for level in groups.levels for typical in level.typical]),
        [odd.row for odd in findings.oddness.oddest],
        _newest(findings),
        chain.from_iterable(_shown_copies(findings, rows) for rows in copies),
    ]
    return np.array(list(dict.fromkeys(_in_turns(lists))), int)


def _short(name: Name) -> str:
    """Return as much of a name as fits on the map, in whole parts."""
    for count in range(len(name.parts), 1, -1):
        if len(short := ", ".join(name.parts[:count])) <= _CHARACTERS_ON_THE_MAP:
            return short
    return name.parts[0] if name.parts else name.text


def _newest(findings: Findings) -> Array:
    return findings.novelty.newest if findings.novelty else np.zeros(0, int)


def _in_turns(lists: list[Any]) -> list[int]:
    return [int(row) for turn in zip_longest(*lists) for row in turn if row is not None]


def _shown_copies(findings: Findings, rows: Array) -> Array:
    """Return a few of a set of copies: the first, and then those that differ before the others."""
    return rows[np.argsort(findings.copies.is_exact[rows], kind="stable")[:_SHOWN_COPIES]]


def _crowded_point(points: Array) -> dict[str, int]:
    """Return where most of the points lie. Their mean may fall between two islands."""
    if not len(points):
        return {}
    points = points[:: 1 + len(points) // _CENTRAL_ROWS]
    distances = np.linalg.norm(points[:, None] - points[None], axis=2)
    x, y = points[np.quantile(distances, _CROWD_SHARE, axis=1).argmin()].tolist()
    return {"x": x, "y": y}
