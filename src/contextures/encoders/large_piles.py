"""Which rows a fit embeds, where the models that `auto` chose would take too long over them all.

Fewer rows cost less accuracy than doing without the model, so it is the rows that go.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from contextures.core.context import Trait
from contextures.data.columns.ngrams import count_words
from contextures.data.columns.table import Drawn, Table
from contextures.data.pretrained.recognising import sampled_texts
from contextures.encoders.auto_model import chosen_model, have
from contextures.pretrained.catalogue import MULTILINGUAL, SECONDS_OF_A_PIECE
from contextures.runtime.advice import in_lines, rerun, retry
from contextures.runtime.budget import Budget
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import say
from contextures.runtime.resources import budget_for, current
from contextures.runtime.types import Array

# What one core reads in a second. These are fixed, so that the same rows are taken each time.
_WORDS_A_SECOND = 5000
_MULTILINGUAL_WORDS_A_SECOND = 2500
_PHOTOS_A_SECOND = 25
_PIECES_OF_SOUND_A_SECOND = 50
# Without a time limit, the rows without labels get this long. More of them add little to a fit.
_CORE_SECONDS_FOR_UNLABELLED = 300
# A search or a map needs the vectors of all rows or of none, and saves a reader hours with them.
_CORE_SECONDS_FOR_ALL_ROWS = 3600
# A vector with its middle layers: as it was found, as it is stacked, and as the learners hold it.
_BYTES_A_VECTOR = 20_000
#: Of a cluster's rows without labels, so many bring their vectors to this machine.
UNLABELLED_FROM_A_CLUSTER = 20_000
_MINUTES_WORTH_A_WORD = 5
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
    """Return the table, or else the rows of it that can be afforded, as its `drawn` says.

    The rows that test the model come first, then the other labelled ones, and then the rest.
    Among those of one kind, chance decides.
    """
    if table.embedded and set(table.embedders) <= set(table.embedded):
        return table
    seconds = _seconds_a_row(table)
    is_whole = table.fetched is None or table.fetched.is_whole
    needs_all_rows = have(allowance.contexts, Trait.SIDE)
    if needs_all_rows and not is_whole:
        cause = "A context with data for each row needs all rows on one machine."
        raise InputError(in_lines(cause, retry("To do without the cluster", scheduler=None)))
    if is_whole and (needs_all_rows or not seconds):
        return table
    is_labelled, is_random = (_marks(each, len(table)) for each in (is_labelled, is_random))
    bound = _lowest_bound(table, allowance.budget, seconds, int((is_labelled | is_random).sum()))
    most = max(int(bound.n_rows), _FEWEST_ROWS)
    if len(table) > _MARGIN * most:
        chance = np.random.default_rng(0).random(len(table))
        rows = np.sort(np.lexsort((chance, ~is_labelled & ~is_random, ~is_random))[:most])
        n_labels_left_out = int(is_labelled.sum() - is_labelled[rows].sum())
        table = table.only_drawn(Drawn(rows, len(table), n_labels_left_out))
    _warn_of_wait(table, seconds)
    if table.drawn or not is_whole:
        _say_what_was_left_out(table, int(is_labelled.sum()), bound)
    return table


def affordable_whole(table: Table) -> Table:
    """Return all the rows. If embedding their texts would take too long, those keep their words.

    A cluster was chosen for such work, so nothing is too long for it.
    """
    n_rows = table.fetched.n_rows if table.fetched else len(table)
    seconds = n_rows * _seconds_a_row(table)
    models = {name: chosen_model(each) for name, each in table.embedders.items()}
    texts = {name: model for name, model in models.items() if model and model.reads == "text"}
    minutes = seconds / _threads(table) / 60
    wait = f"The pretrained model takes about {minutes:,.0f} minutes for {n_rows:,} new rows"
    if seconds <= _CORE_SECONDS_FOR_ALL_ROWS or not texts or table.workers:
        if minutes > _MINUTES_WORTH_A_WORD:
            say(f"{wait}. Later runs find their vectors in the cache.")
        return table
    name, model = next(iter(texts.items()))
    remedy = rerun("To have it read them all", model=model.name, text=name)
    text = in_lines(f"{wait}, so the texts are read by their words alone.", remedy)
    notify(Code.NO_PRETRAINED_MODEL, text)
    others = {name: each for name, each in table.embedders.items() if name not in texts}
    return replace(table, embedders=others).with_kinds(dict.fromkeys(texts, "text"))


@dataclass(frozen=True, order=True)
class _Bound:
    """The most rows, the warning's code and first words, and the arguments that would lift it."""

    n_rows: float
    code: Code
    reason: str
    lifted_by: dict[str, Any] = field(compare=False)


