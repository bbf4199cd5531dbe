"""Values such as -1, -999 or "unknown", which may mark a row without a label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contextures.core.labels import are_unlabelled
from contextures.data.cells import cells
from contextures.data.labels.amounts import label_numbers
from contextures.data.labels.hints import are_among, ways_to_settle
from contextures.runtime.advice import (
    in_lines,
    rerun,
)
from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Array
from contextures.targets.reading import looks_like_classes

# These say that there is no label, however rare they are.
_NEVER_CLASSES = {
    "unlabelled", "unlabeled", "no label", "nolabel", "not labelled", "not labeled", "unannotated",
    "tbd", "todo", "to do", "to label",
}  # fmt: skip
# These may be a labeller's answer too.
_SELDOM_CLASSES = {
    "unknown", "unk", "not known", "unsure", "missing", "skip", "skipped", "blank", "empty",
    "undefined", "unassigned", "unclassified", "uncategorized", "uncategorised", "not set",
    "not available", "no data", "-", "--", "---", "–", "—", ".", "??", "???", "-1", "-9", "-99",
    "-999", "-9999", "999", "9999",
}  # fmt: skip
# These are often the commonest class.
_OFTEN_CLASSES = {"none", "pending", "nil"}
_MOST_SHARE_OF_SELDOM = 0.25
_MOST_SHARE_OF_OFTEN = 0.8
_NINES = re.compile(r"-9+(\.9+)?|99+(\.9+)?")
# A number lies far out if this many ranges of the others would fit between it and them.
_FAR_RANGES = 10
_FEWEST_OTHERS = 3  # distinct values; fewer have no range to speak of
_MOST_MARKERS = 3  # surveys have several at one end, such as 997, 998 and 999


@dataclass(frozen=True)
class LabelCounts:
    """How often each label occurs, and how many rows have none."""

    counts: pd.Series
    n_empty: int
    name: str | None
    real_labels: Sequence[Any]
    in_file: bool

    @classmethod
    def of(
        cls, y: Array, name: str | None, real_labels: Sequence[Any], in_file: bool
    ) -> "LabelCounts":
        is_empty = are_unlabelled(y)
        counts = pd.Series(y[~is_empty]).infer_objects().value_counts()
        return cls(counts, int(is_empty.sum()), name, real_labels, in_file)

    @property
    def are_numbers(self) -> bool:
        return self.counts.index.dtype.kind in "iuf"

    def is_vouched_for(self, value: Any) -> bool:
        return bool(are_among(cells.written_text(pd.Series([value]))[1], self.real_labels)[0])

    def finding(self, value: Any) -> str:
        shown = repr(value) if isinstance(value, str) else cells.cell_text(value)
        labels = f"labels in {self.name!r}" if self.name else "labels"
        return f"{self.counts.loc[value]:,} of the {self.counts.sum():,} {labels} are {shown}"

    def refuse(self, value: Any, why: str) -> None:
        if not self.is_vouched_for(value):
            raise InputError(
                in_lines(f"{self.finding(value)}, {why}.", ways_to_settle(value, self.in_file))
            )


def check_markers(labels: LabelCounts) -> None:
    """Refuse a usual marker of "no label" that would sway the model, and warn of a rarer one."""
    found = _marker_numbers(labels.counts) if labels.are_numbers else _marker_words(labels)
    for value, is_common in found:
        is_never_a_class = _plain(value) in _NEVER_CLASSES
        if is_never_a_class or (is_common and labels.counts.loc[value] > labels.n_empty):
            labels.refuse(value, "which would be learned and predicted")
        elif isinstance(value, str) and _are_amounts(labels.counts.drop(value)):
            labels.refuse(value, "which would make a class of each of the numbers")
        elif not labels.is_vouched_for(value):
            notify(
                Code.LABEL_MARKER,
                f"{labels.finding(value)}, which is learned like any other. "
                + ways_to_settle(value, labels.in_file, rerun),
                labels.name,
            )


def check_far_numbers(labels: LabelCounts) -> None:
    """Refuse an amount that stands apart as a marker does. Even a few move every prediction."""
    if labels.are_numbers and np.isfinite(labels.counts.index).all():
        counts = labels.counts.sort_index()
        for value in (*_lone_negative(counts), *_far_end(counts), *_far_end(counts.iloc[::-1])):
            labels.refuse(value, "which stands apart from the others, and would skew predictions")
        commonest = counts.idxmax()
        is_usual_marker = commonest == -1 or (commonest < 0 and _is_nines(commonest))
        if is_usual_marker and len(counts) > _FEWEST_OTHERS and 2 * counts.max() > counts.sum():
            labels.refuse(commonest, "which would be learned and predicted")


def _are_amounts(counts: pd.Series) -> bool:
    text = pd.Series(counts.index.map(str), dtype="string[pyarrow]")
    numbers, _ = label_numbers(text, counts.to_numpy(), None)
    if len(numbers) < _FEWEST_OTHERS or np.isnan(numbers).any():
        return False
    return not looks_like_classes(np.repeat(numbers, counts.to_numpy()))


def _plain(value: Any) -> str:
    return re.sub("(?<=[a-z])[_-]", " ", str(value).lower().strip().strip("<>()[]_"))


def _marker_words(labels: LabelCounts) -> Iterator[tuple[Any, bool]]:
    """Yield each, and whether it is too common to be taken for a class unasked."""
    counts = labels.counts
    seldom = _NEVER_CLASSES | _SELDOM_CLASSES
    if not labels.in_file:  # a file's own reading has settled these
        seldom = seldom | {"n/a", "n.a.", "#n/a", "null", "?"}
    if "+" in counts.index:
        seldom = seldom - {"-", "--", "---"}
    often = _OFTEN_CLASSES if labels.in_file else _OFTEN_CLASSES | {"na"}
    total, most = counts.sum(), counts.max()
    for value, count in counts.items():
        if _plain(value) in seldom:
            yield value, count == most or count > _MOST_SHARE_OF_SELDOM * total
        elif _plain(value) in often and count > max(_MOST_SHARE_OF_OFTEN * total, labels.n_empty):
            yield value, True


def _marker_numbers(counts: pd.Series) -> Iterator[tuple[Any, bool]]:
    """Yield each, and whether it is too common to be taken for a class unasked."""
    for value in {counts.index.min(), counts.index.max()} if len(counts) else ():
        count, others = counts.loc[value], counts.drop(value)
        if count < 2 or not (value == -1 or _is_nines(value)):
            continue
        if others.empty:
            yield value, True
        elif value == -1 and (others.index.tolist() in ([0], [1]) or others.index.min() < 0):
            continue  # the usual name of the other class, or one of several negative numbers
        elif value == -1 and others.index.min() == 0:  # it may be the start of a scale
            if 2 * count > counts.sum() or count > 2 * others.max():
                yield value, True
            elif others.index.max() > 1:
                yield value, False
        elif others.index.max() < value / 2 if value > 0 else others.index.min() > value / 2:
            yield value, count >= others.max() or count > _MOST_SHARE_OF_SELDOM * counts.sum()


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(cells.cell_text(value)))


def _lone_negative(counts: pd.Series) -> list[Any]:
    """Return the one negative value, if it is whole and is no tail of the others."""
    values = counts.index.to_numpy(float)
    if len(values) <= _FEWEST_OTHERS or not values[0] < 0 <= values[1] or values[0] % 1:
        return []
    lowest, count = counts.index[0], counts.iloc[0]
    is_next_step = lowest == -1 and values[1] == 0 and not (values % 1).any()
    if is_next_step:
        is_apart = count > 2 * (counts.iloc[1] + 1)
    else:
        is_apart = count > 1 or -values[0] > _FAR_RANGES * np.ptp(values[1:])
    return [lowest] if is_apart else []


def _far_end(counts: pd.Series) -> list[Any]:
    """Return the first few of the sorted values, if they are round and far from all the rest."""
    values = counts.index.to_numpy(float)
    for size in range(1, min(_MOST_MARKERS, len(values) - _FEWEST_OTHERS) + 1):
        ends, others = values[:size], values[size:]
        has_nines = any(map(_is_nines, ends))
        if not ends.all() or (not has_nines and (ends % 1).any()):  # 0 is an honest amount
            return []
        repeats = counts.iloc[:size].sum() > size
        gap, spread = abs(ends[-1] - others[0]), np.ptp(others)
        are_close = np.ptp(ends) < gap / _FAR_RANGES
        is_far = gap > _FAR_RANGES * spread and (repeats or has_nines)
        is_usual_marker = has_nines and gap > spread and (repeats or ends[0] < 0)
        if are_close and (is_far or is_usual_marker):
            return list(counts.index[:size])
    return []
