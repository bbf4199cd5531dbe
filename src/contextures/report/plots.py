"""The reports' figures, each returned as an SVG data URL."""

from typing import Any

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.report.charts.axis import Axis
from contextures.report.charts.chart import Chart
from contextures.report.charts.pens import DOTTED, Dots, Line
from contextures.report.charts.svg import printable
from contextures.report.picture import Picture
from contextures.report.questions import as_score
from contextures.runtime.types import Array
from contextures.targets.metrics import METRICS

BLUE = "#1f5fa8"
ORANGE = "#b4541a"
GREY = "#6b7280"
_LIGHT_GREY = "#b8bec8"
# Tableau's ten colours. Further lines could not be told apart.
_COLOURS = (
    "#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd",
    "#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf",
)  # fmt: skip
# Red, green and blue at even steps along viridis, the scale of van der Walt and Smith.
_VIRIDIS = np.array([[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]])
_SHADES = 48
# Only the commonest classes are drawn, which bounds the legend's height.
_MOST_CLASSES = 18
# A line with this many points or more is drawn without dots.
_CROWDED_POINTS = 20
#: In points. The text of a wider figure would be too small to read on a phone.
WIDE = 374
_NARROW = 316
HEIGHT, _TALL = 170, 235
SMALL_DOT, DOT = 3.5, 6.0
_ROW_DOT, _LABEL_DOT = 2.2, 4.6
GUIDE = Line(GREY, dashes=DOTTED)
_ROOM_ABOVE_ONE = 1.03


def short(text: Any, most: int = 34) -> str:
    text = printable(str(text))
    return text if len(text) <= most else text[: most - 1] + "…"


def calibration(bands: list[dict[str, Any]]) -> str:
    confidences = [band["confidence"] for band in bands]
    accuracies = [band["accuracy"] for band in bands]
    diagonal = [min(*confidences, *_ends(accuracies)), 1]
    x = Axis.over(diagonal, "the model's confidence", in_percent=True)
    chart = Chart(_NARROW, HEIGHT, x, Axis.over(diagonal, "share that is right", in_percent=True))
    chart.draw(GUIDE, diagonal, diagonal)
    _with_intervals(chart, confidences, accuracies, BLUE)
    return chart.url()


def residuals(bands: list[dict[str, Any]]) -> str:
    predictions = [band["prediction"] for band in bands]
    means = [band | {"value": band["mean"]} for band in bands]
    y = Axis.over([0, *_ends(means)], "label less prediction")
    chart = Chart(_NARROW, HEIGHT, Axis.over(predictions, "prediction"), y)
    chart.draw_level(GUIDE, 0)
    _with_intervals(chart, predictions, means, BLUE)
    return chart.url()


def learning_curve(curve: dict[str, Any], metric: str) -> str:
    points = [*curve["points"], *curve["forecast"]]
    x = Axis.of_counts([point["labels"] for point in points], "labels")
    ends = _ends([as_score(metric, point["error"]) for point in points])
    y = Axis.over(ends, METRICS[metric].title, in_percent=METRICS[metric].percent)
    chart = Chart(_NARROW, HEIGHT, x, y)
    for key, colour, name in (("points", BLUE, "measured"), ("forecast", ORANGE, "forecast")):
        sizes = [point["labels"] for point in curve[key]]
        scores = [as_score(metric, point["error"]) for point in curve[key]]
        _with_intervals(chart, sizes, scores, colour, name)
    return chart.url()


def _ends(estimates: list[Any]) -> list[float]:
    return [each[key] for each in estimates for key in ("low", "value", "high")]


def _with_intervals(
    chart: Chart, xs: list[float], estimates: list[Any], colour: str, name: str = ""
) -> None:
    for x, each in zip(xs, estimates, strict=True):
        chart.draw(Line(colour, width=3.0, opacity=0.4), [x, x], [each["low"], each["high"]])
    chart.draw(Line(colour, DOT), xs, [each["value"] for each in estimates], name)


