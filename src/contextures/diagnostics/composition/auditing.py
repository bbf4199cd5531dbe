"""The whole audit of an embedding's compositional structure."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.diagnostics.composition.design import MOST_CANDIDATES, Design
from contextures.diagnostics.composition.factors import Factors, paired
from contextures.diagnostics.composition.geometry import Measure, geometry
from contextures.diagnostics.composition.probing import (
    METHODS,
    ZeroShot,
    decodability,
    predictions,
    scored,
)
from contextures.diagnostics.composition.recovery import FactorRecovery
from contextures.diagnostics.composition.splits import held_out_cells
from contextures.runtime.errors import listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.resources import using
from contextures.runtime.types import Array

DECODABLE, LINEAR, ZERO_SHOT = 0.8, 0.8, 0.9
_MOST_LISTED, _MORE = 5000, 5


@dataclass(frozen=True)
class Cell:
    """`status` is "seen", "passing" or "failing" (when held out, by the recovered factors), or
    for a cell without rows "determined" or "undetermined"."""

    values: list[Any]
    rows: int
    status: str
    accuracy: float | None = None


@dataclass(frozen=True)
class Suggestion:
    """A `needed` cell helps to identify the factors. Others remove a share, `gain`, of error."""

    values: list[Any]
    needed: bool
    gain: float | None


@dataclass(frozen=True)
class Audit:
    """
    Attributes:
        phase: "factored" if `linearity_r2` ≥ 0.8 and `zero_shot_accuracy` ≥ 0.9; else "decodable"
            if every factor's decodability is at least 0.8; else "spurious".
        zero_shot_accuracy: with every factor right, from the recovered factors. None if no
            combination can be held out.
        zero_shot: by method, "factors", "linear" and "mlp".
        k: that of the (n, k) split, or None if the cells were dealt into folds.
        full_rank: whether the centred factor vectors have rank Σ(values − 1).
        undetermined: the number of unseen combinations that the seen ones leave open. None if
            there are some, and too many combinations to count them.
        cells: at most 5,000 of those with rows, and as many of those without.
    """

    phase: str
    linearity_r2: float
    zero_shot_accuracy: float | None
    decodability: dict[str, Measure]
    linearity: Measure
    orthogonality: Measure
    subspace_overlap: Measure
    zero_shot: dict[str, ZeroShot]
    k: int | None
    full_rank: bool
    identifiable: bool
    combinations: int
    seen: int
    undetermined: int | None
    collect_next: list[Suggestion]
    factors: dict[str, list[Any]]
    cells: list[Cell]
    rows: int
    complete_rows: int


def audit(
    Z: Any,
    factors: Any,
    *,
    k: int | None = None,
    mlp: bool = True,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Audit:
    """Every measure of the embeddings `Z` against the `factors`, and what to collect next."""
    Z, known = paired(Z, factors)
    known = _without_strays(known)
    design, methods = Design.of(known), METHODS if mlp else METHODS[:2]
    masks, k = held_out_cells(design, k)
    with using(n_jobs), stage("Auditing", 2 + len(methods)) as advance:
        shape, recovery = geometry(Z, known), FactorRecovery()._fit(Z, known)
        advance()
        decoded, held = decodability(Z, known, random_state), {}
        advance()
        for method in methods if masks else ():
            held[method] = predictions(Z, known, masks, method, random_state)
            advance()
    zero_shot = {method: scored(known, *found) for method, found in held.items()}
    accuracy = zero_shot["factors"].all.value if masks else None
    phase = "decodable" if min(m.value for m in decoded.values()) >= DECODABLE else "spurious"
    if shape["linearity"].value >= LINEAR and (accuracy or 0) >= ZERO_SHOT:
        phase = "factored"
    _warn(design, recovery, bool(masks))
    combinations, determined = math.prod(known.sizes.tolist()), design.determines(design.missing)
    counted = combinations <= MOST_CANDIDATES or not design.deficit
    return Audit(
        phase=phase,
        linearity_r2=shape["linearity"].value,
        zero_shot_accuracy=accuracy,
        decodability=decoded,
        **shape,
        zero_shot=zero_shot,
        k=k,
        full_rank=recovery.full_rank_,
        identifiable=not design.deficit,
        combinations=combinations,
        seen=len(design.cells),
        undetermined=int((~determined).sum()) if counted else None,
        collect_next=[
            Suggestion(known.labels(cell[None])[0].tolist(), needed, None if needed else gain)
            for cell, needed, gain in design.suggestions(_MORE)
        ],
        factors={n: values.tolist() for n, values in zip(known.names, known.values, strict=True)},
        cells=_seen_cells(known, held.get("factors")) + _missing_cells(design, determined),
        rows=len(Z),
        complete_rows=len(known.complete),
    )


def _without_strays(known: Factors) -> Factors:
    """A value of a row or two, among values of dozens, is likely a typing error, and would count
    in every measure as much as they do."""
    columns = {}
    for name, values, codes in zip(known.names, known.values, known.codes.T, strict=True):
        counts = np.bincount(codes[codes >= 0])
        stray = (counts <= 2) & (np.median(counts) >= 30) & (len(counts) > 2)
        if stray.any():
            notify(
                Code.FACTOR_GAPS,
                f"In {name!r}, {listing(values[stray])} had under 3 rows, and became gaps.",
            )
        columns[name] = np.where((codes < 0) | stray[codes], np.array(None), values[codes])
    return Factors.of(columns)


def _warn(design: Design, recovery: FactorRecovery, testable: bool) -> None:
    known = design.factors
    if gaps := len(known.codes) - len(known.complete):
        notify(
            Code.FACTOR_GAPS,
            f"{gaps:,} rows lack a factor's label. They serve only the others' decodability.",
        )
    if not testable:
        notify(
            Code.WEAK_AUDIT,
            "No seen combination is determined by the others, so none can be held out, and "
            "linearity is no evidence. Collect more combinations.",
        )
    if design.deficit:
        notify(
            Code.WEAK_AUDIT,
            "The seen combinations do not identify every factor, so orthogonality is that of "
            "one solution among many.",
        )
    elif not recovery.full_rank_:
        notify(
            Code.WEAK_AUDIT,
            f"The factor vectors have rank {recovery.rank_}, where {(known.sizes - 1).sum()} "
            "would let a linear classifier name every combination.",
        )


def _seen_cells(known: Factors, held: tuple[Array, Array] | None) -> list[Cell]:
    cells, of_row, counts = known.cells
    accuracy = np.full(len(cells), np.nan)
    if held is not None:
        tested = np.unique(of_row[held[0]])
        hits = np.bincount(of_row[held[0]], held[1].all(axis=1), len(cells))
        accuracy[tested] = hits[tested] / counts[tested]
    listed = zip(
        known.labels(cells[:_MOST_LISTED]).tolist(),
        counts.tolist(),
        accuracy.tolist(),
        strict=False,
    )
    return [
        Cell(values, rows, "seen")
        if math.isnan(share)
        else Cell(values, rows, "passing" if share >= ZERO_SHOT else "failing", share)
        for values, rows, share in listed
    ]


def _missing_cells(design: Design, determined: Array) -> list[Cell]:
    listed = zip(
        design.factors.labels(design.missing[:_MOST_LISTED]).tolist(), determined, strict=False
    )
    return [Cell(values, 0, "determined" if fixed else "undetermined") for values, fixed in listed]
