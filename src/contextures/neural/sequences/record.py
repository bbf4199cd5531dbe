"""What a run on sequences tells its user, beyond any other run."""

from typing import Any

import numpy as np

from contextures.neural.sequences.training import SequenceTrainer
from contextures.runtime.errors import listing
from contextures.runtime.notices import Code, Notice


def sequence_notices(trainer: SequenceTrainer) -> list[Notice]:
    """Sequences too short for the horizon, and a network that only tells sequences apart."""
    steps, names, notes = trainer.feeds[0].horizon.steps, trainer.data.names, []
    counts = map(trainer.encoder.frames.count, trainer.data.items)
    if short := [names[i] if names else i for i, n in enumerate(counts) if n <= steps]:
        notes.append(
            Notice(
                Code.SHORT_SEQUENCES,
                f"{len(short):,} of the sequences are too short to look {steps} frames ahead, and "
                f"teach only the steps that they hold: {listing(short, 10)}.",
            )
        )
    if _took_shortcut(trainer):
        notes.append(
            Notice(
                Code.SHORTCUT,
                "Training found a shortcut: the network tells sequences apart, perhaps by their "
                "level or their source, but hardly predicts what comes next within one. If that "
                "is not what you want, use future:negatives=sequence.",
            )
        )
    return notes


def _kept_check(trainer: SequenceTrainer) -> dict[str, Any]:
    """The check of the weights that were kept."""
    state = trainer.progress
    return next(check for check in state.history if check["step"] == state.kept_step)


def _took_shortcut(trainer: SequenceTrainer) -> bool:
    check, clear = _kept_check(trainer), trainer.encoder.frames.reach
    if len(check.get("bound", ())) <= clear:
        return False
    bound, own = (float(np.mean(check[key][clear:])) for key in ("bound", "own_bound"))
    return bound > 0.2 and own < 0.1 * bound


def sequence_record(trainer: SequenceTrainer) -> dict[str, Any]:
    check = _kept_check(trainer)
    keys = [key for key in ("accuracy", "chance", "bound", "own_bound") if key in check]
    rows = zip(*(check[key] for key in keys), strict=True)
    ahead = [{"step": k, **dict(zip(keys, row, strict=True))} for k, row in enumerate(rows, 1)]
    negatives = trainer.feeds[0].horizon.negatives
    return {"steps_ahead": ahead, "negatives": negatives, "shortcut": _took_shortcut(trainer)}
