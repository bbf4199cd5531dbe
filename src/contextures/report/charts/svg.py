"""The elements of an SVG picture, as text."""

import base64
import unicodedata
from collections.abc import Iterable
from html import escape
from typing import Any

INK = "#1c2330"
FONT_SIZE = 10
# The browser picks the font, so these widths of letters, in font sizes, are those of a wide one.
_NARROW, _USUAL, _CAPITAL, _WIDE = 0.38, 0.64, 0.76, 1.0
_NARROW_LETTERS, _WIDE_LETTERS = " .,:;'()/-fijlrtI", "mwMW%@…−"
_MIDDLE_TO_BASELINE = 0.35


def element(name: str, content: str = "", **attributes: Any) -> str:
    """`content` is SVG already. An attribute's underscores become hyphens."""
    written = "".join(
        f' {key.replace("_", "-")}="{_written(value)}"' for key, value in attributes.items()
    )
    return f"<{name}{written}>{content}</{name}>" if content else f"<{name}{written}/>"


def _written(value: Any) -> str:
    return (
        f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else escape(str(value))
    )


def text(
    words: str,
    x: float,
    y: float,
    anchor: str = "middle",
    *,
    upright: bool = False,
    **attributes: Any,
) -> str:
    """Centre the words' height on (x, y), where they have their "start", "middle" or "end"."""
    placed = f"translate({x:.1f} {y:.1f})" + (" rotate(-90)" if upright else "")
    return element(
        "text",
        escape(printable(words)),
        transform=placed,
        dy=f"{_MIDDLE_TO_BASELINE}em",
        text_anchor=anchor,
        **attributes,
    )


def printable(words: str) -> str:
    """Other characters would make the whole picture invalid."""
    return "".join(letter if letter.isprintable() else " " for letter in words)


def widest(texts: Iterable[str]) -> float:
    """Estimate the width of the widest."""
    return FONT_SIZE * max((sum(map(_letter_width, each)) for each in texts), default=0.0)


def _letter_width(letter: str) -> float:
    if letter in _WIDE_LETTERS or unicodedata.east_asian_width(letter) in ("W", "F"):
        return _WIDE
    if letter in _NARROW_LETTERS:
        return _NARROW
    return _CAPITAL if letter.isupper() else _USUAL


def data_url(elements: Iterable[str], width: float, height: float) -> str:
    picture = element(
        "svg",
        "".join(elements),
        xmlns="http://www.w3.org/2000/svg",
        width=f"{width:.0f}pt",
        height=f"{height:.0f}pt",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        font_family="system-ui, sans-serif",
        font_size=FONT_SIZE,
        fill=INK,
    )
    return "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode()
