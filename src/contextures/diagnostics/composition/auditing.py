"""The whole audit of an embedding's compositional structure."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from contextures.data.in_memory import row_by_row
from contextures.diagnostics.composition.design import MOST_CANDIDATES, Design
from contextures.diagnostics.composition.factors import Factors, paired
from contextures.diagnostics.composition.geometry import Measure, geometry, pair_overlaps
from contextures.diagnostics.composition.probing import (
    METHODS,
    ZeroShot,
    decodability,
    predictions,
    scored,
)
from contextures.diagnostics.composition.recovery import FactorRecovery
from contextures.diagnostics.composition.splits import held_out_cells
from contextures.runtime.errors import counted, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.resources import using
from contextures.runtime.types import Array

# The thresholds of the phases.
DECODABLE = 0.8  # The least balanced accuracy of any factor.
LINEAR = 0.8  # The least R² of the sum of factor vectors.
ZERO_SHOT = 0.9  # The least accuracy on held-out combinations.
# The most overlap of any two factors' subspaces. Beyond it, they are more shared than their own.
ORTHOGONAL = 0.5

_MOST_LISTED = 5000  # Bounds the size of the result.
_EXTRA_SUGGESTIONS = 5  # After those that are needed.

# A value is a stray if it has so few rows while the median value has so many.
_STRAY_ROWS = 2
_USUAL_ROWS = 30


@dataclass(frozen=True)
class Cell:
    """One combination of the factors' values.

    Attributes
    ----------
    values : list
        The value of each factor.
    rows : int
        The number of rows with those values.
    status : {"seen", "passing", "failing", "determined", "undetermined"}
        A cell that was held out is "passing" or "failing", by the recovered factors. Any other
        with rows is "seen". One without rows is "determined" or "undetermined".
    accuracy : float or None
        If it was held out, the share of its rows with every factor right.
    """

    values: list[Any]
    rows: int
    status: str
    accuracy: float | None = None


@dataclass(frozen=True)
class Suggestion:
    """A combination to collect.

    Attributes
    ----------
    values : list
        The value of each factor.
    needed : bool
        Whether it helps to identify the factors.
    gain : float or None
        If it is not needed, the share of the recovered factors' error that it removes.
    """

    values: list[Any]
    needed: bool
    gain: float | None


@dataclass(frozen=True)
class Audit:
    """The compositional structure of an embedding.

    Attributes
    ----------
    phase : {"factored", "decodable", "spurious"}
        "factored" if `linearity_r2` ≥ 0.8, `zero_shot_accuracy` ≥ 0.9 and `worst_overlap` ≤ 0.5;
        else "decodable" if every factor's decodability is at least 0.8; else "spurious".
    linearity_r2 : float
        The value of `linearity`.
    zero_shot_accuracy : float or None
        The share of held-out rows with every factor right, from the recovered factors. None if no
        combination can be held out.
    decodability : dict of str to Measure
        A linear probe's balanced accuracy for each factor.
    linearity : Measure
        The share of the variance that a sum of factor vectors explains.
    orthogonality : Measure
        The mean absolute cosine between the vectors of different factors.
    subspace_overlap : Measure
        The mean squared cosine of the principal angles between the factors' subspaces.
    zero_shot : dict of str to ZeroShot
        The accuracy on held-out combinations by each method: "factors", "linear" and "mlp".
    k : int or None
        The k of the (n, k) split, or None if the cells were dealt into folds.
    full_rank : bool
        Whether the centred factor vectors have rank Σ(values − 1).
    identifiable : bool
        Whether the seen combinations determine every factor vector.
    combinations, seen : int
        The number of possible combinations, and of those with rows.
    undetermined : int or None
        The number of unseen combinations that the seen ones leave open. None if there are some,
        and too many combinations to count them.
    collect_next : list of Suggestion
        The combinations to collect, in order.
    factors : dict of str to list
        The values of each factor.
    cells : list of Cell
        At most 5,000 of the cells with rows, and as many of those without.
    rows, complete_rows : int
        The number of rows, and of those with a label for every factor.
    worst_overlap : float
        The `subspace_overlap` of the two factors that overlap the most.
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
    worst_overlap: float = 0.0


