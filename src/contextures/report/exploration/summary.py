"""The record of an exploration, which the terminal, the JSON and the page all render."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from contextures.exploring.findings import FIRST_GROUP, Findings
from contextures.exploring.novelty import Novelty
from contextures.exploring.oddness import OddRow
from contextures.report.summary import notice_records
from contextures.runtime.notices import Notice
from contextures.runtime.types import Array
from contextures.runtime.version import VERSION

_TYPICAL_ROWS = 5


def summary_of(
    findings: Findings, notices: list[Notice], data: Path | None = None, older: Path | None = None
) -> dict[str, Any]:
    copies, oddness = findings.copies, findings.oddness
    positions = findings.pile.positions
    return {
        "version": VERSION,
        "data": _name(data),
        "rows": findings.n_rows,
        "rows_used": len(findings.pile.data),
        "rests_on": findings.space.columns if findings.pile.has_named_columns else [],
        "groups_are_found": findings.groups.are_found,
        "groups_asked": findings.n_groups_asked,
        "groups": _groups(findings),
        "levels": [len(level) for level in findings.groups.levels],
        "copies": {"exact": copies.n_exact, "near": copies.n_near},
        "odd_rows": oddness.n_standing_out,
        "oddest": [_odd_row(odd, positions) for odd in oddness.oddest],
        "since": findings.novelty and _since(findings.novelty, older, positions),
        **notice_records(notices),
    }


def _name(path: Path | None) -> str | None:
    return None if path is None else path.absolute().name


def _odd_row(odd: OddRow, positions: Array) -> dict[str, Any]:
    return asdict(odd) | {"row": int(positions[odd.row]), "nearest": int(positions[odd.nearest])}


def _since(novelty: Novelty, older: Path | None, positions: Array) -> dict[str, Any]:
    return {
        "data": _name(older),
        "rows": novelty.n_old,
        "alarm": novelty.is_alarming,
        "new_rows": novelty.n_new,
        "gone_share": novelty.gone_share,
        "newest": positions[novelty.newest].tolist(),
    }


def _groups(findings: Findings) -> list[dict[str, Any]]:
    level, chosen = findings.groups.level, findings.groups.chosen
    sizes, groups = level.sizes.tolist(), []
    for at, name in enumerate(findings.names[chosen]):
        group = {"group": at + FIRST_GROUP, "name": name.text, "size": sizes[at]}
        group["share"] = sizes[at] / findings.n_rows
        if findings.novelty:
            change = findings.novelty.changes[chosen][at]
            group |= {"share_before": change.old_share, "change": change.trend.value}
        typical = findings.pile.positions[level.typical[at][:_TYPICAL_ROWS]]
        groups.append(group | {"typical_rows": typical.tolist()})
    return groups
