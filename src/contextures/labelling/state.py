"""What the page shows, as the JSON that it is sent."""

from typing import Any

import numpy as np

from contextures.choosing.opinion import LEAST_RANDOM_LABELS
from contextures.io.audio import AUDIO_SUFFIXES
from contextures.labelling.answers import Line
from contextures.labelling.session import Session
from contextures.learning.scores import METRICS

_MOST_LISTED = 60  # earlier answers at a time
_MOST_CHARACTERS = 20_000  # of a cell


def page_state(session: Session) -> dict[str, Any]:
    current = session.current()
    counts = session.label_counts()
    return {
        "target": session.rows.target,
        "task": session.task,
        "numbers": session.has_numbers(),
        "current": current and _card(session, current),
        "classes": [] if session.has_numbers() else list(counts.items()),
        "labels": counts.total(),
        "estimate": _estimate(session),
        "busy": session.adviser.is_busy,
        "problem": session.problem or session.adviser.advice.problem,
    }


def earlier_answers(session: Session, start: int) -> dict[str, Any]:
    lines = session.by_suspicion()
    listed = lines[start : start + _MOST_LISTED]
    return {
        "cards": [_card(session, line) for line in listed],
        "more": len(lines) > start + len(listed),
    }


def _card(session: Session, line: Line) -> dict[str, Any]:
    (view,) = session.rows.views(np.array([line.row]))
    media = None
    if view.sound is not None or (view.file and view.file.suffix.lower() in AUDIO_SUFFIXES):
        media = "sound"
    elif view.file or view.image is not None or view.series is not None:
        media = "picture"
    ids = session.rows.dataset.ids
    return {
        "row": line.row,
        "name": f"Row {line.row}" if ids is None else str(ids.iloc[line.row]),
        "pick": line.pick,
        "label": line.label,
        "guess": None if line.label else session.guess(line),
        "cells": [[name, text[:_MOST_CHARACTERS]] for name, text in view.cells.items()],
        "media": media,
    }


def _estimate(session: Session) -> str:
    n_random = int(session.progress.is_random.sum())
    advice = session.adviser.advice
    if advice.estimate is None or advice.opinion is None:
        if n_random < LEAST_RANDOM_LABELS:
            return f"An estimate needs {LEAST_RANDOM_LABELS - n_random} more of the random rows."
        return "There is no estimate yet."
    metric = METRICS["accuracy" if advice.opinion.labelled.classify else "rmse"]
    value, low, high = map(metric.shown, vars(advice.estimate).values())
    return f"The {metric.title} is about {value} ({low} to {high}), on {n_random:,} random rows."
