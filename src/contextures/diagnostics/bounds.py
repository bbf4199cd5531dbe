"""How far an encoder is from the contexture, and the worst error that this allows.

The tasks in question are those of compatibility ρ ≥ 1 − ε, at unit variance.
"""

from typing import Any

import numpy as np
import scipy.linalg
from scipy.optimize import minimize_scalar

from contextures.core.spectrum import Spectrum
from contextures.diagnostics.arrays import aligned, whitened
from contextures.diagnostics.usefulness import as_spectrum
from contextures.runtime.checks import check_between, check_count
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array


def _squares(spectrum: Spectrum | Any, count: int) -> Array:
    spectrum = as_spectrum(spectrum)
    if len(spectrum) < count and not spectrum.complete:
        raise InputError(f"This needs {count} singular values, and there are {len(spectrum)}.")
    return np.pad(spectrum.singular_values**2, (0, max(0, count - len(spectrum))))


def _level(squares: Array, epsilon: float) -> float:
    level = (1 - check_between("epsilon", epsilon)) ** 2
    if level > squares[0] * (1 + 1e-12):
        raise InputError(
            "No task is that compatible: epsilon must be at least "
            f"1 − s_1 = {1 - squares[0] ** 0.5:.4g}."
        )
    return min(level, float(squares[0]))


def ratio_trace(post_hoc: Spectrum | Any) -> float:
    """tr(C⁻¹B) of an encoder, from its post-hoc spectrum. The contexture maximises it."""
    return float((as_spectrum(post_hoc).singular_values ** 2).sum())


def trace_gap(post_hoc: Spectrum | Any, spectrum: Spectrum | Any) -> float:
    """min over d′ of Σ_{i≤d′+1} s_i² − Σ_{i≤d′} λ_i. For the contexture it is s_{d+1}²."""
    own = as_spectrum(post_hoc).singular_values ** 2
    squares = _squares(spectrum, len(own) + 1)[: len(own) + 1]
    return float((squares.cumsum() - np.append(0, own.cumsum())).min())


def worst_case_error(spectrum: Spectrum | Any, d: int, epsilon: float) -> float:
    """The contexture's worst probe error: (s_1² − (1 − ε)²)/(s_1² − s_{d+1}²), at most 1.

    No d-dimensional encoder does better when (1 − ε)² ≥ (s_1² + s_2²)/2, but others may tie.
    """
    squares = _squares(spectrum, check_count("d", d) + 1)
    level = _level(squares, epsilon)
    return 1.0 if level <= squares[d] else float((squares[0] - level) / (squares[0] - squares[d]))


def trace_gap_bound(spectrum: Spectrum | Any, gap: float, epsilon: float) -> float:
    """(s_1² − (1 − ε)² + s_1·√gap)/(s_1² − gap), at most 1: a bound on any encoder's worst error.

    This corrects the published form, which has gap where this has √gap, and gap² for gap.
    """
    squares = _squares(spectrum, 1)
    top, level, gap = squares[0], _level(squares, epsilon), max(gap, 0.0)
    return 1.0 if gap >= top else float(min(1, (top - level + np.sqrt(top * gap)) / (top - gap)))


def encoder_worst_case_error(
    Z: Any, contexture: Any, spectrum: Spectrum | Any, epsilon: float
) -> float:
    """The worst probe error of the embedding `Z`, over tasks in the span of `contexture`.

    `contexture` holds the singular functions on the same rows. With all of them, it is exact.
    """
    Z, basis = aligned(Z, contexture)
    squares = _squares(spectrum, basis.shape[1])[: basis.shape[1]]
    overlap = basis.T @ whitened(Z) / len(Z)
    missed, slack = np.eye(len(squares)) - overlap @ overlap.T, squares - _level(squares, epsilon)

    def dual(angle: float) -> float:
        """Convex in the multiplier tan(angle), so it has one minimum."""
        return float(scipy.linalg.eigvalsh(missed + np.diag(np.tan(angle) * slack))[-1])

    best = minimize_scalar(dual, bounds=(0, np.pi / 2), options={"xatol": 1e-12})
    return float(np.clip(min(best.fun, dual(0.0)), 0, 1))
