"""A chart: a frame between its axes, what is drawn in that, and a legend below."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from contextures.report.charts.axis import Axis
from contextures.report.charts.pens import KEY_WIDTH, Box, Line, Pen
from contextures.report.charts.svg import FONT_SIZE, INK, data_url, element, text, widest
from contextures.runtime.types import Array

_MARGIN = 6.0  # around all; also how far a dot may stick out of the frame
_GAP = 5.0  # between a text and what it names
_TICK = 3.5
_TEXT_HEIGHT = 1.4 * FONT_SIZE
_COLOUR_BAR_WIDTH = 10.0
_BOLD_WIDENING = 1.1
_LEAST_SHARE_OF_FRAME = 0.3  # of the width, which grows if long names leave less
_FAR_OUTSIDE = 100  # frames' sizes; browsers drop a line with a corner much further away
_RULE = Line(INK, width=0.8)


class Chart:
    """`width` is that of the whole picture, and `height` that of the frame.

    A `right` axis may have a bar of `colours`. The names on the `x` axis may stand `upright`, and
    some places on the `y` axis may be `bold`.
    """

    def __init__(
        self,
        width: float,
        height: float,
        x: Axis,
        y: Axis,
        *,
        right: Axis | None = None,
        colours: Sequence[str] = (),
        upright: bool = False,
        bold: Collection[float] = (),
    ) -> None:
        self.x, self.y = x, y
        overhang = 0.0 if upright else widest(list(x.ticks.values())[-1:]) / 2
        bar = _GAP + _COLOUR_BAR_WIDTH if colours else 0.0
        self._left = _MARGIN + _room_beside(y, is_bold=bool(bold))
        beyond = _MARGIN + max(overhang, bar + _room_beside(right) if right else 0.0)
        self._width = max(width, (self._left + beyond) / (1 - _LEAST_SHARE_OF_FRAME))
        self._right = self._width - beyond
        self._top, self._bottom = _MARGIN, _MARGIN + height
        self._marks: list[str] = []
        self._legend: dict[str, Pen] = {}
        self._around: list[str] = []
        self._draw_side(y, self._left, outwards=-1, bold=bold)
        self._end = self._draw_bottom(upright)
        if colours:
            self._draw_colour_bar(colours)
        if right:
            self._draw_side(right, self._right + bar, outwards=1)

    def draw(
        self, pen: Pen, xs: ArrayLike, ys: ArrayLike, name: str = "", y_axis: Axis | None = None
    ) -> None:
        """Draw through the points that are numbers. With a `name`, the pen enters the legend."""
        across, down = self._across(xs), self._down(ys, y_axis or self.y)
        are_known = ~np.isnan(across + down)
        if are_known.any():
            self._marks.append(pen.draw(across[are_known], down[are_known]))
        if name:
            self.explain(pen, name)

    def draw_level(self, pen: Pen, y: float, name: str = "") -> None:
        self.draw(pen, [self.x.start, self.x.end], [y, y], name)

    def write(self, words: str, x: float, y: float, **attributes: Any) -> None:
        self._marks.append(text(words, self._across(x)[0], self._down(y, self.y)[0], **attributes))

    def explain(self, pen: Pen, name: str) -> None:
        while name in self._legend:  # long names may have been cut to the same
            name += " "
        self._legend[name] = pen

    def url(self) -> str:
        """Return the picture, as a data URL."""
        corners = [self._left - _MARGIN, self._right + _MARGIN], [0.0, self._bottom + _MARGIN]
        window = element("clipPath", Box(INK).draw(*map(np.array, corners)), id="frame")
        marks = element("g", "".join(self._marks), clip_path="url(#frame)")
        legend, end = self._drawn_legend()
        return data_url([window, marks, *self._around, *legend], self._width, end + _MARGIN)

    def _across(self, values: ArrayLike) -> Array:
        shares = np.clip(self.x.shares(values), -_FAR_OUTSIDE, _FAR_OUTSIDE)
        return self._left + shares * (self._right - self._left)

    def _down(self, values: ArrayLike, axis: Axis) -> Array:
        shares = np.clip(axis.shares(values), -_FAR_OUTSIDE, _FAR_OUTSIDE)
        return self._bottom - shares * (self._bottom - self._top)

    def _rule(self, xs: list[float], ys: list[float]) -> None:
        self._around.append(_RULE.draw(np.array(xs), np.array(ys)))

    def _draw_side(self, axis: Axis, x: float, outwards: int, bold: Collection[float] = ()) -> None:
        """An axis without a title is a list of names, and has no ticks."""
        if axis.title or outwards < 0:
            self._rule([x, x], [self._top, self._bottom])
        anchor = "start" if outwards > 0 else "end"
        for value, name in axis.ticks.items():
            y, weight = self._down(value, axis)[0], "bold" if value in bold else "normal"
            if axis.title:
                self._rule([x, x + outwards * _TICK], [y, y])
            name_at = x + outwards * (_TICK + _GAP)
            self._around.append(text(name, name_at, y, anchor, font_weight=weight))
        title_at = x + outwards * (_room_beside(axis) - _TEXT_HEIGHT / 2)
        middle = (self._top + self._bottom) / 2
        self._around.append(text(axis.title, title_at, middle, upright=True))

    def _draw_bottom(self, upright: bool) -> float:
        """Return where the axis, with its names and its title, ends."""
        y, names = self._bottom, list(self.x.ticks.values())
        places = self._across(list(self.x.ticks)).tolist()
        self._rule([self._left, self._right], [y, y])
        stride = 1 if upright else _stride(places, names)
        for x, name in zip(places[::stride], names[::stride], strict=True):
            self._rule([x, x], [y, y + _TICK])
            if upright:
                self._around.append(text(name, x, y + _TICK + _GAP, "end", upright=True))
            else:
                self._around.append(text(name, x, y + _TICK + _TEXT_HEIGHT / 2))
        y += _TICK + (_GAP + widest(names) if upright else _TEXT_HEIGHT)
        middle = (self._left + self._right) / 2
        self._around.append(text(self.x.title, middle, y + _TEXT_HEIGHT / 2))
        return y + _TEXT_HEIGHT

    def _draw_colour_bar(self, colours: Sequence[str]) -> None:
        sides = self._right + _GAP + np.array([0, _COLOUR_BAR_WIDTH])
        edges = np.linspace(self._bottom, self._top, len(colours) + 1)
        for colour, ends in zip(colours, pairwise(edges), strict=True):
            self._around.append(Box(colour, edge=colour).draw(sides, np.array(ends)))

    def _drawn_legend(self) -> tuple[list[str], float]:
        """Return its elements, in as many columns as fit, and where it ends."""
        if not self._legend:
            return [], self._end
        column = KEY_WIDTH + _GAP + widest(self._legend) + _GAP
        n_columns = int(np.clip(self._width // column, 1, len(self._legend)))
        left = max(0.0, (self._width - n_columns * column) / 2)
        n_lines = math.ceil(len(self._legend) / n_columns)
        elements = []
        for number, (name, pen) in enumerate(self._legend.items()):
            x = left + number // n_lines * column
            y = self._end + _GAP + (number % n_lines + 0.5) * _TEXT_HEIGHT
            elements += [pen.key(x, y), text(name, x + KEY_WIDTH + _GAP, y, "start")]
        return elements, self._end + _GAP + n_lines * _TEXT_HEIGHT


def _room_beside(axis: Axis, is_bold: bool = False) -> float:
    names = widest(axis.ticks.values()) * (_BOLD_WIDENING if is_bold else 1)
    return _TICK + _GAP + names + (_GAP + _TEXT_HEIGHT if axis.title else 0)


def _stride(places: list[float], names: list[str]) -> int:
    """Return n, such that every n-th name can be written without touching the next."""
    for stride in range(1, len(names)):
        shown = zip(places[::stride], names[::stride], strict=True)
        if all(
            abs(other_x - x) >= (widest([name]) + widest([other])) / 2
            for (x, name), (other_x, other) in pairwise(shown)
        ):
            return stride
    return max(1, len(names))