@row_by_row("Z", "factors")
def audit(
    Z: Any,
    factors: Any,
    *,
    k: int | None = None,
    mlp: bool = True,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Audit:
    """Take every measure of an embedding against its factors, and say what to collect next.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding.
    factors : DataFrame or array-like of shape (n, factors)
        From 2 to 12 factors of each row. NaN or None is a missing label.
    k : int, optional
        The k of `CombinationSplit`, which needs a full grid of two factors. By default it is 2,
        if each has three values or more. Other designs are dealt into folds.
    mlp : bool, default=True
        Whether to try MLP probes too, which take longer.
    n_jobs : int, optional
        The number of threads. By default all cores are used.
    random_state : int, default=0
        Seeds the probes, and the choice of their rows.

    Returns
    -------
    Audit
        The `phase`, the measures behind it, the status of the `cells`, and `collect_next`.

    Examples
    --------
    This embedding is the sum of a vector for the colour and one for the kind.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> colour, kind = rng.integers(3, size=(2, 200))
    >>> Z = rng.normal(size=(3, 8))[colour] + rng.normal(size=(3, 8))[kind]
    >>> found = audit(Z, np.column_stack([colour, kind]), mlp=False)
    >>> found.phase, found.zero_shot_accuracy
    ('factored', 1.0)
    """
    Z, known = paired(Z, factors)
    known = _without_strays(known)
    design = Design.of(known)
    methods = METHODS if mlp else ("factors", "linear")
    masks, k = held_out_cells(design, k)
    held_out = {}
    with using(n_jobs), stage("Auditing", 2 + len(methods)) as advance:
        measures = geometry(Z, known)
        recovery = FactorRecovery()._fit(Z, known)
        advance()
        decoded = decodability(Z, known, random_state)
        advance()
        if masks:
            for method in methods:
                held_out[method] = predictions(Z, known, masks, method, random_state)
                advance()
    zero_shot = {method: scored(known, *found) for method, found in held_out.items()}
    accuracy = zero_shot["factors"].all.value if masks else None
    _warn(design, recovery, testable=bool(masks))
    combinations = math.prod(known.sizes.tolist())
    determined = design.determines(design.missing)
    countable = combinations <= MOST_CANDIDATES or not design.deficit
    overlap = max(pair_overlaps([each - each.mean(axis=0) for each in recovery.vectors_]))
    return Audit(
        phase=_phase(measures["linearity"].value, accuracy, overlap, decoded),
        worst_overlap=overlap,
        linearity_r2=measures["linearity"].value,
        zero_shot_accuracy=accuracy,
        decodability=decoded,
        **measures,
        zero_shot=zero_shot,
        k=k,
        full_rank=recovery.full_rank_,
        identifiable=not design.deficit,
        combinations=combinations,
        seen=len(design.cells),
        undetermined=int((~determined).sum()) if countable else None,
        collect_next=[
            Suggestion(known.labels(cell[None])[0].tolist(), needed, None if needed else gain)
            for cell, needed, gain in design.suggestions(_EXTRA_SUGGESTIONS)
        ],
        factors={n: values.tolist() for n, values in zip(known.names, known.values, strict=True)},
        cells=_seen_cells(known, held_out.get("factors")) + _missing_cells(design, determined),
        rows=len(Z),
        complete_rows=len(known.complete),
    )


def _phase(r2: float, accuracy: float | None, overlap: float, decoded: dict[str, Measure]) -> str:
    if r2 >= LINEAR and accuracy is not None and accuracy >= ZERO_SHOT and overlap <= ORTHOGONAL:
        return "factored"
    if min(measure.value for measure in decoded.values()) >= DECODABLE:
        return "decodable"
    return "spurious"


def _without_strays(known: Factors) -> Factors:
    """Turn very rare values into gaps.

    A value with a row or two, among values with dozens, is likely a typing error. It would count
    in every measure as much as they do.
    """
    columns = {}
    for name, values, codes in zip(known.names, known.values, known.codes.T, strict=True):
        counts = np.bincount(codes[codes >= 0])
        stray = np.zeros(len(counts), bool)
        if len(counts) > 2 and np.median(counts) >= _USUAL_ROWS:  # A factor needs two values.
            stray = counts <= _STRAY_ROWS
        if stray.any():
            notify(
                Code.FACTOR_GAPS,
                f"In {name!r}, {listing(values[stray])} had under {_STRAY_ROWS + 1} rows, and "
                "became gaps.",
            )
        columns[name] = np.where((codes < 0) | stray[codes], np.array(None), values[codes])
    return Factors.of(columns)


def _warn(design: Design, recovery: FactorRecovery, testable: bool) -> None:
    """Warn of whatever weakens the audit's evidence."""
    known = design.factors
    gaps = len(known.codes) - len(known.complete)
    if gaps:
        notify(
            Code.FACTOR_GAPS,
            f"A factor's label is missing in {counted(gaps, 'row')}. Such rows serve only the "
            "others' decodability.",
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


def _seen_cells(known: Factors, held_out: tuple[Array, Array] | None) -> list[Cell]:
    """Describe the cells with rows. `held_out` is the result of `predictions`, if there is one."""
    cells, cell_of_row, counts = known.cells
    accuracy = np.full(len(cells), np.nan)
    if held_out is not None:
        rows, right = held_out
        tested = np.unique(cell_of_row[rows])
        hits = np.bincount(cell_of_row[rows], right.all(axis=1), len(cells))
        accuracy[tested] = hits[tested] / counts[tested]
    listed = []
    for i, values in enumerate(known.labels(cells[:_MOST_LISTED]).tolist()):
        share = float(accuracy[i])
        if math.isnan(share):
            listed.append(Cell(values, int(counts[i]), "seen"))
        else:
            status = "passing" if share >= ZERO_SHOT else "failing"
            listed.append(Cell(values, int(counts[i]), status, share))
    return listed


def _missing_cells(design: Design, determined: Array) -> list[Cell]:
    """Describe the cells without rows."""
    labels = design.factors.labels(design.missing[:_MOST_LISTED]).tolist()
    return [
        Cell(values, 0, "determined" if determined[i] else "undetermined")
        for i, values in enumerate(labels)
    ]
