"""Ranking contexts by how well their contextures serve made-up tasks, and real labels if any."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from contextures.core.context import Context, Trait
from contextures.core.labels import (
    EncodedLabels,
    are_unlabelled,
    check_one_each,
    label_array,
    read_labels,
)
from contextures.core.sample import Sample
from contextures.core.solver import Solution, Solver
from contextures.data.default_contexts import Purpose
from contextures.data.in_memory import row_by_row
from contextures.data.input import Input
from contextures.data.kinds import as_input
from contextures.data.labels.tags_in_memory import with_tags_read
from contextures.data.sequences.samples import practice_rows
from contextures.diagnostics.compatibility import compatibility_of
from contextures.diagnostics.practice import practice_tasks, tasks_error
from contextures.diagnostics.usefulness import TAU_COMPONENTS
from contextures.encoders import thinning
from contextures.encoders.concatenation import default_mix
from contextures.encoders.context_encoder import any_has, as_encoder, share_search
from contextures.encoders.dimension import NETWORK_COMPONENTS, strongest_first
from contextures.encoders.encoder import Encoder, check_distinct_rows
from contextures.encoders.large_piles import Allowance
from contextures.encoders.pretrained import input_with_embedders, input_with_vectors
from contextures.encoders.resources import resources
from contextures.encoders.specs import format_spec, unused_name
from contextures.encoders.thinning import RANKING_ROWS
from contextures.evaluation.context_scores import ContextScore, describe
from contextures.learning.folds import group_codes, linked
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.probe import Probe
from contextures.runtime.advice.python import advising
from contextures.runtime.budget import Budget
from contextures.runtime.checks import check_count
from contextures.runtime.errors import argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import listening, stage
from contextures.runtime.resources import parallel
from contextures.runtime.seeds import RandomState, as_seed
from contextures.runtime.types import Array
from contextures.solvers.choice import for_ranking

_LEAST_ROWS = 10
_LEADING = 16  # components, whose mean variance sets the scale of a weighted embedding
_LEAST_LABELS = 5  # that an estimate of compatibility needs
_MOST_LABELS = 1000
_MOST_ROWS_FOR_ALL_COMPONENTS = 20_000  # beyond these, τ's full 513 would take minutes
# A context is vetoed if it explains under this share of what the best one does, provided that
# the best explains enough for the comparison to mean something.
_VETO_SHARE = 0.5
_LEAST_EXPLAINED_TO_VETO = 0.4
# The practice error is a rough guide, so a lone context must be this far ahead to beat the mix.
_CLEARLY_BETTER = 0.8
_MOST_TAU_RATIO = 2  # over the best τ, for an augmentation


@dataclass(frozen=True)
class Ranking:
    """`contexts` from best to worst. None is `recommended` if all are too weak or too strong."""

    contexts: list[ContextScore]
    recommended: str | None
    rows: int
    rows_used: int

    @property
    def best(self) -> Any:
        """The first context itself."""
        return vars(self)["_best"]


@advising()
@row_by_row("X", "y", "groups", "contexts")
def score_contexts(
    X: Any,
    contexts: Sequence[Any] | Mapping[str, Any] | None = None,
    y: Any = None,
    *,
    classify: bool | None = None,
    groups: Any = None,
    max_rows: int | None = None,
    time_limit: float | None = None,
    solver: str | Solver = "auto",
    scale: bool | None = None,
    device: str = "cpu",
    memory: float | str | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    pretrained: Any = "auto",
) -> Ranking:
    """Rank contexts by their practice error: how well they serve made-up tasks on the rows.

    With labels, those decide instead. Contexts that are too weak or too strong rank last. Those of
    images and `Future` each train a network briefly.

    Parameters
    ----------
    X : table, matrix, list of texts or Sequences
        The rows.
    contexts : list or dict of Context, optional
        A dict gives them names. By default, a range of `Neighbors` and `RBF`, and the mix that
        `fit` learns without labels. That is recommended unless another is clearly better.
    y : array-like of shape (n_rows,), optional
        Labels, with NaN or None for none. They add each context's error and compatibility, and
        set the order. A context that erases the target is `vetoed`.
    classify : bool, optional
        Whether the labels are classes. By default, text and up to 20 whole numbers that repeat are.
    groups : array-like of shape (n_rows,), optional
        The labelled rows of one group are held out together.
    max_rows : int, optional
        The most distinct rows to learn each context from, unless one holds side data. By default
        2,000.
    time_limit : float, optional
        Seconds after which no further context is started.
    solver, scale, device, memory, n_jobs, random_state, pretrained
        As for `ContextEncoder`.

    Returns
    -------
    Ranking
        `contexts` has a record for each, `recommended` is a name, and `best` the context itself.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from contextures import score_contexts
    >>> from contextures.contexts import RBF, Neighbors
    >>> X, _ = make_moons(300, noise=0.05, random_state=0)
    >>> score_contexts(X, [RBF(1e-9), Neighbors(30)]).recommended
    'neighbors:k=30'
    """
    budget = Budget.of(time_limit)
    most = RANKING_ROWS
    if max_rows is not None:
        most = check_count(argument("max_rows"), max_rows, _LEAST_ROWS)
    named = _by_name(contexts or [])
    y = with_tags_read(y)
    with resources(device, memory, n_jobs):
        data = as_input(X, any_has(named.values(), Trait.SEQUENCES), groups)
        data = data.local() if y is None else data.for_labels()
        if y is not None:
            check_one_each("y", y, len(data))
        if not isinstance(X, Input):  # ours has its vectors already
            data = input_with_embedders(data, pretrained, named.values(), solver)
            data, y, groups = _embedded(data, y, groups, Allowance(budget, named.values()))
        merge = not any_has(named.values(), Trait.PAIRWISE)
        whole = data.sample(data.preparation(scale), as_seed(random_state), merge)
        check_distinct_rows(whole)
        mix = None if named else default_mix(data, whole)
        named = named or _by_name([*([mix] if mix else []), *data.contexts(whole, Purpose.RANKING)])
        labels = None
        if y is not None:
            labels = read_labels(y, classify)
        sample = thinning.for_ranking(whole, labels, map(as_encoder, named.values()), most)
        encoders = {name: _encoder(each, whole, sample, solver) for name, each in named.items()}
        scorer = _Scorer(data, whole, sample, _labelled_rows(whole, labels, groups))
        scores = _in_order(_with_vetoes(scorer.score_all(encoders, budget)), encoders)
    if mix and all(score.label_error is None for score in scores):
        scores = _with_mix_first(scores, format_spec(mix))
    best = scores[0]
    ranking = Ranking(scores, best.context if best.usable else None, len(data), len(sample))
    vars(ranking)["_best"] = named[best.context]  # no field, so that it stays out of the JSON
    return ranking


def _by_name(contexts: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(contexts, Mapping):
        return dict(contexts)
    named: dict[str, Any] = {}
    for context in contexts:
        named[unused_name(format_spec(context), named)] = context
    return named


def _embedded(data: Input, y: Any, groups: Any, allowance: Allowance) -> tuple[Input, Any, Any]:
    """Embed the rows that there is time for, and return those with their labels and groups."""
    is_labelled = None if y is None else ~are_unlabelled(np.ravel(label_array(y)))
    part = input_with_vectors(data, allowance, is_labelled)
    if len(part) == len(data):
        return part, y, groups
    kept = part.positions(np.arange(len(part)))
    y = None if y is None else label_array(y)[kept]
    return part, y, None if groups is None else group_codes(groups)[kept]


def _encoder(context: Any, whole: Sample, sample: Sample, solver: str | Solver) -> Encoder:
    """Return the encoder that behaves on `sample` as `context` would on the `whole`."""
    if isinstance(context, Context) and len(sample) < len(whole):
        context = context.on_fraction(len(sample) / len(whole))
    trains = as_encoder(context, solver=solver).count_networks()
    is_costly = trains or len(sample) > _MOST_ROWS_FOR_ALL_COMPONENTS
    width = NETWORK_COMPONENTS + 1 if is_costly else TAU_COMPONENTS  # τ looks one component ahead
    return as_encoder(context, width, solver).with_solvers(for_ranking)


def _labelled_rows(whole: Sample, labels: EncodedLabels | None, groups: Any) -> LabelledRows | None:
    """Return the labels to judge by, or None if they are too few or all the same."""
    if labels is None or len(labels) < _LEAST_LABELS:
        return None
    position: Array = whole.inverse[labels.rows]
    together = position if groups is None else linked(position, group_codes(groups)[labels.rows])
    rows = LabelledRows(whole.rows[position], labels, together, whole.seed).at_most(_MOST_LABELS)
    return None if rows.labels.are_all_alike() else rows


def _with_vetoes(scores: list[ContextScore]) -> list[ContextScore]:
    explained = [1 - score.label_error for score in scores if score.label_error is not None]
    if max(explained, default=0) <= _LEAST_EXPLAINED_TO_VETO:
        return scores
    least = _VETO_SHARE * max(explained)

    def judged(score: ContextScore) -> ContextScore:
        if score.label_error is None or 1 - score.label_error >= least:
            return score
        advice = "It erases much of the target, which another context keeps."
        return replace(score, vetoed=True, advice=advice)

    return [judged(score) for score in scores]


def _in_order(scores: list[ContextScore], encoders: dict[str, Encoder]) -> list[ContextScore]:
    # The mildest augmentation always keeps the pixels best, so τ must tell if it is too mild.
    most_tau = math.inf
    if all(e.has(Trait.NETWORK) and not e.has(Trait.SEQUENCES) for e in encoders.values()):
        most_tau = _MOST_TAU_RATIO * min(score.tau or math.inf for score in scores)

    def rank(score: ContextScore) -> tuple[Any, ...]:
        on_labels = math.inf if score.label_error is None else score.label_error
        return not score.usable, on_labels, (score.tau or 0) > most_tau, score.score

    return sorted(scores, key=rank)


def _with_mix_first(scores: list[ContextScore], mix: str) -> list[ContextScore]:
    """Put the default mix first, unless the best context's practice error is clearly lower."""
    of_mix = next(score for score in scores if score.context == mix)
    if (scores[0].score or 0) < _CLEARLY_BETTER * (of_mix.score or 0):
        return scores
    return [of_mix, *(score for score in scores if score is not of_mix)]


