"""The words on the filled file, for the terminal and the report."""

import math

from contextures.report.words import AmountWriter, Summary, has_notice, number
from contextures.runtime.errors import counted
from contextures.runtime.notices import Code
from contextures.targets.metrics import METRICS

_TENTHS_OF_A_PERCENT = 1000


def filled_answer(summary: Summary) -> dict[str, str]:
    """Return the question, its answer, and how the file's rows divide."""
    filled = summary["filled"]
    detail = (
        f"It has {counted(filled['given'], 'given label')}, which count as right, and "
        f"{counted(filled['predicted'], 'answer')} of the model."
    )
    if filled["left_empty"]:
        detail += (
            f" Left empty, with nothing to predict from: {counted(filled['left_empty'], 'row')}."
        )
    if filled["value"] is None:
        headline = f"That is not known. {_why_unknown(summary)}"
    elif not filled["predicted"]:
        headline = "As right as your labels, since the model had no row to fill."
    else:
        headline = _score_text(summary)
        detail += " The 95% interval comes from the test."
    return {"question": "How right is the filled file?", "headline": headline, "detail": detail}


def _why_unknown(summary: Summary) -> str:
    if summary["evaluation"] is None:
        were_some_chosen = summary["random_labels"] not in (None, summary["labelled"])
        if were_some_chosen:
            return "Too few of the labels were drawn at random for a test."
        return "The labels are too few for a test."
    if summary["withheld"] == Code.LEAK:
        return "The model reads a column that may give the answer away."
    return "The tested rows are unlike those that the model filled."


def _score_text(summary: Summary) -> str:
    filled = summary["filled"]
    metric = METRICS[filled["metric"]]
    value, low, high = (filled[key] for key in ("value", "low", "high"))
    if metric.percent:  # rounding must not promise 100%
        low = math.floor(low * _TENTHS_OF_A_PERCENT) / _TENTHS_OF_A_PERCENT
        value = min(value, 1 - 1 / _TENTHS_OF_A_PERCENT) if value < 1 else value
        shown = [metric.shown(each) for each in (value, low, high)]
    else:
        spell = number if metric.higher_is_better else AmountWriter.of(summary).miss
        shown = [spell(each) for each in (value, low, high)]
    lead = f"Over all its rows, the {metric.title} is about {shown[0]}"
    if filled["metric"] == "accuracy":
        lead = f"About {shown[0]} of its rows are right"
    are_unlike = has_notice(summary, Code.UNREPRESENTATIVE_LABELS)
    scope = ", if the model's rows are like the labelled ones" if are_unlike else ""
    return f"{lead}, and very likely between {shown[1]} and {shown[2]}{scope}."
