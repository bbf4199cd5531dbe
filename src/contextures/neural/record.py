"""What a training run tells its user."""

from collections.abc import Callable
from typing import Any

import numpy as np

from contextures.neural.trainer import Progress, Trainer
from contextures.operators.algebra import SumOperator
from contextures.operators.eigen import Eigenpairs
from contextures.runtime.advice import (
    in_lines,
    rerun,
)
from contextures.runtime.notices import Code, Notice
from contextures.runtime.types import Array

_WELL_ALIGNED = 0.9  # from here on, the advice is to change the context and not the network
_STILL_IMPROVING = 0.01  # the relative gain over the last third of the checks that counts as one
_EIGEN_TOLERANCE = 1e-3  # loose, since the alignment is only a diagnostic
_LEAST_EIGENVALUE = 1e-6  # smaller ones count as zero
_SAFE_LEARNING_RATE = 1e-3  # below every default


def alignment(
    operators: list[Any], shares: Array, Z: Array, eigenpairs: Callable[..., Eigenpairs]
) -> float:
    """Return the mean squared canonical correlation of whitened `Z` with the exact contexture."""
    operator = SumOperator(operators, shares)
    exact = eigenpairs(operator, Z.shape[1], tolerance=_EIGEN_TOLERANCE)
    vectors = exact.vectors[:, exact.values > _LEAST_EIGENVALUE]
    correlations = (operator.root * Z).T @ vectors
    return float((correlations**2).sum() / max(vectors.shape[1], 1))


def failure_notices(progress: Progress, learning_rate: float) -> list[Notice]:
    """Return a notice if training diverged or collapsed, and else none."""
    if progress.status == "diverged":
        cause = "the loss or its gradient stopped being finite"
        lead = "Lower the learning rate"
    elif progress.status == "collapsed":
        cause = "the network gave every row the same output"
        lead = "Raise the objective's variance weight or penalty, or lower the learning rate"
    else:
        return []
    text = (
        f"Training {progress.status} at step {progress.step:,}: {cause}. "
        f"The weights of step {progress.kept_step:,}, the last good ones, were kept."
    )
    lower = float(f"{min(learning_rate / 10, _SAFE_LEARNING_RATE):.1g}")
    return [Notice(Code.TRAINING_FAILED, in_lines(text, rerun(lead, learning_rate=lower)))]


def training_record(trainer: Trainer, network: Any, exact: float | None) -> dict[str, Any]:
    """Return the encoder's `training_`. `exact` is the alignment, where it was computed.

    The record's "status" is "trained", "collapsed" or "diverged". A trace is the sum of the
    squared singular values of the post-hoc eigenproblem.
    """
    progress = trainer.progress
    watched = [check["held_out"] for check in progress.history if check["held_out"] is not None]
    distinct_objectives = dict.fromkeys(feed.objective.name for feed in trainer.feeds)
    squared_values = np.clip(sorted(progress.held_out_values)[::-1], 0, 1)
    record = {
        "status": progress.status,
        "stopped_by": progress.reason if progress.status == "trained" else progress.status,
        "network": getattr(network, "name", type(network).__name__),
        "objective": " + ".join(distinct_objectives),
        "parameters": sum(p.numel() for p in trainer.encoder.parameters()),
        "steps": progress.step,
        "seconds": progress.seconds,
        "history": progress.history,
        "held_out_trace": max(watched, default=None),
        "untrained_trace": watched[0] if watched else None,
        "held_out_singular_values": np.sqrt(squared_values).tolist(),
        "alignment": exact,
    }
    return {**record, "next_step": _next_step(record, watched)}


def _next_step(record: dict[str, Any], watched: list[float]) -> str:
    """Advise what to improve next, given the held-out score at each check in `watched`."""
    if record["status"] != "trained":
        return "Mend the training first: see the warning."
    exact = record["alignment"]
    if exact is not None:
        if exact >= _WELL_ALIGNED:
            return (
                f"A better context. The network already matches the exact answer to {exact:.0%}, "
                "so a bigger one has little left to learn."
            )
        if record["stopped_by"] != "held-out spectrum":
            return (
                f"A bigger model, or longer training. The network matches the exact answer to only "
                f"{exact:.0%}. The exact solver would also do."
            )
    if not watched:
        return "Unknown, since no rows were held out."
    if record["stopped_by"] == "held-out spectrum":
        return (
            "A better context, or more rows. The network stopped improving on held-out rows, so a "
            "bigger one would only memorise."
        )
    two_thirds = max(1, 2 * len(watched) // 3)
    earlier_best = max(watched[:two_thirds])
    if max(watched) > earlier_best + _STILL_IMPROVING * abs(earlier_best):
        return "A bigger model, or longer training. It was still improving on held-out rows."
    return "A better context. The network had levelled off on held-out rows."
