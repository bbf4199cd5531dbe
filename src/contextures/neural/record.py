"""What a training run tells its user."""

from collections.abc import Callable
from typing import Any

import numpy as np

from contextures.neural.trainer import Progress, Trainer
from contextures.operators.algebra import SumOperator
from contextures.operators.eigen import Eigenpairs
from contextures.runtime.notices import Code, Notice
from contextures.runtime.types import Array

_WELL_ALIGNED = 0.9


def alignment(
    operators: list[Any], shares: Array, Z: Array, eigenpairs: Callable[..., Eigenpairs]
) -> float:
    """The mean squared canonical correlation of the whitened `Z` with the exact contexture."""
    operator = SumOperator(operators, shares)
    exact = eigenpairs(operator, Z.shape[1], tolerance=1e-3)
    vectors = exact.vectors[:, exact.values > 1e-6]
    return float((((operator.root * Z).T @ vectors) ** 2).sum() / max(vectors.shape[1], 1))


def failure_notices(progress: Progress) -> list[Notice]:
    cause = {
        "diverged": "the loss or its gradient stopped being finite. Lower the learning rate",
        "collapsed": "the network gave every row the same output. Raise the objective's variance "
        "weight or penalty, or lower the learning rate",
    }.get(progress.status)
    kept = f"The weights of step {progress.kept_step:,}, the last good ones, were kept."
    if cause is None:
        return []
    text = f"Training {progress.status} at step {progress.step:,}: {cause}. {kept}"
    return [Notice(Code.TRAINING_FAILED, text)]


def training_record(trainer: Trainer, network: Any, exact: float | None) -> dict[str, Any]:
    """`status` is "trained", "collapsed" or "diverged". Traces are sums of the post-hoc s²."""
    progress = trainer.progress
    watched = [check["held_out"] for check in progress.history if check["held_out"] is not None]
    record = {
        "status": progress.status,
        "stopped_by": progress.reason if progress.status == "trained" else progress.status,
        "network": getattr(network, "name", type(network).__name__),
        "objective": " + ".join(dict.fromkeys(feed.objective.name for feed in trainer.feeds)),
        "parameters": sum(p.numel() for p in trainer.encoder.parameters()),
        "steps": progress.step,
        "seconds": progress.seconds,
        "history": progress.history,
        "held_out_trace": max(watched, default=None),
        "untrained_trace": watched[0] if watched else None,
        "held_out_singular_values": np.sqrt(
            np.clip(sorted(progress.held_out_values)[::-1], 0, 1)
        ).tolist(),
        "alignment": exact,
    }
    return {**record, "next_step": _next_step(record, watched)}


def _next_step(record: dict[str, Any], watched: list[float]) -> str:
    if record["status"] != "trained":
        return "Mend the training first: see the warning."
    if (exact := record["alignment"]) is not None:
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
    earlier = max(watched[: max(1, 2 * len(watched) // 3)])
    if max(watched) > earlier + 0.01 * abs(earlier):
        return "A bigger model, or longer training. It was still improving on held-out rows."
    return "A better context. The network had levelled off on held-out rows."
