"""What a fit learns from: the user's rows, their labels, and all else that is known of each row."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from contextures.core.context import Trait
from contextures.core.labels import EncodedLabels, check_one_each, label_array, labels_for
from contextures.data.columns.table import require_column
from contextures.data.input import Input
from contextures.data.kinds import as_input
from contextures.data.labels.guesses import Guesses, read_to_learn_from
from contextures.data.labels.merging import NamedColumn
from contextures.encoders.context_encoder import any_has
from contextures.encoders.large_piles import Allowance
from contextures.encoders.pretrained import (
    input_with_embedders,
    input_with_vectors,
    is_embedded_by_workers,
)
from contextures.learning.folds import group_codes
from contextures.predictors.settings import Settings
from contextures.runtime.advice import in_lines, retry
from contextures.runtime.errors import InputError, argument, row_name, suggestion
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array


@dataclass(frozen=True)
class Examples:
    """Every array and Series is indexed by the rows of `data`, and reaches all labelled ones.

    The rows of one of the `groups` are held out together. With `times`, a test's rows are later
    than those it trains on. With `chances`, only the rows that have one were drawn at random and
    are tested, and any of them without a label was skipped. `id_column` is the user's name for the
    `ids`, which a folder's files have even without one.
    The user vouches that the columns in `known_before` precede the answer.
    """

    data: Input
    labels: EncodedLabels
    groups: Array | None = None
    times: pd.Series | None = None
    chances: Array | None = None
    ids: pd.Series | None = None
    id_column: str | None = None
    known_before: tuple[str, ...] = ()
    guesses: Guesses | None = None

    def __post_init__(self) -> None:
        times = self.of_labelled(self.times)
        if times is None or self.times is None:
            return
        name = self.times.name
        if np.isnan(times).any():
            row = self.labels.rows[np.isnan(times).argmax()]
            raise InputError(
                f"There is a label but no time in {name!r} for {row_name(row)}, and "
                f"{argument('forward')} needs one. Write a number, or as in 2024-03-31."
            )
        if np.ptp(times) == 0:
            raise InputError(
                f"All labelled rows have the same {name!r}, so none is later than another."
            )

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        task: str,
        settings: Settings,
        X_unlabelled: Any = None,
        times: pd.Series | None = None,
        chances: Array | None = None,
    ) -> "Examples":
        """Check the arguments of `fit`, and bring them into one form."""
        ordered = any_has(settings.contexts, Trait.SEQUENCES)
        data = as_input(X, ordered, groups if X_unlabelled is None else None)
        stays = X_unlabelled is None and _stays_on_cluster(data, settings)
        data = data if stays else data.for_labels()
        n_rows = data.total_rows() if stays else len(data)
        labels = _labels(y, n_rows, task)
        _check_one_label_a_row(labels, settings)
        if groups is not None:
            check_one_each("groups", groups, n_rows)
            groups = group_codes(groups)
        if X_unlabelled is not None and _length(X_unlabelled):
            data = data.with_unlabelled(X_unlabelled)
            n_rows = len(data)
        is_labelled = np.isin(np.arange(n_rows), labels.rows)
        allowance = Allowance(settings.budget, settings.contexts)
        is_random = None if chances is None else chances > 0
        part = input_with_vectors(
            as_settings_say(data, settings), allowance, is_labelled, is_random
        )
        if len(part) == n_rows:
            return cls(part, labels, groups, times, chances)
        y = np.ravel(label_array(y))
        kept = part.positions(np.arange(len(part)))
        kept = kept[kept < len(y)]  # the others were given apart
        return cls(
            part,
            _labels(y[kept], len(kept), task),
            None if groups is None else groups[kept],
            None if times is None else times.iloc[kept].reset_index(drop=True),
            None if chances is None else chances[kept],
        )

    @property
    def is_random(self) -> Array | None:
        return None if self.chances is None else self.chances > 0

    def vouching_for(self, columns: Sequence[str]) -> "Examples":
        """Take the user's word that some `columns` are known before the answer."""
        names = [columns] if isinstance(columns, str) else columns
        return replace(self, known_before=tuple(_column_name(self.data, name) for name in names))

    def with_guesses(self, column: NamedColumn | None) -> "Examples":
        """Add any guesses. If the `data` is a part of the user's rows, they may be of all those."""
        if column is None:
            return self
        if len(column.cells) != len(self.data):
            column = column.only(self.data.positions(np.arange(len(self.data))))
        return replace(self, guesses=read_to_learn_from(column, self.labels))

    def of_labelled(self, values: Any) -> Array | None:
        """Return the labelled rows' entries of one of the fields, or None if that is None."""
        return None if values is None else np.asarray(values)[self.labels.rows]

    def n_random_labels(self) -> int:
        return 0 if self.is_random is None else int(self.is_random[self.labels.rows].sum())

    def skipped_rows(self) -> Array:
        """Return the rows that were drawn at random, and got no label."""
        if self.is_random is None:
            return np.zeros(0, np.int64)
        return np.setdiff1d(np.flatnonzero(self.is_random), self.labels.rows)

    def within(self, settings: Settings) -> "Examples":
        """Return these examples with no more labels than the time limit affords.

        Random labels are the last to go, since only those can test the model.
        """
        labels = self.labels
        affordable = settings.budget.affordable_labels(self.data.width() + labels.targets.shape[1])
        if len(labels) <= affordable:
            return self
        rng = np.random.default_rng(settings.seed)
        kept = labels.fewer(int(affordable), rng, first=self.of_labelled(self.is_random))
        text = f"To keep the time limit, this fit used {len(kept):,} of the {len(labels):,} labels."
        notify(Code.TIME_LIMIT, text)
        return replace(self, labels=labels[kept], chances=self._still_random(kept, rng))

    def _still_random(self, kept: Array, rng: np.random.Generator) -> Array | None:
        """Keep the chances of the `kept` labels, and of the same share of the skipped rows."""
        if self.chances is None:
            return None
        rows = self.labels.rows[kept]
        answered = rows[self.chances[rows] > 0]
        skipped = rng.permutation(self.skipped_rows())
        n_skipped = math.ceil(len(skipped) * len(answered) / max(self.n_random_labels(), 1))
        stays = np.isin(np.arange(len(self.chances)), [*answered, *skipped[:n_skipped]])
        return self.chances * stays


