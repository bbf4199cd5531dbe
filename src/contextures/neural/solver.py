"""Training a network, as one more solver."""

import hashlib
import math
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from contextures.core.batches import Batches
from contextures.core.context import Context, Trait
from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap
from contextures.core.sample import Ledger, Sample, row_keys
from contextures.core.solver import Solution, Solver
from contextures.core.spectrum import Spectrum
from contextures.data.images.layout import image_layout
from contextures.data.shapes import is_series
from contextures.neural import fine_tuning, networks, objectives
from contextures.neural.feeds import POOL, Feed
from contextures.neural.future.posthoc import components
from contextures.neural.future.record import sequence_notices, sequence_record
from contextures.neural.future.training import (
    BATCH_WINDOWS,
    SequenceTrainer,
    future_trainer,
    supervised_features,
)
from contextures.neural.networks import CPC
from contextures.neural.networks.base import Network
from contextures.neural.objectives.base import Objective
from contextures.neural.record import alignment, failure_notices, training_record
from contextures.neural.rows import frozen, row_components, row_trainer
from contextures.neural.tensors import current_device, has_bfloat16, torch_scope
from contextures.neural.trainer import Progress, Schedule, Trainer
from contextures.operators.eigen import iterative_eigenpairs
from contextures.operators.sketch import sketched
from contextures.runtime.checks import check_between, check_choice, check_count, check_positive
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

NETWORKS = {getattr(networks, name).name: getattr(networks, name) for name in networks.__all__}
OBJECTIVES = {
    getattr(objectives, name).name: getattr(objectives, name) for name in objectives.__all__
}

_FEWEST_ROWS = 8
_SMALLEST_BATCH = 4
_MOST_HELD_OUT_SHARE = 0.5
_SMALLEST_IMAGE_SIDE = 8  # the ResNet needs this many pixels; smaller images go to the MLP

_MOST_LANDMARKS = 1500  # of a kernel on more rows than a pool, which is sketched

_UNLIMITED_STEPS = 10**7  # so many that the time limit or the patience ends the run
_FEWEST_CHECKS = 6  # so that a short run still has a curve
# The clock is read only at a check, so a short time limit needs frequent checks.
_CHECK_STEPS_PER_SECOND_OF_LIMIT = 2
_FEWEST_CHECK_STEPS_UNDER_LIMIT = 5
# With a kernel a check embeds all rows, so it must be rare enough not to rival the steps.
_EPOCHS_PER_KERNEL_CHECK = 6


@dataclass(frozen=True)
class _Defaults:
    """The schedule for one kind of data, where the user has set none."""

    batch_size: int
    steps: int
    learning_rate: float
    check_every: int


