"""Stage 2, learn: find the contextures of all the rows, and list the learners to try.

Nothing here reads a label's value, so what it learns serves every fold of the test.
"""

from dataclasses import dataclass
from functools import partial

from contextures.contexts import Convolution, Graph, Linear
from contextures.core.context import Context, Trait
from contextures.core.sample import Sample
from contextures.core.solver import Solver
from contextures.data.default_contexts import Purpose, on_learned_features
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.data.shapes import is_series
from contextures.encoders import thinning
from contextures.encoders.context_encoder import any_has, as_encoder, share_search
from contextures.encoders.encoder import Encoder
from contextures.encoders.specs import format_spec, parse_spec, unused_name
from contextures.encoders.stack import Stack
from contextures.encoders.thinning import Thinned
from contextures.predictors.defaults import COMPONENTS, LEAST_GAIN_OF_A_CONTEXTURE
from contextures.predictors.fallback import FallbackTrees
from contextures.predictors.guidance import Guidance
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Learner
from contextures.predictors.learners.contextures import (
    ContextureLearner,
    FixedContexture,
    LabelContexture,
)
from contextures.predictors.learners.fine_tuned import fine_tuned_learners
from contextures.predictors.learners.in_spaces import learners_in_spaces
from contextures.predictors.learners.raw import raw_learners
from contextures.predictors.learners.series import series_learners
from contextures.predictors.learners.tuned_text import TunedTextLearner, known_text_embedder
from contextures.predictors.prepare import Problem, Scaling
from contextures.predictors.settings import Settings
from contextures.predictors.student import learn_student
from contextures.runtime.errors import InputError
from contextures.runtime.progress import Advance, listening, stage
from contextures.runtime.resources import current, fits, side_by_side
from contextures.solvers.choice import as_solver, for_default_context, for_unasked_network

# A graph is also tried as this many steps along its edges, which smooth the columns.
_SMOOTHING_STEPS = (1, 3)
# Up to these sizes, contexts are learned side by side, if each thread has so much memory that no
# solver would choose otherwise for having only its share.
_MOST_ROWS_SIDE_BY_SIDE = 5000
_MOST_CELLS_SIDE_BY_SIDE = 5_000_000
_AMPLE_BYTES = 1e9


@dataclass(frozen=True)
class Candidates:
    """The learners that the labels will choose among, under one scaling of the rows.

    `left_out` names, in words, what the time limit did not allow. Any `fallback` is tried if that
    cuts a learner of trees. `drops_slow` lets the blend do without slow learners that add little.
    """

    preparation: Preparation
    sample: Sample
    labelled: LabelledRows
    contextures: list[ContextureLearner]
    raw: list[Learner]
    left_out: list[str]
    guidance: Guidance | None = None
    fallback: Learner | None = None
    drops_slow: bool = False

    def n_rows_used(self) -> int:
        """Count the input rows that the contextures were learned from."""
        return self.contextures[0].among.sample.n_inputs


def learn(problem: Problem, scaling: Scaling, settings: Settings) -> Candidates:
    sample = problem.sample
    if scaling is not problem.scalings[0]:
        sample = problem.data.sample(scaling.preparation, settings.seed)
    encoders = _with_training(_encoders(problem.data, sample, settings), settings)
    among = thinning.for_time_limit(sample, problem.labels.rows, encoders, settings.budget)
    contextures, left_out = learn_contextures(encoders, among, settings)
    if settings.contexts is None:
        _make_earn_their_time(contextures)
    network = _unasked_network(problem.data, settings)
    if network is not None:
        contextures += _of_network(network, among, settings)
    n_thinned = len(sample) - len(among.sample)
    if sample.partitions and not among.sample.partitions:
        left_out.insert(0, f"{sample.n_inputs - among.sample.n_inputs:,} of the rows")
    elif n_thinned:
        left_out.insert(0, f"{n_thinned:,} of the {len(sample):,} distinct rows")
    raw = [
        *learners_in_spaces(problem.data, scaling.preparation, sample, problem.labels),
        *raw_learners(sample.rows, scaling.preparation.standardises, len(problem.labels)),
    ]
    raw += series_learners(sample, problem.labels, contextures)
    embedder = known_text_embedder(scaling.preparation)
    if embedder and settings.tunes_text:
        texts = problem.prepared(scaling, problem.labels.rows).texts
        raw.append(TunedTextLearner(embedder, problem.labels.rows, texts))
    if settings.fine_tune:
        prepared = partial(problem.prepared, scaling)
        raw += fine_tuned_learners(contextures, scaling.preparation, prepared, settings.seed)
    width = sample.rows.shape[1] + scaling.labelled.targets.shape[1]
    for learner in (*contextures, *raw):
        if learner.is_costly:
            learner.most_labels = settings.budget.affordable_labels(width, costly=True)
    guidance = None
    if problem.guesses:
        study = partial(_guidance, problem, scaling, sample)
        guidance = settings.budget.for_further_contexts().attempt(study)
        if guidance is None:
            left_out.append("learning from the guesses of other rows")
            guidance = Guidance(problem.guesses)
    return Candidates(
        scaling.preparation,
        sample,
        scaling.labelled,
        contextures,
        raw,
        left_out,
        guidance,
        fallback=_fallback(problem, scaling.preparation),
        drops_slow=True,
    )


