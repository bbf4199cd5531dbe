"""An estimator's arguments, checked, as the stages of a fit read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from contextures.core.context import Context
from contextures.core.solver import Solver
from contextures.encoders.encoder import Encoder
from contextures.runtime.budget import Budget
from contextures.solvers.choice import Training


@dataclass(frozen=True)
class FitSettings:
    """`budget` covers learning and selecting, but no test. `training` is for networks."""

    contexts: Sequence[Context | Encoder] | None
    n_components: int | None
    solver: str | Solver
    probe: str
    raw: bool
    scale: bool | None
    seed: int
    budget: Budget = field(default_factory=Budget)
    training: Training = field(default_factory=Training)
    fine_tune: bool = False
