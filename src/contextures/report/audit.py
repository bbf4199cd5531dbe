"""The result of `audit`, in words and as a figure."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from contextures.diagnostics.composition.auditing import DECODABLE, LINEAR, ZERO_SHOT
from contextures.report.plots import figure, short
from contextures.report.words import Table, answer

_METHODS = {"factors": "recovered factors", "linear": "linear probes", "mlp": "MLP probes"}
_STATES = {
    "seen": ("seen", "#b8c7dc"),
    "passing": (f"held out, {ZERO_SHOT:.0%} or more right", "#2f8f5b"),
    "failing": ("held out, and failing", "#d9772f"),
    "determined": ("missing, but determined", "#ffffff"),
    "undetermined": ("missing and undetermined", "#4b5260"),
}
MOST_SHOWN = 40


def answers(summary: dict[str, Any]) -> dict[str, dict[str, str]]:
    name, worst = min(summary["decodability"].items(), key=lambda item: item[1]["value"])
    accuracy = summary["zero_shot_accuracy"]
    verdict, headline = {
        "factored": ("better", "Yes. It is factored."),
        "decodable": ("no difference", "Not reliably. It is decodable, but not factored."),
        "spurious": ("worse", "No. It is spurious: a factor can hardly be read."),
    }[summary["phase"]]
    held = "No combination could be held out."
    if accuracy is not None:
        held = f"In held-out combinations, {accuracy:.1%} of rows get every factor right."
    elif summary["phase"] == "decodable":
        headline = "Unknown. It is decodable, but too few combinations were seen to test more."
    if summary["phase"] == "decodable" and (accuracy or 0) >= ZERO_SHOT:
        headline = "Probably. It is decodable and passes the test, but it holds much else."
    detail = (
        f"{held} A sum of factor vectors explains {summary['linearity_r2']:.0%} of the embedding. "
        f"Factored needs {ZERO_SHOT:.0%} and {LINEAR:.0%}. The hardest factor, “{name}”, is read "
        f"with {worst['value']:.1%} balanced accuracy, where decodable needs {DECODABLE:.0%}."
    )
    return {
        "phase": answer("Will it handle unseen combinations?", verdict, headline, detail),
        "collect": answer("Which combinations should you collect?", *_to_collect(summary)),
    }


def _to_collect(summary: dict[str, Any]) -> tuple[str, str, str]:
    seen = f"The data holds {summary['seen']:,} of the {summary['combinations']:,} combinations"
    if not summary["collect_next"]:
        return "better", "None is missing.", f"{seen}."
    if summary["identifiable"]:
        detail = f"{seen}, which determine all the others if the embedding is additive."
        return "better", "None is needed, but some would help.", detail
    count, left = sum(cell["needed"] for cell in summary["collect_next"]), summary["undetermined"]
    detail = f"{seen}, and leaves {f'{left:,}' if left else 'many'} of the others undetermined."
    return "worse", f"{count:,} more would identify every factor.", detail


def measure_table(summary: dict[str, Any]) -> Table:
    def row(title: str, measure: dict[str, float], form: str = "{:.1%}") -> list[str]:
        value, low, high, chance = (
            form.format(measure[k]) for k in ("value", "low", "high", "chance")
        )
        return [title, value, f"{low} to {high}", chance]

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
    rows = [
        [
            *map(str, cell["values"]),
            "needed" if cell["needed"] else f"{cell['gain']:.1%} less error",
        ]
        for cell in summary["collect_next"][:most]
    ]
    return [*summary["factors"], "Collect it for"], rows


@figure(9, 4)
def grid(axes: Any, summary: dict[str, Any]) -> None:
    """The first factor runs down, and the combinations of the others across."""
    first, *others = summary["factors"]
    ranks = [{v: i for i, v in enumerate(values)} for values in summary["factors"].values()]
    cells = {
        tuple(r[v] for r, v in zip(ranks, c["values"], strict=True)): c for c in summary["cells"]
    }
    down = sorted({key[0] for key in cells})[:MOST_SHOWN]
    across = sorted({key[1:] for key in cells if key[0] == down[0]})[:MOST_SHOWN]
    shown = [[cells.get((i, *j)) for j in across] for i in down]
    states = [[list(_STATES).index(c["status"]) if c else np.nan for c in line] for line in shown]
    colours = ListedColormap([colour for _, colour in _STATES.values()])
    axes.pcolormesh(states, cmap=colours, vmin=-0.5, vmax=4.5, edgecolors="#dde1e8", linewidth=0.5)
    wanted = {tuple(c["values"]): str(i) for i, c in enumerate(summary["collect_next"][:99], 1)}
    for i, j in np.ndindex(len(down), len(across)):
        if (cell := shown[i][j]) and (text := wanted.get(tuple(cell["values"]))):
            ink = "white" if cell["status"] == "undetermined" else "black"
            axes.text(j + 0.5, i + 0.5, text, ha="center", va="center", color=ink, fontsize=8)
    values = list(summary["factors"].values())
    names = [", ".join(str(v[i]) for v, i in zip(values[1:], key, strict=True)) for key in across]
    turn = 90 * (sum(map(len, names)) > 40)
    axes.set_xticks(np.arange(len(across)) + 0.5, [short(n, 20) for n in names], rotation=turn)
    axes.set_yticks(np.arange(len(down)) + 0.5, [short(values[0][i], 20) for i in down])
    axes.set(xlabel=short(", ".join(others), 70), ylabel=short(first), ylim=(len(down), 0))
    axes.figure.set_figheight(max(2.4, 1.2 + turn / 100 + 0.22 * len(down)))
    keys = [Patch(facecolor=c, edgecolor="#8a93a3", label=text) for text, c in _STATES.values()]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
