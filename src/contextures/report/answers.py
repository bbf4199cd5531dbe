"""The two questions that a report answers first, in plain words."""

from typing import Any

from contextures.evaluation.plan import LEAST_LABELS
from contextures.report.words import METHODS, Answer, answer, gain_text, score_text
from contextures.runtime.advice import in_lines, rerun
from contextures.runtime.errors import argument, listing
from contextures.runtime.notices import Code
from contextures.targets.metrics import METRICS

_BASELINES = "Did the model beat a linear model and boosted trees on {}?"
_UNLABELLED = "Did the unlabelled rows help?"
_STANDINGS = ("worse", "no difference", "better")
# From this share of the labels in one class on, accuracy hides what a model knows of the others.
_DOMINANT_SHARE = 0.65
# A gain matters from this much of a score from 0 to 1, or from this share of a guess's error.
_GAIN_THAT_MATTERS = 0.05
# On fewer tested labels, such a gain is nearly always missed, so not finding one says nothing.
_LABELS_TO_TELL = 50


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
    }
    return {key: _unless_undermined(each, summary) for key, each in found.items()}


def _unless_undermined(found: Answer, summary: dict[str, Any]) -> Answer:
    """While a column may give the answer away, or the test may flatter, no verdict is good news."""
    if found["verdict"] != "better" or not (summary["leaks"] or summary["withheld"]):
        return found
    if not summary["leaks"]:
        return found | {
            "verdict": "unknown",
            "headline": "Yes, but only on rows like the labelled.",
        }
    names = listing(each["column"] for each in summary["leaks"])
    return found | {"verdict": "unknown", "headline": f"It seems so, but first settle {names}."}


