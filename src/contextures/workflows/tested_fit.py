"""The main job once its input is gathered: fit the model, test it, count, and summarise."""

from dataclasses import replace

from contextures.contexts import Linear
from contextures.core.context import Trait
from contextures.encoders.context_encoder import any_has
from contextures.evaluation.examination import (
    examine,
    guessing_to_save,
    record_to_save,
    sections_of_findings,
)
from contextures.evaluation.leaks import name_leaks, names_read
from contextures.evaluation.pile import CountedPile
from contextures.evaluation.shares import sections_of_shares
from contextures.evaluation.whole_file import TestedAnswers
from contextures.predictors.examples import Examples
from contextures.predictors.learn import trains_network
from contextures.predictors.predictor import Predictor
from contextures.predictors.settings import Settings
from contextures.predictors.stages import fit_stages
from contextures.report.picture import Picture
from contextures.report.review import review_of_fit
from contextures.report.summary import held_out_table, sections_of_fit
from contextures.workflows.fit_inputs import TESTS
from contextures.workflows.job import Job
from contextures.workflows.results import FitResult


def fit_and_test(
    estimator: Predictor,
    examples: Examples,
    pile: CountedPile,
    settings: Settings,
    metric: str | None,
    job: Job,
) -> FitResult:
    metric = examples.labels.target.checked_metric(metric)
    budget = job.budget.before_report()
    for_fit = budget.for_fit_before_test(trains_network(examples.data, settings))
    settings = replace(settings, budget=for_fit, training=job.training, is_tested=True)
    fit = fit_stages(examples, settings)
    leaks = name_leaks(fit)
    examination = examine(fit, metric, budget, leaks)
    record = record_to_save(examination, leaks)
    target = examination.target if examination else fit.model.target
    guessing = guessing_to_save(fit, examination)
    fit = replace(fit, model=replace(fit.model, target=target, record=record, guessing=guessing))

    estimator.adopt(examples.data, fit.model)
    if settings.keep != "model" and any_has(settings.contexts, Trait.SIDE):
        estimator.set_params(contexts=[Linear()])  # their arguments hold something of each row
    picture, review = Picture.of(fit), review_of_fit(fit, examination, job.names.unit)
    sections = sections_of_fit(fit, examples) | (examination.sections if examination else {})
    sections |= sections_of_findings(record, leaks)
    sections |= sections_of_shares(fit, examination, pile, budget, bool(names_read(leaks)))
    held_out = held_out_table(examples, examination)
    result = FitResult(estimator, job.summary(sections), held_out, picture, review)
    if examination:
        TESTS[result] = TestedAnswers.of(examination, pile)
    return result
