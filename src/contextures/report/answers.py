"""The two verdicts of a fit, in plain words. What to do about them is in `next_steps`."""

from typing import Any

from contextures.evaluation.plan import LEAST_LABELS
from contextures.report.guesses import against_guesses
from contextures.report.words import METHODS, Answer, answer, gain_text, score_text
from contextures.runtime.errors import counted, listing
from contextures.targets.metrics import METRICS

_BASELINES = "Did the model beat a linear model and boosted trees on {}?"
_UNLABELLED = "Did the unlabelled rows help?"
_STANDINGS = ("worse", "no difference", "better")
# From this share of the labels in one class on, accuracy hides what a model knows of the others.
_DOMINANT_SHARE = 0.65
# A gain matters from this much of a score from 0 to 1, or from this share of a guess's error.
_GAIN_THAT_MATTERS = 0.05
_CLEAR_LEAD = 2  # such gains
#: On fewer tested labels, such a gain is nearly always missed, so not finding one says nothing.
LABELS_TO_TELL = 50


def answers(summary: dict[str, Any]) -> dict[str, Answer]:
    """Each answer's `verdict` is "better", "worse", "no difference", "chance" or "unknown"."""
    if summary["task"] is None:
        return {}
    question = _BASELINES.format(summary["usual_features"] or "the raw columns")
    if summary["evaluation"] is None:
        headline, why = _why_untested(summary)
        return {
            "baselines": answer(question, "unknown", headline, why),
            "unlabelled": answer(_UNLABELLED, "unknown", headline, why),
        }
    found = {
        "baselines": answer(question, *_against_baselines(summary)),
        "unlabelled": answer(_UNLABELLED, *_of_unlabelled(summary)),
        **against_guesses(summary),
    }
    return {key: _unless_undermined(each, summary) for key, each in found.items()}


def _unless_undermined(found: Answer, summary: dict[str, Any]) -> Answer:
    """While a column may give the answer away, or the test may flatter, no verdict is good news."""
    if found["verdict"] != "better" or not (summary["leaks"] or summary["withheld"]):
        return found
    if not summary["leaks"]:
        return found | {"verdict": "unknown", "headline": "Only on rows like the labelled ones."}
    names = listing(each["column"] for each in summary["leaks"])
    return found | {"verdict": "unknown", "headline": f"It seems so, but first settle {names}."}


def _why_untested(summary: dict[str, Any]) -> tuple[str, str]:
    unknown = "The model was fitted, but nothing is known of its accuracy."
    n_random = summary["random_labels"]
    if n_random is not None and n_random < LEAST_LABELS:
        are = "is" if n_random == 1 else "are"
        more = counted(LEAST_LABELS - n_random, "more random one")
        return "Too few random labels to tell.", (
            f"Only rows that were drawn at random make a fair test, and {n_random} of the labels "
            f"{are}. A first score takes {more}. {unknown}"
        )
    return "Too few labels to tell.", (
        f"A test needs at least {LEAST_LABELS} labels on four or more distinct rows or groups, "
        f"and to rank a class it must hold some of it out. {unknown}"
    )


def _direction(evaluation: dict[str, Any], rival: str) -> str:
    return evaluation["differences"][rival]["direction"]


def _by_brier(evaluation: dict[str, Any], rival: str, beside: str) -> str:
    """Say what was shown, if the metric alone would not have shown it."""
    if evaluation["differences"][rival]["shown_by"] != "brier":
        return ""
    share = evaluation["brier_gains"][rival]["value"] / evaluation["brier_scores"][rival]["value"]
    side = "lower" if share > 0 else "higher"
    return (
        f" The gap {beside} could be luck by that measure alone, but not by the probabilities: "
        f"their error (the Brier score) is {abs(share):.0%} {side}."
    )


def closest_baseline(evaluation: dict[str, Any]) -> str:
    return _baselines_closest_first(evaluation)[0]


def _baselines_closest_first(evaluation: dict[str, Any]) -> list[str]:
    def lead_over(name: str) -> tuple[int, float]:
        return _STANDINGS.index(_direction(evaluation, name)), evaluation["gains"][name]["value"]

    return sorted(("linear", "trees"), key=lead_over)


