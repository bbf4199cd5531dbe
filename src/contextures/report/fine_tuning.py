"""What the report says of fine-tuning a model of text."""

from typing import Any

from contextures.predictors.fine_tuning import Status
from contextures.runtime.advice import rerun
from contextures.runtime.errors import install_command
from contextures.runtime.progress import in_round_words

_REASONS = {
    Status.TURNED_OFF: "you turned that off",
    Status.NUMBERS: "for a target of numbers, that is done only on request",
    Status.TAGS: "that is not done for tags",
    Status.FEW_LABELS: "there are too few labels to tell whether that pays",
    Status.TOO_LONG: "that would take too long to do unasked",
    Status.TIME_LIMIT: "the time limit did not allow it",
    Status.NO_TORCH: "torch is not installed",
}


def fine_tuning_text(record: dict[str, Any]) -> str:
    """Say whether it was tried, and whether it was kept."""
    model, status = record["model"], Status(record["status"])
    tried = f"{model} was fine-tuned on the labels"
    if status is Status.KEPT:
        return f"{tried}. That paid, so it has {record['weight']:.0%} of the model's weight."
    if status is Status.NOT_KEPT:
        return f"{tried}. That did not pay, so the model does without."
    return f"{model} was not fine-tuned: {_REASONS[status]}."


def fine_tuning_step(record: dict[str, Any] | None) -> str:
    """Offer it, if only torch or time was lacking."""
    if record is None:
        return ""
    gain = "Fine-tuning the model of text may lower the error"
    if record["status"] == Status.NO_TORCH:
        lead = f"{gain}. To add it, run this, and fit again"
        return f"{lead}:\n  {install_command('neural')}"
    if record["status"] == Status.TOO_LONG:
        time = in_round_words(record["expected_seconds"])
        return rerun(f"{gain}. It needs torch, and about {time} on one core", fine_tune=True)
    return ""
