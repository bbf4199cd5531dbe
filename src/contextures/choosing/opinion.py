"""What a quick version of the model makes of a pool's rows, given the labels so far."""

from dataclasses import dataclass, replace

import numpy as np

from contextures.choosing.pool import Pool
from contextures.core.labels import EncodedLabels
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learn import Candidates
from contextures.predictors.learners.in_spaces import learners_in_spaces
from contextures.predictors.learners.raw import quick_learners
from contextures.predictors.select import Selection, select
from contextures.predictors.settings import Settings
from contextures.runtime.types import Array

MOST_LABELS = 1500  # more would only slow the choice down
LEAST_GROUPS = 3
#: With fewer random labels than these, an estimate says nothing.
LEAST_RANDOM_LABELS = 10


@dataclass(frozen=True)
class Opinion:
    """The blend's `outputs` for each row of the pool, and how much its learners `disagree` there.

    `surprise` is the held-out suspicion of the label of each row in `judged`.
    """

    labelled: LabelledRows
    outputs: Array
    disagreement: Array
    judged: Array
    surprise: Array


def can_learn(pool: Pool, labels: EncodedLabels | None) -> bool:
    if labels is None or labels.are_all_alike():
        return False
    return len(np.unique(pool.copies[pool.places(labels.rows)])) >= LEAST_GROUPS


def form_opinion(pool: Pool, labels: EncodedLabels) -> Opinion:
    labelled = labelled_rows(pool, labels).at_most(MOST_LABELS)
    selection = quick_selection(pool, labelled)
    everywhere = np.arange(len(pool.rows))
    members = selection.blend.used()
    weights = np.array([member.weight for member in members])
    each = selection.learner_outputs(everywhere, pool.features(everywhere))
    outputs = np.tensordot(weights, each, 1)
    disagreement = weights @ ((each - outputs) ** 2).sum(axis=2)
    judged = selection.judged_on.labels
    held_out = selection.held_out()
    if corrections := selection.corrections:
        outputs = corrections.after_both(selection.blend.mixed(each), everywhere)
        held_out = corrections.after_both(selection.blend.held_out(), judged.rows)
    outcome = labels.target.outcome(judged.values, held_out, selection.judged_on.groups)
    surprise = outcome.suspicion()
    return Opinion(labelled, outputs, disagreement, pool.rows[judged.rows], surprise)


def labelled_rows(pool: Pool, labels: EncodedLabels) -> LabelledRows:
    local = pool.local(labels)
    return LabelledRows(pool.features(local.rows), local, pool.copies[local.rows], pool.sample.seed)


def quick_selection(pool: Pool, rows: LabelledRows) -> Selection:
    raw = [
        *learners_in_spaces(pool.data, pool.preparation, pool.sample, rows.labels, len(pool.rows)),
        *quick_learners(pool.sample.rows, pool.preparation.standardises),
    ]
    candidates = Candidates(pool.preparation, pool.sample, rows, [*pool.contextures], raw, [])
    if pool.guesses:
        candidates = replace(candidates, guidance=pool.guesses.guidance(rows.labels))
    return select(candidates, Settings(rows.seed))
