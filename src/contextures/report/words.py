"""Numbers and tables as text, for the terminal and the pages alike."""

import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from contextures.data.sequences.samples import PRETRAINED_VECTORS
from contextures.evaluation.context_scores import TAIL_DIMENSION
from contextures.runtime.errors import counted
from contextures.runtime.notices import UNDERMINING, Code
from contextures.targets.digits import amount_text
from contextures.targets.metrics import METRICS

#: The content of summary.json.
Summary = dict[str, Any]
#: A header, and rows of cells.
Table = tuple[list[str], list[list[str]]]
#: A question, with a verdict for programs, and a headline and a detail for people.
Answer = dict[str, str]

_CURRENCY_SIGNS = "Sc"  # Unicode's category
_MOST_NAMED_COLUMNS = 6  # the report's table of columns has the rest

METHODS = {
    "model": "This model",
    "without_guess": "This model, for rows without a guess",
    "guesses_alone": "The guesses alone",
    "labels_alone": "A model of the labels alone",
    "labelled_only": "This model without unlabelled rows",
    "with_suspects": "With the suspect columns",
    "without_suspects": "Without the suspect columns",
    "network": "Linear model on this network",
    "supervised": "Same network, trained on the labels",
    "untrained": "Same network, untrained",
    "linear": "Linear model",
    "trees": "Boosted trees",
    "guess": "Ignoring the columns",
}


def answer(question: str, verdict: str, headline: str, detail: str) -> Answer:
    return {"question": question, "verdict": verdict, "headline": headline, "detail": detail}


