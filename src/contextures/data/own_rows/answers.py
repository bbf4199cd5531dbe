"""What a model answers for some of the user's rows."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from contextures.runtime.types import Array


@dataclass(frozen=True)
class Answers:
    """About the rows at some `places`. `are_blank` marks those with nothing for the model."""

    places: Array
    predictions: Array
    confidences: Array
    are_blank: Array

    @classmethod
    def joined(cls, parts: Iterable["Answers"]) -> "Answers":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def only(self, rows: Array) -> "Answers":
        return Answers(*(getattr(self, field.name)[rows] for field in fields(self)))
