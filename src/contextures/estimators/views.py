"""What a fit learns without labels: the prepared rows, their contextures, and the parts to try."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from contextures.contexts import RBF, Convolution, Future, Graph, Linear, Neighbors
from contextures.core.context import Context, Trait
from contextures.core.kernels import mean_squared_spread
from contextures.core.sample import Sample
from contextures.estimators.contexture_parts import ContexturePart, LabelContexturePart
from contextures.estimators.encoder import Encoder, as_encoder, share_search
from contextures.estimators.extras import is_neural, neural
from contextures.estimators.kernel_parts import GaussianPart, LinearPart, MetricPart, Unskew
from contextures.estimators.specs import format_spec, unused_name
from contextures.estimators.task import Part
from contextures.estimators.tree_parts import BoostedPart, ExtraTreesPart
from contextures.prepare.preparation import Preparation
from contextures.prepare.sequences import Sequences
from contextures.runtime.errors import InputError
from contextures.runtime.progress import stage
from contextures.runtime.types import Array, Matrix
from contextures.solvers import Landmarks, Solver

_COMPONENTS = 128


@dataclass(frozen=True)
class Clock:
    """A time limit. Work that has begun is never interrupted, so it is checked between steps."""

    limit: float = math.inf
    start: float = field(default_factory=time.monotonic)

    def past(self, share: float) -> bool:
        return time.monotonic() - self.start > share * self.limit

    def left(self) -> float:
        return self.limit - (time.monotonic() - self.start)


@dataclass(frozen=True)
class Plan:
    """The user's wishes. `clock` covers learning and choosing, but no evaluation."""

    contexts: Sequence[Context | Encoder] | None
    n_components: int | None
    solver: str | Solver
    probe: str
    raw: bool
    seed: int
    clock: Clock


class View:
    """The rows under one preparation, and the parts that learn from them."""

    def __init__(
        self, preparation: Preparation, X: Any, labelled: Array, plan: Plan, cluster: Any = None
    ) -> None:
        self.cluster = cluster  # all the rows, if X is a gathered part of them
        self.preparation, self.X, self.labelled, self.plan = preparation, X, labelled, plan
        self.skipped: list[str] = []

    @cached_property
    def sample(self) -> Sample:
        sample = self.preparation.sample(self.X, self.plan.seed)
        return replace(sample, partitions=self.cluster and self.cluster.prepared(self.preparation))

    @cached_property
    def labelled_rows(self) -> Matrix:
        if isinstance(self.X, pd.DataFrame | Sequences):  # these are prepared whole
            return self.sample.rows[self.sample.inverse[self.labelled]]
        return self.preparation(self.X[self.labelled])

    @cached_property
    def raw_parts(self) -> list[Part]:
        """Cheap and strong parts come first, since a time limit cuts from the end."""
        unskew, rows = None, self.sample.rows
        if (self.preparation.standardises or rows.shape[1] <= 60) and not sp.issparse(rows):
            unskew = Unskew.fit(rows[:: 1 + len(rows) * rows.shape[1] // 2_000_000])
        return [
            LinearPart(),
            GaussianPart(unskew),
            MetricPart("kernel with column weights", 0.5),
            ExtraTreesPart(),
            BoostedPart(deep=True),
            MetricPart("kernel with learned directions", None),
            MetricPart("kernel with sharp column weights", 1.3, unskew),
            MetricPart("kernel for the target's logarithm", 0.7, warp=True),
            BoostedPart(deep=False),
        ]

    @cached_property
    def contexture_parts(self) -> list[Part]:
        plan, encoders = self.plan, self._encoders()
        whole = is_neural(plan.solver) or any(encoder._has(Trait.SIDE) for encoder in encoders)
        sample, inverse = self._affordable(whole)
        share_search(sample, encoders)
        parts: dict[str, Part] = {}
        with stage("Learning contextures", len(encoders)) as advance:
            for encoder in encoders:
                part: Part
                if encoder._has(Trait.PAIRWISE):
                    raise InputError("A precomputed kernel has no columns. Use ContextEncoder.")
                if encoder._has(Trait.LABELS) and encoder._has(Trait.SEQUENCES):
                    raise InputError("Give Future and a context of labels apart, not as one mix.")
                if encoder._has(Trait.LABELS):
                    part = LabelContexturePart(encoder, sample, inverse, plan.probe)
                elif parts and plan.clock.past(0.4) and not is_neural(plan.solver):
                    self.skipped.append(f"the context {format_spec(encoder)}")
                    continue
                else:
                    part = ContexturePart(encoder, encoder._learn(sample), inverse, plan.probe)
                part.name = unused_name(part.name, parts)
                parts[part.name] = part
                advance()
        return list(parts.values())

    def _encoders(self) -> list[Encoder]:
        plan, sample = self.plan, self.sample
        dimension = max(_COMPONENTS, plan.n_components or 0)
        if plan.contexts is not None:
            given = list(plan.contexts)
            for graph in [context for context in given if isinstance(context, Graph)]:
                given += [Convolution([graph] * steps + [Linear()]) for steps in (1, 3)]
            return [as_encoder(context, dimension, plan.solver) for context in given]
        if is_neural(plan.solver) or sample.sequences:
            return [as_encoder(neural_default(self.X, sample.image_shape), dimension, plan.solver)]
        encoders = [as_encoder(c, dimension, plan.solver) for c in default_contexts(sample)]
        for encoder in encoders:  # this candidate seldom wins, so it gets few landmarks
            if encoder._has(Trait.KERNEL) and plan.solver == "auto" and len(sample) > 2000:
                encoder.set_params(solver=Landmarks(3 * dimension))
        return encoders

    def _affordable(self, whole: bool) -> tuple[Sample, Array]:
        """The sample, thinned if the time limit is short, and each input row's position in it."""
        sample = self.sample
        most = affordable_rows(self.plan.clock.limit, sample.rows.shape[1])
        if whole or len(sample) <= most:
            return sample, sample.inverse
        others = sample.rng("thin").permutation(len(sample))[: int(most)]
        kept = np.union1d(sample.inverse[self.labelled], others)
        if len(kept) < len(sample):
            self.skipped.append(f"{len(sample) - len(kept):,} of the {len(sample):,} distinct rows")
        return sample.subset(kept), np.searchsorted(kept, sample.inverse)


def affordable_rows(seconds: float, width: int) -> float:
    """A cautious guess at how many rows two cores learn a few contextures from in half the time."""
    return 5000 + seconds * 2500 / (1 + width / 200)


def neural_default(X: Any, image_shape: tuple[int, ...] | None) -> Context:
    if isinstance(X, Sequences):
        return Future()
    if neural("encoder").image_layout(image_shape or ()):
        return neural("images").usual_augmentation(image_shape)
    return Neighbors()


def default_contexts(sample: Sample) -> list[Context]:
    pca = 50 if sample.rows.shape[1] > 100 else None
    gamma = float(f"{1 / mean_squared_spread(sample.rows, sample.counts):.2g}")
    sizes = sorted({min(k, max(2, len(sample) // 4)) for k in (8, 25)})
    local = [] if sample.partitions else [Neighbors(k, pca) for k in sizes]
    return [*local, Linear(), RBF(gamma)]
