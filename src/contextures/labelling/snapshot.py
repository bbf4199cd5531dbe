"""The labels at one moment, which the model reads while further answers come in."""

from dataclasses import dataclass, replace

from contextures.choosing.goal import LabelsSoFar
from contextures.data.labels.merging import NamedColumn
from contextures.data.labels.reading import Evidence
from contextures.workflows.unlabelled import RowsToLabel, labels_in


@dataclass(frozen=True)
class Snapshot:
    """`so_far` is read from the cells alone, and `column` holds those of its closed rows.

    A `problem` says why there are no labels.
    """

    rows: RowsToLabel
    column: NamedColumn
    so_far: LabelsSoFar
    problem: str = ""

    def settled(self) -> LabelsSoFar:
        """Let the rows say whether whole numbers are amounts, as `fit` does. It may embed them."""
        rows, so_far = self.rows, self.so_far
        if so_far.labels is None or rows.task:
            return so_far
        evidence = Evidence(lambda: rows.data.plain_part(so_far.closed), may_guess=True)
        labels = labels_in(self.column, rows.target, None, evidence)
        assert labels is not None
        return replace(so_far, labels=replace(labels, rows=so_far.labels.rows))
