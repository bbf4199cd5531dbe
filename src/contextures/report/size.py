"""The result of `size`, in words and as a figure."""

import math
from functools import partial
from typing import Any

import numpy as np

from contextures.report.charts.axis import Axis
from contextures.report.charts.chart import Chart
from contextures.report.charts.pens import DASHED, Box, Dots, Line
from contextures.report.plots import BLUE, DOT, GREY, GUIDE, HEIGHT, ORANGE, SMALL_DOT, WIDE
from contextures.report.words import Table, answer, number, span, with_interval
from contextures.runtime.advice import (
    in_lines,
)

_HEADROOM = 1.5  # The axis ends this far above the error of one component, or of ridge.
_PALE_BLUE = "#e9eff6"
_FORECAST_CASES = ("As it is", "2× the labels", "4× the labels", "2× the rows", "4× the rows")


def error(summary: dict[str, Any], value: float) -> str:
    """Format an error in the summary's metric."""
    return f"{value:.1%}" if summary["metric"] == "error_rate" else number(value)


def _estimate(summary: dict[str, Any], key: str) -> str:
    return with_interval(summary[key], partial(error, summary))


def _metric(summary: dict[str, Any]) -> str:
    return "error rate" if summary["metric"] == "error_rate" else "mean squared error"


def answers(summary: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Answer the report's three questions."""
    trust = "no difference" if summary["assumptions_hold"] else "chance"
    return {
        "keep": answer("How many dimensions should you keep?", trust, *_to_keep(summary)),
        "ridge": answer("Does compressing beat ridge regression?", *_against_ridge(summary)),
        "collect": answer("More labels, or more rows?", trust, *_to_collect(summary)),
    }


def _to_keep(summary: dict[str, Any]) -> tuple[str, str]:
    """Return the headline and the detail on the recommended dimension."""
    detail = (
        f"A linear model on those principal components has a cross-validated {_metric(summary)} of "
        f"{_estimate(summary, 'cross_validated_error')}, and the theory predicts "
        f"{error(summary, summary['predicted_error'])}."
    )
    low, high = summary["range"]
    if low < high:
        detail += f" Anything from {low:,} to {high:,} is about as good."
    detail = in_lines(detail, summary["next_step"])
    if summary["better"] == "ridge":
        return f"All {summary['dimensions']:,}, with a ridge penalty.", (
            "That is clearly better than any cut. If you must cut, keep "
            f"{summary['recommended']:,}. {detail}"
        )
    return f"{summary['recommended']:,} of {summary['dimensions']:,}.", detail


def _against_ridge(summary: dict[str, Any]) -> tuple[str, str, str]:
    """Return the verdict, the headline and the detail on compressing against ridge."""
    verdict, headline = {
        "ridge": ("worse", "No. Tuned ridge on all dimensions is the better choice."),
        "compression": ("better", "Yes."),
        "neither": ("no difference", "No detectable difference."),
    }[summary["better"]]
    detail = f"Ridge on all {summary['dimensions']:,} has {_estimate(summary, 'ridge_error')}."
    return verdict, headline, detail


def _to_collect(summary: dict[str, Any]) -> tuple[str, str]:
    """Return the headline and the detail on what more data is worth."""
    rate = summary["rows_per_label"]
    if math.isfinite(rate):
        two_digits = float(f"{rate:.2g}")
        headline = f"One label is worth about {two_digits:,.10g} unlabelled rows."
    else:
        headline = "More unlabelled rows would add nothing."
    now, _, labels, _, rows = (error(summary, case["error"]) for case in summary["forecast"])
    ends = _span(summary, summary["forecast"][2])
    detail = (
        f"The forecast error goes from {now} to {labels} ({ends}) with four "
        f"times the labels, and to {rows} with four times the rows."
    )
    return headline, detail


def _span(summary: dict[str, Any], forecast: dict[str, Any]) -> str:
    return span(forecast, partial(error, summary))


def forecast_table(summary: dict[str, Any]) -> Table:
    """Tabulate the forecast for more labels and more rows."""
    rows = []
    for case, forecast in zip(_FORECAST_CASES, summary["forecast"], strict=True):
        counts = [f"{forecast[key]:,}" for key in ("labels", "rows", "dimension")]
        rows.append([case, *counts, error(summary, forecast["error"]), _span(summary, forecast)])
    return ["Data", "Labels", "Rows", "Dimension", f"Forecast {_metric(summary)}", "Interval"], rows


def curves(summary: dict[str, Any]) -> str:
    """Plot the predicted and cross-validated errors against the dimension."""
    sizes = np.array([point["dimension"] for point in summary["curve"]])
    predicted = np.array([point["predicted"] for point in summary["curve"]])
    tested = np.array([point["cross_validated"] for point in summary["curve"]])
    top = _HEADROOM * max(predicted[0], tested[0], summary["ridge_error"]["value"])
    is_rate = summary["metric"] == "error_rate"
    top = min(top, 1) if is_rate else top
    x = Axis.doubling([*sizes, *filter(None, [summary["peak"]])], "principal components kept")
    y = Axis.over([], _metric(summary), start=0, end=top, in_percent=is_rate)
    chart = Chart(WIDE, HEIGHT, x, y)
    chart.draw(Box(_PALE_BLUE), summary["range"], [0, y.end], "about as good")
    chart.draw(Line(BLUE), sizes, predicted, "predicted")
    chart.draw(Dots(ORANGE, SMALL_DOT), sizes, tested, "cross-validated")
    chart.draw_level(Line(GREY, dashes=DASHED), summary["ridge_error"]["value"], "ridge on all")
    chart.draw(Dots(BLUE, DOT), summary["recommended"], summary["predicted_error"], "recommended")
    if summary["peak"]:
        chart.draw(GUIDE, [summary["peak"]] * 2, [0, y.end], "interpolation peak")
    return chart.url()
