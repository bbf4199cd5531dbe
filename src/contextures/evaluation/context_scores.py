"""The record of what was measured of one context."""

from dataclasses import asdict, dataclass, field, replace

from contextures.core.solver import Solution
from contextures.diagnostics import tail_energy, usefulness
from contextures.encoders.encoder import Encoder
from contextures.predictors.stages import Fit
from contextures.runtime.notices import Code

#: Tails are comparable only beyond one dimension. This is the usual width of an encoder.
TAIL_DIMENSION = 64


@dataclass(frozen=True)
class ContextScore:
    """What was measured of one context. Errors are shares of the error of guessing the mean.

    `score` is the practice error, and lower is better. The fields from `label_error` on need
    labels. See `diagnostics.usefulness` for `tau`, `tau_is_trusted`, `dimension` and `association`.

    `tail_energy` is beyond `dimension`, and `common_tail_energy` beyond 64 for every context. They
    are lower bounds unless `tail_is_whole`, since a network sees only what it has learned.
    """

    context: str
    score: float | None = None
    tau: float | None = None
    dimension: int | None = None
    tail_energy: float | None = None
    decay_rate: float | None = None
    association: str | None = None
    advice: str = ""
    singular_values: list[float] = field(default_factory=list)
    solver: str | None = None
    exact: bool | None = None
    recall: float | None = None
    solver_error: float | None = None
    notes: list[str] = field(default_factory=list)
    label_error: float | None = None
    error_by_dimension: dict[int, float] = field(default_factory=dict)
    probe: str | None = None
    vetoed: bool = False
    compatibility: dict[str, float] | None = None
    common_tail_energy: float | None = None
    tail_is_whole: bool | None = None
    tau_is_trusted: bool = False

    @property
    def usable(self) -> bool:
        return not self.vetoed and self.association not in ("too weak", "too strong")

    def with_label_errors(
        self, error: float, by_dimension: dict[int, float], probe: str, variance: float
    ) -> "ContextScore":
        """Add a probe's mean squared errors, as shares of the labels' `variance`."""
        shares = {dimension: each / variance for dimension, each in by_dimension.items()}
        return replace(self, label_error=error / variance, error_by_dimension=shares, probe=probe)


def describe(name: str, encoder: Encoder, solution: Solution | None) -> ContextScore:
    """Return what a context's spectrum alone says of it."""
    if solution is None:
        return ContextScore(name, advice="It was learned again in each fold.")
    spectrum = solution.spectrum
    has_tail = spectrum.distribution and (spectrum.complete or len(spectrum) >= TAIL_DIMENSION)
    return ContextScore(
        name,
        common_tail_energy=tail_energy(spectrum, TAIL_DIMENSION) if has_tail else None,
        tail_is_whole=spectrum.energy is not None and not spectrum.energy_is_bound,
        **asdict(usefulness(spectrum, encoder.sole_context())),
        singular_values=spectrum.singular_values.round(6).tolist(),
        solver=spectrum.solver,
        exact=spectrum.exact,
        recall=spectrum.recall,
        solver_error=spectrum.error,
        # We chose how many components to ask for, so a shortfall is no news to the user.
        notes=[each.text for each in solution.notices if each.code != Code.FEWER_COMPONENTS],
    )


def scores_of_fit(fit: Fit) -> list[ContextScore]:
    """Describe a model's contexts, best on the labels first, and last those not tried."""
    rows = fit.selection.judged_on
    untried = {
        learner.name: describe(learner.context, learner.encoder, learner.solution)
        for learner in fit.candidates.contextures
    }
    tried = []
    for trial in fit.selection.contexture_trials:
        score = untried.pop(trial.learner.name)
        errors = trial.error(rows), trial.error_by_dimension
        tried.append(score.with_label_errors(*errors, trial.setting, rows.variance()))
    return [*tried, *untried.values()]
