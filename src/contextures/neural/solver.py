"""Training a network, as one more solver."""

import hashlib
import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from contextures.core.batches import Batches
from contextures.core.context import Context, Trait
from contextures.core.labels import Labels
from contextures.core.maps import RowMap
from contextures.core.sample import Ledger, Sample, row_keys
from contextures.core.solver import Solution, Solver
from contextures.core.spectrum import Spectrum
from contextures.neural import networks, objectives
from contextures.neural.encoder import image_layout
from contextures.neural.feeds import POOL, Feed
from contextures.neural.networks import CPC
from contextures.neural.networks.base import Network
from contextures.neural.objectives.base import Objective
from contextures.neural.record import alignment, failure_notices, training_record
from contextures.neural.rows import frozen, row_components, row_trainer
from contextures.neural.sequences.posthoc import components
from contextures.neural.sequences.record import sequence_notices, sequence_record
from contextures.neural.sequences.training import (
    WINDOWS,
    SequenceTrainer,
    future_trainer,
    supervised_features,
)
from contextures.neural.tensors import current_device, torch_threads
from contextures.neural.trainer import Progress, Schedule, Trainer
from contextures.operators.eigen import iterative_eigenpairs
from contextures.operators.sketch import pivoted_sketch
from contextures.runtime.checks import check_between, check_choice, check_count, check_positive
from contextures.runtime.errors import InputError
from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array

_ONE_AT_A_TIME = threading.RLock()  # torch has one random state for all threads
NETWORKS = {getattr(networks, name).name: getattr(networks, name) for name in networks.__all__}
OBJECTIVES = {
    getattr(objectives, name).name: getattr(objectives, name) for name in objectives.__all__
}


