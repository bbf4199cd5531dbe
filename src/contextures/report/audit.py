"""The result of `audit`, in words and as a figure."""

from typing import Any

import numpy as np

from contextures.diagnostics.composition.auditing import DECODABLE, LINEAR, ORTHOGONAL, ZERO_SHOT
from contextures.report.charts.axis import Axis
from contextures.report.charts.chart import Chart
from contextures.report.charts.pens import Box
from contextures.report.charts.svg import widest
from contextures.report.plots import WIDE, short
from contextures.report.words import Table, answer, span

_METHODS = {"factors": "recovered factors", "linear": "linear probes", "mlp": "MLP probes"}
# The legend's text and the colour for each status of a cell.
_STATES = {
    "seen": ("seen", "#b8c7dc"),
    "passing": (f"held out, {ZERO_SHOT:.0%} or more right", "#2f8f5b"),
    "failing": ("held out, and failing", "#d9772f"),
    "determined": ("missing, but determined", "#ffffff"),
    "undetermined": ("missing and undetermined", "#4b5260"),
}

# What each phase means, and what to do about it.
_PHASES = {
    "factored": (
        "Factored means that each factor has directions of its own, which simply add up. Next, "
        "train a linear probe for each factor, and use it on new combinations too."
    ),
    "decodable": (
        "Decodable means that each factor can be read in the combinations that were seen, but its "
        "directions depend on the other factors. Next, label some rows of every combination that "
        "matters to you, or audit an embedding that was learned from more varied data."
    ),
    "spurious": (
        "Spurious means that a factor cannot be read even in the combinations that were seen, so "
        "a model would lean on whatever goes with it. Next, audit another embedding, or learn one "
        "with that factor's labels."
    ),
}

# These keep the grid legible.
MOST_SHOWN = 40  # Cells down, and cells across.
_MOST_NUMBERED = 99  # A cell holds at most two digits.
_TICK_CHARACTERS = 20
_TITLE_CHARACTERS = 50

# The sizes of the figure, in points.
_LEAST_HEIGHT = 90
_ROW_HEIGHT = 16
_COLUMN_WIDTH = 14
_MARGIN_WIDTH = 50  # beside the grid and the names of its rows
_NUMBER_SIZE = 8


