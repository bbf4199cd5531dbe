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

_ROUNDING = 1e-12  # Lets ε = 1 − s_1 pass, however it was rounded.


def _squares(spectrum: Spectrum | Any, count: int) -> Array:
    """Return at least `count` squared singular values, padding a complete spectrum with zeros."""
    spectrum = as_spectrum(spectrum)
    if len(spectrum) < count and not spectrum.complete:
        raise InputError(f"This needs {count} singular values, and there are {len(spectrum)}.")
    return np.pad(spectrum.singular_values**2, (0, max(0, count - len(spectrum))))


def _squared_compatibility(squares: Array, epsilon: float) -> float:
    """Return (1 − ε)², after checking that some task is that compatible."""
    level = (1 - check_between("epsilon", epsilon)) ** 2
    if level > squares[0] * (1 + _ROUNDING):
        raise InputError(
            "No task is that compatible: epsilon must be at least "
            f"1 − s_1 = {1 - squares[0] ** 0.5:.4g}."
        )
    return min(level, float(squares[0]))


def ratio_trace(post_hoc: Spectrum | Any) -> float:
    """Compute an encoder's ratio trace, tr(C⁻¹B). The contexture maximises it.

    Parameters
    ----------
    post_hoc : Spectrum or array-like of shape (d,)
        The encoder's post-hoc singular values.

    Returns
    -------
    float
        The sum of their squares.
    """
    return float((as_spectrum(post_hoc).singular_values ** 2).sum())


def trace_gap(post_hoc: Spectrum | Any, spectrum: Spectrum | Any) -> float:
    """Measure how far an encoder is from the contexture.

    Parameters
    ----------
    post_hoc : Spectrum or array-like of shape (d,)
        The encoder's post-hoc singular values, whose squares are λ_i.
    spectrum : Spectrum or array-like
        The context's singular values s_i. It must be complete, or hold d + 1 of them.

    Returns
    -------
    float
        The minimum over d′ of Σ_{i≤d′+1} s_i² − Σ_{i≤d′} λ_i. For the contexture it is s_{d+1}².
    """
    attained = as_spectrum(post_hoc).singular_values ** 2
    count = len(attained) + 1
    squares = _squares(spectrum, count)[:count]
    return float((squares.cumsum() - np.append(0, attained.cumsum())).min())


def worst_case_error(spectrum: Spectrum | Any, d: int, epsilon: float) -> float:
    """Compute the worst error of a linear probe on the contexture, over compatible tasks.

    No d-dimensional encoder does better when (1 − ε)² ≥ (s_1² + s_2²)/2, but others may tie.

    Parameters
    ----------
    spectrum : Spectrum or array-like
        The context's singular values. It must be complete, or hold d + 1 of them.
    d : int
        The number of components kept.
    epsilon : float
        The tasks have unit variance and compatibility ρ ≥ 1 − ε. It is from 1 − s_1 to 1.

    Returns
    -------
    float
        (s_1² − (1 − ε)²)/(s_1² − s_{d+1}²), and at most 1.
    """
    squares = _squares(spectrum, check_count("d", d) + 1)
    level = _squared_compatibility(squares, epsilon)
    if level <= squares[d]:
        return 1.0
    return float((squares[0] - level) / (squares[0] - squares[d]))


def trace_gap_bound(spectrum: Spectrum | Any, gap: float, epsilon: float) -> float:
    """Bound any encoder's worst probe error by its trace gap.

    This corrects the published form, which has gap where this has √gap, and gap² for gap.

    Parameters
    ----------
    spectrum : Spectrum or array-like
        The context's singular values. Only the first is used.
    gap : float
        The encoder's `trace_gap`.
    epsilon : float
        The tasks have unit variance and compatibility ρ ≥ 1 − ε. It is from 1 − s_1 to 1.

    Returns
    -------
    float
        (s_1² − (1 − ε)² + s_1·√gap)/(s_1² − gap), and at most 1.
    """
    squares = _squares(spectrum, 1)
    top = squares[0]
    level = _squared_compatibility(squares, epsilon)
    gap = max(gap, 0.0)
    if gap >= top:
        return 1.0
    return float(min(1, (top - level + np.sqrt(top * gap)) / (top - gap)))


def encoder_worst_case_error(
    Z: Any, contexture: Any, spectrum: Spectrum | Any, epsilon: float
) -> float:
    """Compute an embedding's worst probe error, over compatible tasks in the contexture's span.

    Parameters
    ----------
    Z : array-like of shape (n, d)
        The embedding to judge.
    contexture : array-like of shape (n, components)
        The singular functions on the same rows. With all of them, the result is exact.
    spectrum : Spectrum or array-like
        Their singular values.
    epsilon : float
        The tasks have unit variance and compatibility ρ ≥ 1 − ε. It is from 1 − s_1 to 1.

    Returns
    -------
    float
        The worst mean squared error, from 0 to 1.
    """
    Z, basis = aligned(Z, contexture)
    squares = _squares(spectrum, basis.shape[1])[: basis.shape[1]]
    overlap = basis.T @ whitened(Z) / len(Z)
    missed = np.eye(len(squares)) - overlap @ overlap.T
    slack = squares - _squared_compatibility(squares, epsilon)

    def dual(angle: float) -> float:
        """The Lagrange dual is convex in the multiplier tan(angle), so it has one minimum."""
        return float(scipy.linalg.eigvalsh(missed + np.diag(np.tan(angle) * slack))[-1])

    best = minimize_scalar(dual, bounds=(0, np.pi / 2), options={"xatol": 1e-12})
    return float(np.clip(min(best.fun, dual(0.0)), 0, 1))
