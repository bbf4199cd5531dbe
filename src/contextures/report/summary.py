"""Stage 5, summarise: the record of a fit, which the terminal, the JSON and the report render."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import Labels
from contextures.core.sample import Sample
from contextures.core.solver import Solution
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.input import Input
from contextures.encoders.encoder import Encoder
from contextures.encoders.model import Model
from contextures.encoders.specs import format_spec
from contextures.encoders.thinning import spread_rows
from contextures.evaluation.context_scores import ContextScore, scores_of_fit
from contextures.evaluation.examination import Examination
from contextures.evaluation.methods import linear_features
from contextures.evaluation.networks import group_shortcut, training_record
from contextures.evaluation.retention import Retention, measure_retention
from contextures.predictors.predictor import Fit, Predictor
from contextures.report.answers import answers
from contextures.report.picture import PICTURED_LABELS, PICTURED_ROWS, Picture
from contextures.report.review import MOST_SUSPECTS, Section, section_of_clusters, sections_of_fit
from contextures.runtime.notices import Notice, holding, merged
from contextures.runtime.types import Array
from contextures.runtime.version import VERSION
from contextures.store.runs import plain


@dataclass(frozen=True)
class Names:
    """What the user calls the data, the target, the groups and the times, where that is known."""

    data: str | None = None
    target: str | None = None
    group: str | None = None
    forward: str | None = None


@dataclass(frozen=True)
class Findings:
    """What a job measured. `retention` needs no labels, and the fields after it do."""

    model: Model
    encoder: Encoder
    n_rows: int
    #: A time limit may leave out some of the rows, and some of the labels.
    n_rows_used: int
    #: Takes rows that are held here, and returns their positions among all.
    positions: Callable[[Array], Array]
    contexts: list[ContextScore]
    picture: Picture
    review: list[Section]
    training: dict[str, Any] | None
    baseline_features: str | None
    group_shortcut: dict[str, Any] | None
    retention: Retention | None = None
    linear_features: str | None = None
    labels: Labels | None = None
    examination: Examination | None = None
    #: The method that the model is, and how many labels were drawn at random if not all were.
    kept_method: str | None = None
    n_random: int | None = None
    n_labels_used: int = 0


def predictor_findings(model: Predictor, fit: Fit, examination: Examination | None) -> Findings:
    data = fit.problem.data
    sample = fit.candidates.sample
    labels = fit.problem.labels

    def embedded(rows: Any) -> Any:
        return model._function(data.model_input(sample, rows))

    shown_labels = labels[spread_rows(len(labels), PICTURED_LABELS)]
    shown_rows = spread_rows(len(data), PICTURED_ROWS)
    groups = data.own_groups(sample)
    shortcut = None
    if groups is not None:
        shortcut = group_shortcut(sample, embedded(np.arange(len(data))), groups)
    return Findings(
        model=model,
        encoder=model.encoder_,
        n_rows=data.total_rows(),
        contexts=scores_of_fit(fit),
        picture=Picture(embedded(shown_rows), embedded(shown_labels.rows), shown_labels),
        review=sections_of_fit(model, fit, examination),
        training=training_record(fit, getattr(model.encoder_, "training_", None)),
        baseline_features=data.baseline_features(sample),
        group_shortcut=shortcut,
        linear_features=linear_features(fit.candidates.preparation),
        labels=labels,
        examination=examination,
        n_rows_used=fit.candidates.n_rows_used(),
        n_labels_used=len(labels),
        positions=data.positions,
    )


def encoder_findings(
    encoder: Encoder, data: Input, sample: Sample, solution: Solution, contexts: list[ContextScore]
) -> Findings:
    groups = data.own_groups(sample)
    return Findings(
        model=encoder,
        review=[_clusters(encoder, data, sample, solution)],
        encoder=encoder,
        n_rows=data.total_rows(),
        n_rows_used=sample.n_inputs,
        positions=data.positions,
        contexts=contexts,
        picture=Picture(solution.embedding[spread_rows(len(sample), PICTURED_ROWS)]),
        training=getattr(encoder, "training_", None),
        retention=measure_retention(sample, solution.embedding),
        baseline_features=data.baseline_features(sample),
        group_shortcut=None
        if groups is None
        else group_shortcut(sample, solution.embedding, groups),
    )


def _clusters(encoder: Encoder, data: Input, sample: Sample, solution: Solution) -> Section:
    rows = spread_rows(len(data), PICTURED_ROWS)
    if sample.partitions is None and sample.n_inputs == len(data):
        return section_of_clusters(data, rows, solution.embedding[sample.inverse[rows]])
    with holding():  # on a cluster, or under a time limit, the sample holds other rows
        return section_of_clusters(data, rows, encoder.transform(data.rows[rows]))


def summarise(
    findings: Findings, names: Names, notices: list[Notice], seconds: float
) -> dict[str, Any]:
    """Return the content of summary.json."""
    labels = findings.labels
    summary = {
        "version": VERSION,
        **asdict(names),
        "task": _task(labels),
        "rows": findings.n_rows,
        "labelled": 0 if labels is None else len(labels),
        "rows_used": findings.n_rows_used,
        "labels_used": findings.n_labels_used,
        "classes": _classes(labels),
        "context": format_spec(findings.encoder),
        "n_components": findings.model.n_components_,
        "mix_weights": getattr(findings.encoder, "mix_weights_", None),
        "saved": findings.kept_method,
        "random_labels": findings.n_random,
        **_examined(findings),
        "mix": getattr(findings.model, "mix_", []),
        "columns": findings.model._preparation.decisions(),
        "contexts": [asdict(score) for score in findings.contexts],
        **notice_records(notices),
        "seconds": round(seconds, 1),
        "training": findings.training,
        "usual_features": findings.baseline_features,
        "linear_features": findings.linear_features,
        "group_shortcut": findings.group_shortcut,
        "kept": findings.retention and asdict(findings.retention),
    }
    if labels is not None:
        summary["given_contexts"] = findings.model.get_params(deep=False)["contexts"] is not None
    return {"answers": answers(summary), **summary}


def notice_records(notices: list[Notice]) -> dict[str, Any]:
    """Return the keys "notices" and "notes", which holds their texts alone."""
    distinct = merged(notices)
    return {
        "notes": [notice.text for notice in distinct],
        "notices": [
            {"code": notice.code.value, "text": notice.text, "column": notice.column}
            for notice in distinct
        ],
    }


def held_out_table(findings: Findings, ids: pd.Series | None) -> pd.DataFrame | None:
    """Return each labelled row's ID or position, its label, and what the test made of that."""
    labels = findings.labels
    if labels is None:
        return None
    table = pd.DataFrame({"label": labels.as_given()}, index=labels.rows)
    table["prediction"] = None
    table["suspicion"] = np.nan
    if findings.examination:
        outputs = findings.examination.held.of_kept
        tested = findings.examination.held.labels.rows
        table["suspicion"] = pd.Series(findings.examination.suspicion, tested)
        if labels.classes is None:
            table["prediction"] = pd.Series(outputs[:, 0], tested)
        else:
            table["prediction"] = pd.Series(labels.classes[outputs.argmax(axis=1)], tested, object)
    if ids is None:
        table.insert(0, POSITION_COLUMN, findings.positions(labels.rows))
    else:
        table.insert(0, ids.name, ids.to_numpy(object)[labels.rows], allow_duplicates=True)
    return table.reset_index(drop=True)


