"""The record of a fit. The terminal, summary.json and the report all render this."""

from dataclasses import asdict
from typing import Any

import numpy as np

from contextures import __version__
from contextures.estimators.jobs import Outcome
from contextures.estimators.specs import format_spec
from contextures.report.answers import answers


def fit_summary(outcome: Outcome, about: dict[str, Any], notices: list[str]) -> dict[str, Any]:
    model, labels = outcome.model, outcome.labels
    encoder = getattr(model, "encoder_", model)
    summary = {
        "version": __version__,
        **about,
        "task": None,
        "rows": outcome.n_rows,
        "labelled": 0 if labels is None else len(labels),
        "classes": None,
        "context": format_spec(encoder),
        "n_components": model.n_components_,
        "mix_weights": getattr(encoder, "mix_weights_", None),
        "evaluation": outcome.evaluation and asdict(outcome.evaluation),
        "mix": getattr(model, "mix_", []),
        "columns": model._preparation.decisions(),
        "contexts": [asdict(record) for record in outcome.contexts],
        "notes": notices,
        "seconds": round(outcome.seconds, 1),
        **outcome.details,
    }
    if labels is not None:
        summary["task"] = "regression" if labels.classes is None else "classification"
    if labels is not None and labels.classes is not None:
        counts = np.bincount(labels.values).tolist()
        pairs = zip(labels.classes.tolist(), counts, strict=True)
        summary["classes"] = [{"class": name, "labels": count} for name, count in pairs]
    return {"answers": answers(summary), **summary}
