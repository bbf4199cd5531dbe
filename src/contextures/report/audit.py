"""The result of `audit`, in words and as a figure."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from contextures.diagnostics.composition.auditing import DECODABLE, LINEAR, ORTHOGONAL, ZERO_SHOT
from contextures.report.plots import WIDE, figure, legend, short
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
_LEVEL_CHARACTERS = 40  # Column names that are longer in all are turned upright.

# The height of the figure, in inches.
_LEAST_HEIGHT = 2.4
_MARGIN_HEIGHT = 1.2
_UPRIGHT_NAMES_HEIGHT = 0.9
_ROW_HEIGHT = 0.22
_MARGIN_WIDTH = 1.6
_COLUMN_WIDTH = 0.19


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


@figure(WIDE, 4)
def grid(axes: Any, summary: dict[str, Any]) -> None:
    """Draw each cell's status. The first factor runs down, and the others' combinations across."""
    cells = _cells_by_position(summary)
    down = sorted({key[0] for key in cells})[:MOST_SHOWN]
    across = sorted({key[1:] for key in cells if key[0] == down[0]})[:MOST_SHOWN]
    order = [tuple(cell["values"]) for cell in summary["collect_next"][:_MOST_NUMBERED]]
    numbers = {values: str(number) for number, values in enumerate(order, 1)}

    states = np.full((len(down), len(across)), np.nan)
    for i, j in np.ndindex(states.shape):
        cell = cells.get((down[i], *across[j]))
        if cell is None:
            continue
        states[i, j] = list(_STATES).index(cell["status"])
        number = numbers.get(tuple(cell["values"]))
        if number:
            ink = "white" if cell["status"] == "undetermined" else "black"
            axes.text(j + 0.5, i + 0.5, number, ha="center", va="center", color=ink, fontsize=8)
    colours = ListedColormap([colour for _, colour in _STATES.values()])
    top = len(_STATES) - 0.5
    axes.pcolormesh(states, cmap=colours, vmin=-0.5, vmax=top, edgecolors="#dde1e8", linewidth=0.5)
    _label_grid(axes, summary["factors"], down, across)
    keys = [Patch(facecolor=colour, edgecolor="#8a93a3") for _, colour in _STATES.values()]
    legend(axes, keys, [text for text, _ in _STATES.values()])


def _cells_by_position(summary: dict[str, Any]) -> dict[tuple[int, ...], dict[str, Any]]:
    """Key each cell by the positions of its values among those of their factors."""
    positions = [{v: i for i, v in enumerate(values)} for values in summary["factors"].values()]
    cells = {}
    for cell in summary["cells"]:
        key = tuple(known[value] for known, value in zip(positions, cell["values"], strict=True))
        cells[key] = cell
    return cells


def _label_grid(
    axes: Any, factors: dict[str, list[Any]], down: list[int], across: list[tuple[int, ...]]
) -> None:
    """Name the grid's rows and columns, and make the figure large enough for them."""
    first, *others = factors
    row_names = [short(factors[first][i], _TICK_CHARACTERS) for i in down]
    column_names = [
        ", ".join(str(factors[name][i]) for name, i in zip(others, key, strict=True))
        for key in across
    ]
    upright = sum(map(len, column_names)) > _LEVEL_CHARACTERS
    column_names = [short(name, _TICK_CHARACTERS) for name in column_names]
    axes.set_xticks(np.arange(len(across)) + 0.5, column_names, rotation=90 if upright else 0)
    axes.set_yticks(np.arange(len(down)) + 0.5, row_names)
    title = short(", ".join(others), _TITLE_CHARACTERS)
    axes.set(xlabel=title, ylabel=short(first), ylim=(len(down), 0))
    margin = _MARGIN_HEIGHT + (_UPRIGHT_NAMES_HEIGHT if upright else 0)
    axes.figure.set_figheight(max(_LEAST_HEIGHT, margin + _ROW_HEIGHT * len(down)))
    axes.figure.set_figwidth(max(WIDE, _MARGIN_WIDTH + _COLUMN_WIDTH * len(across)))
