"""What the reports say differently for each target. Its part of the page is in templates/tasks."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from contextures.report.words import number
from contextures.runtime.types import Array
from contextures.targets import Classes, Numbers, Target

_USUAL_ACCURACY = 0.95
_USUAL_COVERAGE = 0.9
_MOST_CLASSES = 30
_RANGES = ("The lowest", "Middling", "The highest")


class Wording(ABC):
    #: Why the rows that `unsure` finds deserve a look.
    why_unsure: str

    @abstractmethod
    def where_wrong(self, mistakes: dict[str, Any]) -> str: ...

    @abstractmethod
    def what_to_trust(self, trust: dict[str, Any]) -> str: ...

    @abstractmethod
    def of_suspect(self, target: Target, label: Any, outputs: Array) -> str:
        """Set a row's `label` against the model's `outputs` for it."""

    @abstractmethod
    def unsure(self, outputs: Array, are_unfamiliar: Array, are_unlabelled: bool) -> Array:
        """Return the places of the least safe answers, the worst first."""

    @abstractmethod
    def of_unsure(self, target: Target, outputs: Array) -> str: ...

    @abstractmethod
    def answered_alike(self, target: Target, outputs: Array) -> dict[str, Array]:
        """Group the rows' places by their answer, each under its heading."""


class ClassWording(Wording):
    why_unsure = "These have no label, and the model is least sure of them."

    def where_wrong(self, mistakes: dict[str, Any]) -> str:
        if not mistakes["confusions"]:
            return "It made no mistake on the tested labels."
        first = mistakes["confusions"][0]
        times = "once" if first["rows"] == 1 else f"{first['rows']:,} times"
        return f"Most often it takes “{first['label']}” for “{first['prediction']}” ({times})."

    def what_to_trust(self, trust: dict[str, Any]) -> str:
        kept = [each for each in trust["promises"] if each["share"]]
        if not kept:
            easiest = trust["promises"][0]
            text = f"The labels are too few to promise {easiest['accuracy']:.0%} for any."
            if easiest["labels_to_add"]:
                text += f" Add at least {easiest['labels_to_add']:,}, drawn at random."
            return text
        best = min(kept, key=lambda each: abs(each["accuracy"] - _USUAL_ACCURACY))
        return f"The surest {best['share']:.0%} are at least {best['accuracy']:.0%} right."

    def of_suspect(self, target: Target, label: Any, outputs: Array) -> str:
        return f"Labelled “{label}”. Predicted “{target.shown(outputs)}”, at {outputs.max():.0%}."

    def unsure(self, outputs: Array, are_unfamiliar: Array, are_unlabelled: bool) -> Array:
        order = np.argsort(outputs.max(axis=1), kind="stable")
        return order if are_unlabelled else order[:0]

    def of_unsure(self, target: Target, outputs: Array) -> str:
        likeliest = np.argsort(-outputs)[:2]
        return " or ".join(f"“{target.classes[at]}” ({outputs[at]:.0%})" for at in likeliest)

    def answered_alike(self, target: Target, outputs: Array) -> dict[str, Array]:
        answers = outputs.argmax(axis=1)
        shares = np.bincount(answers) / len(answers)
        common = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_CLASSES)]
        return {
            f"“{target.classes[code]}”, predicted for {shares[code]:.0%} of the rows": (
                np.flatnonzero(answers == code)
            )
            for code in np.sort(common)
        }


class NumberWording(Wording):
    why_unsure = "These lie far from most rows, so their predictions are the least safe."

    def where_wrong(self, mistakes: dict[str, Any]) -> str:
        widest = max(mistakes["residuals"], key=lambda band: band["high"] - band["low"])
        return f"It misses most where it predicts about {number(widest['prediction'])}."

    def what_to_trust(self, trust: dict[str, Any]) -> str:
        best = min(trust["intervals"], key=lambda each: abs(each["coverage"] - _USUAL_COVERAGE))
        return f"{best['coverage']:.0%} of them are within about ±{number(best['half_width'])}."

    def of_suspect(self, target: Target, label: Any, outputs: Array) -> str:
        return f"Labelled {label:,.6g}. {self.of_unsure(target, outputs)}"

    def unsure(self, outputs: Array, are_unfamiliar: Array, are_unlabelled: bool) -> Array:
        return np.flatnonzero(are_unfamiliar)

    def of_unsure(self, target: Target, outputs: Array) -> str:
        return f"Predicted {number(outputs[0])}."

    def answered_alike(self, target: Target, outputs: Array) -> dict[str, Array]:
        thirds = np.array_split(np.argsort(outputs[:, 0], kind="stable"), len(_RANGES))
        return {
            f"{name} predictions, around {number(np.median(outputs[part]))}": part
            for name, part in zip(_RANGES, thirds, strict=True)
            if len(part)
        }


WORDINGS = {Classes.task: ClassWording(), Numbers.task: NumberWording()}
