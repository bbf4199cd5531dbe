"""What the page shows, as the JSON that it is sent."""

from dataclasses import asdict
from typing import Any

import numpy as np

from contextures.choosing.basis import basis_in_words
from contextures.choosing.opinion import LEAST_RANDOM_LABELS
from contextures.data.kinds import shown_of
from contextures.labelling.answers import Line
from contextures.labelling.keys import starts_of_numbers
from contextures.labelling.progress import Progress
from contextures.labelling.session import Session
from contextures.labelling.typed_numbers import as_typed
from contextures.runtime.notices import Code

_MOST_LISTED = 60  # earlier answers at a time
_MOST_CHARACTERS = 20_000  # of a cell


def page_state(session: Session) -> dict[str, Any]:
    current = session.current()
    return {
        "target": session.rows.target,
        "numbers": session.known.are_numbers,
        "current": current and _card(session, current),
        "classes": _classes(session),
        "keys": _keys(session),
        "labels": len(session.known.texts),
        "estimate": _estimate(session),
        "busy": session.adviser.is_busy and session.groundwork.failure is None,
        "problem": session.problem or session.adviser.advice.problem,
        "failure": session.groundwork.problem,
        "choice": _choice(session),
        "work": shown_work(session.groundwork.progress),
    }


def shown_work(progress: Progress) -> dict[str, Any] | None:
    current = progress.current
    return None if current is None else asdict(current)


def earlier_answers(session: Session, start: int) -> dict[str, Any]:
    lines = session.by_suspicion()
    listed = lines[start : start + _MOST_LISTED]
    return {
        "cards": [_card(session, line) for line in listed],
        "more": len(lines) > start + len(listed),
    }


def _choice(session: Session) -> str:
    """Say what the choice of rows rests on, and why a model that it should use is missing."""
    groundwork, goal = session.groundwork, session.adviser.goal
    if goal is None:
        return "" if groundwork.failure else "Rows are drawn at random until the model is ready."
    missing = [each.text for each in groundwork.notices if each.code == Code.NO_PRETRAINED_MODEL]
    return "\n\n".join([basis_in_words(goal.pool.basis()), *missing])


def _classes(session: Session) -> list[tuple[str, int]]:
    """Count each class. Those with keys come first, and stay when they lose their last label."""
    keyed = [] if session.known.are_numbers else session.keys.by_class
    return list((dict.fromkeys(keyed, 0) | session.known.classes).items())


def _keys(session: Session) -> list[dict[str, Any]]:
    if session.known.are_numbers:
        return []
    waiting = starts_of_numbers(session.known)
    return [
        {"key": key, "label": label, "waits": key in waiting}
        for label, key in session.keys.by_class.items()
    ]


def _card(session: Session, line: Line) -> dict[str, Any]:
    (view,) = session.rows.views(np.array([line.row]))
    shown = shown_of(view)
    ids = session.rows.dataset.ids
    return {
        "row": line.row,
        "name": f"Row {line.row}" if ids is None else str(ids.iloc[line.row]),
        "pick": line.pick,
        "label": line.label,
        "typed": as_typed(line.label, session.decimal) if session.known.are_numbers else line.label,
        "guess": None if line.label else session.guess(line),
        "cells": [[name, text[:_MOST_CHARACTERS]] for name, text in view.cells.items()],
        "media": shown and shown.form,
    }


def _estimate(session: Session) -> str:
    n_random = int(session.so_far.is_random.sum())
    advice = session.adviser.advice
    if advice.estimate is None or advice.opinion is None:
        if n_random < LEAST_RANDOM_LABELS:
            return f"An estimate needs {LEAST_RANDOM_LABELS - n_random} more of the random rows."
        return "There is no estimate yet."
    return advice.estimate.in_words()
