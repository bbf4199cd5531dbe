"""The questions that follow the verdict, answered in a sentence and a table each."""

from functools import partial

from contextures.report.next_steps import labels_the_test_lacks
from contextures.report.wordings import wording_of
from contextures.report.words import (
    AmountWriter,
    Summary,
    Table,
    bars,
    metric_value,
    with_interval,
)
from contextures.runtime.advice import in_lines, next_step
from contextures.runtime.errors import counted
from contextures.runtime.notices import Code
from contextures.targets.metrics import METRICS

_MOST_CLASSES = 20
_MOST_COLUMNS = 15
_NAMED_COLUMNS = 3
_LEAST_RISE = 0.002  # a smaller one matters to nobody, however steady it is
_AIMS = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "f1": "F1 score"}


def headlines(summary: Summary) -> dict[str, tuple[str, str]]:
    """Return each question that the test can answer with its short answer, by a key."""
    if summary["evaluation"] is None:
        return {}
    wording = wording_of(summary)
    found = {
        "wrong": ("Where is it wrong?", wording.where_wrong(summary["mistakes"])),
        "labels": ("Which labels should I check?", _labels_to_check(summary["evaluation"])),
        "columns": ("Which columns matter?", _columns_that_matter(summary["importances"])),
        "trust": ("Which predictions can I trust?", _what_to_trust(summary)),
        "more": ("Would more labels help?", _more_labels(summary)),
    }
    return {key: pair for key, pair in found.items() if pair[1]}


def _what_to_trust(summary: Summary) -> str:
    if summary["withheld"] == Code.LEAK:
        return "None, while the model reads a column that may give the answer away."
    if summary["withheld"]:
        return "None, until the model is tested on rows that are drawn at random."
    text = wording_of(summary).what_to_trust(summary["trust"])
    is_for_guessed = (
        summary["guesses"] and summary["guesses"]["score"] and summary["saved"] == "model"
    )
    return f"{text} That is for rows with a guess." if is_for_guessed else text


def _labels_to_check(evaluation: Summary) -> str:
    if not evaluation["n_suspects"]:
        return "None stands out."
    return f"The model doubts {counted(evaluation['n_suspects'], 'label')}."


def _columns_that_matter(importances: list[Summary]) -> str:
    if len(importances) < 2:  # the only column, or a folder's files, must be what matters
        return ""
    clear = [f"“{each['column']}”" for each in importances if each["low"] > _LEAST_RISE]
    if not clear:
        return "No single column clearly does."
    return f"Above all, {', '.join(clear[:_NAMED_COLUMNS])}."


def _more_labels(summary: Summary) -> str:
    curve = summary["learning_curve"]
    if curve is None:
        return ""
    metric = summary["evaluation"]["metric"]
    last = curve["forecast"][-1]
    expected = with_interval(as_score(metric, last["error"]), partial(metric_value, metric))
    lead = "Hardly: they have stopped paying."
    if curve["more_labels_pay"]:
        lead = "Probably."
    elif labels_the_test_lacks(summary):
        lead = "They would sharpen the test, more than the model."
    return f"{lead} With {last['labels']:,}, expect the {METRICS[metric].title} to be {expected}."


def as_score(metric: str, error: dict[str, float]) -> dict[str, float]:
    """Turn an error of the learning curve into the metric's own terms."""
    if not METRICS[metric].higher_is_better:
        return error
    return {"value": 1 - error["value"], "low": 1 - error["high"], "high": 1 - error["low"]}


def _share(estimate: dict[str, float] | None) -> str:
    return with_interval(estimate, "{:.0%}".format)


def class_table(by_class: list[Summary]) -> Table:
    """Tabulate the classes that are found least often."""
    tested = sorted(
        (each for each in by_class if each["tested"]), key=lambda c: c["recall"]["value"]
    )
    rows = [
        [
            str(each["class"]),
            f"{each['tested']:,} ({each['share']['value']:.0%})",
            _share(each["recall"]),
            _share(each["precision"]),
        ]
        for each in tested[:_MOST_CLASSES]
    ]
    return ["Class", "Tested", "Found (recall)", "Right when given (precision)"], rows


def tag_table(by_tag: list[Summary]) -> Table:
    """Tabulate every tag, the commonest first."""
    rows = [
        [
            str(each["class"]),
            f"{each['tested']:,} ({each['share']['value']:.0%})",
            f"{each['threshold']:.2f}",
            "–" if each["f1"] is None else f"{each['f1']:.0%}",
            _share(each["recall"]),
            _share(each["precision"]),
        ]
        for each in sorted(by_tag, key=lambda each: -each["tested"])
    ]
    names = ["Tag", "Tested", "Threshold", "F1", "Found (recall)", "Right when given (precision)"]
    return names, rows


def confusion_table(confusions: list[Summary]) -> Table:
    rows = [
        [str(each["label"]), str(each["prediction"]), f"{each['rows']:,}"] for each in confusions
    ]
    return ["Label", "Taken for", "Rows"], rows


def importance_table(importances: list[Summary]) -> Table:
    rows = [[each["column"], with_interval(each, _points)] for each in importances[:_MOST_COLUMNS]]
    return ["Column", "Rise in error"], rows


def importance_bars(importances: list[Summary]) -> list[dict[str, str]]:
    return bars(importances[:_MOST_COLUMNS], from_zero=True)


def _points(share: float) -> str:
    return f"{round(100 * share, 1) + 0.0:.1f}".replace("-", "−")


def answered_table(answered: list[Summary]) -> Table:
    rows = [
        [f"{each['share']:.0%}", f"{each['confidence']:.2f}", _share(each["accuracy"])]
        for each in answered
    ]
    return ["Rows answered", "From a probability of", "Accuracy"], rows


def interval_table(summary: Summary) -> Table:
    miss, intervals = AmountWriter.of(summary).miss, summary["trust"]["intervals"]
    rows = [
        [f"{each['coverage']:.0%}", f"±{miss(each['miss'])}", f"±{miss(each['half_width'])}"]
        for each in intervals
    ]
    return ["Share of rows", "Lie within", "A row's own range, on average"], rows


def threshold_text(threshold: Summary) -> str:
    """A rare class may have a threshold near 0, which two decimals would move by far."""
    value = f"{threshold['value']:.3g}"
    aim, answer = (
        _AIMS[threshold["best_for"]],
        f"“{threshold['class']}” from a probability of {value}",
    )
    outcome = (
        f"finds {_share(threshold['recall'])} of those rows, with a precision of "
        f"{_share(threshold['precision'])}."
    )
    if threshold["is_used"]:
        return f"For the best {aim}, the model answers {answer}. That {outcome}"
    return in_lines(
        f"The model answers with the likelier class. For the best {aim} on the tested labels, it "
        f"would answer {answer}. A threshold that is chosen in that way {outcome}",
        next_step("To predict with it", "predict", threshold=float(value)),
    )