def _why_untested(summary: dict[str, Any]) -> tuple[str, str]:
    unknown = "The model was fitted, but nothing is known of its accuracy."
    n_random = summary["random_labels"]
    if n_random is not None and n_random < LEAST_LABELS:
        return "Too few random labels to tell.", (
            f"Only rows that were drawn at random make a fair test, and {n_random} of the labels "
            f"are. Label at least {LEAST_LABELS - n_random} more random rows. {unknown}"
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


def _against_baselines(summary: dict[str, Any]) -> tuple[str, str, str]:
    """Return the verdict, the headline and the detail."""
    evaluation = summary["evaluation"]
    gains = evaluation["gains"]
    metric = evaluation["metric"]
    features = summary["usual_features"] or "the raw features"
    standing = {
        name: _STANDINGS.index(_direction(evaluation, name)) for name in ("linear", "trees")
    }
    closest_first = sorted(standing, key=lambda name: (standing[name], gains[name]["value"]))
    comparisons = ", and ".join(
        f"{gain_text(metric, gains[name])} than the {METHODS[name].lower()}"
        for name in closest_first
    )
    facts = (
        f"The model's {score_text(metric, evaluation['scores']['model'])}. That is {comparisons}."
    )
    closest = closest_first[0]
    rival = METHODS[closest].lower()
    verdict = _direction(evaluation, closest)
    beat_guessing = evaluation["beat_guessing"]
    is_beaten = verdict == "worse" and closest in beat_guessing
    if not is_beaten and "model" not in beat_guessing:
        return "chance", *_at_chance(summary, facts)
    if evaluation["cut_short"] and not is_beaten:
        return "unknown", "Too little time to tell.", in_lines(facts, _with_more_time())
    facts += _by_brier(evaluation, closest, f"to the {rival}")
    if verdict == "better":
        return verdict, "Yes, it beat both.", facts
    if verdict == "worse":
        if summary["saved"] != closest:
            facts += f" To save that one, fit again with the option keep set to {closest}."
        return verdict, f"No. Use {features}, with the {rival}.", facts
    room = _room_for_gain(evaluation, closest)
    if room >= 1 and evaluation["n_held_out"] < _LABELS_TO_TELL:
        return "unknown", "Too few labels to tell.", f"{facts} {_how_to_tell(summary)}"
    if gains[closest]["value"] > -gains[closest]["low"] >= 0:  # ahead by over a standard error
        advice = (
            "The model is ahead, but by no more than luck allows. More labels would tell. If "
            f"simplicity matters more, use {features} with the {rival}."
        )
    elif room >= 2:
        advice = "These labels are too few to tell which to use: either could be clearly better."
    else:
        advice = (
            f"These labels give no reason to prefer it, so you may as well use {features} with "
            f"the {rival}."
        )
    return verdict, f"No detectable difference from the {rival}.", f"{facts} {advice}"


def _with_more_time() -> str:
    unfair = "But a baseline had only a few of the labels."
    return in_lines(unfair, rerun("For a fair comparison, lift the time limit", time_limit=None))


def _room_for_gain(evaluation: dict[str, Any], rival: str) -> float:
    """Return the most that the model may be ahead by, in units of a gain that matters."""
    is_error = not METRICS[evaluation["metric"]].higher_is_better
    scale = evaluation["scores"]["guess"]["value"] if is_error else 1.0
    return evaluation["gains"][rival]["high"] / (_GAIN_THAT_MATTERS * scale)


def _how_to_tell(summary: dict[str, Any]) -> str:
    n_tested = summary["evaluation"]["n_held_out"]
    lead = f"The test rests on {n_tested} labels, so either could be clearly better."
    n_testable = summary["random_labels"] or summary["labelled"]
    was_hurried = any(each["code"] == Code.TIME_LIMIT for each in summary["notices"])
    if was_hurried and n_tested < n_testable:
        return f"{lead} Raise {argument('time_limit')}, to test on more of the {n_testable:,}."
    return f"{lead} Label more rows, drawn at random."


def _at_chance(summary: dict[str, Any], facts: str) -> tuple[str, str]:
    sizes = [each["tested"] for each in summary["mistakes"].get("by_class", [])]
    if summary["evaluation"]["metric"] != "accuracy" or max(sizes) < _DOMINANT_SHARE * sum(sizes):
        advice = "Label more rows, and check that the columns can predict this target."
        if not summary["evaluation"]["beat_guessing"]:
            return (
                "No. Nothing beats guessing.",
                f"{facts} No method is better than chance. {advice}",
            )
        return "No. It is not detectably better than chance.", f"{facts} {advice}"
    sharper = "roc_auc" if len(sizes) == 2 else "balanced_accuracy"
    return (
        "No. By accuracy, it does not beat guessing.",
        f"{facts} Always guessing the commonest class scores {max(sizes) / sum(sizes):.0%}, so "
        f"accuracy can hide a useful model. Fit again with the metric {sharper} to see.",
    )


def _of_unlabelled(summary: dict[str, Any]) -> tuple[str, str, str]:
    """Return the verdict, the headline and the detail."""
    evaluation = summary["evaluation"]
    count = summary["rows"] - summary["labelled"]
    if not count:
        return "unknown", "There were none.", "Every row has a label."
    gain = gain_text(evaluation["metric"], evaluation["gains"]["labelled_only"])
    n_used = min(count, summary["rows_used"] - summary["labels_used"])
    used = f"the {count:,}" if n_used == count else f"{n_used:,} of the {count:,}"
    detail = f"With what it learned from {used} unlabelled rows, the model is {gain} than without."
    detail += _by_brier(evaluation, "labelled_only", "between them")
    verdict = _direction(evaluation, "labelled_only")
    if not evaluation["beat_guessing"]:  # between two ways of guessing, a gap means nothing
        verdict = "no difference"
    headlines = {"better": "Yes.", "worse": "No, they hurt."}
    headline = headlines.get(verdict, "No detectable difference.")
    if verdict == "no difference" and summary["saved"] == "model":
        share = sum(each["weight"] for each in summary["mix"] if each["uses_unlabelled"])
        detail += f" The learners that use them carry {share:.0%} of its weight."
    if summary["given_contexts"]:
        detail += " That model has none of your contexts, so this counts all that they add."
    has_rival = "supervised" in evaluation["gains"]
    if verdict == "better" and has_rival and _direction(evaluation, "supervised") != "better":
        headline = "Yes, though the network may deserve the credit."
        detail += " The model is not detectably ahead of the same network trained on labels alone."
    return verdict, headline, detail