@saved_as("Neural")
class Neural(Solver):
    """Train a network on the context, and order its features by the post-hoc eigenproblem.

    Give it to `ContextEncoder` as the `solver`. The encoder's `training_` then holds the curves,
    the status and a comparison with the untrained network.

    Parameters
    ----------
    network : Network, torch.nn.Module or str, optional
        A `Network`, its name, or your own module, which is copied. By default an MLP for rows,
        LeNet for grey images, a ResNet for colour images and `CPC` for `Future`.
    objective : Objective or str, optional
        An `Objective` or its name. By default the spectral contrastive loss, NeuralSVD for paired
        views, SimCLR for augmented images and InfoNCE for `Future`.
    steps : int, optional
        The most steps of the optimiser. By default 2,000 or 3,000, depending on the data and the
        context. With a `time_limit` and no `steps`, it trains until the time is spent or the
        held-out spectrum stops rising.
    batch_size : int, optional
        The rows, or windows of a sequence, in one step; at least 4. The default depends on the
        data and the context.
    learning_rate : float, optional
        The peak learning rate of AdamW. The default depends on the data and the network.
    weight_decay : float, default=0.01
        The weight decay of AdamW.
    held_out : float, default=0.1
        The share of rows, up to 0.5, on which the spectrum is watched. At most 1,000 are held out.
    patience : int or None, default=8
        The number of checks without a gain before training winds down. None never stops early.
    time_limit : float, optional
        The most seconds of training.
    precision : {"auto", "full", "mixed"}, default="auto"
        "auto" is mixed on a GPU, and for images on a CPU that has bfloat16.
    checkpoint : str, optional
        A folder in which the state is saved every few seconds.
    resume : bool, default=False
        Whether to go on from a state in that folder for the same data and settings.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import RBF
    >>> from contextures.neural import Neural
    >>> from contextures.neural.networks import MLP
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> solver = Neural(MLP(width=16, depth=1), steps=6)
    >>> encoder = ContextEncoder(RBF(), 2, solver=solver, random_state=0).fit(X)
    >>> encoder.transform(X).shape
    (60, 2)
    >>> encoder.training_["status"], encoder.training_["objective"]
    ('trained', 'spectral_contrastive')
    """

    trains = True

    def __init__(
        self,
        network: Network | nn.Module | str | None = None,
        objective: Objective | str | None = None,
        *,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        weight_decay: float = 0.01,
        held_out: float = 0.1,
        patience: int | None = 8,
        time_limit: float | None = None,
        precision: str = "auto",
        checkpoint: str | None = None,
        resume: bool = False,
    ) -> None:
        self.network = network
        self.objective = objective
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.held_out = held_out
        self.patience = patience
        self.time_limit = time_limit
        self.precision = precision
        self.checkpoint = checkpoint
        self.resume = resume

    def solve(self, context: Context, sample: Sample) -> Solution:
        sample = replace(sample, ledger=Ledger(), dtype=np.float32)
        if context.has(Trait.SEQUENCES):
            return self._solve_sequences(context, sample)
        if len(sample) > POOL:
            sketcher = partial(pivoted_sketch, least=256, most=1500, aim=0.03)
            sample = replace(sample, exact_search=False, sketcher=sketcher)
        with _torch_scope(sample.seed):
            trainer, network = self._trainer(context, sample)
            untrained = frozen(trainer, network)
            progress = trainer.train(self._checkpoint(context, sample), self.resume)
            shares = np.array(progress.shares)
            function, Z, values = row_components(trainer, frozen(trainer, network), shares)
        operators = [feed.batches.operator for feed in trainer.feeds]
        spectrum = _spectrum(
            values,
            recall=sample.ledger.recall,
            n_rows=len(sample),
            distribution=all(operator.distribution for operator in operators if operator),
            group_sizes=sample.ledger.group_sizes,
        )
        exact = None
        if trainer.releases and len(sample) <= POOL and len(values):
            exact = alignment(
                operators, shares, Z, partial(iterative_eigenpairs, rng=sample.rng("exact"))
            )
        details = _details(training_record(trainer, network, exact), progress)
        solution = Solution(function, Z, spectrum, details, untrained=untrained)
        return solution.noting([*sample.ledger.notices, *failure_notices(progress)])

    def _solve_sequences(self, context: Context, sample: Sample) -> Solution:
        with _torch_scope(sample.seed):
            trainer, network = self._sequence_trainer(context, sample)
            untrained = trainer.frozen(network)
            trainer.encoder.frames.prime(trainer.data.items)
            progress = trainer.train(self._checkpoint(context, sample), self.resume)
            function, Z, values = components(trainer, trainer.frozen(network), sample.dimension)

        def supervised(labels: Labels, steps: int, seconds: float) -> RowMap:
            with _torch_scope(sample.seed):
                return supervised_features(network, trainer, labels, steps, seconds)

        spectrum = _spectrum(values, n_rows=len(sample))
        record = training_record(trainer, network, None) | sequence_record(trainer)
        record["held_out_singular_values"] = spectrum.singular_values.tolist()
        details = _details(record, progress)
        solution = Solution(
            function, Z, spectrum, details, untrained=untrained, supervised=supervised
        )
        return solution.noting([*sequence_notices(trainer), *failure_notices(progress)])

    def _sequence_trainer(self, context: Context, sample: Sample) -> tuple[SequenceTrainer, CPC]:
        batches = context.batches(sample)
        network = _named(self.network or "cpc", NETWORKS, "network")
        if not isinstance(network, CPC) or sample.sequences is None:
            raise InputError(f"Future needs the network cpc, not {network!r}.")
        objective = _named(self.objective or "info_nce", OBJECTIVES, "objective")
        size = WINDOWS[sample.sequences.domain][1]
        rate = 2e-4 if network.preset == "paper" else 2e-3
        schedule = self._schedule(size, 3000, rate, 150, False)
        held = check_between("held_out", self.held_out, 0, 0.5)
        return future_trainer(network, batches, objective, sample, held, schedule), network

    def _trainer(self, context: Context, sample: Sample) -> tuple[Trainer, Any]:
        if len(sample) < 8:
            raise InputError(
                f"A network needs at least 8 distinct rows, and there are {len(sample)}."
            )
        batches, network = context.batches(sample), self._network(sample)
        images = getattr(network, "reads_images", False)
        chosen = [self._objective(part, images) for part in batches.parts or [batches]]
        held = check_between("held_out", self.held_out, 0, 0.5)
        schedule = partial(self._row_schedule, images=images)
        return row_trainer(network, batches, chosen, sample, held, schedule), network

    def _network(self, sample: Sample) -> Any:
        layout, default = image_layout(sample.image_shape or ()), "mlp"
        if layout and min(layout[0][1:]) >= 8:
            default = "lenet" if layout[0][0] == 1 else "resnet"
        return _named(default if self.network is None else self.network, NETWORKS, "network")

    def _objective(self, batches: Batches, images: bool) -> Objective:
        default = "simclr" if images and batches.corruption else "spectral_contrastive"
        default = "neural_svd" if batches.pairs_first else default
        return _named(self.objective or default, OBJECTIVES, "objective")

    def _row_schedule(self, feeds: list[Feed], images: bool) -> Schedule:
        whole = all(feed.mode == "kernel" for feed in feeds)
        size = (1024 if images else POOL) if whole else 128 if images else 1024
        # A check embeds all rows for a kernel, so it must be rare enough not to rival the steps.
        rare = 6 * len(feeds[0].sample) // size * any(feed.batches.operator for feed in feeds)
        if images:
            return self._schedule(size, 3000, 2e-3, max(150, rare), True)
        return self._schedule(size, 3000 if whole else 2000, 3e-3, max(50, rare), False)

    def _schedule(self, size: int, steps: int, rate: float, apart: int, images: bool) -> Schedule:
        """The arguments are defaults, of which `apart` is the steps between checks."""
        seconds = math.inf
        if self.time_limit is not None:
            seconds, steps = check_positive("time_limit", self.time_limit), 10**7
        steps = steps if self.steps is None else check_count("steps", self.steps)
        size = size if self.batch_size is None else check_count("batch_size", self.batch_size, 4)
        rate = rate if self.learning_rate is None else self.learning_rate
        precision = check_choice("precision", self.precision, ("auto", "full", "mixed"))
        native: Any = getattr(torch.cpu, "get_capabilities", dict)()
        has_half = native.get("avx512_bf16") or native.get("amx_bf16")
        fast = current_device().type == "cuda" or (images and has_half)
        return Schedule(
            steps=steps,
            batch_size=size,
            learning_rate=check_positive("learning_rate", rate),
            weight_decay=check_between("weight_decay", self.weight_decay, 0, math.inf),
            patience=None if self.patience is None else check_count("patience", self.patience),
            seconds=seconds,
            half_precision=precision == "mixed" or (precision == "auto" and bool(fast)),
            check_every=max(1, min(apart, steps // 6, int(max(5, 2 * min(seconds, 1e6))))),
        )

    def _checkpoint(self, context: Context, sample: Sample) -> Path | None:
        """Its name stands for the data and every setting that shapes the result."""
        if self.checkpoint is None:
            return None
        settings = {
            k: v
            for k, v in self.get_params().items()
            if k not in ("checkpoint", "resume", "time_limit")
        }
        labels = (
            b""
            if sample.labels is None
            else sample.labels.rows.tobytes() + sample.labels.values.tobytes()
        )
        about = re.sub(r" at 0x\w+", "", repr((context, settings, sample.seed, sample.dimension)))
        key = hashlib.sha256(about.encode() + labels + row_keys(sample.rows).tobytes())
        return Path(self.checkpoint) / f"{key.hexdigest()[:16]}.safetensors"


def _named(given: Any, known: dict[str, Any], what: str) -> Any:
    ready = isinstance(given, Objective if what == "objective" else Network | nn.Module)
    return given if ready else known[check_choice(what, given, known)]()


def _spectrum(squares: Array, **terms: Any) -> Spectrum:
    values, unknown = np.sqrt(np.minimum(squares, 1)), np.full(len(squares), np.nan)
    return Spectrum(values, solver="neural", exact=False, residuals=unknown, **terms)


def _details(record: dict[str, Any], progress: Progress) -> dict[str, Any]:
    return {"training": record} | ({"mix_weights": progress.shares} if progress.shares[1:] else {})


@contextmanager
def _torch_scope(seed: int) -> Iterator[None]:
    """Torch gets the threads and the seed, and the caller's random state comes back after."""
    devices = [current_device()] * (current_device().type == "cuda")
    with _ONE_AT_A_TIME, torch_threads(), torch.random.fork_rng(devices):
        torch.manual_seed(seed)
        yield