class _Scorer:
    """Learns contexts on `sample`, a part of the `whole`, and tries them on the same tasks."""

    def __init__(
        self, data: Input, whole: Sample, sample: Sample, labelled: LabelledRows | None
    ) -> None:
        self.data = data
        self.whole = whole
        self.sample = sample
        self.labelled = labelled
        self.practised = sample.rng("practice").permutation(sample.inverse)[:RANKING_ROWS]
        features, sources = practice_rows(sample, self.practised)
        self.tasks = practice_tasks(features, sources, sample.rng("tasks"))

    def score_all(self, encoders: dict[str, Encoder], budget: Budget) -> list[ContextScore]:
        share_search(self.sample, encoders.values())
        self.sample.shared.keeps_distances = True
        first = next(iter(encoders))

        def attempt(name: str) -> ContextScore | None:
            if name != first and budget.is_spent():
                return None
            with listening(None):
                score = self._score(name, encoders[name])
            advance()
            return score

        # Large samples and networks need all the threads and the memory for one context.
        trains = any(encoder.count_networks() for encoder in encoders.values())
        side_by_side = len(self.sample) <= 2 * RANKING_ROWS and not trains
        with stage("Scoring contexts", len(encoders)) as advance:
            attempts = parallel(attempt, encoders) if side_by_side else map(attempt, encoders)
            scores = [score for score in attempts if score]
        n_late = len(encoders) - len(scores)
        if n_late:
            notify(Code.TIME_LIMIT, f"To keep the time limit, {n_late} contexts were not scored.")
        return scores

    def _score(self, name: str, encoder: Encoder) -> ContextScore:
        solution = encoder.learn(self.sample)
        order = strongest_first(solution)
        practised = solution.embedding[self.practised][:, order]
        if solution.is_weighted:  # the tasks' penalties are for leading components of unit variance
            practised = practised / max(practised[:, :_LEADING].std(), 1e-12)
        practice_error = tasks_error(practised, self.tasks)
        score = replace(describe(name, encoder, solution), score=practice_error)
        if self.labelled is None or encoder.has(Trait.LABELS) or not len(order):
            return score  # a context that has seen the labels cannot be judged on them
        return self._with_labels(score, encoder, solution, self.labelled)

    def _with_labels(
        self, score: ContextScore, encoder: Encoder, solution: Solution, rows: LabelledRows
    ) -> ContextScore:
        if encoder.has(Trait.SIDE):  # then no row was left out, and each has its embedding
            components = solution.embedding[self.whole.inverse[rows.labels.rows]]
        else:
            components = solution.function(rows.X)
        probe = Probe.tune(solution, components, rows, "auto")
        errors = probe.tuned.error, probe.error_by_dimension
        score = score.with_label_errors(*errors, str(probe.transform), rows.variance())
        # Compatibility is that of one operator with one label a row.
        if encoder.sole_context() is None or rows.target.takes_several:
            return score
        others = solution.embedding[self.practised]
        y = np.append(rows.labels.values, np.full(len(others), np.nan))
        together = np.vstack([components, others])
        if solution.is_weighted:
            together = together / np.maximum(solution.embedding.std(axis=0), 1e-12)
        rho = compatibility_of(together, solution.spectrum, y, rows.target.task)
        return replace(score, compatibility=asdict(rho))
