"""A fit, stage by stage: prepare, learn, select, and assemble the fitted model."""

from dataclasses import dataclass, replace

import numpy as np

from contextures.data.input import Input
from contextures.data.sequences.samples import model_input
from contextures.predictors import assemble, rowless
from contextures.predictors.answer_columns import without_labelled_only_columns
from contextures.predictors.examples import Examples
from contextures.predictors.familiarity import Familiarity, RowlessFamiliarity
from contextures.predictors.fine_tuning import FineTuning, announce, plan_fine_tuning
from contextures.predictors.fitted import FittedModel
from contextures.predictors.guessing import Guessing
from contextures.predictors.learn import Candidates, learn
from contextures.predictors.marks import Suspect, marking_columns, without_traces
from contextures.predictors.methods import Baselines
from contextures.predictors.prepare import Problem, Scaling, best_scaling, prepare
from contextures.predictors.select import Selection, select
from contextures.predictors.settings import Settings
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Fit:
    """What went into a fit, and what each stage returned. The test goes on from here.

    `suspects` are the columns that mark a class. `with_suspects` is the data with all of those.
    """

    examples: Examples
    settings: Settings
    problem: Problem
    scaling: Scaling
    candidates: Candidates
    selection: Selection
    model: FittedModel
    suspects: list[Suspect]
    with_suspects: Input
    fine_tuning: FineTuning | None

    def with_own_guesses(self, outputs: Array, rows: Array) -> Array:
        """Correct what the model's function gives for some input rows by any guesses of theirs."""
        guesses = self.problem.guesses
        return self.model.with_guesses(outputs, guesses and guesses[rows])

    def embedded(self, rows: Array) -> Array:
        """Return the model's embedding of some input rows."""
        prepared = model_input(self.candidates.sample, rows)
        return self.model.encoder.function_(prepared)


def fit_stages(examples: Examples, settings: Settings) -> Fit:
    """If a baseline is to be kept, the blend is still fitted, for the test to compare it with."""
    screened = without_labelled_only_columns(examples)
    suspects = marking_columns(screened)
    examples = without_traces(screened, suspects).within(settings)
    keeps_blend = settings.keep == "model"
    problem = prepare(examples, settings, None if keeps_blend else rowless.with_few_text_directions)
    all_labels = np.arange(len(problem.labels))
    baseline = (
        None if keeps_blend else Baselines(problem, settings.seed).fit(settings.keep, all_labels)
    )
    scaling = best_scaling(problem) if baseline is None else baseline.scaling
    is_dealt = examples.is_random is None and examples.times is None
    fine_tuning = plan_fine_tuning(problem, settings, shares_trainings=is_dealt)
    if fine_tuning and fine_tuning.is_planned:
        announce(fine_tuning, settings.is_tested)
        settings = replace(settings, tunes_text=True)
    candidates = learn(problem, scaling, settings)
    selection = select(candidates, settings)

    left_out = [*candidates.left_out, *(f"the {name}" for name in selection.left_out)]
    if selection.n_spared:
        left_out.append(f"the last fit, which adds {selection.n_spared:,} of the labels")
    if left_out:
        notify(Code.TIME_LIMIT, f"To keep the time limit, this fit left out {'; '.join(left_out)}.")
    if baseline is None:
        function = assemble.predicting_function(candidates, selection)
        learners = assemble.learner_records(selection)
        encoder = assemble.best_encoder(problem.data, candidates, selection, settings)
    else:  # it needs no training rows, so the model keeps none
        function = baseline.function
        learners = [assemble.baseline_record(settings.keep)]
        encoder = rowless.linear_encoder(problem.data, candidates, settings)
    kind = Familiarity if keeps_blend else RowlessFamiliarity
    target = problem.labels.target
    model = FittedModel(
        preparation=candidates.preparation,
        function=function,
        encoder=encoder,
        learners=learners,
        target=target.answering_for(target.default_metric, selection.held_out()),
        familiarity=assemble.familiarity(problem, scaling, candidates, kind),
        record=None,
        id_column=examples.id_column,
        guessing=Guessing.of(selection.corrections) if keeps_blend else None,
    )
    return Fit(
        examples,
        settings,
        problem,
        scaling,
        candidates,
        selection,
        model,
        suspects,
        screened.data,
        fine_tuning,
    )
