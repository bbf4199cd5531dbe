"""Spelling a predicted amount as the user spells the given ones."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.runtime.types import Array

_ONE_NUMBER = re.compile(
    r"(?P<before>[^0-9]*?)(?P<digits>[0-9]*(?:[.,'’ \xa0\u202f]?[0-9])+)(?P<after>[^0-9]*)"
)
_SIGNS = re.compile(r"^\(|\)$|^[-−+]|[-−]$")
_MOST_CELLS = 2000
_DIGITS_OF_A_SCALE = 6  # any more are the rounding of float32
# Labels that a program wrote have 16 digits. A prediction gets so many beyond those that matter.
_SPARE_DECIMALS = 3


@dataclass(frozen=True)
class AmountSpelling:
    """The digits stand between `before` and `after`, and count in units of `scale`, as in 12.5%.

    `group` parts the thousands. With `keeps_zeros`, every amount has all its `decimals`.
    """

    decimals: int
    mark: str = "."
    group: str = ""
    before: str = ""
    after: str = ""
    scale: float = 1.0
    keeps_zeros: bool = False

    @classmethod
    def of(
        cls, texts: list[str], values: Array, decimal: str | None, enough: int, unit: str | None
    ) -> "AmountSpelling":
        """Follow the commonest form among the `texts`, which mean these `values`.

        `enough` decimals tell the amounts apart. They and the `unit` serve if no text is a number.
        """
        found = [
            (match, value)
            for text, value in zip(texts[:_MOST_CELLS], values, strict=False)
            if (match := _ONE_NUMBER.fullmatch(_SIGNS.sub("", text.strip())))
        ]
        if 2 * len(found) < min(len(texts), _MOST_CELLS):  # such as 2h 50m, or 1.5e-07
            return cls(enough, decimal or ".", after=f" {unit}" if unit else "")
        forms = [(match["before"].rstrip("-−"), match["after"]) for match, _ in found]
        before, after = usual = Counter(forms).most_common(1)[0][0]
        found = [each for each, form in zip(found, forms, strict=True) if form == usual]
        digits = pd.Series([match["digits"] for match, _ in found], dtype="string[pyarrow]")
        votes = cells.decimal_votes(digits)
        mark = (decimal or ".") if votes["."] == votes[","] else max(votes, key=votes.__getitem__)
        scale = _scale(cells.parse_numbers(digits, mark), np.array([value for _, value in found]))
        wholes, _, fractions = zip(*(each.partition(mark) for each in digits), strict=True)
        groups = Counter(re.findall("[^0-9]", "".join(wholes)))
        most = max(enough + _SPARE_DECIMALS + round(np.log10(scale)), 0)
        decimals = min(max(map(len, fractions)), most)
        keeps_zeros = all(len(fraction) == decimals for fraction in fractions)
        group = groups.most_common(1)[0][0] if groups else ""
        return cls(decimals, mark, group, before, after, scale, keeps_zeros)

    @property
    def step(self) -> float:
        """The least difference between two amounts that are spelt so."""
        return self.scale * 10.0**-self.decimals

    def text(self, value: float) -> str:
        counted = round(value / self.scale, self.decimals)
        digits = f"{abs(counted):,.{self.decimals}f}"
        if self.decimals and not self.keeps_zeros:
            digits = digits.rstrip("0").rstrip(".")
        digits = digits.translate({ord(","): self.group, ord("."): self.mark})
        return f"{'-' if counted < 0 else ''}{self.before}{digits}{self.after}"

    def number(self, value: float) -> float | int:
        return plain_number(round(value / self.scale, self.decimals))


def plain_number(value: float) -> float | int:
    """Return a whole number as one."""
    return int(value) if value == int(value) and abs(value) < cells.LARGEST_WHOLE else float(value)


def _scale(written: Array, meant: Array) -> float:
    is_known = (written != 0) & np.isfinite(written) & (meant != 0)
    scale = np.median(abs(meant[is_known] / written[is_known])) if is_known.any() else 1.0
    return float(f"{scale:.{_DIGITS_OF_A_SCALE}g}")
