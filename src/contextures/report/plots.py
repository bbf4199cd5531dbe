"""The reports' figures, each returned as an SVG data URL."""

import base64
import functools
import io
import math
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from contextures.core.labels import EncodedLabels
from contextures.report.picture import Picture
from contextures.report.questions import as_score
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS

_STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "contextures",
    "text.parse_math": False,  # a label with dollar signs stays text
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
}
BLUE = "#1f5fa8"
ORANGE = "#b4541a"
GREY = "#6b7280"
_LIGHT_GREY = "#b8bec8"
_LABELLED = {"s": 26, "edgecolors": "white", "linewidths": 0.5}
# Matplotlib's default cycle has ten colours, so further lines could not be told apart.
_COLOURS = 10
_MOST_LINES = _COLOURS
# Only the commonest classes are drawn, which bounds the legend's height.
_MOST_CLASSES = 18
# A line with this many points or more is drawn without markers.
_CROWDED_POINTS = 20
#: In inches. The text of a wider figure would be too small to read on a phone.
WIDE = 5.2
_LEGEND_LINE_HEIGHT = 0.2
# A line of a legend holds this many characters, of which each entry's key and gap take these.
_LEGEND_CHARACTERS = 66
_KEY_CHARACTERS = 9


def figure(width: float, height: float) -> Callable[[Callable[..., None]], Callable[..., str]]:
    """Turns a function that draws on axes into one that returns the picture."""

    def decorate(draw: Callable[..., None]) -> Callable[..., str]:
        @functools.wraps(draw)
        def render(*arguments: Any) -> str:
            with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph")
                canvas = Figure((width, height), layout="constrained")
                out = io.BytesIO()
                draw(canvas.subplots(), *arguments)
                canvas.savefig(out, format="svg", dpi=150, metadata={"Date": None})
            return "data:image/svg+xml;base64," + base64.b64encode(out.getvalue()).decode()

        return render

    return decorate


def short(text: Any, most: int = 34) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return text if len(text) <= most else text[: most - 1] + "…"


