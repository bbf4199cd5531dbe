"""The main job without labels: choose a context and a width, and learn that encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

from contextures.contexts import Neighbors
from contextures.core.context import Trait
from contextures.core.sample import Sample
from contextures.core.solver import Solution
from contextures.data.dataset import Dataset
from contextures.data.input import Input
from contextures.data.kinds import as_input
from contextures.encoders import thinning
from contextures.encoders.concatenation import default_mix
from contextures.encoders.context_encoder import ContextEncoder, any_has
from contextures.encoders.dimension import NETWORK_COMPONENTS, USUAL_COMPONENTS
from contextures.encoders.encoder import Encoder, check_distinct_rows, fit_encoder
from contextures.encoders.remedies import with_remedy
from contextures.encoders.specs import format_spec, parse_spec
from contextures.evaluation.context_scores import ContextScore, describe
from contextures.evaluation.ranking import score_contexts
from contextures.report.picture import PICTURED_ROWS, Picture
from contextures.report.review import Review, Section, section_of_clusters
from contextures.report.summary import sections_of_encoder
from contextures.runtime.advice import (
    in_lines,
    rerun,
    retry,
)
from contextures.runtime.budget import Budget
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, announce, holding, notify
from contextures.runtime.progress import stage
from contextures.solvers.anchors import Anchors
from contextures.solvers.choice import as_solver, before_full_training
from contextures.workflows.job import Job
from contextures.workflows.results import FitResult


@dataclass(frozen=True)
class EncoderRequest:
    """The contexts to choose among, if any, and the arguments of the encoder to learn."""

    contexts: Sequence[Any]
    n_components: int | None = None
    shared: dict[str, Any] = field(default_factory=dict)


def learn_without_labels(
    request: EncoderRequest, dataset: Dataset, groups: Any, job: Job, id_column: str | None = None
) -> FitResult:
    budget = job.budget
    if any_has(request.contexts, Trait.LABELS):
        raise InputError(f"A context that learns from labels needs {argument('y')}.")
    data = as_input(dataset.X, any_has(request.contexts, Trait.SEQUENCES), groups)
    context, scores = _best_context(request, data, budget)
    encoder = _encoder(context, request, data)
    seconds = budget.seconds_for_each_network(encoder.count_networks(), labels_follow=False)
    encoder = encoder.with_solvers(job.training.within(seconds).applied)
    name = format_spec(encoder)
    with stage(f"Learning {name}"), holding() as notices:
        sample, solution = fit_encoder(
            encoder, thinning.input_for_time_limit(data, encoder, budget), id_column=id_column
        )
    for notice in notices:
        if request.n_components or notice.code != Code.FEWER_COMPONENTS:  # else we chose the width
            announce(with_remedy(notice, encoder))
    if not encoder.n_components_:
        check_distinct_rows(sample)
        isolated = [each for each in solution.notices if each.code == Code.ISOLATED_ROWS]
        causes = [each.text for each in [solution.notices[-1], *isolated]]
        default = retry("Or take the default context", contexts=None) if request.contexts else ""
        raise InputError(in_lines(*causes, default))
    scores = scores or [describe(name, encoder, solution)]
    review = Review([_clusters(encoder, data, sample, solution)], dataset.ids)
    picture = Picture(solution.embedding[thinning.spread_rows(len(sample), PICTURED_ROWS)])
    summary = job.summary(sections_of_encoder(encoder, data, sample, solution, scores))
    return FitResult(encoder, summary, None, picture, review)


def _clusters(encoder: Encoder, data: Input, sample: Sample, solution: Solution) -> Section:
    rows = thinning.spread_rows(len(data), PICTURED_ROWS)
    if sample.partitions is None and sample.n_inputs == len(data):
        return section_of_clusters(data, rows, solution.embedding[sample.inverse[rows]])
    with holding():  # on a cluster, or under a time limit, the sample holds other rows
        return section_of_clusters(data, rows, encoder.transform(data.rows[rows]))


def _best_context(
    request: EncoderRequest, data: Input, budget: Budget
) -> tuple[Any, list[ContextScore]]:
    """Return the context to learn, and the scores of the contexts if they had to be ranked."""
    solver = request.shared.get("solver", "auto")
    if len(request.contexts) == 1:
        return request.contexts[0], []
    if not request.contexts:
        return _default(data, request), []
    arguments = {**request.shared, "solver": before_full_training(solver)}
    limit = budget.for_ranking().as_time_limit()
    ranking = score_contexts(data, request.contexts, time_limit=limit, **arguments)
    best = ranking.contexts[0]
    if ranking.recommended is None:
        text = f"No context is usable, and {best.context} was taken. {best.advice}"
        notify(Code.UNUSABLE_CONTEXT, in_lines(text, rerun("Or take the default", contexts=None)))
    return ranking.best, ranking.contexts


def _default(data: Input, request: EncoderRequest) -> Any:
    """Return the input's mix for an unknown target, or its network's context if one is to train."""
    solver = as_solver(request.shared.get("solver", "auto"))
    if solver.trains or data.network_use().is_needed:
        return parse_spec(data.network_use().spec)
    if isinstance(solver, Anchors):  # they serve no other context
        return Neighbors()
    some = thinning.input_for_defaults(data.local())
    with holding():  # the notices about these rows come when all are prepared
        sample = some.sample(some.preparation(request.shared.get("scale")), seed=0)
    return default_mix(data, sample)


def _encoder(context: Any, request: EncoderRequest, data: Input) -> Encoder:
    """Return the unfitted encoder of `context`. One that is an encoder already keeps its width."""
    is_encoder = isinstance(context, Encoder)
    encoder = clone(context) if is_encoder else ContextEncoder(context, USUAL_COMPONENTS)
    encoder.set_params(**request.shared)
    if request.n_components:
        return encoder.with_width(request.n_components)
    if is_encoder or not encoder.count_networks():
        return encoder
    return encoder.set_params(
        n_components="auto" if data.network_use().has_few_components else NETWORK_COMPONENTS
    )
