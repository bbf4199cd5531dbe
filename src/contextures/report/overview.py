"""The first screen of a fit's report: how good the model is, how sure that is, and what to do."""

from functools import partial

from contextures.report.next_steps import next_steps
from contextures.report.wordings import wording_of
from contextures.report.words import AmountWriter, Summary, has_notice, number
from contextures.runtime.errors import counted, listing
from contextures.runtime.notices import Code
from contextures.targets.metrics import METRICS

#: What each metric's score means for the user.
_MEANINGS = {
    "accuracy": "It is right on about {} of new rows.",
    "balanced_accuracy": "It finds about {} of a class's rows, on average over the classes.",
    "average_precision": "Its average precision for the rarer class is about {}, out of 1.",
    "roc_auc": "It ranks the two classes with an area under the ROC curve of about {}, out of 1.",
    "micro_f1": "Its F1 score, which counts missed and wrong tags, is about {}.",
    "macro_f1": "Its F1 score for a tag is about {}, on average over the tags.",
    "rmse": "It misses by about {} (RMSE, in which large misses count most).",
    "mae": "It misses by about {} on average.",
}
_OTHER_SCORES = {
    "with_suspects": "If the suspect column were put back, the score would seem to be",
    "without_suspects": "Without that, the score is",
}
#: From these on, a whole percentage would round to none or all.
_NEARLY_NONE, _NEARLY_ALL = 0.01, 0.99


def overview(summary: Summary) -> Summary | None:
    """Return the summary's `overview`. Without a test it has only the `next` steps."""
    if summary["task"] is None:
        return None
    if summary["evaluation"] is None:
        return {"good": None, "sure": None, "next": next_steps(summary)}
    return {"good": _how_good(summary), "sure": _how_sure(summary), "next": next_steps(summary)}


def _how_good(summary: Summary) -> dict[str, str]:
    scores, shown = summary["evaluation"]["scores"], partial(_shown, summary)
    meaning = _MEANINGS[summary["evaluation"]["metric"]]
    detail = f"{wording_of(summary).guess} gives {shown(scores['guess']['value'])}."
    if summary["saved"] not in summary["evaluation"]["beat_guessing"]:
        detail += " The model is not detectably better."
    headline = meaning.format(shown(scores[summary["saved"]]["value"]))
    if condition := _only_if(summary):
        headline = f"{condition}, {headline[0].lower()}{headline[1:]}"
    if has_notice(summary, Code.TRANSDUCTIVE):
        alone = shown(scores["labelled_only"]["value"])
        detail = f"Rows from elsewhere have only their columns, which alone give {alone}. {detail}"
    if "without_guess" in scores and summary["saved"] == "model":
        detail = (
            f"For rows without a guess, that is {shown(scores['without_guess']['value'])}. {detail}"
        )
    for method, lead in _OTHER_SCORES.items():
        if method in scores:
            detail = f"{lead} {shown(scores[method]['value'])}. {detail}"
    return {
        "question": "How good is it?",
        "headline": headline,
        "detail": detail,
    }


def _only_if(summary: Summary) -> str:
    """Return the condition on which the score stands, if a finding sets one."""
    if summary["withheld"] == Code.LEAK:
        read = [each["column"] for each in summary["leaks"] if not each["left_out"]]
        return f"If {listing(read)} can be known in time"
    if summary["withheld"]:
        return "If new rows are like the labelled ones"
    return "Given this data's edges or teacher" if has_notice(summary, Code.TRANSDUCTIVE) else ""


def _how_sure(summary: Summary) -> dict[str, str]:
    score = summary["evaluation"]["scores"][summary["saved"]]
    low, high = (_shown(summary, score[end]) for end in ("low", "high"))
    tested = counted(summary["evaluation"]["n_held_out"], "label")
    detail = f"That is a 95% interval, from {tested} that it had not seen."
    if summary["forward"]:
        detail += " They came later than those that it learned from."
    if summary["skipped_rows"]:
        detail += f" It allows for {counted(summary['skipped_rows'], 'skipped row')}."
    are_unlike = has_notice(summary, Code.UNREPRESENTATIVE_LABELS)
    scope = ", for rows like the labelled ones" if are_unlike else ""
    if summary["withheld"] == Code.LEAK:
        scope = ", on that condition"
    return {
        "question": "How sure is that?",
        "headline": f"Very likely between {low} and {high}{scope}.",
        "detail": detail,
    }


def _shown(summary: Summary, value: float) -> str:
    metric = METRICS[summary["evaluation"]["metric"]]
    if metric.percent:
        is_extreme = 0 < value < _NEARLY_NONE or _NEARLY_ALL < value < 1
        return f"{value:.1%}" if is_extreme else f"{value:.0%}"
    return number(value, 2) if metric.higher_is_better else AmountWriter.of(summary).miss(value)