def legend(axes: Any, handles: list[Any], names: list[Any]) -> None:
    """Put the legend below the axes, where a phone has room, and make the figure taller."""
    if not handles:
        return
    names = [short(name) for name in names]
    n_columns = max(1, _LEGEND_CHARACTERS // (max(map(len, names)) + _KEY_CHARACTERS))
    canvas = axes.figure
    canvas.legend(handles, names, loc="outside lower center", ncols=n_columns)
    n_lines = math.ceil(len(names) / n_columns)
    canvas.set_figheight(canvas.get_figheight() + n_lines * _LEGEND_LINE_HEIGHT)


@figure(4.4, 3)
def calibration(axes: Any, bands: list[dict[str, Any]]) -> None:
    confidences = [band["confidence"] for band in bands]
    _with_intervals(axes, confidences, [band["accuracy"] for band in bands], BLUE)
    least = min(*confidences, *(band["accuracy"]["low"] for band in bands))
    axes.plot([least, 1], [least, 1], color=GREY, linestyle=":")
    axes.set(xlabel="the model's confidence", ylabel="share that is right")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


@figure(4.4, 3)
def residuals(axes: Any, bands: list[dict[str, Any]]) -> None:
    predictions = [band["prediction"] for band in bands]
    _with_intervals(axes, predictions, [band | {"value": band["mean"]} for band in bands], BLUE)
    axes.axhline(0, color=GREY, linestyle=":")
    axes.set(xlabel="prediction", ylabel="label less prediction")
    axes.locator_params(nbins=5)


@figure(4.4, 3)
def learning_curve(axes: Any, curve: dict[str, Any], metric: str) -> None:
    for key, colour, name in (("points", BLUE, "measured"), ("forecast", ORANGE, "forecast")):
        sizes = [point["labels"] for point in curve[key]]
        scores = [as_score(metric, point["error"]) for point in curve[key]]
        _with_intervals(axes, sizes, scores, colour).set_label(name)
    axes.set_xscale("log")
    sizes = [point["labels"] for point in (*curve["points"], *curve["forecast"])]
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.set(xlabel="labels", ylabel=METRICS[metric].title)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    if METRICS[metric].percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _with_intervals(axes: Any, xs: list[float], estimates: list[Any], colour: str) -> Any:
    lows, values, highs = ([each[key] for each in estimates] for key in ("low", "value", "high"))
    axes.vlines(xs, lows, highs, color=colour, alpha=0.4, linewidth=3)
    return axes.plot(xs, values, marker="o", color=colour)[0]


@figure(WIDE, 2.8)
def spectra(axes: Any, contexts: list[dict[str, Any]]) -> None:
    shown = [context for context in contexts if context["singular_values"]][:_MOST_LINES]
    lines = []
    for context in shown:
        values = sorted(context["singular_values"], reverse=True)
        marker = "." if len(values) < _CROWDED_POINTS else ""
        lines += axes.plot(range(1, len(values) + 1), values, marker=marker)
    axes.set(xlabel="component", ylabel="singular value", ylim=(0, 1.03))
    legend(axes, lines, [context["context"] for context in shown])


@figure(WIDE, 2.8)
def dimensions(axes: Any, contexts: list[dict[str, Any]]) -> None:
    shown = [context for context in contexts if context["singular_values"]][:_MOST_LINES]
    curves = [context["error_by_dimension"] for context in shown]
    lines = [axes.plot(list(curve), list(curve.values()), marker="o")[0] for curve in curves]
    axes.axhline(1, color=GREY, linestyle=":")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.set(xlabel="components kept", ylabel="error on held-out labels", ylim=(0, None))
    legend(axes, lines, [context["context"] for context in shown])


def _plane(Z: Any) -> Any:
    """Return the first two components, with zeros for any that is missing."""
    return np.pad(Z, [(0, 0), (0, 2)])[:, :2].T


def _rows(axes: Any, picture: Picture, colour: str = _LIGHT_GREY) -> Any:
    axes.set(xlabel="z1", ylabel="z2")
    return axes.scatter(*_plane(picture.rows), s=5, c=colour, linewidths=0, rasterized=True)


@figure(WIDE, 3.8)
def embedding(axes: Any, picture: Picture) -> None:
    _rows(axes, picture, BLUE)


@figure(WIDE, 3.8)
def embedding_by_number(
    axes: Any, picture: Picture, labels: EncodedLabels, name: str | None
) -> None:
    _rows(axes, picture)
    dots = axes.scatter(*_plane(picture.labelled), c=labels.values, rasterized=True, **_LABELLED)
    axes.figure.colorbar(dots, label=short(name or "label"))


@figure(WIDE, 3.8)
def embedding_by_class(axes: Any, picture: Picture, labels: EncodedLabels) -> None:
    _by_class(axes, picture, labels.values, labels.target.classes)


@figure(WIDE, 3.8)
def embedding_by_tag(axes: Any, picture: Picture, labels: EncodedLabels) -> None:
    """A row takes the colour of its commonest tag. One that all rows have comes last."""
    counts = labels.values.sum(axis=0)
    merits = labels.values * np.where(counts < len(labels), 1 + counts, 1)
    merits = np.column_stack([np.zeros(len(labels)), merits])
    _by_class(axes, picture, merits.argmax(axis=1), np.array(["no tag", *labels.target.classes]))


def _by_class(axes: Any, picture: Picture, codes: Array, names: Array) -> None:
    grey = _rows(axes, picture)
    counts = np.bincount(codes)
    n_shown = min(_MOST_CLASSES, np.count_nonzero(counts))
    common = np.sort(np.argsort(-counts, kind="stable")[:n_shown])
    handles = [
        axes.scatter(
            *_plane(picture.labelled)[:, codes == code],
            color=f"C{i % _COLOURS}",
            marker="o" if i < _COLOURS else "s",
            **_LABELLED,
        )
        for i, code in enumerate(common)
    ]
    legend(axes, [*handles, grey], [*names[common], "other rows"])


@figure(WIDE, 2.8)
def correlations(axes: Any, values: list[float]) -> None:
    axes.plot(range(1, len(values) + 1), values, marker=".", color=BLUE)
    axes.set(xlabel="direction", ylabel="canonical correlation", ylim=(0, 1.03))


@figure(WIDE, 2.8)
def training(axes: Any, history: list[dict[str, Any]]) -> None:
    lines = []
    names = {"trained": "training rows", "held_out": "held-out rows", "loss": "loss (right axis)"}
    for key, colour in zip(names, (BLUE, ORANGE, GREY), strict=True):
        points = [(check["step"], check[key]) for check in history if check[key] is not None]
        panel = axes.twinx() if key == "loss" else axes
        style = ":" if key == "loss" else "-"
        lines += panel.plot(*np.reshape(points, (-1, 2)).T, style, color=colour, marker=".")
    axes.set(xlabel="step", ylabel="agreement")
    legend(axes, lines, list(names.values()))
