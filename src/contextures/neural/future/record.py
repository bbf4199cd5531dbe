"""What a run on sequences tells its user, beyond any other run."""

from typing import Any

import numpy as np

from contextures.neural.future.training import SequenceTrainer
from contextures.runtime.errors import listing
from contextures.runtime.notices import Code, Notice

# A shortcut is reported when the network has learned something, by its bound on the mutual
# information, but hardly any of it holds among the frames of one window.
_LEAST_LEARNED_NATS = 0.2
_SHORTCUT_SHARE = 0.1

_MOST_NAMED_SEQUENCES = 10


def sequence_notices(trainer: SequenceTrainer) -> list[Notice]:
    """Warn of sequences too short for the horizon, and of a network that took a shortcut."""
    steps = trainer.feeds[0].horizon.steps
    names = trainer.data.names
    short = [
        names[number] if names else number
        for number, item in enumerate(trainer.data.items)
        if trainer.encoder.frames.count(item) <= steps
    ]
    notes = []
    if short:
        notes.append(
            Notice(
                Code.SHORT_SEQUENCES,
                f"{len(short):,} of the sequences are too short to look {steps} frames ahead, and "
                f"teach only the steps that they hold: {listing(short, _MOST_NAMED_SEQUENCES)}.",
            )
        )
    if _took_shortcut(trainer):
        notes.append(
            Notice(
                Code.SHORTCUT,
                "Training found a shortcut: the network tells sequences apart, perhaps by their "
                "level or their source, but hardly predicts what comes next within one. If that "
                "is not what you want, the context needs negatives=sequence.",
                better=("negatives", "sequence"),
            )
        )
    return notes


def _kept_check(trainer: SequenceTrainer) -> dict[str, Any]:
    """Return the history's record for the weights that were kept."""
    state = trainer.progress
    return next(check for check in state.history if check["step"] == state.kept_step)


def _took_shortcut(trainer: SequenceTrainer) -> bool:
    """Say whether the network tells sequences apart, but predicts little within one."""
    check = _kept_check(trainer)
    # The nearest frames ahead share input with the present one, so they are left out.
    overlapping = trainer.encoder.frames.reach
    if len(check.get("bound", ())) <= overlapping:
        return False
    bound = float(np.mean(check["bound"][overlapping:]))
    bound_within_window = float(np.mean(check["own_bound"][overlapping:]))
    return bound > _LEAST_LEARNED_NATS and bound_within_window < _SHORTCUT_SHARE * bound


def sequence_record(trainer: SequenceTrainer) -> dict[str, Any]:
    """Return the entries of `training_` that only a run on sequences has."""
    check = _kept_check(trainer)
    measures = [name for name in ("accuracy", "chance", "bound", "own_bound") if name in check]
    values_by_step = zip(*(check[name] for name in measures), strict=True)
    steps_ahead = [
        {"step": step, **dict(zip(measures, values, strict=True))}
        for step, values in enumerate(values_by_step, start=1)
    ]
    return {
        "steps_ahead": steps_ahead,
        "negatives": trainer.feeds[0].horizon.negatives,
        "held_out_groups": trainer.held.n_groups,
        "early_copy_step": trainer.stopped_step(),
        "shortcut": _took_shortcut(trainer),
    }