def _task(labels: Labels | None) -> str | None:
    if labels is None:
        return None
    return "regression" if labels.classes is None else "classification"


def _classes(labels: Labels | None) -> list[dict[str, Any]] | None:
    if labels is None or labels.classes is None:
        return None
    pairs = zip(plain(labels.classes), np.bincount(labels.values).tolist(), strict=True)
    return [{"class": name, "labels": count} for name, count in pairs]


def _examined(findings: Findings) -> dict[str, Any]:
    examination = findings.examination
    if examination is None:
        nothing = dict.fromkeys(["evaluation", "mistakes", "trust", "learning_curve"])
        return nothing | {"suspects": [], "importances": []}
    held = examination.held
    suspects = examination.suspects()
    positions = findings.positions(held.labels.rows)
    return {
        "evaluation": {
            **asdict(examination.comparison),
            "folds": len(held.plan.rounds[0]),
            "rounds": len(held.plan.rounds),
            "n_held_out": len(held.labels),
            "n_suspects": len(suspects),
            "gap": examination.gap,
        },
        "mistakes": examination.mistakes,
        "suspects": [
            {"row": int(positions[at]), "suspicion": float(examination.suspicion[at])}
            for at in suspects[:MOST_SUSPECTS]
        ],
        "importances": examination.importances,
        "trust": examination.trust,
        "learning_curve": examination.learning_curve,
    }
