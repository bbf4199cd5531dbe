"""What a trained network is compared with, and the shortcut that it may have taken."""

from dataclasses import replace
from typing import Any

import numpy as np

from contextures.core.kernels import mean_squared_spread
from contextures.core.maps import RowMap
from contextures.core.sample import Sample
from contextures.data.sequences.samples import model_input
from contextures.learning.folds import Fold
from contextures.learning.ridge import tune_features, tune_kernel
from contextures.predictors import baselines
from contextures.predictors.assemble import best_contexture
from contextures.predictors.defaults import CHOICE_LABELS
from contextures.predictors.stages import Fit
from contextures.runtime.budget import Budget
from contextures.runtime.progress import listening, stage
from contextures.runtime.types import Array, Matrix, inner_products

_MOST_SUPERVISED_STEPS = 400  # few labels are fitted by then
_SHORTCUT_ROWS = 1000  # naming the groups costs the cube of the rows


def network_rivals(fit: Fit, folds: list[Fold], budget: Budget) -> list[dict[str, Array]]:
    """For each fold, give the linear baseline three versions of a network's features.

    They are those of the trained "network", of the same one "untrained", and of the same one
    "supervised" by the fold's training labels. The list is empty if no network offers them.
    """
    solutions = [learner.solution for learner in fit.candidates.contextures]
    solution = next((each for each in solutions if each and each.supervised), None)
    if solution is None or solution.supervised is None or solution.untrained is None:
        return []
    rows = fit.candidates.labelled
    inputs = model_input(fit.candidates.sample, rows.labels.rows)
    features = {
        "network": solution.embedding[rows.labels.rows] * solution.spectrum.singular_values,
        "untrained": solution.untrained(inputs),
    }
    steps = min(_MOST_SUPERVISED_STEPS, solution.details["training"]["steps"])
    results: list[dict[str, Array]] = []
    with stage("Training the same network with supervision", len(folds)) as advance:
        for train, test in folds:
            seconds = budget.seconds_for_each_rival(len(folds) - len(results))
            with listening(None):
                supervised = solution.supervised(rows.labels[train], steps, seconds)
            features["supervised"] = supervised(inputs)
            versions = {name: replace(rows, X=each) for name, each in features.items()}
            results.append(
                {name: baselines.linear([(v[train], v[test])]) for name, v in versions.items()}
            )
            advance()
    return results


def training_record(fit: Fit, encoder_record: dict[str, Any] | None) -> dict[str, Any] | None:
    """Add to a network's record the error of one ridge probe on it, trained and untrained."""
    solution = best_contexture(fit.candidates, fit.selection).solution
    if encoder_record is None or solution is None or solution.untrained is None:
        return encoder_record
    if solution.supervised:  # the test itself compares these, with intervals
        return encoder_record
    rows = fit.candidates.labelled.at_most(CHOICE_LABELS)

    def probe_error(function: RowMap) -> float:
        features = function(rows.X)
        features = (features - features.mean(axis=0)) / np.sqrt(mean_squared_spread(features))
        error = tune_features(features, rows.centred, rows.groups).error
        return error / fit.selection.judged_on.variance()

    return encoder_record | {
        "probe_error": probe_error(solution.function),
        "untrained_probe_error": probe_error(solution.untrained),
    }


def group_shortcut(sample: Sample, embedding: Array, groups: Array) -> dict[str, Any] | None:
    """Measure how well a row's group is named from its embedding, and from its usual features."""
    rows = sample.rng("shortcut").permutation(len(embedding))[:_SHORTCUT_ROWS]
    members = groups[rows, None] == np.unique(groups[rows])
    n_groups = members.shape[1]
    if not 1 < n_groups <= len(rows) / 2:
        return None
    return {
        "groups": n_groups,
        "embedding": _left_out_accuracy(embedding[rows], members),
        "usual_features": _left_out_accuracy(sample.rows[rows], members),
        "chance": float(members.mean(axis=0).max()),
    }


def _left_out_accuracy(features: Matrix, members: Array) -> float:
    gram = inner_products(features, features).astype(np.float64)
    gram += gram.mean() - gram.mean(axis=0) - gram.mean(axis=1)[:, None]
    shares = members.mean(axis=0)
    scores = tune_kernel(gram / max(gram.diagonal().mean(), 1e-12), members - shares).held_out
    return float(np.mean((scores + shares).argmax(axis=1) == members.argmax(axis=1)))