def _against_baselines(summary: dict[str, Any]) -> tuple[str, str, str]:
    """Return the verdict, the headline and the detail."""
    evaluation = summary["evaluation"]
    gains = evaluation["gains"]
    metric = evaluation["metric"]
    features = summary["usual_features"] or "the raw features"
    closest_first = _baselines_closest_first(evaluation)
    comparisons = ", and ".join(
        f"{gain_text(metric, gains[name])} than the {METHODS[name].lower()}"
        for name in closest_first
    )
    facts = (
        f"The model's {score_text(metric, evaluation['scores']['model'])}. That is {comparisons}."
    )
    if summary["guesses"]:
        is_read = summary["saved"] == "model"
        facts += " Those read the guess as a column." if is_read else " Those read no guess."
    closest = closest_first[0]
    rival = METHODS[closest].lower()
    verdict = _direction(evaluation, closest)
    beat_guessing = evaluation["beat_guessing"]
    is_beaten = verdict == "worse" and closest in beat_guessing
    if not is_beaten and "model" not in beat_guessing:
        if _may_beat_guessing(evaluation):
            doubt = (
                f"On {evaluation['n_held_out']} tested labels, its lead over a guess may be luck."
            )
            return "unknown", "Too few labels to tell.", f"{facts} {doubt}"
        return "chance", *_at_chance(summary, facts)
    if evaluation["cut_short"] and not is_beaten:
        return "unknown", "Too little time to tell.", f"{facts} But a baseline had few labels."
    facts += _by_brier(evaluation, closest, f"to the {rival}")
    if verdict == "better":
        return verdict, "Yes, it beat both.", facts
    if verdict == "worse":
        return verdict, f"No. Use {features}, with the {rival}.", facts
    room = _room_for_gain(evaluation, closest)
    if room >= 1 and evaluation["n_held_out"] < LABELS_TO_TELL:
        doubt = f"On {evaluation['n_held_out']} tested labels, either could be clearly better."
        return "unknown", "Too few labels to tell.", f"{facts} {doubt}"
    if summary["saved"] == closest:
        advice = "That is the one that was saved."
    elif gains[closest]["value"] > -gains[closest]["low"] >= 0:  # ahead by over a standard error
        advice = (
            "The model is ahead, but by no more than luck allows. If simplicity matters more, "
            f"use {features} with the {rival}."
        )
    elif room >= 2:
        advice = "The test leaves open which to use: either could be clearly better."
    else:
        advice = (
            f"These labels give no reason to prefer it, so you may as well use {features} with "
            f"the {rival}."
        )
    return verdict, f"No detectable difference from the {rival}.", f"{facts} {advice}"


def _room_for_gain(evaluation: dict[str, Any], rival: str) -> float:
    """Return the most that the model may be ahead by, in units of a gain that matters."""
    return evaluation["gains"][rival]["high"] / _gain_that_matters(evaluation)


def _may_beat_guessing(evaluation: dict[str, Any]) -> bool:
    """Say whether it is well ahead of a guess, on labels that are too few to show that."""
    lead = evaluation["gains"]["guess"]["value"] / _gain_that_matters(evaluation)
    return evaluation["n_held_out"] < LABELS_TO_TELL and lead >= _CLEAR_LEAD


def _gain_that_matters(evaluation: dict[str, Any]) -> float:
    is_error = not METRICS[evaluation["metric"]].higher_is_better
    return _GAIN_THAT_MATTERS * (evaluation["scores"]["guess"]["value"] if is_error else 1.0)


def sharper_metric(summary: dict[str, Any]) -> str | None:
    """Return a better metric than accuracy, if that was used and one class has most labels."""
    if summary["evaluation"]["metric"] != "accuracy":
        return None
    sizes = [each["tested"] for each in summary["mistakes"]["by_class"]]
    if max(sizes) < _DOMINANT_SHARE * sum(sizes):
        return None
    return "roc_auc" if len(sizes) == 2 else "balanced_accuracy"


def _at_chance(summary: dict[str, Any], facts: str) -> tuple[str, str]:
    if sharper_metric(summary):
        guess = summary["evaluation"]["scores"]["guess"]["value"]
        return (
            "No. By accuracy, it does not beat guessing.",
            f"{facts} Always guessing the commonest class scores {guess:.0%}, so accuracy can "
            "hide a useful model.",
        )
    if not summary["evaluation"]["beat_guessing"]:
        return "No. Nothing beats guessing.", f"{facts} No method is better than chance."
    return "No. It is not detectably better than chance.", facts


def _of_unlabelled(summary: dict[str, Any]) -> tuple[str, str, str]:
    """Return the verdict, the headline and the detail."""
    evaluation = summary["evaluation"]
    count = summary["rows"] - summary["labelled"]
    if not count:
        return "unknown", "There were none.", "Every row has a label."
    gain = gain_text(evaluation["metric"], evaluation["gains"]["labelled_only"])
    n_used = min(count, summary["rows_used"] - summary["labels_used"])
    used = f"the {count:,}" if n_used == count else f"{n_used:,} of the {count:,}"
    rows = "unlabelled row" if count == 1 else "unlabelled rows"
    detail = f"With what it learned from {used} {rows}, the model is {gain} than without."
    detail += _by_brier(evaluation, "labelled_only", "between them")
    verdict = _direction(evaluation, "labelled_only")
    if not evaluation["beat_guessing"]:  # between two ways of guessing, a gap means nothing
        verdict = "no difference"
    headlines = {"better": "Yes.", "worse": "No, they hurt."}
    headline = headlines.get(verdict, "No detectable difference.")
    if summary["guesses"]:
        detail += " That counts what it learned from their guesses."
    elif verdict == "no difference" and summary["saved"] == "model":
        share = sum(each["weight"] for each in summary["mix"] if each["uses_unlabelled"])
        detail += f" The learners that use them carry {share:.0%} of its weight."
    if summary["given_contexts"]:
        detail += " That model has none of your contexts, so this counts all that they add."
    has_rival = "supervised" in evaluation["gains"]
    if verdict == "better" and has_rival and _direction(evaluation, "supervised") != "better":
        headline = "Yes, though the network may deserve the credit."
        detail += " The model is not detectably ahead of the same network trained on labels alone."
    return verdict, headline, detail