def _make_earn_their_time(unasked: list[ContextureLearner]) -> None:
    for learner in unasked:
        learner.is_slow = True
        if learner.context != format_spec(Linear()):
            learner.least_gain = LEAST_GAIN_OF_A_CONTEXTURE


def _fallback(problem: Problem, preparation: Preparation) -> Learner | None:
    """Texts alone, and series, have linear learners that are never cut, and that beat trees."""
    words = preparation.words
    is_text = words and (words.tell_all or words.is_embedded_alone)
    if is_text or is_series(preparation.image_shape):
        return None
    return FallbackTrees(problem.labels.target)


def _guidance(problem: Problem, scaling: Scaling, sample: Sample) -> Guidance:
    assert problem.guesses
    guessed, labelled = problem.guesses.as_labels(), problem.labels.rows
    with stage("Learning from the guesses"):
        student = learn_student(
            problem.data, scaling.preparation, sample, guessed, labelled, problem.groups
        )
    if student is None:
        return Guidance(problem.guesses)
    return Guidance(
        problem.guesses, student, labelled, student(problem.prepared(scaling, labelled))
    )


def trains_network(data: Input, settings: Settings) -> bool:
    """Say, before any work, whether learning will train a network."""
    if settings.contexts is None:
        asked = as_solver(settings.solver).trains or data.network_use().is_needed
        return asked or _unasked_network(data, settings) is not None
    encoders = [as_encoder(context, solver=settings.solver) for context in settings.contexts]
    return any(encoder.count_networks() for encoder in encoders)


def _encoders(data: Input, sample: Sample, settings: Settings) -> list[Encoder]:
    """Return the encoders of the user's contexts, or else of the input's default ones."""
    width = _width(settings)
    solver = settings.solver
    if settings.contexts is not None:
        contexts = [*settings.contexts, *_smoothings(list(settings.contexts))]
        encoders = [as_encoder(context, width, solver) for context in contexts]
        if settings.n_components is None:
            return encoders
        return [each.with_width(width) if each.is_weighted() else each for each in encoders]
    if as_solver(solver).trains:
        return [as_encoder(parse_spec(data.network_use().spec), width, solver)]
    return default_encoders(data.contexts(sample, Purpose.MODEL), sample, width, solver)


def default_encoders(
    contexts: list[Context], sample: Sample, width: int, solver: str | Solver
) -> list[Encoder]:
    """Return the encoders of contexts that we chose, and the user did not."""
    return [
        as_encoder(context, width, for_default_context(solver, context, sample, width))
        for context in contexts
    ]


def _unasked_network(data: Input, settings: Settings) -> Encoder | None:
    """Return the network that a model with default contexts tries too, if there is time for one."""
    if settings.contexts is not None or not settings.budget.allows_unasked_network():
        return None
    solver = for_unasked_network(settings.solver) if data.network_use().is_worth_trying else None
    return (
        None
        if solver is None
        else as_encoder(parse_spec(data.network_use().spec), _width(settings), solver)
    )


