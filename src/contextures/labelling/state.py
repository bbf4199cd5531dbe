"""What the page shows, as the JSON that it is sent."""

from dataclasses import asdict
from typing import Any

import numpy as np

from contextures.choosing.basis import basis_in_words
from contextures.choosing.find_goal import FindAim
from contextures.choosing.opinion import LEAST_RANDOM_LABELS
from contextures.choosing.search import Finds
from contextures.data.kinds import shown_of
from contextures.data.labels.picks import SEARCHED, chance_of
from contextures.data.views import RowView
from contextures.labelling.answers import AnswerLine
from contextures.labelling.keys import starts_of_numbers
from contextures.labelling.progress import Progress
from contextures.labelling.session import Session
from contextures.labelling.typed_numbers import as_typed
from contextures.runtime.notices import Code

_MOST_CHARACTERS = 20_000  # of a cell


def page_state(session: Session) -> dict[str, Any]:
    current, labels = session.current(), session.labels
    likeness, advice = session.groundwork.likeness, session.adviser.advice
    return {
        "target": session.rows.target,
        "numbers": labels.known.are_numbers,
        "current": current and _card(session, current),
        "classes": list(labels.sizes().items()),
        "descriptions": list(labels.classes.listed.items()),
        "keys": _keys(session),
        "labels": labels.count(),
        "note": session.note,
        "separator": labels.parts.separator and (labels.parts.separator.strip() or " "),
        "no_tags": labels.parts.join([]),
        "estimate": _estimate(session),
        "standing": advice.estimate.as_json() if advice and advice.estimate else {},
        "finds": isinstance(session.aim, FindAim),
        "busy": session.adviser.is_busy and session.groundwork.failure is None,
        "problem": session.problem or (advice.problem if advice else ""),
        "failure": session.groundwork.problem,
        "choice": _choice(session),
        "work": shown_work(session.groundwork.progress),
        "reads_text": likeness is not None and likeness.reads_text,
        "groups": _groups(session),
    }


def cards(session: Session, rows: list[int]) -> list[dict[str, Any]]:
    """A row that was never offered shows no guess, since it may yet be drawn for the test."""
    lines = session.answers.lines
    views = session.rows.views(np.array(rows, np.int64)) if rows else []
    return [
        _card(session, lines.get(row) or AnswerLine(row, SEARCHED), view)
        for row, view in zip(rows, views, strict=True)
    ]


def shown_work(progress: Progress) -> dict[str, Any] | None:
    current = progress.current
    return None if current is None else asdict(current)


def _choice(session: Session) -> str:
    """Say what the choice of rows rests on, and why a model that it should use is missing."""
    groundwork, advice = session.groundwork, session.adviser.advice
    if advice is None:
        return "" if groundwork.failure else "Rows are drawn at random until the model is ready."
    missing = [each.text for each in groundwork.notices if each.code == Code.NO_PRETRAINED_MODEL]
    return "\n\n".join([basis_in_words(advice.goal.basis()), *missing])


def _groups(session: Session) -> str:
    groundwork = session.groundwork
    if groundwork.groups is None:
        return "none" if groundwork.why_no_groups else "coming"
    return "found" if groundwork.groups.levels else "none"


def _keys(session: Session) -> list[dict[str, Any]]:
    labels = session.labels
    if labels.known.are_numbers:
        return []
    waiting = starts_of_numbers(labels.known)
    return [
        {"key": key, "label": label, "waits": key in waiting}
        for label, key in labels.classes.keys.items()
    ]


def _card(session: Session, line: AnswerLine, view: RowView | None = None) -> dict[str, Any]:
    view = view or session.rows.views(np.array([line.row]))[0]
    shown, labels = shown_of(view), session.labels
    label = labels.label_of(line.row)
    return {
        "row": line.row,
        "name": session.rows.name_of(line.row),
        "pick": line.pick,
        "is_drawn": chance_of(line.pick) > 0,
        "label": label,
        "open": labels.is_open(line.row),
        "typed": as_typed(label, labels.decimal) if labels.known.are_numbers else label,
        "guess": None if label else session.guess(line),
        "cells": [[name, text[:_MOST_CHARACTERS]] for name, text in view.cells.items()],
        "texts": _text_columns(session),
        "media": shown and shown.form,
    }


def _text_columns(session: Session) -> list[str]:
    """Name the columns that are known to hold prose, however short one row's may be."""
    table, asked = session.rows.data.table(), session.answers.data.text
    embedders = {} if table is None else table.embedders
    read = [name for name, embedder in embedders.items() if not embedder.files]
    return read if asked is None else [asked, *read]


def _estimate(session: Session) -> str:
    advice = session.adviser.advice
    if advice and advice.estimate:
        waits = isinstance(advice.estimate, Finds) and advice.estimate.waits_for_skipped
        return advice.estimate.in_words() + (" They are under Answers." if waits else "")
    n_drawn = sum(bool(session.labels.label_of(row)) for row in session.so_far.chances_by_row())
    if n_drawn < LEAST_RANDOM_LABELS and not isinstance(session.aim, FindAim):
        n_missing = LEAST_RANDOM_LABELS - n_drawn
        return f"An estimate needs {n_missing} more of the random rows, which come up under Label."
    return "There is no estimate yet."
