"""Which rows a fit embeds, where the models that `auto` chose would take too long over them all.

Fewer rows cost less accuracy than doing without the model, so it is the rows that go.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from contextures.core.context import Trait
from contextures.data.columns.ngrams import count_words
from contextures.data.columns.table import Drawn, Table
from contextures.data.pretrained.recognising import sampled_texts
from contextures.encoders.auto_model import chosen_model, have
from contextures.pretrained.catalogue import MULTILINGUAL
from contextures.runtime.advice import in_lines, rerun
from contextures.runtime.budget import Budget
from contextures.runtime.notices import Code, notify
from contextures.runtime.resources import current
from contextures.runtime.types import Array

# What one core reads in a second. These are fixed, so that the same rows are taken each time.
_WORDS_A_SECOND = 5000
_MULTILINGUAL_WORDS_A_SECOND = 2500
_PHOTOS_A_SECOND = 25
# Without a time limit, the rows without labels get this long. More of them add little to a fit.
_CORE_SECONDS_FOR_UNLABELLED = 300
_FEWEST_ROWS = 200
_MARGIN = 1.2  # leaving out fewer rows than this allows for would not be worth a warning


@dataclass(frozen=True)
class Allowance:
    """The job's `budget`, and its `contexts`. One with data for each row needs all the rows."""

    budget: Budget = field(default_factory=Budget)
    contexts: Iterable[Any] | None = None


def affordable_part(
    table: Table,
    allowance: Allowance,
    is_labelled: Array | None = None,
    is_random: Array | None = None,
) -> Table:
    """Return the table, or else the rows of it that there is time to embed, as its `drawn` says.

    The rows that test the model come first, then the other labelled ones, and then the rest.
    Among those of one kind, chance decides.
    """
    seconds = _seconds_a_row(table)
    if not seconds or have(allowance.contexts, Trait.SIDE):
        return table
    is_labelled, is_random = (_marks(each, len(table)) for each in (is_labelled, is_random))
    allowed = allowance.budget.seconds_for_embedding()
    if allowed is None:
        most = (is_labelled | is_random).sum() + _CORE_SECONDS_FOR_UNLABELLED / seconds
    else:
        most = allowed * current().threads / seconds
    most = max(int(most), _FEWEST_ROWS)
    if len(table) <= _MARGIN * most:
        return table
    chance = np.random.default_rng(0).random(len(table))
    rows = np.sort(np.lexsort((chance, ~is_labelled & ~is_random, ~is_random))[:most])
    n_labels_left_out = int(is_labelled.sum() - is_labelled[rows].sum())
    drawn = Drawn(rows, len(table), n_labels_left_out)
    _say_what_was_left_out(drawn, int(is_labelled.sum()), seconds, has_limit=allowed is not None)
    return table.only_drawn(drawn)


def _marks(marks: Array | None, n_rows: int) -> Array:
    """Rows that were given apart, at the end, have no marks."""
    given = np.zeros(0, bool) if marks is None else np.asarray(marks, bool)
    return np.pad(given, (0, n_rows - len(given)))


def _seconds_a_row(table: Table) -> float:
    """Estimate one core's work. A model that the user has named reads every row, and counts 0."""
    seconds = 0.0
    for label, column in table.frame.items():
        model = chosen_model(table.embedders.get(str(label)))
        if model is None or str(label) in table.embedded:
            continue
        if model.reads != "text":
            seconds += 1 / _PHOTOS_A_SECOND
        elif len(texts := sampled_texts(column)):
            rate = _MULTILINGUAL_WORDS_A_SECOND if model == MULTILINGUAL else _WORDS_A_SECOND
            seconds += count_words(texts).mean() / rate
    return seconds


def _say_what_was_left_out(drawn: Drawn, n_labels: int, seconds: float, has_limit: bool) -> None:
    used = f"{len(drawn.positions):,} of the {drawn.n_rows:,} rows"
    if drawn.n_labels_left_out:
        used += f", with {n_labels - drawn.n_labels_left_out:,} of the {n_labels:,} labels"
    elif n_labels:
        used += ", with all the labels"
    lead = "To keep the time limit" if has_limit else "To save time"
    limit = Budget.limit_for_embedding(drawn.n_rows * seconds / current().threads)
    text = in_lines(
        f"{lead}, the pretrained model read {used}. The others were left out.",
        rerun("To have it read them all", time_limit=limit),
    )
    notify(Code.TIME_LIMIT, text)
