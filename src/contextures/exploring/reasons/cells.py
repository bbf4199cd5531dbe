"""The cells that set a row of a table or a matrix apart from the rows most like it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from contextures.data.input import Input
from contextures.exploring.contents import column_kinds
from contextures.exploring.space import Space
from contextures.runtime.types import Array

_N_COMPARED = 10  # neighbours
_MOST_NAMED = 3
_LEAST_PART = 0.3  # of what the first named column adds to the distance
_WEIGHT_OF_DISTANCE = 0.2  # which decides where several odd rows are alike
_JUDGED_ROWS = 100_000
_RARE_SHARE = 0.01
_EXTREME_SHARE = 0.002
_LONGEST_QUOTE = 40
_NO_COLUMNS = "Its numbers are far from those of every other row."
_NO_ONE_CELL = "No one cell sets it apart, but few rows combine them as it does."


@dataclass(frozen=True, eq=False)
class _Column:
    """`features` marks those of the space's vectors that the column gave."""

    name: str
    kind: str
    features: Array


def odd_cells(data: Input, space: Space, rows: Array) -> list[str]:
    """Say for each of some input `rows` which cells make it odd."""
    columns = _columns(data, space)
    if not columns:
        return [_NO_COLUMNS] * len(rows)
    return [_reason(data, space, columns, space.inverse[row]) for row in rows]


def _columns(data: Input, space: Space) -> list[_Column]:
    sources = space.sample.sources
    if space.preparation is None or len(sources) != space.vectors.shape[1]:
        return []
    if kinds := column_kinds(space):
        names = space.preparation.column_names() or []
    elif data.views(np.array([0]))[0].cells.keys() <= {f"x{at}" for at in sources}:
        names = [f"x{at}" for at in sources]
    else:
        return []
    return [
        _Column(names[source], kinds.get(names[source], "number"), sources == source)
        for source in np.unique(sources)
    ]


def _reason(data: Input, space: Space, columns: list[_Column], distinct: int) -> str:
    compared = np.append(distinct, space.neighbours.rows[distinct, :_N_COMPARED])
    vectors = space.vectors[compared]
    # A cell within the middle half of the neighbours' cells is not what sets the row apart.
    lows, highs = np.quantile(vectors[1:], [0.25, 0.75], axis=0, method="nearest")
    squares = np.square(vectors[0] - vectors[0].clip(lows, highs))
    squares += _WEIGHT_OF_DISTANCE * np.square(vectors[1:] - vectors[0]).mean(axis=0)
    parts = np.array([squares[column.features].sum() for column in columns])
    largest = np.argsort(-parts, kind="stable")[:_MOST_NAMED]
    named = [columns[at] for at in largest if parts[at] >= _LEAST_PART * parts.max()]
    views = data.views(space.first_rows[compared])
    if not views[0].cells:
        names = ", ".join(column.name for column in named)
        return f"{_NO_COLUMNS} They differ most in {names}."
    sentences = [
        _sentence(space, column, compared, [view.cells[column.name] for view in views])
        for column in named
    ]
    return " ".join(filter(None, sentences)) or _NO_ONE_CELL


def _sentence(space: Space, column: _Column, compared: Array, cells: list[str]) -> str:
    """The first of the `compared` rows and their `cells` is the odd one. A usual cell gets ""."""
    if column.kind in ("text", "vectors"):
        return f"Its {column.name} is unlike that of the rows most like it."
    own, *others = map(_short, cells)
    start = f"{column.name} is {own}"
    if column.kind == "category" or not cells[0] or not any(cells[1:]):
        contrast = _among_categories(space, column, compared[0], own, others)
        return contrast and start + contrast
    values = space.vectors[:, column.features.argmax()]
    for words, as_far in (("high", np.greater_equal), ("low", np.less_equal)):
        n_as_far = space.counts @ as_far(values, values[compared[0]])
        if n_as_far == space.counts[compared[0]]:
            start += f", the {words}est of all"
        elif n_as_far <= _EXTREME_SHARE * len(space.inverse):
            return f"{start}, and only {n_as_far:,.0f} rows are as {words}."
    in_order = [at for at in np.argsort(values[compared[1:]]) if cells[1 + at]]
    n_trimmed = len(in_order) // 4
    ends = [in_order[n_trimmed], in_order[-1 - n_trimmed]]
    low, high = values[compared[1:]][ends]
    if low <= values[compared[0]] <= high:
        return ""
    usual = " to ".join(dict.fromkeys(others[at] for at in ends))
    return f"{start}, where similar rows mostly have {usual}."


def _among_categories(
    space: Space, column: _Column, distinct: int, own: str, others: list[str]
) -> str:
    judged = space.inverse[:: 1 + len(space.inverse) // _JUDGED_ROWS]
    features = space.vectors[np.ix_(judged, column.features)]
    if (features == space.vectors[distinct, column.features]).all(axis=1).mean() <= _RARE_SHARE:
        return ", which is rare."
    usual = Counter(others).most_common(1)[0][0]
    return "" if usual == own else f", where similar rows have {usual}."


def _short(cell: str) -> str:
    """Round a number with a long tail of digits, and cut a long text."""
    whole, _, fraction = cell.lstrip("-").partition(".")
    if whole.isdecimal() and fraction.isdecimal() and len(fraction) > 4:
        return f"{float(cell):.{max(4, len(whole))}g}"
    if len(cell) > _LONGEST_QUOTE:
        return cell[:_LONGEST_QUOTE] + "…"
    return cell or "blank"
