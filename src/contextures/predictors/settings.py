"""How to fit, as the stages read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from contextures.core.context import Context
from contextures.core.solver import Solver
from contextures.data.labels.merging import NamedColumn
from contextures.diagnostics.probes import PROBES
from contextures.encoders.dimension import check_components
from contextures.encoders.encoder import Encoder
from contextures.runtime.budget import Budget
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError
from contextures.runtime.seeds import as_seed
from contextures.solvers.choice import Training


@dataclass(frozen=True)
class Settings:
    """The fields up to `fine_tune` are an estimator's arguments.

    `budget` covers learning and selecting, but no test. `training` is for networks, and `keep`
    names the method that the model predicts with. `is_tested` says that a test will follow, and
    `tunes_text` that the fit has decided to fine-tune a known model of text. A choice of rows to
    label has no `Examples`, and so finds any `guesses` of the input rows here.
    """

    seed: int
    contexts: Sequence[Context | Encoder] | None = None
    n_components: int | None = None
    solver: str | Solver = "auto"
    probe: str = "auto"
    raw: bool = True
    scale: bool | None = None
    columns: Mapping[str, str] | None = None
    pretrained: Any = None
    fine_tune: bool | None = None
    budget: Budget = field(default_factory=Budget)
    training: Training = field(default_factory=Training)
    keep: str = "model"
    is_tested: bool = False
    tunes_text: bool = False
    guesses: NamedColumn | None = None

    @classmethod
    def of(cls, estimator: Any) -> "Settings":
        """Check an estimator's arguments, and start the clock."""
        if estimator.n_components is not None:
            check_components(estimator.n_components)
        contexts = estimator.contexts
        if isinstance(contexts, Context | Encoder):
            contexts = [contexts]
        if contexts is not None and not len(contexts):
            raise InputError("contexts is empty. Give at least one, or None for the defaults.")
        return cls(
            seed=as_seed(estimator.random_state),
            contexts=contexts,
            n_components=estimator.n_components,
            solver=estimator.solver,
            probe=check_choice("probe", estimator.probe, ["auto", *PROBES]),
            raw=estimator.raw,
            scale=estimator.scale,
            columns=estimator.columns,
            pretrained=estimator.pretrained,
            fine_tune=estimator.fine_tune,
            budget=Budget.of(estimator.time_limit),
        )
