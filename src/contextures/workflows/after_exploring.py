"""The advice that ends `explore`: the command with which to label the same rows."""

from collections.abc import Sequence
from typing import Any

from contextures.data.cells.cells import distinct_text
from contextures.data.columns.table import find_column, name_key
from contextures.data.files.data_file import DataFile
from contextures.data.files.tables import table_chunks
from contextures.data.labels.sheets import USUAL_TARGET
from contextures.data.source import Source
from contextures.data.table.input import TableFile
from contextures.exploring.pile import Pile
from contextures.runtime.advice import also, in_shell, next_step, unused_name
from contextures.runtime.notices import holding

_OTHER_TARGET = "new_label"
_USUAL_ANSWERS = "labels.csv"


def step_to_label(source: Source, pile: Pile, show: Sequence[str]) -> str:
    """A table's columns that were only shown here are not to be learned from there either."""
    shown = _own_columns(source, show)
    target = _target_to_label(source.data, pile, shown)
    dropped = [name for name in shown if name_key(name) != target]
    changes: dict[str, Any] = {"drop": also(*dropped)} if dropped else {}
    if not in_shell() or source.data.scheduler:  # the page needs the rows on one machine
        changes |= {} if target == USUAL_TARGET else {"target": target}
        return next_step("Next, label some rows", "suggest", **changes)
    answers = unused_name(_USUAL_ANSWERS)
    lead = "Next, label some rows, and a model learns the rest"
    return next_step(lead, "label", target=target, labels=[answers], **changes)


def _target_to_label(data: DataFile, pile: Pile, shown: Sequence[str]) -> str:
    """A column that has the usual name can take labels only if it has gaps, and no other use."""
    table = pile.data.table()
    columns = {} if table is None else dict(table.frame.items())
    columns |= {name: pile.beside[name] for name in shown}
    taken = [name for name in (data.id, data.text, *data.drop) if name]
    taken += [
        str(name)
        for name, column in columns.items()
        if name_key(name) == USUAL_TARGET and (distinct_text(column)[1] != "").all()
    ]
    return _OTHER_TARGET if USUAL_TARGET in map(name_key, taken) else USUAL_TARGET


def _own_columns(source: Source, names: Sequence[str]) -> Sequence[str]:
    """Return those of the names that are a table's own, and not only in a file of labels."""
    if not isinstance(source, TableFile):
        return []
    if not source.data.label_files:
        return names
    with holding():  # its notices came when it was read whole
        start = next(table_chunks(source.path, source.data.reading))
    return [name for name in names if find_column(start.frame, name) is not None]
