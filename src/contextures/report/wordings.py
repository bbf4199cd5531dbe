"""What the reports say differently for each target. Its part of the page is in templates/tasks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from contextures.report.words import AmountWriter, Table
from contextures.runtime.errors import counted
from contextures.runtime.types import Array
from contextures.targets import Classes, Numbers, Tags, Target

_USUAL_ACCURACY = 0.95
_USUAL_COVERAGE = 0.9
_MOST_CLASSES = 30
_NAMED_TAGS = 3
_WORTH_NAMING = 0.3  # a tag that a row lacks is named from this probability on
_RANGES = ("The lowest", "Middling", "The highest")


@dataclass(frozen=True)
class Promise:
    """The value to pass for the argument `name` of `predict`, and what the user then `gets`."""

    name: str
    value: float
    gets: str


@dataclass(frozen=True)
class Wording(ABC):
    amount: AmountWriter

    #: Why the rows that `unsure` finds deserve a look.
    why_unsure: ClassVar[str]
    #: What a guess does, which ignores the columns.
    guess: ClassVar[str]

    @abstractmethod
    def promise(self, trust: dict[str, Any]) -> Promise | None:
        """Return the promise to advise, if the test allows one."""

    def labels_for_promise(self, trust: dict[str, Any]) -> int:
        """Count the further random labels without which no promise can be made."""
        return 0

    @abstractmethod
    def where_wrong(self, mistakes: dict[str, Any]) -> str: ...

    def where_guesses_err(self, errors: list[dict[str, Any]]) -> str:
        """Word the `errors` of a target that takes guesses."""
        raise NotImplementedError

    def guess_table(self, errors: list[dict[str, Any]]) -> Table:
        raise NotImplementedError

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
    guess = "Always answering the commonest class"

    def promise(self, trust: dict[str, Any]) -> Promise | None:
        best = _usual_promise(trust)
        if best is None:
            return None
        share, accuracy = best["share"], best["accuracy"]
        gets = f"mark the surest {share:.0%} or so, of which at least {accuracy:.0%} are right"
        return Promise("accuracy", accuracy, gets)

    def labels_for_promise(self, trust: dict[str, Any]) -> int:
        return 0 if _usual_promise(trust) else trust["promises"][0]["labels_to_add"]

    def where_wrong(self, mistakes: dict[str, Any]) -> str:
        if not mistakes["confusions"]:
            return "It made no mistake on the tested labels."
        first = mistakes["confusions"][0]
        times = "once" if first["rows"] == 1 else f"{first['rows']:,} times"
        return f"Most often it takes “{first['label']}” for “{first['prediction']}” ({times})."

    def where_guesses_err(self, errors: list[dict[str, Any]]) -> str:
        if not errors:
            return ""
        first = errors[0]
        return (
            f"They most often take “{first['label']}” for {_guessed(first)}: {first['rows']:,} of "
            f"{counted(first['of'], 'time')}."
        )

    def guess_table(self, errors: list[dict[str, Any]]) -> Table:
        rows = [
            [f"“{each['label']}”", _guessed(each), f"{each['rows']:,} of {each['of']:,}"]
            for each in errors
        ]
        return ["True class", "Guessed as", "Tested rows"], rows

    def what_to_trust(self, trust: dict[str, Any]) -> str:
        if best := _usual_promise(trust):
            which = (
                "Taken together, they" if best["share"] == 1 else f"The surest {best['share']:.0%}"
            )
            return f"{which} are at least {best['accuracy']:.0%} right."
        easiest = trust["promises"][0]["accuracy"]
        if self.labels_for_promise(trust):
            return f"The labels are too few to promise {easiest:.0%} for any."
        return f"Not even the surest can be promised to be {easiest:.0%} right."

    def of_suspect(self, target: Target, label: Any, outputs: Array) -> str:
        likeliest = target.classes[outputs.argmax()]
        if likeliest == label:  # a rarer class has far more than its usual probability
            return f"Labelled “{label}”. It may be {self.of_unsure(target, outputs)}."
        return f"Labelled “{label}”. Likeliest is “{likeliest}”, at {outputs.max():.0%}."

    def unsure(self, outputs: Array, are_unfamiliar: Array, are_unlabelled: bool) -> Array:
        order = np.argsort(outputs.max(axis=1), kind="stable")
        return order if are_unlabelled else order[:0]

    def of_unsure(self, target: Target, outputs: Array) -> str:
        likeliest = np.argsort(-outputs)[:2]
        return " or ".join(f"“{target.classes[at]}” ({outputs[at]:.0%})" for at in likeliest)

    def answered_alike(self, target: Target, outputs: Array) -> dict[str, Array]:
        answers = pd.Index(target.classes).get_indexer(target.decode(outputs))
        shares = np.bincount(answers) / len(answers)
        common = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_CLASSES)]
        return {
            f"“{target.classes[code]}”, predicted for {shares[code]:.0%} of the rows": (
                np.flatnonzero(answers == code)
            )
            for code in np.sort(common)
        }


class TagWording(ClassWording):
    guess = "Always answering the commonest tags"

    def where_wrong(self, mistakes: dict[str, Any]) -> str:
        worst = max(mistakes["by_tag"], key=lambda each: each["missed"] + each["wrongly_given"])
        if not worst["missed"] + worst["wrongly_given"]:
            return "It made no mistake on the tested labels."
        return (
            f"It errs most on “{worst['class']}”, which it missed on "
            f"{counted(worst['missed'], 'row')} and wrongly gave to {worst['wrongly_given']:,}."
        )

    def of_suspect(self, target: Target, label: Any, outputs: Array) -> str:
        given = set(label.split(cast(Tags, target).separator))
        is_given = np.array([str(name) in given for name in target.classes])
        lacking = [at for at in np.argsort(-outputs) if not is_given[at]][:_NAMED_TAGS]
        likely = [at for at in lacking if outputs[at] >= _WORTH_NAMING]
        labelled = _with_chances(target, outputs, np.flatnonzero(is_given)) or "with no tag"
        others = f" It may lack {_with_chances(target, outputs, likely)}." if likely else ""
        return f"Labelled {labelled}.{others}"

    def unsure(self, outputs: Array, are_unfamiliar: Array, are_unlabelled: bool) -> Array:
        order = np.argsort(-(outputs * (1 - outputs)).sum(axis=1), kind="stable")
        return order if are_unlabelled else order[:0]

    def of_unsure(self, target: Target, outputs: Array) -> str:
        return _with_chances(target, outputs, np.argsort(-outputs)[:_NAMED_TAGS])

    def answered_alike(self, target: Target, outputs: Array) -> dict[str, Array]:
        marks = cast(Tags, target).marks(outputs)
        shares = marks.mean(axis=0)
        common = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_CLASSES)]
        members = {f"“{target.classes[at]}”": marks[:, at] for at in np.sort(common)}
        members["No tag"] = marks.sum(axis=1) == 0
        return {
            f"{name}, predicted for {marked.mean():.0%} of the rows": np.flatnonzero(marked)
            for name, marked in members.items()
            if marked.any()
        }


def _with_chances(target: Target, outputs: Array, places: Iterable[int]) -> str:
    return ", ".join(f"“{target.classes[at]}” ({outputs[at]:.0%})" for at in places)


def _guessed(error: dict[str, Any]) -> str:
    return "a class that no label has" if error["guess"] is None else f"“{error['guess']}”"


def _usual_promise(trust: dict[str, Any]) -> dict[str, Any] | None:
    kept = [each for each in trust["promises"] if each["share"]]
    return min(kept, key=lambda each: abs(each["accuracy"] - _USUAL_ACCURACY), default=None)


def _usual_interval(trust: dict[str, Any]) -> dict[str, Any]:
    return min(trust["intervals"], key=lambda each: abs(each["coverage"] - _USUAL_COVERAGE))


class NumberWording(Wording):
    why_unsure = "These lie far from most rows, so their predictions are the least safe."
    guess = "Always answering the mean"

    def promise(self, trust: dict[str, Any]) -> Promise:
        coverage = _usual_interval(trust)["coverage"]
        gets = f"give each a range, which holds the truth for {coverage:.0%} of them"
        return Promise("coverage", coverage, gets)

    def where_wrong(self, mistakes: dict[str, Any]) -> str:
        widest = max(mistakes["residuals"], key=lambda band: band["high"] - band["low"])
        return f"It misses most where it predicts about {self.amount(widest['prediction'])}."

    def where_guesses_err(self, errors: list[dict[str, Any]]) -> str:
        worst = max(errors, key=lambda band: band["miss"])
        guess, label = self.amount(worst["guess"]), self.amount(worst["label"])
        return f"They miss most where they are about {guess}. The labels there average {label}."

    def guess_table(self, errors: list[dict[str, Any]]) -> Table:
        rows = [
            [self.amount(each["guess"]), self.amount(each["label"]), self.amount.miss(each["miss"])]
            for each in errors
        ]
        return ["Guesses of about", "Mean true label", "Mean miss"], rows

    def what_to_trust(self, trust: dict[str, Any]) -> str:
        best = _usual_interval(trust)
        reach = self.amount.miss(best["miss"])
        return f"{best['coverage']:.0%} of them are within about ±{reach}."

    def of_suspect(self, target: Target, label: Any, outputs: Array) -> str:
        return f"Labelled {self.amount(label)}. {self.of_unsure(target, outputs)}"

    def unsure(self, outputs: Array, are_unfamiliar: Array, are_unlabelled: bool) -> Array:
        return np.flatnonzero(are_unfamiliar)

    def of_unsure(self, target: Target, outputs: Array) -> str:
        return f"Predicted {self.amount(outputs[0])}."

    def answered_alike(self, target: Target, outputs: Array) -> dict[str, Array]:
        thirds = np.array_split(np.argsort(outputs[:, 0], kind="stable"), len(_RANGES))
        return {
            f"{name} predictions, around {self.amount(np.median(outputs[part]))}": part
            for name, part in zip(_RANGES, thirds, strict=True)
            if len(part)
        }


WORDINGS: dict[str, type[Wording]] = {
    Classes.task: ClassWording,
    Numbers.task: NumberWording,
    Tags.task: TagWording,
}


def wording_of(summary: dict[str, Any]) -> Wording:
    return WORDINGS[summary["task"]](AmountWriter.of(summary))
