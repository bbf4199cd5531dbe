"""Telling the user what the choice of rows rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

from contextures.runtime.errors import listing

_MOST_NAMED = 12


@dataclass(frozen=True)
class Basis:
    """A `column`, or None for photos or recordings, and any pretrained `model` that reads it."""

    column: str | None
    model: str | None


def basis_in_words(basis: Sequence[Basis]) -> str:
    parts = [
        f"{each.column!r}, through {each.model}" if each.column else f"the vectors of {each.model}"
        for each in basis
        if each.model
    ]
    plain = [each.column for each in basis if not each.model]
    if plain or not parts:
        names = listing(plain, _MOST_NAMED) if plain else "their own values"
        parts.append(f"{names}, without a pretrained model")
    return f"The choice of rows rests on {'; and on '.join(parts)}."
