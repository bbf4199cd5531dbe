"""The two questions that a report answers first, in plain words."""

import re
from typing import Any

from contextures.estimators.evaluation import LEAST_LABELS
from contextures.report.words import METHODS, answer, gain_text, score_text

_BASELINES = "Did the model beat a linear model and boosted trees on the raw columns?"
_UNLABELLED = "Did the unlabelled rows help?"


def _direction(evaluation: dict[str, Any], rival: str) -> str:
    """A gain of under 0.2% of a guess's score is rounding, however steady it is."""
    gain, least = evaluation["gains"][rival], 0.002 * evaluation["scores"]["guess"]["value"]
    if abs(gain["value"]) < least:
        return "no difference"
    return "better" if gain["low"] > 0 else "worse" if gain["high"] < 0 else "no difference"


def answers(summary: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Each answer's `verdict` is "better", "worse", "no difference", "chance" or "unknown"."""
    if summary["task"] is None:
        return {}
    if summary["evaluation"] is None:
        why = (
            f"A test needs at least {LEAST_LABELS} labels on four or more distinct rows or groups. "
            "The model was fitted, but nothing is known of its accuracy."
        )
        questions = {"baselines": _BASELINES, "unlabelled": _UNLABELLED}
        return {
            k: answer(q, "unknown", "Too few labels to tell.", why) for k, q in questions.items()
        }
    found = _against_baselines(summary)
    if usual := summary["usual_features"]:
        found = {k: re.sub("the raw (columns|features)", usual, v) for k, v in found.items()}
    return {"baselines": found, "unlabelled": _of_unlabelled(summary)}


def _against_baselines(summary: dict[str, Any]) -> dict[str, str]:
    evaluation = summary["evaluation"]
    gains, metric = evaluation["gains"], evaluation["metric"]
    rivals = sorted(
        ("linear", "trees"), key=lambda name: (gains[name]["low"] > 0, gains[name]["value"])
    )
    closest, rival = _direction(evaluation, rivals[0]), METHODS[rivals[0]].lower()
    facts = (
        f"The model's {score_text(metric, evaluation['scores']['model'])}. That is "
        + ", and ".join(
            f"{gain_text(metric, gains[name])} than the {METHODS[name].lower()}" for name in rivals
        )
    )
    if closest != "worse" and _direction(evaluation, "guess") != "better":
        return answer(_BASELINES, "chance", *_at_chance(summary, facts))
    if closest == "better":
        return answer(_BASELINES, closest, "Yes, it beat both.", f"{facts}.")
    if closest == "worse":
        headline = f"No. Use the raw features, with the {rival}."
        return answer(_BASELINES, closest, headline, f"{facts}.")
    gain = gains[rivals[0]]
    if gain["value"] > -gain["low"] >= 0:  # ahead by more than about one standard error
        detail = (
            f"{facts}. The model is ahead, but by no more than luck allows. More labels would "
            f"tell. If simplicity matters more, use the raw features with the {rival}."
        )
    else:
        detail = (
            f"{facts}. These labels give no reason to prefer it, so you may as well use the raw "
            f"features with the {rival}."
        )
    return answer(_BASELINES, closest, f"No detectable difference from the {rival}.", detail)


def _at_chance(summary: dict[str, Any], facts: str) -> tuple[str, str]:
    sizes = [group["labels"] for group in summary["classes"] or []]
    if summary["evaluation"]["metric"] != "accuracy" or max(sizes) < 0.65 * sum(sizes):
        advice = "Label more rows, and check that the columns can predict this target."
        return "No. It is not detectably better than chance.", f"{facts}. {advice}"
    better = "roc_auc" if len(sizes) == 2 else "balanced_accuracy"
    return (
        "No. It is not detectably better than chance, by accuracy.",
        f"{facts}. Always guessing the commonest class scores {max(sizes) / sum(sizes):.0%}, so "
        f"accuracy can hide a useful model. Fit again with --metric {better} to see.",
    )


def _of_unlabelled(summary: dict[str, Any]) -> dict[str, str]:
    evaluation, count = summary["evaluation"], summary["rows"] - summary["labelled"]
    if not count:
        return answer(_UNLABELLED, "unknown", "There were none.", "Every row has a label.")
    gain = evaluation["gains"]["labelled_only"]
    detail = (
        f"With what it learned from the {count:,} unlabelled rows, the model is "
        f"{gain_text(evaluation['metric'], gain)} than without."
    )
    verdict = _direction(evaluation, "labelled_only")
    headline = {"better": "Yes.", "worse": "No, they hurt."}.get(
        verdict, "No detectable difference."
    )
    if verdict == "no difference":
        share = sum(part["weight"] for part in summary["mix"] if part["uses_unlabelled"])
        detail += f" The parts that learn from them carry {share:.0%} of its weight."
    if summary["given_contexts"]:
        detail += " That model has none of your contexts, so this counts all that they add."
    rivalled = "supervised" in evaluation["gains"] and _direction(evaluation, "supervised")
    if verdict == "better" and rivalled in ("worse", "no difference"):
        headline = "Yes, though the network may deserve the credit."
        detail += " The model is not detectably ahead of the same network trained on labels alone."
    return answer(_UNLABELLED, verdict, headline, detail)
