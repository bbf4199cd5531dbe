"""What a spectrum says about its context, without labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from contextures.core.context import Context
from contextures.core.spectrum import Spectrum
from contextures.runtime.checks import check_between, check_count
from contextures.runtime.types import Array

TAU_COMPONENTS = 513  # d_0 + 1
_ONE = 1 - 1e-6


def as_spectrum(spectrum: Spectrum | Any) -> Spectrum:
    return spectrum if isinstance(spectrum, Spectrum) else Spectrum(spectrum)


def _squares(spectrum: Spectrum, length: int) -> Array:
    """Up to `length` of the s², with the zeros that a complete spectrum implies."""
    squares = spectrum.singular_values[:length] ** 2
    length = min(length, (spectrum.n_rows or length + 1) - 1)  # n rows have n − 1 components
    return np.pad(squares, (0, max(0, length - len(squares)))) if spectrum.complete else squares


def tau_curve(spectrum: Spectrum | Any, beta: float = 1.0, d0: int = 512) -> Array:
    """τ_d = 1/(1 − s_{d+1}²) + β·Σ_{i≤d} s_i² / Σ_{i≤d0} s_i², for d = 1, …, d0.

    `spectrum` may be an array of singular values. With fewer than d0 + 1 of them, d0 is one less
    than their number. τ_d is infinite where s_{d+1} = 1.
    """
    squares = _squares(as_spectrum(spectrum), check_count("d0", d0) + 1)
    energy, gap = squares[:-1].cumsum(), 1 - squares[1:]
    share = energy / energy[-1] if energy.any() else np.ones_like(energy)
    approximation = np.divide(1, gap, out=np.full_like(gap, np.inf), where=squares[1:] < _ONE)
    return approximation + check_between("beta", beta, 0, np.inf) * share


def tail_energy(spectrum: Spectrum | Any, d: int) -> float:
    """Σ_{i>d} s_i², over the values that the spectrum holds."""
    return float((as_spectrum(spectrum).singular_values[check_count("d", d, 0) :] ** 2).sum())


def decay_rate(spectrum: Spectrum | Any) -> float:
    """The λ of the least-squares fit s_i² ≈ exp(−λi). A large λ means weak association."""
    spectrum = as_spectrum(spectrum)
    squares = _squares(spectrum, max(len(spectrum), TAU_COMPONENTS))
    ranks = np.arange(1, len(squares) + 1)

    def misfit(log_rate: float) -> float:
        return float(((np.exp(-np.exp(log_rate) * ranks) - squares) ** 2).sum())

    start = min(np.arange(-20.0, 4.0), key=misfit)
    best = minimize_scalar(misfit, bounds=(start - 1, start + 1), options={"xatol": 1e-8})
    return float(np.exp(best.x))


@dataclass(frozen=True)
class Usefulness:
    """τ (lower is better), the dimension that attains it, and the strength of association.

    `association` is "too weak", "moderate" or "too strong". It, `tau` and `dimension` are None
    for a kernel that is no conditional distribution. `tail_energy` is taken beyond `dimension`.
    """

    tau: float | None
    dimension: int | None
    tail_energy: float
    decay_rate: float
    association: str | None
    advice: str


def usefulness(
    spectrum: Spectrum | Any, context: Context | None = None, beta: float = 1.0, d0: int = 512
) -> Usefulness:
    """Judge a spectrum. With its `context`, the advice names the setting to move."""
    spectrum = as_spectrum(spectrum)
    curve, rate = tau_curve(spectrum, beta, d0), decay_rate(spectrum)
    if not spectrum.distribution or not len(curve):
        why = "needs two singular values" if spectrum.distribution else "does not apply to kernels"
        return Usefulness(None, None, 0.0, rate, None, f"τ {why}.")
    dimension = int(curve.argmin()) + 1
    squares = _squares(spectrum, len(spectrum) + 1)
    association, advice = "moderate", ""
    if np.sqrt(squares).sum() < 0.05:
        association, advice = "too weak", "It hardly tells rows apart."
    elif squares[-1] > 0.9999 or _pins_rows(squares, spectrum.n_rows):
        association, advice = "too strong", "It ties each row to little more than itself."
    if advice and context is not None:
        advice += " " + context._advice(stronger=association == "too weak")
    tail = tail_energy(spectrum, dimension)
    return Usefulness(float(curve.min()), dimension, tail, rate, association, advice)


def _pins_rows(squares: Array, n_rows: int | None) -> bool:
    """Whether s² is still near 1 after so many components that few rows are left for each."""
    if n_rows is None or n_rows < 64:
        return False
    at = min(n_rows // 8, TAU_COMPONENTS - 1)
    return bool(at < len(squares) and squares[at] > 1 - 1.6 * at / n_rows)