def number(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    return (
        f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value + 0.0:#.{digits}g}"
    )


@dataclass(frozen=True)
class AmountWriter:
    """Writes the target's amounts, with the `decimals` that its spread calls for and its `unit`."""

    decimals: int | None = None
    unit: str | None = None

    @classmethod
    def of(cls, summary: dict[str, Any]) -> "AmountWriter":
        return cls(summary["decimals"], summary["unit"])

    def __call__(self, value: float) -> str:
        return self._with_unit(amount_text(value, self.decimals))

    def miss(self, size: float) -> str:
        """A miss may be far smaller than the spread, so it has digits of its own."""
        return self._with_unit(number(size))

    def _with_unit(self, digits: str) -> str:
        if not self.unit:
            return digits
        is_sign = unicodedata.category(self.unit[-1]) == _CURRENCY_SIGNS
        return f"{self.unit}{digits}" if is_sign else f"{digits} {self.unit}"


def span(estimate: dict[str, float], shown: Callable[[float], str]) -> str:
    return f"{shown(estimate['low'])} to {shown(estimate['high'])}"


def with_interval(estimate: dict[str, float] | None, shown: Callable[[float], str]) -> str:
    return f"{shown(estimate['value'])} ({span(estimate, shown)})" if estimate else "–"


def metric_value(metric: str, value: float) -> str:
    return f"{value:.1%}" if METRICS[metric].percent else number(value)


def _difference(metric: str, value: float) -> str:
    if METRICS[metric].percent:
        return f"{round(100 * value, 1) + 0.0:+.1f}".replace("-", "−")
    return ("−" if value < 0 else "+") + (number(abs(value), 2) if value else "0")


def score_text(metric: str, score: dict[str, float]) -> str:
    return f"{METRICS[metric].title} is {metric_value(metric, score['value'])}"


def gain_text(metric: str, gain: dict[str, float]) -> str:
    """Such as "4.0 points better (−1.0 to +9.0)"."""
    size = _difference(metric, abs(gain["value"]))[1:] + " points" * METRICS[metric].percent
    ends = span(gain, partial(_difference, metric))
    return f"{size} {'worse' if gain['value'] < 0 else 'better'} ({ends})"


def score_table(summary: dict[str, Any]) -> Table:
    evaluation = summary["evaluation"]
    metric, rows = evaluation["metric"], []
    for name, method in shown_methods(summary).items():
        score, gain = evaluation["scores"][name], evaluation["gains"].get(name)
        ends = span(score, partial(metric_value, metric))
        lead = gain_text(metric, gain) if gain else ""
        rows.append([method, metric_value(metric, score["value"]), ends, lead])
    title = METRICS[metric].title
    return ["Method", title[0].upper() + title[1:], "95% interval", "This model is"], rows


def bars(estimates: list[dict[str, float]], from_zero: bool = False) -> list[dict[str, str]]:
    """Place each interval and its value on one scale, in percent of the scale's length."""
    ends = [each[end] for each in estimates for end in ("low", "high")]
    low, high = min(*ends, 0 if from_zero else math.inf), max(ends)

    def place(value: float) -> float:
        return 100 * (value - low) / ((high - low) or 1)

    return [
        {
            "left": f"{place(each['low']):.1f}%",
            "width": f"{place(each['high']) - place(each['low']):.1f}%",
            "zero": f"{place(0):.1f}%" if from_zero else "",
            "dot": f"{place(each['value']):.1f}%",
        }
        for each in estimates
    ]


def score_bars(summary: dict[str, Any]) -> list[dict[str, str]]:
    return bars([summary["evaluation"]["scores"][name] for name in shown_methods(summary)])


def basis_text(summary: dict[str, Any]) -> str:
    """Say which columns the model rests on, and through what, unless there is nothing to tell."""
    text = _basis_in_columns(summary)
    if not summary["guesses"] or summary["saved"] != "model":
        return text
    where = f" in “{name}”" if (name := summary["guesses"]["column"]) else ""
    return f"{text} It draws on the guesses{where}.".lstrip()


def _basis_in_columns(summary: dict[str, Any]) -> str:
    lacking = [
        each["column"] for each in summary["notices"] if each["code"] == Code.NO_PRETRAINED_MODEL
    ]
    first, *others = summary["columns"]
    if not (others or lacking or "model" in first):  # such as a matrix, or recordings
        return ""
    if summary["usual_features"] == PRETRAINED_VECTORS and "model" in first:
        return f"The model reads each row through the pretrained model {first['model']}."
    ways: dict[str, list[str]] = {}
    for column in summary["columns"]:
        if column["features"]:
            ways.setdefault(_way_of_reading(column, lacking), []).append(column["column"])
    if list(ways) == [""] and len(ways[""]) > _MOST_NAMED_COLUMNS:  # a few names would tell nothing
        n_used, n_columns = len(ways[""]), len(summary["columns"])
        which = "all" if n_used == n_columns else f"{n_used:,} of the"
        return f"The model rests on {which} {n_columns:,} columns."
    in_order = sorted(ways, key=lambda way: not way)  # the plain columns come last
    parts = [_quoted(ways[way]) + way for way in in_order]
    return f"The model rests on {'; and on '.join(parts)}."


def _way_of_reading(column: dict[str, Any], lacking: list[str]) -> str:
    if "model" in column:
        return f", through the pretrained model {column['model']}"
    if column["column"] in lacking:
        way = "without vectors" if column["kind"] == "audio" else "by its n-grams alone"
        return f", {way}, since its pretrained model could not be downloaded"
    return ", by n-grams" if column["kind"] == "text" else ""


def _quoted(names: list[str]) -> str:
    shown = [f"“{name}”" for name in names[:_MOST_NAMED_COLUMNS]]
    if len(names) > len(shown):
        shown.append(counted(len(names) - len(shown), "more column"))
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def has_notice(summary: Summary, code: Code) -> bool:
    return any(each["code"] == code for each in summary["notices"])


def undermining(summary: dict[str, Any]) -> list[str]:
    """Return the findings that must be read before the score."""
    return [each["text"] for each in summary["notices"] if each["code"] in UNDERMINING]


def other_notes(summary: dict[str, Any]) -> list[str]:
    return [each["text"] for each in summary["notices"] if each["code"] not in UNDERMINING]


def shown_methods(summary: dict[str, Any]) -> dict[str, str]:
    """Their titles, by name."""
    hidden = "labelled_only" if summary["rows"] == summary["labelled"] else None
    shown = {
        k: v for k, v in METHODS.items() if k in summary["evaluation"]["scores"] and k != hidden
    }
    if usual := summary["usual_features"]:
        shown |= {name: f"{shown[name]} on {usual}" for name in ("linear", "trees")}
    if summary["linear_features"]:
        shown["linear"] += f" on {summary['linear_features']}"
    return shown


def retention_text(kept: dict[str, Any]) -> tuple[str, str]:
    """Return a headline and a detail on how much of its input an embedding keeps."""
    return (
        f"{kept['variance']:.0%} of the variance, and {kept['neighborhoods']:.0%} of the "
        "neighbourhoods.",
        "The first is how much of the input a linear map gets back from the embedding. The second "
        f"is how many of a row's {kept['k']} nearest rows stay among its nearest, where chance "
        f"would keep {kept['k'] / kept['rows']:.1%}. Both are measured on {kept['rows']:,} rows.",
    )


def _has_untrusted_tau(context: dict[str, Any]) -> bool:
    return context["tau"] is not None and not context["tau_is_trusted"]


def tau_lines(contexts: list[dict[str, Any]]) -> list[str]:
    """Say how far the τ of a `ranking_table` can be trusted, if it has any."""
    if all(context["tau"] is None for context in contexts):
        return []
    lines = ["A lower τ goes with a lower error on most tables, but not on all. Labels tell more."]
    if any(map(_has_untrusted_tau, contexts)):
        lines.append("Ignore a τ in brackets: it is outside the range where τ follows the error.")
    return lines


def ranking_table(contexts: list[dict[str, Any]]) -> Table:
    def tail(context: dict[str, Any]) -> str:
        value = context["common_tail_energy"]
        is_bound = value is not None and not context["tail_is_whole"]
        return f"≥ {number(value)}" if is_bound else number(value)

    def tau(context: dict[str, Any]) -> str:
        text = number(context["tau"])
        return f"({text})" if _has_untrusted_tau(context) else text

    columns = {
        "Context": lambda c: c["context"],
        "Practice error": lambda c: number(c["score"]),
        "Error on labels": lambda c: number(c["label_error"]),
        "Compatibility": lambda c: with_interval(c["compatibility"], "{:.2f}".format),
        "τ": tau,
        "τ's dimension": lambda c: str(c["dimension"] or "–"),
        f"Tail beyond {TAIL_DIMENSION}": tail,
        "Association": lambda c: (
            f"{'vetoed' if c['vetoed'] else c['association']}. {c['advice']}".strip(". ")
            if c["association"]
            else "–"
        ),
    }
    cells = {title: [cell(context) for context in contexts] for title, cell in columns.items()}
    cells = {title: column for title, column in cells.items() if set(column) != {"–"}}
    return list(cells), [list(row) for row in zip(*cells.values(), strict=True)]


def recommendation_lines(summary: dict[str, Any]) -> list[str]:
    """Say which context `score` recommends, and on how many rows that rests."""
    lines = tau_lines(summary["contexts"])
    if summary["rows_used"] < summary["rows"]:
        used = f"{summary['rows_used']:,} of {summary['rows']:,}"
        lines.append(f"Each context was learned from {used} rows.")
    lines.append(f"Recommended: {summary['recommended'] or 'none.'}")
    lines.append(summary["next_step"])
    return lines


def blend_table(learners: list[dict[str, Any]]) -> Table:
    rows = []
    for learner in sorted(learners, key=lambda each: (-each["weight"], each["alone"])):
        name = learner["part"][0].upper() + learner["part"][1:]
        setting = f" ({learner['setting']})" if learner["setting"] else ""
        source = "all rows" if learner["uses_unlabelled"] else "labelled rows"
        errors = number(learner["alone"]), number(learner["without"])
        rows.append([name + setting, source, f"{learner['weight']:.0%}", *errors])
    return ["Learner", "Learns from", "Weight", "Error alone", "Blend's error without it"], rows


def column_table(columns: list[dict[str, Any]]) -> Table:
    """Columns that were treated alike share a line."""
    alike: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for column in columns:
        alike.setdefault((column["kind"], column["note"]), []).append(column)
    rows = []
    for (kind, note), group in alike.items():
        names = ", ".join(column["column"] for column in group[:30])
        more = f" and {len(group) - 30:,} more" if len(group) > 30 else ""
        rows.append([names + more, kind, note])
    return ["Columns", "Read as", "Treatment"], rows


def alignment_table(found: dict[str, Any]) -> Table:
    neighbours = f"Mutual {found['k']}-NN, on {found['mutual_knn_rows']:,} rows"
    rows = [
        ("CCA", found["cca"], found["cca_chance"], "a linear map turns one into the other"),
        ("CKA", found["cka"], 0.0, "they differ only by rotation and overall size"),
        (
            neighbours,
            found["mutual_knn"],
            found["mutual_knn_chance"],
            "rows have the same neighbours",
        ),
    ]
    cells = [[name, f"{value:.3f}", f"{chance:.3f}", text] for name, value, chance, text in rows]
    return ["Measure", "Value", "If unrelated", "1 means that"], cells


def training_table(training: dict[str, Any]) -> Table:
    measures = {
        "Agreement on held-out rows (higher is better)": ("held_out_trace", "untrained_trace"),
        "Error of a linear probe on the labels": ("probe_error", "untrained_probe_error"),
        "Match with the exact contexture (1 is perfect)": ("alignment", ""),
    }
    rows = [
        [title, *(number(training.get(key)) for key in keys)]
        for title, keys in measures.items()
        if training.get(keys[0]) is not None
    ]
    return ["Measure", "Trained", "Untrained network"], rows


def steps_table(steps: list[dict[str, float]]) -> Table:
    rows = [
        [str(s["step"]), f"{s['accuracy']:.1%}", f"{s['chance']:.1%}"]
        + [f"{s[key]:.2f}" for key in ("bound", "own_bound")]
        for s in steps
    ]
    return ["Frames ahead", "Accuracy", "Chance", "Bound", "Bound within one sequence"], rows


def shortcut_text(summary: dict[str, Any]) -> str:
    found = summary["group_shortcut"]
    return (
        f"The embedding names a row's “{summary['group'] or 'group'}” in {found['embedding']:.0%} "
        f"of cases, against {found['usual_features']:.0%} from {summary['usual_features']} and "
        f"{found['chance']:.0%} by chance. The higher that is, the more a model can lean on the "
        "group and fail on a new one."
    )
