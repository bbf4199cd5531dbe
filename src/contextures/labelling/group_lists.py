"""The groups as the page shows them: those of one level, and the rows of one."""

from typing import Any

from contextures.data.kinds import shown_of
from contextures.labelling.grouping import FoundGroups, Group
from contextures.labelling.session import Session
from contextures.runtime.errors import InputError, counted
from contextures.runtime.types import Array

_N_PICTURES = 8
_N_OTHER_EXAMPLES = 3
_LONGEST_EXAMPLE = 200  # characters
NOT_YET = "The groups are being worked out, and will appear here. You can label meanwhile."
_ONLY_NOISE = "These rows fall into groups no more than noise does, so none are shown."


def level_of_groups(session: Session, level: int | None) -> dict[str, Any]:
    """Describe a level, or with None the one that the rows suggest."""
    found = session.groundwork.groups
    if found is None or not found.levels:
        note = _ONLY_NOISE if found else session.groundwork.why_no_groups or NOT_YET
        return {"groups": [], "level": None, "n_levels": 0, "note": note}
    level = found.chosen if level is None else level
    groups = _at(found.levels, level)
    with session.lock:
        are_open = session.labels.are_open()
    note = f"{counted(len(groups), 'group')} of {counted(found.n_rows, 'row')}"
    if len(session.groundwork.grouping.drawn) < len(are_open):
        note += f", drawn at random from all {len(are_open):,}"
    return {
        "groups": [_described(session, found, group, are_open) for group in groups],
        "level": level,
        "n_levels": len(found.levels),
        "note": f"{note}.",
    }


def rows_of_group(session: Session, level: int, group: int) -> Array:
    found = session.groundwork.groups
    if found is None:
        raise InputError(session.groundwork.why_no_groups or NOT_YET)
    return _at(_at(found.levels, level), group).rows


def _at(items: list[Any], number: int) -> Any:
    if not 0 <= number < len(items):
        raise InputError("There is no such group.")
    return items[number]


def _described(
    session: Session, found: FoundGroups, group: Group, are_open: Array
) -> dict[str, Any]:
    name = group.name
    return {
        "name": name.text,
        "proposal": group.proposal,
        "size": len(group.rows),
        "share": len(group.rows) / found.n_rows,
        "answered": int((~are_open[group.rows]).sum()),
        "fit": [name.share_inside, name.share_outside] if name.basis == "conditions" else None,
        "examples": _examples(session, group.rows[:_N_PICTURES], found.texts),
    }


def _examples(session: Session, rows: Array, texts: list[str]) -> list[dict[str, Any]]:
    """A table without text has none, since its conditions say more than a row could."""
    examples: list[dict[str, Any]] = []
    for row, view in zip(rows.tolist(), session.rows.views(rows), strict=True):
        shown = shown_of(view)
        text = " ".join(view.cells.get(name, "") for name in texts)[:_LONGEST_EXAMPLE]
        if shown or text.strip():
            name = session.rows.name_of(row)
            examples.append({"row": row, "name": name, "media": shown and shown.form, "text": text})
    are_pictures = all(example["media"] not in (None, "sound") for example in examples)
    return examples if are_pictures else examples[:_N_OTHER_EXAMPLES]
