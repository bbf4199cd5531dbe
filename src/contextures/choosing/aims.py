"""An aim: a goal as the user asks for it, before any row is read.

It makes the `Goal` that the page keeps asking, and the one `Batch` that `suggest` writes.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from contextures.choosing.basis import Basis
from contextures.choosing.goal import Goal, LabelsSoFar, Standing
from contextures.data.files.outputs import POSITION_COLUMN
from contextures.data.input import Input
from contextures.data.labels.picks import RANDOM
from contextures.data.labels.sheets import PICK_COLUMN
from contextures.data.labels.turns import TURN_COLUMN, Turn
from contextures.predictors.settings import Settings
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Batch:
    """Input `rows` to label, in order, and how each was `picked`.

    `basis` is what the choice rests on, and `standing` how near the goal was before it.
    A search gives each row one of its `turns`.
    """

    rows: Array
    picks: list[str]
    basis: list[Basis]
    standing: Standing | None = None
    turns: list[Turn | None] | None = None

    def table(self) -> pd.DataFrame:
        rows = np.asarray(self.rows, np.int64)
        table = pd.DataFrame({POSITION_COLUMN: rows, PICK_COLUMN: self.picks})
        if self.turns is not None:
            table[TURN_COLUMN] = [str(turn or "") for turn in self.turns]
        return table


class Aim(ABC):
    #: Whether a short or an empty batch is the end of the work, and no cause for a complaint.
    ends_by_itself: ClassVar[bool] = False
    #: The pick of the rows that the page draws at random, until the goal is ready.
    blind_pick: ClassVar[str] = RANDOM

    @abstractmethod
    def goal(self, data: Input, answered: Array, settings: Settings) -> Goal:
        """Prepare the rows, which may take minutes."""

    @abstractmethod
    def batch(self, data: Input, so_far: LabelsSoFar, n: int, settings: Settings) -> Batch:
        """Choose up to `n` rows."""

    def check_start(self, so_far: LabelsSoFar, settings: Settings) -> None:  # noqa: B027
        """Refuse at once what does not go with this aim."""

    def needs_model(self, n: int) -> bool:
        """Say whether a batch of `n` rests on the labels, so that rows must be embedded for it."""
        return True

    def first_classes(self, known: Sequence[str], are_tags: bool) -> list[str]:
        """Return the classes that the page needs from the start, beside the `known` ones."""
        return []