def _lowest_bound(table: Table, budget: Budget, seconds_a_row: float, n_labelled: int) -> _Bound:
    bounds = [_by_memory(table)] if table.embedders else []
    if seconds_a_row:
        bounds.append(_by_time(table, budget, seconds_a_row, n_labelled))
    if table.fetched is None:
        return min(bounds)
    reason = "To bound what this machine holds"
    bounds.append(_Bound(n_labelled + UNLABELLED_FROM_A_CLUSTER, Code.ROWS_LEFT_OUT, reason, {}))
    if table.fetched.n_rows > _MARGIN * bounds[-1].n_rows:  # no option would bring them all here
        return replace(min(bounds), lifted_by={})
    return min(bounds)


def _threads(table: Table) -> int:
    return table.workers.n_threads if table.workers else current().threads


def _by_time(table: Table, budget: Budget, seconds_a_row: float, n_labelled: int) -> _Bound:
    threads = _threads(table)
    enough = {"time_limit": Budget.limit_for_embedding(len(table) * seconds_a_row / threads)}
    allowed = budget.seconds_for_embedding()
    if allowed is None:
        n_rows = n_labelled + _CORE_SECONDS_FOR_UNLABELLED / seconds_a_row
        return _Bound(n_rows, Code.ROWS_LEFT_OUT, "To save time", enough)
    n_rows = allowed * threads / seconds_a_row
    return _Bound(n_rows, Code.TIME_LIMIT, "To keep the time limit", enough)


def _by_memory(table: Table) -> _Bound:
    bytes_a_row = _BYTES_A_VECTOR * len(table.embedders)
    enough = {"memory": budget_for(len(table) * bytes_a_row)}
    n_rows = current().memory / bytes_a_row
    return _Bound(n_rows, Code.ROWS_LEFT_OUT, "To keep within the memory budget", enough)


def _warn_of_wait(table: Table, seconds_a_row: float) -> None:
    n_rows = len(table)
    minutes = n_rows * seconds_a_row / _threads(table) / 60
    if minutes > _MINUTES_WORTH_A_WORD:
        say(
            f"The pretrained model takes about {minutes:,.0f} minutes for {n_rows:,} rows that it "
            f"has not seen. A lower {argument('time_limit')} makes it read fewer."
        )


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
        if model.reads == "recordings" and table.media is not None:
            lengths = np.array([len(sound.source) / sound.rate for sound in table.media])
            seconds += np.ceil(lengths / SECONDS_OF_A_PIECE).mean() / _PIECES_OF_SOUND_A_SECOND
        elif model.reads != "text":
            seconds += 1 / _PHOTOS_A_SECOND
        elif len(texts := sampled_texts(column)):
            rate = _MULTILINGUAL_WORDS_A_SECOND if model == MULTILINGUAL else _WORDS_A_SECOND
            seconds += count_words(texts).mean() / rate
    return seconds


def _say_what_was_left_out(table: Table, n_labels: int, bound: _Bound) -> None:
    among_all = table.fetched or table.drawn
    assert among_all
    used = f"{len(table):,} of the {among_all.n_rows:,} rows"
    if (drawn := table.drawn) and drawn.n_labels_left_out:
        used += f", with {n_labels - drawn.n_labels_left_out:,} of the {n_labels:,} labels"
    elif n_labels:
        used += ", with all the labels"
    reader = "pretrained model" if table.embedders else "fit"
    text = in_lines(
        f"{bound.reason}, the {reader} read {used}. The others were left out.",
        rerun("To have it read them all", **bound.lifted_by) if bound.lifted_by else "",
    )
    notify(bound.code, text)
