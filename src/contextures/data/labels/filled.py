"""The columns that mark a filled file, whose answers must not pass for labels."""

import re

import pandas as pd

from contextures.data.labels.merging import NamedColumn
from contextures.runtime.advice import also, in_lines, retry
from contextures.runtime.errors import InputError, counted

SOURCE_COLUMN, CONFIDENCE_COLUMN = "source", "confidence"
#: What the column of sources holds.
GIVEN, PREDICTED = "label", "model"


def refuse_filled_answers(frame: pd.DataFrame, column: NamedColumn, target: str) -> None:
    """Refuse a `frame` of features whose `target` a model has filled in.

    A test on a model's own answers would show a score that nothing has earned.
    """
    confidences = _named_like(CONFIDENCE_COLUMN, frame)
    for name in _named_like(SOURCE_COLUMN, frame) if confidences else ():
        sources = frame[name].astype("string").fillna("")
        are_predicted = (sources == PREDICTED).to_numpy(bool)
        if not are_predicted.any() or not sources.isin([GIVEN, PREDICTED, ""]).all():
            continue
        if column.are_filled(target)[are_predicted].all():
            raise InputError(
                in_lines(
                    f"This is a filled file: {name!r} marks "
                    f"{counted(int(are_predicted.sum()), 'answer')} of a model, which would count "
                    f"as labels. Use your own data, or empty {target!r} in those rows.",
                    retry("Or, if they are labels now", drop=also(name, confidences[-1])),
                )
            )


def _named_like(name: str, frame: pd.DataFrame) -> list[str]:
    return [label for label in frame if re.fullmatch(rf"{name}(_\d+)?", str(label))]