# The "kernel" defaults apply when every loss uses a kernel directly, and draws no pairs.
_ROW_PAIRS = _Defaults(batch_size=1024, steps=2000, learning_rate=3e-3, check_every=50)
_ROW_KERNEL = _Defaults(batch_size=POOL, steps=3000, learning_rate=3e-3, check_every=50)
_IMAGE_PAIRS = _Defaults(batch_size=128, steps=3000, learning_rate=2e-3, check_every=150)
_IMAGE_KERNEL = _Defaults(batch_size=1024, steps=3000, learning_rate=2e-3, check_every=150)
_SEQUENCES = {
    domain: _Defaults(batch_size=windows, steps=3000, learning_rate=2e-3, check_every=150)
    for domain, windows in BATCH_WINDOWS.items()
}
_PAPER_LEARNING_RATE = 2e-4  # for CPC's preset "paper"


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
        `CPC` may also hold out whole groups at first: see its `features`.
    patience : int or None, default=8
        The number of checks without a gain before training winds down. None never stops early.
    time_limit : float, optional
        The most seconds of training.
    precision : {"auto", "full", "mixed"}, default="auto"
        "auto" is mixed where the device has bfloat16: on a GPU, or for images on a CPU.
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
        """Train a network. `ContextEncoder.fit` calls this.

        Parameters
        ----------
        context : Context
            The context to learn.
        sample : Sample
            The prepared rows, with the seed and the number of components.

        Returns
        -------
        Solution
            The ordered components, their spectrum and the training record.
        """
        sample = replace(sample, ledger=Ledger(), dtype=np.float32)
        if context.has(Trait.SEQUENCES):
            return self._solve_sequences(context, sample)
        if len(sample) > POOL:
            sample = sketched(sample, _MOST_LANDMARKS)
        with torch_scope(sample.seed):
            trainer, network = self._trainer(context, sample)
            untrained = frozen(trainer, network)
            progress = trainer.train(self._checkpoint(context, sample), self.resume)
            shares = np.array(progress.shares)
            trained = frozen(trainer, network)
            function, Z, values = row_components(trainer, trained, shares)

        operators = [feed.batches.operator for feed in trainer.feeds]
        spectrum = _spectrum(
            values,
            recall=sample.ledger.recall,
            n_rows=len(sample),
            distribution=all(feed.batches.is_distribution() for feed in trainer.feeds),
            group_sizes=sample.ledger.group_sizes,
        )
        exact_alignment = None
        if trainer.releases and len(sample) <= POOL and len(values):
            eigenpairs = partial(iterative_eigenpairs, rng=sample.rng("exact"))
            exact_alignment = alignment(operators, shares, Z, eigenpairs)
        details = _details(training_record(trainer, network, exact_alignment), progress)
        tuned = partial(fine_tuning.of_rows, trained, sample, trainer.feeds[0].batches.corruption)
        solution = Solution(function, Z, spectrum, details, untrained=untrained, fine_tuned=tuned)
        failures = failure_notices(progress, trainer.schedule.learning_rate)
        return solution.noting([*sample.ledger.notices, *failures])

    def _solve_sequences(self, context: Context, sample: Sample) -> Solution:
        with torch_scope(sample.seed):
            trainer, network = self._sequence_trainer(context, sample)
            untrained = trainer.frozen(network)
            trainer.encoder.frames.prime(trainer.data.items)
            primed = trainer.frozen(network)
            progress = trainer.train(self._checkpoint(context, sample), self.resume)
            trained = trainer.frozen(network)
            networks = [trained]
            copy_differs = trainer.stopped_step() != progress.kept_step
            if network.keeps_early_copy(trainer.data.domain) and copy_differs:
                networks.append(trainer.stopped(network) if trainer.held.n_groups else primed)
            function, Z, values = components(trainer, networks, sample.dimension)

        def supervised(labels: EncodedLabels, steps: int, seconds: float) -> RowMap:
            with torch_scope(sample.seed):
                return supervised_features(network, trainer, labels, steps, seconds)

        spectrum = _spectrum(values, n_rows=len(sample))
        record = training_record(trainer, network, None) | sequence_record(trainer)
        record["held_out_singular_values"] = spectrum.singular_values.tolist()
        details = _details(record, progress)
        tuned = partial(fine_tuning.of_sequences, trained, sample)
        solution = Solution(
            function,
            Z,
            spectrum,
            details,
            untrained=untrained,
            supervised=supervised,
            fine_tuned=tuned,
        )
        failures = failure_notices(progress, trainer.schedule.learning_rate)
        return solution.noting([*sequence_notices(trainer), *failures])

    def _sequence_trainer(self, context: Context, sample: Sample) -> tuple[SequenceTrainer, CPC]:
        batches = context.batches(sample)
        network = _as_network(self.network or "cpc")
        if not isinstance(network, CPC) or sample.sequences is None:
            raise InputError(f"Future needs {argument('network')} to be cpc, not {network!r}.")
        objective = _as_objective(self.objective or "info_nce")
        defaults = _SEQUENCES[sample.sequences.domain]
        if network.preset == "paper":
            defaults = replace(defaults, learning_rate=_PAPER_LEARNING_RATE)
        schedule = self._schedule(defaults, images=False)
        held_share = self._held_share()
        return future_trainer(network, batches, objective, sample, held_share, schedule), network

    def _trainer(self, context: Context, sample: Sample) -> tuple[Trainer, Any]:
        if len(sample) < _FEWEST_ROWS:
            raise InputError(
                f"A network needs at least {_FEWEST_ROWS} distinct rows, and there are "
                f"{len(sample)}."
            )
        batches = context.batches(sample)
        network = _as_network(_default_network(sample) if self.network is None else self.network)
        images = getattr(network, "reads_images", False)
        chosen = [self._objective(part, images) for part in batches.parts or [batches]]
        held_share = self._held_share()
        schedule = partial(self._row_schedule, images=images)
        return row_trainer(network, batches, chosen, sample, held_share, schedule), network

    def _held_share(self) -> float:
        return check_between("held_out", self.held_out, 0, _MOST_HELD_OUT_SHARE)

    def _objective(self, batches: Batches, images: bool) -> Objective:
        if batches.comparisons is not None:
            default = "bradley_terry"
        elif batches.pairs_first:
            default = "neural_svd"
        elif images and batches.corruption:
            default = "simclr"
        else:
            default = "spectral_contrastive"
        return _as_objective(self.objective or default)

    def _row_schedule(self, feeds: list[Feed], images: bool) -> Schedule:
        only_kernels = all(feed.mode == "kernel" for feed in feeds)
        if images:
            defaults = _IMAGE_KERNEL if only_kernels else _IMAGE_PAIRS
        else:
            defaults = _ROW_KERNEL if only_kernels else _ROW_PAIRS
        if any(feed.batches.operator for feed in feeds):
            steps_apart = _EPOCHS_PER_KERNEL_CHECK * len(feeds[0].sample) // defaults.batch_size
            defaults = replace(defaults, check_every=max(defaults.check_every, steps_apart))
        return self._schedule(defaults, images)

    def _schedule(self, defaults: _Defaults, images: bool) -> Schedule:
        """Check the user's settings, and fill the gaps from `defaults`."""
        seconds = math.inf
        steps = defaults.steps
        if self.time_limit is not None:
            seconds = check_positive("time_limit", self.time_limit)
            steps = _UNLIMITED_STEPS
        if self.steps is not None:
            steps = check_count(argument("steps"), self.steps)

        batch_size = defaults.batch_size
        if self.batch_size is not None:
            batch_size = check_count(argument("batch_size"), self.batch_size, _SMALLEST_BATCH)

        precision = check_choice("precision", self.precision, ("auto", "full", "mixed"))
        if precision == "auto":
            half_precision = _half_precision_is_fast(images)
        else:
            half_precision = precision == "mixed"

        learning_rate = defaults.learning_rate
        if self.learning_rate is not None:
            learning_rate = check_positive(argument("learning_rate"), self.learning_rate)

        return Schedule(
            steps=steps,
            batch_size=batch_size,
            learning_rate=learning_rate,
            weight_decay=check_between("weight_decay", self.weight_decay, 0, math.inf),
            patience=None if self.patience is None else check_count("patience", self.patience),
            seconds=seconds,
            half_precision=half_precision,
            check_every=_steps_between_checks(defaults.check_every, steps, seconds),
        )

    def _checkpoint(self, context: Context, sample: Sample) -> Path | None:
        """Return the checkpoint's path, named by a hash of the data and the settings."""
        if self.checkpoint is None:
            return None
        settings = {
            name: value
            for name, value in self.get_params().items()
            if name not in ("checkpoint", "resume", "time_limit")
        }
        description = repr((context, settings, sample.seed, sample.dimension))
        description = re.sub(r" at 0x\w+", "", description)  # addresses differ between runs
        digest = hashlib.sha256(description.encode())
        if sample.labels is not None:
            digest.update(sample.labels.rows.tobytes())
            digest.update(sample.labels.values.tobytes())
        if sample.sequences is not None and sample.sequences.groups is not None:
            digest.update(sample.sequences.groups.tobytes())
        digest.update(row_keys(sample.rows).tobytes())
        return Path(self.checkpoint) / f"{digest.hexdigest()[:16]}.safetensors"