def as_settings_say(data: Input, settings: Settings) -> Input:
    """Give the columns the kinds that the user has named, and decide their embedders."""
    if settings.columns:
        data = data.with_kinds(settings.columns)
    return input_with_embedders(data, settings.pretrained, settings.contexts, settings.solver)


def _stays_on_cluster(data: Input, settings: Settings) -> bool:
    """A pretrained model reads a draw, so the other rows need not be fetched."""
    if data.local() is data or any_has(settings.contexts, Trait.SIDE):
        return False
    return is_embedded_by_workers(as_settings_say(data, settings))


def _column_name(data: Input, given: str) -> str:
    table = data.table()
    if table is not None:
        return str(require_column(table.frame, given, "The data to learn from"))
    names = [f"x{number}" for number in range(data.width())]
    if given not in names:
        raise InputError(f"The data has no column {given!r}. {suggestion(str(given), names)}")
    return given


def _labels(y: Any, n_rows: int, task: str) -> EncodedLabels:
    if y is None:  # scikit-learn's checks look for these words
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    y = label_array(y)
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        y = y[:, 0]
    if y.ndim == 2 and len(y) == n_rows:
        raise InputError(
            f"y has the shape {y.shape}. Give one label for each row, or use ContextureTagger if "
            "the columns mark tags."
        )
    if y.shape != (n_rows,):
        raise InputError(f"y has the shape {y.shape}, but X has {n_rows:,} rows. Give one each.")
    labels = labels_for(y, task)
    if labels.target.takes_several and labels.are_all_alike():
        raise InputError(
            "All the labelled rows have the same tags, so there is nothing to tell apart. Label "
            "some rows that have other tags, or none."
        )
    if len(labels.target.classes) == 1 and labels.are_all_alike():
        raise InputError(
            f"The labels hold only one class ({labels.target.classes.tolist()[0]!r}), so there is "
            "nothing to tell apart. Label some rows of another class."
        )
    if len(labels) < 2:
        raise InputError("Only 1 sample is labelled. Label more rows.")
    return labels


def _check_one_label_a_row(labels: EncodedLabels, settings: Settings) -> None:
    """Refuse, before any work, what can only learn from one class or number for each row."""
    if labels.target.takes_several and settings.fine_tune:
        cause = f"{argument('fine_tune')} works with classes and numbers, and not with tags."
        raise InputError(in_lines(cause, retry("To do without", fine_tune=None)))
    if labels.target.takes_several and any_has(settings.contexts, Trait.LABELS):
        cause = "A context that reads labels works with classes and numbers, and not with tags."
        raise InputError(in_lines(cause, retry("For the default contexts", contexts=None)))


def _length(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)
