"""What every target can say and do."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, argument
from contextures.runtime.loss import Loss
from contextures.runtime.types import Array
from contextures.targets.corrections import Correction
from contextures.targets.leaks import Leaks
from contextures.targets.links import Link
from contextures.targets.metrics import METRICS, Metric
from contextures.targets.outcome import Outcome


class HasValues(Protocol):
    @property
    def values(self) -> Array: ...


class Target(ABC):
    """What is predicted.

    Labels are held as `values`, of shape (n,), or (n, n_outputs) if a row `takes_several`. A model
    answers in `outputs`, of shape (n, n_outputs), and `encode` gives the outputs of a model that is
    always right and sure.
    """

    #: The name that the argument `task` and the summary use.
    task: ClassVar[str]
    #: What messages call its labels.
    noun: ClassVar[str]
    metrics: ClassVar[dict[str, Metric]]
    default_metric: ClassVar[str]
    #: A steadier metric, which may show a difference that the chosen one leaves open.
    second_metric: ClassVar[Metric | None] = None
    #: The argument by which `predict` is asked what its answers are worth.
    promise: ClassVar[str]
    #: The loss of a learner that has a choice.
    loss: ClassVar[Loss]
    #: With fewer labels than these, a fit tunes little and does not extrapolate.
    least_to_tune: ClassVar[int] = 0
    #: A clean record on n labels still leaves room for about this many mistakes in n.
    unseen_mistakes: ClassVar[int] = 0
    #: A blend may be stretched about the labels' mean by a factor in this range.
    stretch_range: ClassVar[tuple[float, float]] = (1.0, 1.0)
    #: Whether a row may have any number of the classes, and not just one.
    takes_several: ClassVar[bool] = False

    #: Whether each output lies from 0 to 1, so that its mean over rows is a share of them.
    gives_shares: ClassVar[bool] = False
    #: Whether it has a `correction`, and `errors_of_guesses`.
    takes_guesses: ClassVar[bool] = False

    #: The classes that there are, which may be none.
    classes: Array
    #: How many decimals tell its amounts apart, if it has amounts and that is known.
    decimals: int | None = None

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @abstractmethod
    def as_given(self, values: Array) -> Array:
        """Return the labels as the user gave them."""

    @abstractmethod
    def encode(self, values: Array) -> Array:
        """Return the outputs that stand for these labels."""

    @abstractmethod
    def decode(self, outputs: Array) -> Array:
        """Return each row's answer, in the user's own terms."""

    @abstractmethod
    def shown(self, outputs: Array) -> str:
        """Return the answer of one row's `outputs`, of shape (n_outputs,), as text."""

    @abstractmethod
    def link(self, held_out: Array, values: Array) -> Link:
        """Fit the link to a learner's scores for rows whose labels it had not seen."""

    @abstractmethod
    def outcome(self, values: Array, outputs: Array, groups: Array) -> Outcome: ...

    @abstractmethod
    def leaks(self, values: Array) -> Leaks: ...

    def correction(
        self, held_out: Array, opinion: Array, values: Array, is_student: bool = False
    ) -> Correction:
        """Learn how to join held-out outputs with guesses, or with what a student made of those."""
        raise NotImplementedError

    def errors_of_guesses(
        self, values: Array, guessed: Array, is_other: Array
    ) -> list[dict[str, Any]]:
        """Say where some `guessed` values err. One that `is_other` names no class of these."""
        raise NotImplementedError

    def link_of_probabilities(self, held_out: Array, values: Array) -> Link:
        """Do as `link`, for a learner whose scores are probabilities already."""
        return Link(passes_probabilities=True)

    def answering_for(self, metric: str, held_out: Array) -> "Target":
        """Return the target that answers as the `metric` judged these `held_out` outputs."""
        return self

    def as_answered(self, outputs: Array) -> Array:
        """Return outputs whose plain reading, by the default metric, is this target's answer."""
        return outputs

    def cut_at(self, threshold: float) -> "Target | None":
        """Return the target that gives each class from that probability on, if there is one."""
        return None

    def confidences(self, outputs: Array) -> Array:
        """Return the chance that each row's answer is exactly right."""
        return np.zeros(len(outputs))

    def compact(self, outputs: Array) -> Array:
        """Leave out an output that follows from the others, and so need not be learned."""
        return outputs

    def unit(self, outputs: Array) -> float:
        """Return what to divide `outputs` by, so that they vary by about 1."""
        return 1.0

    def standardised(self, outputs: Array) -> Array:
        """Return `outputs` as the target's loss takes them."""
        return outputs

    def one_of_each(self, values: Array) -> Array:
        """Return the position of each class's first label."""
        return np.zeros(0, np.int64)

    def has_rare_class(self, values: Array) -> bool:
        """Say whether one class is far rarer than another, beyond what few labels show by luck."""
        return False

    def is_lopsided(self, values: Array) -> bool:
        """Say whether the labels are very few, and most of them are of one class."""
        return False

    def margins(self, outputs: Array) -> Array:
        """Return how far each row's answer leads the next best, which is 0 without a rival."""
        return np.zeros(len(outputs))

    def columns(self, outputs: Array) -> pd.DataFrame:
        """Return the columns that `predict` writes."""
        return pd.DataFrame({"prediction": self.decode(outputs)})

    def class_counts(self, labels: HasValues) -> list[dict[str, Any]] | None:
        """Return how many labels each class has, if there are classes."""
        return None

    def checked_metric(self, name: str | None) -> str:
        """Return the name of the metric to judge by."""
        name = check_choice(argument("metric"), name or self.default_metric, METRICS)
        if name not in self.metrics:
            owner = next(kind for kind in Target.__subclasses__() if name in kind.metrics)
            raise InputError(f"{name} is a metric for {owner.noun}.")
        return name

    def check_promises(self, **asked: float | None) -> None:
        for name, share in asked.items():
            if share is not None and name != self.promise:
                cause = (
                    f"The model predicts {self.noun}, so it takes {argument(self.promise)}, "
                    f"not {argument(name)}."
                )
                instead = {name: None, self.promise: share}
                raise InputError(in_lines(cause, retry("To ask for that", **instead)))