def _as_network(given: Network | nn.Module | str) -> Network | nn.Module:
    if isinstance(given, Network | nn.Module):
        return given
    return NETWORKS[check_choice(argument("network"), given, NETWORKS)]()


def _as_objective(given: Objective | str) -> Objective:
    if isinstance(given, Objective):
        return given
    return OBJECTIVES[check_choice(argument("objective"), given, OBJECTIVES)]()


def _default_network(sample: Sample) -> str:
    layout = image_layout(sample.image_shape or ())
    if layout is None or is_series(sample.image_shape):
        return "mlp"
    channels, height, width = layout[0]
    if min(height, width) < _SMALLEST_IMAGE_SIDE:
        return "mlp"
    return "lenet" if channels == 1 else "resnet"


def _half_precision_is_fast(images: bool) -> bool:
    device = current_device()
    return (images or device.type == "cuda") and has_bfloat16(device)


def _steps_between_checks(usual: int, steps: int, seconds: float) -> int:
    """Return the `usual` interval, shortened for a run of few steps or few seconds."""
    for_steps = steps // _FEWEST_CHECKS
    for_time = max(_FEWEST_CHECK_STEPS_UNDER_LIMIT, _CHECK_STEPS_PER_SECOND_OF_LIMIT * seconds)
    return max(1, int(min(usual, for_steps, for_time)))


def _spectrum(squares: Array, **terms: Any) -> Spectrum:
    """Return the spectrum with these squared singular values, whose residuals are unknown."""
    values = np.sqrt(np.minimum(squares, 1))
    residuals = np.full(len(squares), np.nan)
    return Spectrum(values, solver="neural", exact=False, residuals=residuals, **terms)


def _details(record: dict[str, Any], progress: Progress) -> dict[str, Any]:
    details: dict[str, Any] = {"training": record}
    if len(progress.shares) > 1:
        details["mix_weights"] = progress.shares
    return details
