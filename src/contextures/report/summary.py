"""Stage 5, summarise: the record of a fit, which the terminal, the JSON and the report render."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.sample import Sample
from contextures.core.solver import Solution
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.input import Input
from contextures.data.sequences.samples import PRETRAINED_VECTORS, baseline_features, own_groups
from contextures.encoders.encoder import Encoder
from contextures.encoders.specs import format_spec
from contextures.evaluation.context_scores import ContextScore, scores_of_fit
from contextures.evaluation.examination import Examination
from contextures.evaluation.guesses import count_guesses
from contextures.evaluation.networks import group_shortcut, training_record
from contextures.evaluation.retention import measure_retention
from contextures.predictors.examples import Examples
from contextures.predictors.methods import linear_features
from contextures.predictors.stages import Fit
from contextures.runtime.notices import Notice, merged

#: Some of the summary's keys, with their values.
Sections = dict[str, Any]

#: Every summary has these keys. A job without labels, or without a test, leaves them so.
UNANSWERED: Sections = {
    "task": None,
    "labelled": 0,
    "labels_used": 0,
    "classes": None,
    "decimals": None,
    "saved": None,
    "random_labels": None,
    "skipped_rows": 0,
    "leaks": [],
    "guesses": None,
    "withheld": None,
    "evaluation": None,
    "mistakes": None,
    "suspects": [],
    "importances": [],
    "trust": None,
    "learning_curve": None,
    "shares": None,
    "counting": None,
    "mix": [],
    "fine_tuning": None,
    "linear_features": None,
    "group_shortcut": None,
    "kept": None,
    "filled": None,
}


def sections_of_fit(fit: Fit, given: Examples) -> Sections:
    """`given` has all the labels, of which a time limit may have left the fit fewer."""
    model, data, sample = fit.model, given.data, fit.candidates.sample
    is_random = fit.examples.of_labelled(given.is_random)
    sections = _of_any_encoder(model.encoder, data, sample, scores_of_fit(fit))
    sections |= {
        "training": training_record(fit, sections["training"]),
        "task": model.target.task,
        "labelled": len(given.labels) + data.n_labels_left_out(),
        "rows_used": fit.candidates.n_rows_used(),
        "labels_used": len(fit.problem.labels),
        "classes": model.target.class_counts(given.labels),
        "decimals": model.target.decimals,
        "saved": fit.settings.keep,
        "random_labels": None if is_random is None else int(is_random.sum()),
        "skipped_rows": len(given.skipped_rows()),
        "guesses": given.guesses and count_guesses(given.guesses),
        "mix": model.learners,
        "fine_tuning": fit.fine_tuning and fit.fine_tuning.record(fit.selection),
        "linear_features": linear_features(model.preparation),
        "given_contexts": fit.settings.contexts is not None,
    }
    if (groups := own_groups(sample)) is not None:
        embedding = fit.embedded(np.arange(len(data)))
        sections["group_shortcut"] = group_shortcut(sample, embedding, groups)
    return sections


def sections_of_encoder(
    encoder: Encoder, data: Input, sample: Sample, solution: Solution, scores: list[ContextScore]
) -> Sections:
    retention = measure_retention(sample, solution.embedding)
    sections = _of_any_encoder(encoder, data, sample, scores)
    sections |= {"rows_used": sample.n_inputs, "kept": retention and asdict(retention)}
    if (groups := own_groups(sample)) is not None:
        sections["group_shortcut"] = group_shortcut(sample, solution.embedding, groups)
    return sections


def _of_any_encoder(
    encoder: Encoder, data: Input, sample: Sample, scores: list[ContextScore]
) -> Sections:
    return {
        "rows": data.total_rows(),
        "context": format_spec(encoder),
        "n_components": encoder.n_components_,
        "mix_weights": getattr(encoder, "mix_weights_", None),
        "columns": encoder.preparation_.decisions(),
        "contexts": [asdict(score) for score in scores],
        "training": getattr(encoder, "training_", None),
        "usual_features": _usual_features(data, sample),
    }


def _usual_features(data: Input, sample: Sample) -> str | None:
    """Photos are held as a table of their vectors, which has no column of the user's."""
    table = data.table()
    if table is not None and (table.files is not None or table.media is not None):
        return PRETRAINED_VECTORS
    return baseline_features(sample)


def notice_records(notices: list[Notice]) -> Sections:
    """Return the keys "notices" and "notes", which holds their texts alone."""
    distinct = merged(notices)
    return {
        "notes": [notice.text for notice in distinct],
        "notices": [
            {"code": notice.code.value, "text": notice.text, "column": notice.column}
            for notice in distinct
        ],
    }


def held_out_table(examples: Examples, examination: Examination | None) -> pd.DataFrame:
    """Return each labelled row's ID or position, its label, and what the test made of that."""
    labels, ids = examples.labels, examples.ids
    table = pd.DataFrame({"label": labels.as_given()}, index=labels.rows)
    table["prediction"] = None
    table["suspicion"] = np.nan
    if examination:
        tested = examination.held.labels.rows
        predictions = examination.target.decode(examination.held.of_kept)
        # As objects, whole classes stay whole beside the gaps of the rows that were not tested.
        kind = None if predictions.dtype.kind == "f" else object
        table["prediction"] = pd.Series(predictions, tested, kind)
        table["suspicion"] = pd.Series(examination.suspicion, tested)
    if ids is None:
        table.insert(0, POSITION_COLUMN, examples.data.positions(labels.rows))
    else:
        table.insert(0, ids.name, ids.to_numpy(object)[labels.rows], allow_duplicates=True)
    return table.reset_index(drop=True)