def answers(summary: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Answer the report's two questions."""
    return {
        "phase": answer(
            "Will it handle unseen combinations?", *_verdict(summary), _PHASES[summary["phase"]]
        ),
        "collect": answer("Which combinations should you collect?", *_to_collect(summary)),
    }


def _verdict(summary: dict[str, Any]) -> tuple[str, str]:
    """Return the verdict and the headline on unseen combinations."""
    if summary["phase"] == "factored":
        return "better", "Yes. It is factored."
    if summary["phase"] == "spurious":
        return "worse", "No. It is spurious: a factor can hardly be read."
    accuracy = summary["zero_shot_accuracy"]
    if accuracy is None:
        headline = "Unknown. It is decodable, but too few combinations were seen to test more."
    elif accuracy >= ZERO_SHOT and summary["worst_overlap"] > ORTHOGONAL:
        headline = "Probably. It is decodable and passes the test, but factors share directions."
    elif accuracy >= ZERO_SHOT:
        headline = "Probably. It is decodable and passes the test, but it holds much else."
    else:
        headline = "Not reliably. It is decodable, but not factored."
    return "no difference", headline


def why(summary: dict[str, Any]) -> str:
    """State the measures that decide the phase, beside their thresholds."""
    accuracy = summary["zero_shot_accuracy"]
    if accuracy is None:
        held = "No combination could be held out."
    else:
        held = f"In held-out combinations, {accuracy:.1%} of rows get every factor right."
    name, worst = min(summary["decodability"].items(), key=lambda item: item[1]["value"])
    return (
        f"{held} A sum of factor vectors explains {summary['linearity_r2']:.0%} of the embedding. "
        f"Two factors' directions overlap by up to {summary['worst_overlap']:.0%}. Factored needs "
        f"{ZERO_SHOT:.0%}, {LINEAR:.0%} and at most {ORTHOGONAL:.0%}. The hardest factor, "
        f"“{name}”, is read "
        f"with {worst['value']:.1%} balanced accuracy, where decodable needs {DECODABLE:.0%}."
    )


def _to_collect(summary: dict[str, Any]) -> tuple[str, str, str]:
    """Return the verdict, the headline and the detail on which combinations to collect."""
    seen = f"The data holds {summary['seen']:,} of the {summary['combinations']:,} combinations"
    if not summary["collect_next"]:
        return "better", "None is missing.", f"{seen}."
    if summary["identifiable"]:
        detail = f"{seen}, which determine all the others if the embedding is additive."
        return "better", "None is needed, but some would help.", detail
    needed = sum(cell["needed"] for cell in summary["collect_next"])
    undetermined = f"{summary['undetermined']:,}" if summary["undetermined"] else "many"
    detail = f"{seen}, and leaves {undetermined} of the others undetermined."
    return "worse", f"{needed:,} more would identify every factor.", detail


def measure_table(summary: dict[str, Any]) -> Table:
    """Tabulate every measure, with its interval and its level by chance."""

    def row(title: str, measure: dict[str, float], form: str = "{:.1%}") -> list[str]:
        shown = form.format
        return [title, shown(measure["value"]), span(measure, shown), shown(measure["chance"])]

    rows = [row(f"Decodability of {name}", m) for name, m in summary["decodability"].items()]
    rows += [
        row("Linearity, R²", summary["linearity"], "{:.3f}"),
        row("Cosine between factors (0 is orthogonal)", summary["orthogonality"], "{:.3f}"),
        row("Overlap of their subspaces", summary["subspace_overlap"], "{:.3f}"),
    ]
    for method, found in summary["zero_shot"].items():
        measures = [("all factors", found["all"]), *found["each"].items()]
        rows += [row(f"Zero-shot by {_METHODS[method]}: {name}", m) for name, m in measures]
    return ["Measure", "Value", "95% interval", "Chance"], rows


def collect_table(summary: dict[str, Any], most: int) -> Table:
    """Tabulate the first `most` combinations to collect, each with its reason."""
    rows = []
    for cell in summary["collect_next"][:most]:
        reason = "needed" if cell["needed"] else f"{cell['gain']:.1%} less error"
        rows.append([*map(str, cell["values"]), reason])
    return [*summary["factors"], "Collect it for"], rows


def grid(summary: dict[str, Any]) -> str:
    """Draw each cell's status. The first factor runs down, and the others' combinations across."""
    cells = _cells_by_position(summary)
    down = sorted({key[0] for key in cells})[:MOST_SHOWN]
    across = sorted({key[1:] for key in cells if key[0] == down[0]})[:MOST_SHOWN]
    order = [tuple(cell["values"]) for cell in summary["collect_next"][:_MOST_NUMBERED]]
    numbers = {values: str(number) for number, values in enumerate(order, 1)}

    chart = _empty_grid(summary["factors"], down, across)
    for i, j in np.ndindex(len(down), len(across)):
        cell = cells.get((down[i], *across[j]))
        if cell is None:
            continue
        _, colour = _STATES[cell["status"]]
        chart.draw(Box(colour, edge="#dde1e8"), [j - 0.5, j + 0.5], [i - 0.5, i + 0.5])
        if number := numbers.get(tuple(cell["values"])):
            ink = "white" if cell["status"] == "undetermined" else "black"
            chart.write(number, j, i, fill=ink, font_size=_NUMBER_SIZE)
    for name, colour in _STATES.values():
        chart.explain(Box(colour, edge="#8a93a3"), name)
    return chart.url()


def _cells_by_position(summary: dict[str, Any]) -> dict[tuple[int, ...], dict[str, Any]]:
    """Key each cell by the positions of its values among those of their factors."""
    positions = [{v: i for i, v in enumerate(values)} for values in summary["factors"].values()]
    cells = {}
    for cell in summary["cells"]:
        key = tuple(known[value] for known, value in zip(positions, cell["values"], strict=True))
        cells[key] = cell
    return cells


def _empty_grid(
    factors: dict[str, list[Any]], down: list[int], across: list[tuple[int, ...]]
) -> Chart:
    """Name the grid's rows and columns, and make the figure large enough for them."""
    first, *others = factors
    row_names = [short(factors[first][i], _TICK_CHARACTERS) for i in down]
    column_names = [
        ", ".join(str(factors[name][i]) for name, i in zip(others, key, strict=True))
        for key in across
    ]
    column_names = [short(name, _TICK_CHARACTERS) for name in column_names]
    margin = _MARGIN_WIDTH + widest(row_names)
    width = max(WIDE, margin + _COLUMN_WIDTH * len(across))
    return Chart(
        width,
        max(_LEAST_HEIGHT, _ROW_HEIGHT * len(down)),
        Axis.of_names(column_names, short(", ".join(others), _TITLE_CHARACTERS)),
        Axis.of_names(row_names, short(first), downwards=True),
        upright=widest(column_names) * (len(across) + 1) > width - margin,
    )
