"""Bringing what an earlier release saved or pickled up to the current format.

A step rewrites one object's name and fields before the object is built, so it depends on no class.
The objects within those fields are already today's. A pickle of formats 1 to 3 does not say which
it has, so the steps up to 4 leave alone what is already as they would make it.

To change the format, raise `FORMAT_VERSION`, add a step, and write fixtures of the new version.
The earlier fixtures then test the step.
"""

import math
from collections.abc import Callable
from typing import Any

from contextures.runtime.errors import InputError
from contextures.store import xgboost_trees
from contextures.store.classes import Saved, build

FORMAT_VERSION = 4

_PREDICTOR_ARGUMENTS = {"pretrained": None, "columns": None, "fine_tune": False}
#: The fields that formats 2 and 3 added, with the values under which a model answers as before.
_ADDED_BY_3: dict[str, dict[str, Any]] = {
    "Category": {"keeps_case": False},
    "Concatenation": {"weighted": False, "total": None},
    "ContextEncoder": {"weighted": False, "columns": None},
    "ContextureClassifier": _PREDICTOR_ARGUMENTS,
    "ContextureRegressor": _PREDICTOR_ARGUMENTS,
    "Date": {"form": "date", "zoned": None},
    "Dropped": {"remedy": ""},
    "Embedder": {"version": None},
    "Layout": {"may_drop_colour": False},
    "Link": {"scales": None, "offsets": None, "passes_probabilities": False},
    "NGrams": {"has_blanks": False},
    "Pretrained": {"prefix": None, "half": False},
    "Spectrum": {"energy": None, "energy_is_bound": False},
    "Vectors": {"ngrams": None},
}


def upgraded(saved: Saved, version: int) -> Saved:
    """Return an object of format `version` in the current format."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"This model has the newer format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade contextures."
        )
    for reached, step in _STEPS.items():
        if version < reached:
            saved = _with_parts_built(step(saved), reached)
    return saved


def _with_parts_built(saved: Saved, version: int) -> Saved:
    """Build the new objects that a step to `version` has put among the fields."""
    parts = {
        name: build(upgraded(_with_parts_built(field, version), version))
        for name, field in saved.fields.items()
        if isinstance(field, Saved)
    }
    return Saved(saved.name, saved.fields | parts)


def _to_format_3(saved: Saved) -> Saved:
    """Formats 2 and 3 only added classes and fields."""
    fields = _ADDED_BY_3.get(saved.name, {}) | saved.fields
    if saved.name == "Pretrained" and "prefix" not in saved.fields:
        fields["_of_format_1"] = True
    return Saved(saved.name, fields)


def _to_format_4(saved: Saved) -> Saved:
    fields = dict(saved.fields)
    if saved.name in ("ContextEncoder", "Concatenation", "Stack"):
        fields = {"pretrained": None} | fields
    match saved.name:
        case "ContextEncoder" | "Concatenation" | "Stack" if "_function" in fields:
            fields["preparation_"] = fields.pop("_preparation")
            fields["function_"] = fields.pop("_function")
            fields["id_column_"] = fields.pop("_id_column", None)
        case "ContextureClassifier" | "ContextureRegressor" if "_predictor" in fields:
            fields["fitted_"] = _take_fitted_model(fields)
        case "Boosted":
            return xgboost_trees.predictions(fields["model"].tobytes())
        case "RoundOutputs":
            return xgboost_trees.tree_outputs(fields["model"].tobytes())
        case "Result" if "_exact" in fields:
            fields["exact"] = _summary_of_format_4(fields.pop("_exact"))
        case "CPC":
            fields = {"features": "trained"} | fields
        case "Cells":
            fields.pop("points", None)  # they follow from the index's rows
        case "Index":
            fields = {"n_groups": 0} | fields
        case "ClassRecord":
            fields = {"rarer": None} | fields
        case "Dropped":
            fields = {"quoting": ""} | fields
        case "Forest":
            fields = {"outputs": None, "absent_goes_right": None} | fields
        case "Embedder":
            fields["reading"] = "pooling" if fields["version"] is None else "modules"
        case "Pretrained":
            fields["_reading"] = "pooling" if fields.pop("_of_format_1", False) else "modules"
    return Saved(saved.name, fields)


def _summary_of_format_4(summary: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that the pages read."""
    if (trust := summary.get("trust")) and trust["threshold"]:
        summary = summary | {
            "trust": trust | {"threshold": trust["threshold"] | {"is_used": False}}
        }
    if (trust := summary.get("trust")) and (intervals := trust.get("intervals")):
        intervals = [{"miss": each["half_width"], **each} for each in intervals]
        summary = summary | {"trust": trust | {"intervals": intervals}}
    if evaluation := summary.get("evaluation"):
        summary = summary | {"evaluation": {"cut_short": [], "is_weighted": False} | evaluation}
    if contexts := summary.get("contexts"):
        summary = summary | {"contexts": list(map(_with_trust_in_tau, contexts))}
    unknown = dict.fromkeys(["decimals", "filled", "fine_tuning", "guesses", "unit", "withheld"])
    unknown |= dict.fromkeys(["shares", "counting"])
    return {**unknown, "skipped_rows": 0, "leaks": [], **summary}


def _with_trust_in_tau(context: dict[str, Any]) -> dict[str, Any]:
    """Judge a context's τ by the limits that `usefulness` has in format 4."""
    tau, values = context["tau"], context["singular_values"]
    return context | {"tau_is_trusted": tau is not None and tau < 4 and values[0] ** 2 >= 0.1}


def _take_fitted_model(fields: dict[str, Any]) -> Saved:
    """Take what a fit left out of a predictor's `fields`, and gather it in one object."""
    del fields["_function"], fields["n_components_"]  # its encoder has these too
    if "classes_" in fields:
        target = Saved("Classes", {"classes": fields.pop("classes_"), "usual": None})
    else:
        target = Saved("Numbers", {"least": -math.inf, "decimals": None})
    fitted = {
        "preparation": fields.pop("_preparation"),
        "function": fields.pop("_predictor"),
        "encoder": fields.pop("encoder_"),
        "learners": fields.pop("mix_"),
        "target": target,
        "familiarity": fields.pop("_familiarity", None),
        "record": fields.pop("_record", None),
        "id_column": fields.pop("_id_column", None),
    }
    return Saved("FittedModel", fitted)


#: The step that reaches each version, in order.
_STEPS: dict[int, Callable[[Saved], Saved]] = {3: _to_format_3, 4: _to_format_4}
