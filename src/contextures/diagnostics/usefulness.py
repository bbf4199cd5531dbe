"""What a spectrum says about its context, without labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from contextures.core.context import Context
from contextures.core.spectrum import Spectrum
from contextures.runtime.checks import check_between, check_count
from contextures.runtime.types import Array

TAU_COMPONENTS = 513  # τ at the default d_0 = 512 reads d_0 + 1 singular values.
_NEARLY_ONE = 1 - 1e-6  # An s² from here up counts as 1, where τ is infinite.
_LOG_RATES = np.arange(-20.0, 4.0)  # The decay rate's coarse search, which is then refined.

# Association is too weak if the singular values sum to less than this.
_WEAK_SUM = 0.05
# It is too strong if even the last s² is above this, or by the test of `_isolates_rows`.
_STRONG_SQUARE = 0.9999
_LEAST_ROWS_TESTED = 64
_ROWS_PER_COMPONENT = 8  # That test reads the spectrum where each component has so few rows.
_SLOW_FALL = 1.6  # There, s² is near 1 if it has fallen by less than this times rank/rows.

# τ follows a probe's error only between two limits, which `studies/context_scores.py` tests.
# As a context weakens, τ levels off at its least, while the later components sink into rounding.
_LEAST_TRUSTED_FIRST_SQUARE = 0.1
# As it strengthens, τ grows without bound, while no error can pass that of guessing the mean.
_MOST_TRUSTED_TAU = 4


def as_spectrum(spectrum: Spectrum | Any) -> Spectrum:
    """Wrap an array of singular values in a `Spectrum`, unless it is or holds one already."""
    spectrum = getattr(spectrum, "spectrum", spectrum)
    return spectrum if isinstance(spectrum, Spectrum) else Spectrum(spectrum)


def _squares(spectrum: Spectrum, length: int) -> Array:
    """Return up to `length` of the s², with the zeros that a complete spectrum implies."""
    squares = spectrum.singular_values[:length] ** 2
    if not spectrum.complete:
        return squares
    if spectrum.n_rows:
        length = min(length, spectrum.n_rows - 1)  # n rows have n − 1 components.
    return np.pad(squares, (0, max(0, length - len(squares))))


def tau_curve(spectrum: Spectrum | Any, beta: float = 1.0, d0: int = 512) -> Array:
    """Compute τ_d = 1/(1 − s_{d+1}²) + β·Σ_{i≤d} s_i² / Σ_{i≤d0} s_i², for d = 1, …, d0.

    Parameters
    ----------
    spectrum : Spectrum or array-like
        The context's singular values.
    beta : float, default=1.0
        The weight β of the second term.
    d0 : int, default=512
        The largest dimension. With fewer than d0 + 1 singular values, it is one less than their
        number.

    Returns
    -------
    ndarray of shape (d0,)
        τ_d, which is infinite where s_{d+1} = 1.
    """
    squares = _squares(as_spectrum(spectrum), check_count("d0", d0) + 1)
    energy = squares[:-1].cumsum()
    share = energy / energy[-1] if energy.any() else np.ones_like(energy)
    gap = 1 - squares[1:]
    approximation = np.divide(
        1, gap, out=np.full_like(gap, np.inf), where=squares[1:] < _NEARLY_ONE
    )
    return approximation + check_between("beta", beta, 0, np.inf) * share


def tail_energy(spectrum: Spectrum | Any, d: int) -> float:
    """Sum the squared singular values beyond the first `d`.

    Parameters
    ----------
    spectrum : Spectrum or array-like
        The context's singular values.
    d : int
        The number of leading values to leave out.

    Returns
    -------
    float
        Σ_{i>d} s_i², from the spectrum's `energy`. If it holds fewer than `d` values, this is the
        sum beyond those. If it has no `energy`, only the values that it holds are summed.
    """
    spectrum = as_spectrum(spectrum)
    squares = spectrum.singular_values**2
    not_held = 0.0
    if spectrum.energy is not None and not spectrum.complete:
        not_held = max(spectrum.energy - squares.sum(), 0.0)
    return float(squares[check_count("d", d, 0) :].sum() + not_held)


def decay_rate(spectrum: Spectrum | Any) -> float:
    """Fit s_i² ≈ exp(−λi) by least squares.

    Parameters
    ----------
    spectrum : Spectrum or array-like
        The context's singular values.

    Returns
    -------
    float
        The rate λ. A large one means weak association.
    """
    spectrum = as_spectrum(spectrum)
    squares = _squares(spectrum, max(len(spectrum), TAU_COMPONENTS))
    ranks = np.arange(1, len(squares) + 1)

    def misfit(log_rate: float) -> float:
        return float(((np.exp(-np.exp(log_rate) * ranks) - squares) ** 2).sum())

    start = min(_LOG_RATES, key=misfit)
    best = minimize_scalar(misfit, bounds=(start - 1, start + 1), options={"xatol": 1e-8})
    return float(np.exp(best.x))


@dataclass(frozen=True)
class Usefulness:
    """What a spectrum says about its context.

    `tau`, `dimension` and `association` are None for a kernel that is no conditional
    distribution, and for a spectrum of fewer than two values.

    Attributes
    ----------
    tau : float or None
        The least τ_d. Lower is better.
    dimension : int or None
        The d that attains it.
    tail_energy : float
        The sum of the s² beyond `dimension`.
    decay_rate : float
        The λ of the fit s_i² ≈ exp(−λi).
    association : {"too weak", "moderate", "too strong"} or None
        The strength of association.
    advice : str
        What is wrong and what to change. It is empty for a moderate association.
    tau_is_trusted : bool
        Whether τ is under 4 and s_1² is at least 0.1. Elsewhere τ says little about the error.
    """

    tau: float | None
    dimension: int | None
    tail_energy: float
    decay_rate: float
    association: str | None
    advice: str
    tau_is_trusted: bool = False


def usefulness(
    spectrum: Spectrum | Any, context: Context | None = None, beta: float = 1.0, d0: int = 512
) -> Usefulness:
    """Judge a context by its spectrum, without labels.

    Parameters
    ----------
    spectrum : Spectrum or array-like
        The context's singular values.
    context : Context, optional
        If it is given, the advice names the setting to move.
    beta : float, default=1.0
        The weight β in `tau_curve`.
    d0 : int, default=512
        The largest dimension in `tau_curve`.

    Returns
    -------
    Usefulness
        `tau` (lower is better), the `dimension` that attains it, `tail_energy`, `decay_rate`, the
        strength of `association`, `advice`, and `tau_is_trusted`.

    Examples
    --------
    >>> found = usefulness([0.9, 0.8, 0.2, 0.2, 0.2])
    >>> round(found.tau, 2), found.dimension, found.association
    (1.99, 2, 'moderate')
    """
    spectrum = as_spectrum(spectrum)
    curve = tau_curve(spectrum, beta, d0)
    rate = decay_rate(spectrum)
    if not spectrum.distribution:
        return Usefulness(None, None, 0.0, rate, None, "τ does not apply to kernels.")
    if not len(curve):
        return Usefulness(None, None, 0.0, rate, None, "τ needs two singular values.")

    squares = _squares(spectrum, len(spectrum) + 1)
    too_weak = bool(np.sqrt(squares).sum() < _WEAK_SUM)
    if too_weak:
        association = "too weak"
        advice = "It hardly tells rows apart."
    elif squares[-1] > _STRONG_SQUARE or _isolates_rows(squares, spectrum.n_rows):
        association = "too strong"
        advice = "It ties each row to little more than itself."
    else:
        association = "moderate"
        advice = ""
    if advice and context is not None:
        advice += " " + context.strength_advice(stronger=too_weak)

    dimension = int(curve.argmin()) + 1
    tail = tail_energy(spectrum, dimension)
    tau = float(curve.min())
    is_trusted = bool(tau < _MOST_TRUSTED_TAU and squares[0] >= _LEAST_TRUSTED_FIRST_SQUARE)
    return Usefulness(tau, dimension, tail, rate, association, advice, is_trusted)


def _isolates_rows(squares: Array, n_rows: int | None) -> bool:
    """Tell whether s² is still near 1 after so many components that each has only a few rows."""
    if n_rows is None or n_rows < _LEAST_ROWS_TESTED:
        return False
    rank = min(n_rows // _ROWS_PER_COMPONENT, TAU_COMPONENTS - 1)
    return bool(rank < len(squares) and squares[rank] > 1 - _SLOW_FALL * rank / n_rows)
