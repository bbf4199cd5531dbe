"""How right the guesses were, where they err, and what the model made of them, in words."""

from functools import partial

from contextures.report.wordings import wording_of
from contextures.report.words import (
    Answer,
    Summary,
    Table,
    answer,
    gain_text,
    metric_value,
    span,
    with_interval,
)
from contextures.runtime.errors import counted
from contextures.targets.metrics import METRICS

_QUESTION = "Does the model beat the guesses alone?"
_HEADLINES = {
    "better": "Yes.",
    "worse": "No. The guesses alone do better.",
    "no difference": "Not detectably. The guesses alone may do as well.",
}
_LABELS_FOR_A_SUSPECT_MATCH = 30


def against_guesses(summary: Summary) -> dict[str, Answer]:
    """Return the answer under its key, or nothing without guesses."""
    evaluation = summary["evaluation"]
    if not summary["guesses"] or not evaluation:
        return {}
    metric, scores, gains = evaluation["metric"], evaluation["scores"], evaluation["gains"]
    verdict = evaluation["differences"]["guesses_alone"]["direction"]
    headline = _HEADLINES[verdict]
    if verdict == "no difference" and gains["guesses_alone"]["value"] <= 0:
        headline = "No. The guesses alone do as well."
    shown = partial(metric_value, metric)
    detail = (
        f"Their {METRICS[metric].title} is {shown(scores['guesses_alone']['value'])}, and the "
        f"model is {gain_text(metric, gains['guesses_alone'])}. "
    )
    if summary["guesses"]["tested"] < evaluation["n_held_out"]:
        detail += "An empty guess counts there as ignoring the columns. "
    detail += (
        f"The model is {gain_text(metric, gains['labels_alone'])} than one of the labels alone."
    )
    return {"guesses": answer(_QUESTION, verdict, headline, detail)}


def how_right(summary: Summary) -> str:
    guesses = summary["guesses"]
    have = "1 row has one" if guesses["rows"] == 1 else f"{guesses['rows']:,} rows have one"
    if guesses["of_rows"] < summary["rows"]:
        have += f", of the {guesses['of_rows']:,} that the fit read"
    score = guesses["score"]
    if score is None:
        return f"Nothing is known of that: {have}, but too few of those are tested labels."
    shown = partial(metric_value, score["metric"])
    text = (
        f"Their {METRICS[score['metric']].title} is {shown(score['value'])}, and very likely "
        f"{span(score, shown)}. That rests on {counted(guesses['tested'], 'true label')}; {have}."
    )
    is_perfect = score["value"] == METRICS[score["metric"]].higher_is_better
    if is_perfect and guesses["tested"] >= _LABELS_FOR_A_SUSPECT_MATCH:
        text += " They match every label. If one was copied from the other, this test says nothing."
    return text


def where_wrong(summary: Summary) -> str:
    errors = summary["guesses"]["errors"]
    return "" if errors is None else wording_of(summary).where_guesses_err(errors)


def error_table(summary: Summary) -> Table | None:
    errors = summary["guesses"]["errors"]
    return wording_of(summary).guess_table(errors) if errors else None


def without_guess(summary: Summary) -> str:
    """Say what holds for rows that come without a guess."""
    evaluation, trust = summary["evaluation"], summary["guesses"]["trust_without"]
    if evaluation is None:
        return ""
    if summary["saved"] != "model":
        return "The saved baseline does not use the guesses."
    metric = evaluation["metric"]
    score = with_interval(evaluation["scores"]["without_guess"], partial(metric_value, metric))
    text = f"For rows that come without a guess, the model's {METRICS[metric].title} is {score}."
    if summary["withheld"]:
        return text
    promise = wording_of(summary).what_to_trust(trust)
    return f"{text} Which of those predictions can you trust? {promise}"


def in_words(summary: Summary) -> str:
    """Return all of it as one paragraph, for the terminal."""
    parts = (each(summary) for each in (how_right, where_wrong, without_guess))
    return " ".join(["How right are the guesses?", *filter(None, parts)])
