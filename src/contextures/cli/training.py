"""The options and the bookkeeping of commands that train a network."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from contextures.core.context import Trait
from contextures.runtime.errors import InputError


class TrainingFailed(Exception):
    """The run was written, with the last good weights."""


@Parameter(name="*", group="Training a network")
@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """
    Args:
        network: mlp, lenet, resnet, vit or cpc, with options as in resnet:depth=2,width=48.
        objective: Such as spectral_contrastive, simclr or vicreg:variance=1.
        steps: The most steps to train for.
        batch_size: The rows in a step.
        learning_rate: The optimiser's peak rate.
    """

    network: str | None = None
    objective: str | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None

    def solver(
        self,
        name: str,
        X: Any,
        contexts: list[Any] | None,
        out: Path | None = None,
        seconds: float | None = None,
        resume: bool = False,
    ) -> Any:
        """`name`, or a `Neural` solver if it, these options, the data or a context ask for one."""
        from contextures.estimators.encoder import as_encoder
        from contextures.estimators.extras import neural
        from contextures.estimators.specs import parse_named
        from contextures.prepare.sequences import Sequences

        needed = any(
            as_encoder(context, 1, "auto")._has(Trait.NETWORK) for context in contexts or []
        )
        needed |= isinstance(X, Sequences) and not contexts
        if name not in ("auto", "neural") and self != TrainOptions():
            raise InputError(f"The options for training a network do not go with --solver {name}.")
        if name != "neural" and not (name == "auto" and (needed or self != TrainOptions())):
            return name
        known = neural("solver")
        return known.Neural(
            self.network and parse_named(self.network, known.NETWORKS, "network"),
            self.objective and parse_named(self.objective, known.OBJECTIVES, "objective"),
            steps=self.steps,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            time_limit=seconds and seconds / len(contexts or [None]),
            checkpoint=out and str(checkpoint_folder(out)),
            resume=resume,
        )


def checkpoint_folder(out: Path) -> Path:
    return out.resolve().with_name(f"{out.resolve().name}.checkpoint")


def remove_checkpoints(out: Path) -> None:
    shutil.rmtree(checkpoint_folder(out), ignore_errors=True)


def is_first_rank() -> bool:
    """Under torchrun, only the first process writes and prints."""
    return os.environ.get("RANK", "0") == "0" or os.environ.get("WORLD_SIZE", "1") == "1"