def _shown(contexts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [context for context in contexts if context["singular_values"]][: len(_COLOURS)]


def _falling_from_one(length: int, across: str, up: str) -> Chart:
    x = Axis.over([1, length], across, is_count=True)
    return Chart(WIDE, HEIGHT, x, Axis.over([], up, start=0, end=_ROOM_ABOVE_ONE))


def spectra(contexts: list[dict[str, Any]]) -> str:
    shown = _shown(contexts)
    longest = max((len(context["singular_values"]) for context in shown), default=1)
    chart = _falling_from_one(longest, "component", "singular value")
    for context, colour in zip(shown, _COLOURS, strict=False):
        values = sorted(context["singular_values"], reverse=True)
        pen = Line(colour, SMALL_DOT if len(values) < _CROWDED_POINTS else 0.0)
        chart.draw(pen, range(1, len(values) + 1), values, short(context["context"]))
    return chart.url()


def correlations(values: list[float]) -> str:
    chart = _falling_from_one(len(values), "direction", "canonical correlation")
    chart.draw(Line(BLUE, SMALL_DOT), range(1, len(values) + 1), values)
    return chart.url()


def dimensions(contexts: list[dict[str, Any]]) -> str:
    shown = _shown(contexts)
    curves = [context["error_by_dimension"] for context in shown]
    x = Axis.doubling([int(size) for curve in curves for size in curve], "components kept")
    errors = [error for curve in curves for error in curve.values()]
    chart = Chart(WIDE, HEIGHT, x, Axis.over([1, *errors], "error on held-out labels", start=0))
    chart.draw_level(GUIDE, 1)
    for context, curve, colour in zip(shown, curves, _COLOURS, strict=False):
        chart.draw(Line(colour, DOT), list(curve), list(curve.values()), short(context["context"]))
    return chart.url()


def _plane(Z: Any) -> Any:
    """Return the first two components, with zeros for any that is missing."""
    return np.pad(Z, [(0, 0), (0, 2)])[:, :2].T


def _chart_of_rows(picture: Picture, **options: Any) -> Chart:
    planes = [_plane(each) for each in (picture.rows, picture.labelled) if each is not None]
    xs, ys = np.hstack(planes)
    return Chart(WIDE, _TALL, Axis.over(xs, "z1"), Axis.over(ys, "z2"), **options)


def embedding(picture: Picture) -> str:
    chart = _chart_of_rows(picture)
    chart.draw(Dots(BLUE, _ROW_DOT), *_plane(picture.rows))
    return chart.url()


def embedding_by_number(picture: Picture, labels: EncodedLabels, name: str | None) -> str:
    scale = Axis.over(labels.values, short(name or "label"))
    colours = _viridis(_SHADES)
    chart = _chart_of_rows(picture, right=scale, colours=colours)
    chart.draw(Dots(_LIGHT_GREY, _ROW_DOT), *_plane(picture.rows))
    shades = (scale.shares(labels.values) * _SHADES).astype(int)
    places = _plane(picture.labelled)
    for shade in np.random.default_rng(0).permutation(_SHADES):  # neither end lies on top
        chart.draw(Dots(colours[shade], _LABEL_DOT, has_rim=True), *places[:, shades == shade])
    return chart.url()


def _viridis(count: int) -> list[str]:
    steps = np.linspace(0, len(_VIRIDIS) - 1, count)
    channels = [np.interp(steps, range(len(_VIRIDIS)), each) for each in _VIRIDIS.T]
    return ["#" + colour.tobytes().hex() for colour in np.column_stack(channels).astype(np.uint8)]


def embedding_by_class(picture: Picture, labels: EncodedLabels) -> str:
    return _by_class(picture, labels.values, labels.target.classes)


def embedding_by_tag(picture: Picture, labels: EncodedLabels) -> str:
    """A row takes the colour of its commonest tag. One that all rows have comes last."""
    counts = labels.values.sum(axis=0)
    merits = labels.values * np.where(counts < len(labels), 1 + counts, 1)
    merits = np.column_stack([np.zeros(len(labels)), merits])
    return _by_class(picture, merits.argmax(axis=1), np.array(["no tag", *labels.target.classes]))


def _by_class(picture: Picture, codes: Array, names: Array) -> str:
    chart, grey = _chart_of_rows(picture), Dots(_LIGHT_GREY, _ROW_DOT)
    chart.draw(grey, *_plane(picture.rows))
    counts = np.bincount(codes)
    n_shown = min(_MOST_CLASSES, np.count_nonzero(counts))
    for number, code in enumerate(np.sort(np.argsort(-counts, kind="stable")[:n_shown])):
        n_rounds, colour = divmod(number, len(_COLOURS))
        pen = Dots(_COLOURS[colour], _LABEL_DOT, is_square=n_rounds > 0, has_rim=True)
        xs, ys = _plane(picture.labelled)[:, codes == code]
        chart.draw(pen, xs, ys, short(names[code]))
    chart.explain(grey, "other rows")
    return chart.url()


def training(history: list[dict[str, Any]]) -> str:
    steps, trained, held_out, losses = (
        np.array([check[key] for check in history], float)
        for key in ("step", "trained", "held_out", "loss")
    )
    x, of_loss = Axis.over(steps, "step", is_count=True), Axis.over(losses, "loss")
    chart = Chart(WIDE, HEIGHT, x, Axis.over([trained, held_out], "agreement"), right=of_loss)
    chart.draw(Line(BLUE, SMALL_DOT), steps, trained, "training rows")
    chart.draw(Line(ORANGE, SMALL_DOT), steps, held_out, "held-out rows")
    chart.draw(Line(GREY, SMALL_DOT, DOTTED), steps, losses, "loss (right axis)", of_loss)
    return chart.url()
