"""The result of `size`, in words and as a figure."""

import math
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from contextures.report.plots import BLUE, GREY, ORANGE, figure
from contextures.report.words import Table, answer, number


def error(summary: dict[str, Any], value: float) -> str:
    return f"{value:.1%}" if summary["metric"] == "error_rate" else number(value)


def _estimate(summary: dict[str, Any], key: str) -> str:
    value, low, high = (error(summary, summary[key][part]) for part in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def _metric(summary: dict[str, Any]) -> str:
    return "error rate" if summary["metric"] == "error_rate" else "mean squared error"


def answers(summary: dict[str, Any]) -> dict[str, dict[str, str]]:
    low, high = summary["range"]
    span = f" Anything from {low:,} to {high:,} is about as good." * (low < high)
    keep = (
        f"A linear model on those principal components has a cross-validated {_metric(summary)} of "
        f"{_estimate(summary, 'cross_validated_error')}, and the theory predicts "
        f"{error(summary, summary['predicted_error'])}.{span}"
    )
    verdict, headline = {
        "ridge": ("worse", "No. Tuned ridge on all dimensions is the better choice."),
        "compression": ("better", "Yes."),
        "neither": ("no difference", "No detectable difference."),
    }[summary["better"]]
    ridge = f"Ridge on all {summary['dimensions']:,} has {_estimate(summary, 'ridge_error')}."
    now, _, labels, _, rows = (error(summary, each["error"]) for each in summary["forecast"])
    rate = summary["rows_per_label"]
    worth = "More unlabelled rows would add nothing."
    if math.isfinite(rate):
        worth = f"One label is worth about {float(f'{rate:.2g}'):,.10g} unlabelled rows."
    outlook = (
        f"The forecast error goes from {now} to {labels} with four times the labels, and to {rows} "
        "with four times the rows."
    )
    kept = f"{summary['recommended']:,} of {summary['dimensions']:,}."
    trust = "no difference" if summary["assumptions_hold"] else "chance"
    return {
        "keep": answer("How many dimensions should you keep?", trust, kept, keep),
        "ridge": answer("Does compressing beat ridge regression?", verdict, headline, ridge),
        "collect": answer("More labels, or more rows?", trust, worth, outlook),
    }


def forecast_table(summary: dict[str, Any]) -> Table:
    cases = "As it is", "2× the labels", "4× the labels", "2× the rows", "4× the rows"
    rows = [
        [
            case,
            *(f"{f[key]:,}" for key in ("labels", "rows", "dimension")),
            error(summary, f["error"]),
        ]
        for case, f in zip(cases, summary["forecast"], strict=True)
    ]
    return ["Data", "Labels", "Rows", "Dimension", f"Forecast {_metric(summary)}"], rows


@figure(9, 3.6)
def curves(axes: Any, summary: dict[str, Any]) -> None:
    keys = "dimension", "predicted", "cross_validated"
    sizes, predicted, tested = (np.array([p[key] for p in summary["curve"]]) for key in keys)
    top = 1.5 * max(predicted[0], tested[0], summary["ridge_error"]["value"])
    axes.plot(sizes, np.minimum(predicted, 100 * top), color=BLUE, label="predicted")
    axes.plot(sizes, np.minimum(tested, 100 * top), ".", color=ORANGE, label="cross-validated")
    axes.axhline(summary["ridge_error"]["value"], color=GREY, linestyle="--", label="ridge on all")
    axes.axvspan(*summary["range"], color=BLUE, alpha=0.1, linewidth=0, label="about as good")
    axes.plot(
        summary["recommended"], summary["predicted_error"], "o", color=BLUE, label="recommended"
    )
    if summary["peak"]:
        axes.axvline(summary["peak"], color=GREY, linestyle=":", label="interpolation peak")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    if summary["metric"] == "error_rate":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        top = min(top, 1)
    axes.set(xlabel="principal components kept", ylabel=_metric(summary), ylim=(0, top))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
