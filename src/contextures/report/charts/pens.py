"""How lines, dots and areas look. A pen draws in the picture's points, and has a legend's key."""

from dataclasses import dataclass

import numpy as np

from contextures.report.charts.svg import element
from contextures.runtime.types import Array

DOTTED, DASHED = "0.1 3", "5 4"
KEY_WIDTH = 18.0
_KEY_HEIGHT = 8.0
_RIM = 0.5


@dataclass(frozen=True)
class Dots:
    """With `has_rim`, a white edge sets each dot off from those behind it."""

    colour: str
    size: float = 6.0
    is_square: bool = False
    has_rim: bool = False

    def draw(self, xs: Array, ys: Array) -> str:
        """The dots are rounded and sorted, so that they tell no more of the rows than is seen."""
        places = np.unique(np.column_stack([xs, ys]).round(1), axis=0)
        if self.has_rim:  # in a row, each rim would hide most of the dot before
            places = np.random.default_rng(0).permutation(places)
        dots = [f"M{x:g} {y:g}h0" for x, y in places.tolist()]
        if self.has_rim:
            marks = "".join(
                element("path", d=dot, stroke="white", stroke_width=self.size + 2 * _RIM)
                + element("path", d=dot)
                for dot in dots
            )
        else:
            marks = element("path", d="".join(dots))
        shape = "square" if self.is_square else "round"
        return element("g", marks, stroke=self.colour, stroke_width=self.size, stroke_linecap=shape)

    def key(self, x: float, y: float) -> str:
        return self.draw(np.array([x + KEY_WIDTH / 2]), np.array([y]))


@dataclass(frozen=True)
class Line:
    """It has dots of `dot_size` at its corners."""

    colour: str
    dot_size: float = 0.0
    dashes: str = "none"
    width: float = 1.5
    opacity: float = 1.0

    def draw(self, xs: Array, ys: Array) -> str:
        return self._stroke(xs, ys) + self._dots(xs, ys)

    def key(self, x: float, y: float) -> str:
        stroke = self._stroke(np.array([x, x + KEY_WIDTH]), np.array([y, y]))
        return stroke + self._dots(np.array([x + KEY_WIDTH / 2]), np.array([y]))

    def _stroke(self, xs: Array, ys: Array) -> str:
        return element(
            "polyline",
            points=" ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)),
            fill="none",
            stroke=self.colour,
            stroke_width=self.width,
            stroke_dasharray=self.dashes,
            stroke_linecap="butt" if self.dashes == "none" else "round",
            stroke_linejoin="round",
            opacity=self.opacity,
        )

    def _dots(self, xs: Array, ys: Array) -> str:
        return Dots(self.colour, self.dot_size).draw(xs, ys) if self.dot_size else ""


@dataclass(frozen=True)
class Box:
    """It fills the rectangle around its points."""

    colour: str
    edge: str = "none"

    def draw(self, xs: Array, ys: Array) -> str:
        place = {"x": xs.min(), "y": ys.min(), "width": np.ptp(xs), "height": np.ptp(ys)}
        return element("rect", fill=self.colour, stroke=self.edge, stroke_width=_RIM, **place)

    def key(self, x: float, y: float) -> str:
        return self.draw(np.array([x, x + KEY_WIDTH]), y + np.array([-1, 1]) * _KEY_HEIGHT / 2)


Pen = Dots | Line | Box
