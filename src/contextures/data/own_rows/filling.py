"""Which rows get the model's answer, and the columns that say so."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.data.labels.filled import CONFIDENCE_COLUMN, GIVEN, PREDICTED, SOURCE_COLUMN
from contextures.data.own_rows.answers import Answers
from contextures.data.own_rows.filled_column import FilledColumn, GivenLabels, within
from contextures.data.own_rows.filled_tags import FilledTags
from contextures.data.own_rows.rows import Layout, free_name
from contextures.targets import Target

_CONFIDENCE_DECIMALS = 3


@dataclass(frozen=True)
class Filling:
    """The given labels in their `column`, and which of the model's answers go beside them.

    A blank row gets an answer only if the labels show what such rows are: if it `knows_blanks`.
    """

    column: FilledColumn
    knows_blanks: bool

    @classmethod
    def of(
        cls,
        target: Target,
        unit: str | None,
        given: GivenLabels,
        answers: Iterable[Answers],
        layout: Layout,
        holds_text: bool,
    ) -> "Filling":
        blanks = (each.places[each.are_blank] for each in answers)
        knows_blanks = any(np.isin(places, given.places).any() for places in blanks)
        kind = FilledTags if target.takes_several else FilledColumn
        return cls(kind(given, target, layout, holds_text, unit), knows_blanks)

    def target_cells(self, own: list[Any], start: int, every: Answers) -> list[Any]:
        answers = self.needed(every)
        return self.column.cells(own, answers.places, answers.predictions, start)

    def marks(
        self, taken: list[Any], start: int, n_places: int, every: Answers
    ) -> dict[str, list[Any]]:
        """Return the columns that say where each cell is from, and how sure the model is of it."""
        answers, given = self.needed(every), self.column.given.places
        sources, confidences = np.full((2, n_places), None)
        sources[given[within(given, start, n_places)] - start] = GIVEN
        sources[answers.places - start] = PREDICTED
        if not self.column.amounts:  # an amount is hardly ever exactly right
            confidences[answers.places - start] = answers.confidences.round(_CONFIDENCE_DECIMALS)
        return {
            free_name(SOURCE_COLUMN, taken): sources.tolist(),
            free_name(CONFIDENCE_COLUMN, taken): confidences.tolist(),
        }

    def needed(self, answers: Answers) -> Answers:
        """Return the answers that go into the file."""
        is_given = np.isin(answers.places, self.column.given.places)
        return answers.only(~is_given & (~answers.are_blank | self.knows_blanks))
