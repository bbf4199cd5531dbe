"""A series, or a wide row of numbers, as a drawing that any browser shows."""

from dataclasses import dataclass

import numpy as np

from contextures.data.views import Media, Shown, in_unit_range
from contextures.runtime.types import Array

_MOST_POINTS = 600  # of a curve; a screen shows no more
_COLOURS = ("#1f5fa8", "#b4541a", "#1d7f4c", "#7a4fa3", "#6b7280", "#c0392b", "#0e8a8a", "#8a6d00")
_WIDTH = 600
_HEIGHT = 200


@dataclass(frozen=True)
class Curves(Shown):
    """`series` has the shape (time, channels). As many channels are drawn as there are colours."""

    series: Array

    def media(self, longest_side: int, most_seconds: float) -> Media:
        shown = self.series[:: 1 + len(self.series) // _MOST_POINTS, : len(_COLOURS)]
        across = np.linspace(0, _WIDTH, len(shown))
        lines = []
        for heights, colour in zip(in_unit_range(shown).T, _COLOURS, strict=False):
            down = _HEIGHT * (1 - heights)
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
            lines.append(f'<polyline points="{points}" stroke="{colour}"/>')
        frame = f'viewBox="-2 -2 {_WIDTH + 4} {_HEIGHT + 4}" fill="none" stroke-width="2"'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>{"".join(lines)}</svg>'
        return Media("image/svg+xml", svg.encode())