def _of_network(network: Encoder, among: Thinned, settings: Settings) -> list[ContextureLearner]:
    """Train the network once, and probe both its features and the neighbourhoods among those."""
    (network,) = _with_training([network], settings)
    solution = network.learn(among.sample)
    learners: list[ContextureLearner] = [FixedContexture(network, among, settings.probe, solution)]
    if len(solution.spectrum):
        stack = Stack([network, on_learned_features()], _width(settings))
        stacked = stack.learn_after(solution, among.sample)
        learners.append(FixedContexture(stack, among, settings.probe, stacked))
        learners[-1].stands_apart = True
    return learners


def _width(settings: Settings) -> int:
    return max(COMPONENTS, settings.n_components or 0)


def _smoothings(contexts: list[Context | Encoder]) -> list[Context]:
    graphs = [context for context in contexts if isinstance(context, Graph)]
    return [
        Convolution([*[graph] * steps, Linear()]) for graph in graphs for steps in _SMOOTHING_STEPS
    ]


def _with_training(encoders: list[Encoder], settings: Settings) -> list[Encoder]:
    """Give each network its share of the time, and the folder for its checkpoints."""
    n_networks = sum(encoder.count_networks() for encoder in encoders)
    seconds = settings.budget.seconds_for_each_network(n_networks, labels_follow=True)
    training = settings.training.within(seconds)
    return [encoder.with_solvers(training.applied) for encoder in encoders]


def learn_contextures(
    encoders: list[Encoder], among: Thinned, settings: Settings
) -> tuple[list[ContextureLearner], list[str]]:
    """Learn each encoder that needs no labels. Return the learners, and those without time."""
    _check_usable(encoders)
    share_search(among.sample, encoders)
    learners: dict[str, ContextureLearner] = {}
    left_out = []
    budget = settings.budget
    with stage("Learning contextures", len(encoders)) as advance:
        if _suit_side_by_side(encoders, among.sample, settings):
            return _learned_side_by_side(encoders, among, settings.probe, advance), []
        for encoder in encoders:
            has_own_time = not learners or encoder.count_networks()
            learner: ContextureLearner
            solve = partial(encoder.learn, among.sample)
            if encoder.has(Trait.LABELS):
                learner = LabelContexture(encoder, among, settings.probe)
            elif solution := solve() if has_own_time else budget.attempt(solve):
                learner = FixedContexture(encoder, among, settings.probe, solution)
            else:
                left_out.append(f"the context {format_spec(encoder)}")
                continue
            learner.name = unused_name(learner.name, learners)
            learners[learner.name] = learner
            if has_own_time:
                budget = settings.budget.for_further_contexts()
            advance()
    return list(learners.values()), left_out


def _suit_side_by_side(encoders: list[Encoder], sample: Sample, settings: Settings) -> bool:
    """Say whether these are our own small problems, each of which would leave threads idle."""
    is_plain = settings.contexts is None and not any(each.count_networks() for each in encoders)
    is_small = (
        len(sample) <= _MOST_ROWS_SIDE_BY_SIDE and sample.rows.size <= _MOST_CELLS_SIDE_BY_SIDE
    )
    return (
        is_plain
        and is_small
        and not (sample.partitions or any_has(encoders, Trait.LABELS))
        and settings.budget.as_time_limit() is None
        and current().backend.on_host
        and fits(current().threads * _AMPLE_BYTES)
    )


def _learned_side_by_side(
    encoders: list[Encoder], among: Thinned, probe: str, advance: Advance
) -> list[ContextureLearner]:
    def learner_of(encoder: Encoder) -> ContextureLearner:
        with listening(None):
            solution = encoder.learn(among.sample)
        advance()
        return FixedContexture(encoder, among, probe, solution)

    learners: dict[str, ContextureLearner] = {}
    for learner in side_by_side(*(partial(learner_of, encoder) for encoder in encoders)):
        learner.name = unused_name(learner.name, learners)
        learners[learner.name] = learner
    return list(learners.values())


def _check_usable(encoders: list[Encoder]) -> None:
    if any_has(encoders, Trait.PAIRWISE):
        raise InputError("A precomputed kernel has no columns. Use ContextEncoder.")
    if any(each.has(Trait.LABELS) and each.has(Trait.SEQUENCES) for each in encoders):
        raise InputError("Give Future and a context of labels apart, not as one mix.")
