"""From a selection to the parts of a fitted model: its function, its encoder and its learners."""

from typing import Any

from sklearn.base import clone

from contextures.core.maps import RowMap, narrowed
from contextures.core.solver import Solution
from contextures.data.input import Input
from contextures.encoders.dimension import leading
from contextures.encoders.encoder import Encoder
from contextures.encoders.remedies import with_remedy
from contextures.predictors.defaults import CHOICE_LABELS
from contextures.predictors.familiarity import DESCRIBED_ROWS, BaseFamiliarity
from contextures.predictors.learn import Candidates
from contextures.predictors.learners.contextures import ContextureLearner
from contextures.predictors.prepare import Problem, Scaling
from contextures.predictors.select import FoldSelection, Selection
from contextures.predictors.settings import Settings
from contextures.runtime.errors import counted
from contextures.runtime.notices import Code, announce, notify

#: A contexture's other notices only explain its rank, but these call for the user's action.
_NOTICES_OF_TRAINING = (Code.TRAINING_FAILED, Code.SHORTCUT, Code.SHORT_SEQUENCES)


def predicting_function(candidates: Candidates, selection: Selection | FoldSelection) -> RowMap:
    """Return the blend, as a function of what the preparation makes of new rows."""
    functions = {}
    for member in selection.blend.used():
        function = narrowed(selection.heads[member.name].function)
        if not member.trial.learner.takes_prepared:
            function = candidates.preparation.on_features(function)
        functions[member.name] = function
    blend = selection.blend.function(functions)
    return selection.corrections.function(blend) if selection.corrections else blend


def familiarity(
    problem: Problem,
    scaling: Scaling,
    candidates: Candidates,
    kind: type[BaseFamiliarity],
) -> BaseFamiliarity:
    """Describe the training rows, labelled or not."""
    some = candidates.sample.rng("familiarity").permutation(len(problem.data))[:DESCRIBED_ROWS]
    described = problem.prepared(scaling, some)
    return kind.of(scaling.preparation, candidates.sample.rows, described)


def learner_records(selection: Selection) -> list[dict[str, Any]]:
    """Describe each learner of the blend, as `mix_` does."""
    return [
        {
            "part": member.name,
            "context": member.trial.learner.context,
            "setting": member.trial.setting,
            "uses_unlabelled": member.trial.learner.uses_unlabelled,
            "weight": member.weight,
            "alone": member.alone,
            "without": member.without,
        }
        for member in selection.blend.members
    ]


def baseline_record(method: str) -> dict[str, Any]:
    """Describe a baseline that stands in the blend's place, as its one learner."""
    known = {"part": f"{method} baseline", "setting": "", "uses_unlabelled": False, "weight": 1.0}
    return known | dict.fromkeys(["context", "alone", "without"])


def best_contexture(candidates: Candidates, selection: Selection) -> ContextureLearner:
    """Return the contexture that served the labels best, or the first if none could be tried."""
    ranked = [trial.learner for trial in selection.contexture_trials]
    tried = [learner for learner in ranked if isinstance(learner, ContextureLearner)]
    return (tried or candidates.contextures)[0]


def best_encoder(
    data: Input, candidates: Candidates, selection: Selection, settings: Settings
) -> Encoder:
    """Return the fitted encoder of the best contexture, cut to the components that are wanted."""
    learner = best_contexture(candidates, selection)
    solution = _cut_to_width(learner, candidates, settings.n_components)
    for notice in solution.notices:
        if notice.code in _NOTICES_OF_TRAINING:
            announce(with_remedy(notice, learner.encoder))
    encoder = clone(learner.encoder).set_params(random_state=settings.seed)
    encoder.adopt(data, candidates.preparation, solution)
    return encoder


def _cut_to_width(
    learner: ContextureLearner, candidates: Candidates, width: int | None
) -> Solution:
    """Keep `width` components, or without one as many as the labels' best probe draws on."""
    solution, position = learner.solve(candidates.labelled)
    found = len(solution.spectrum)
    if width is None and found:
        rows = candidates.labelled.at_most(CHOICE_LABELS)
        width = learner.tuned_probe(solution, position, rows).dimension()
    elif width and width > found:
        text = f"{learner.context} has only {counted(found, 'component')}, not {width}."
        notify(Code.FEWER_COMPONENTS, text)
    return leading(solution, width or 0)
