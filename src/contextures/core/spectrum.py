"""The singular values of a context, and how they were obtained."""

from dataclasses import dataclass, field

import numpy as np

from contextures.runtime.types import Array
from contextures.store.registry import saved_as


@saved_as("Spectrum")
@dataclass(frozen=True, eq=False)
class Spectrum:
    """The singular values s_1 ≥ s_2 ≥ … of a context, without the constant's s_0 = 1.

    Parameters
    ----------
    singular_values : ndarray of shape (d,)
        The singular values. They are stored read-only.
    solver : str, default="given"
        The method that produced them.
    exact : bool, default=True
        Whether nothing was approximated and the solver converged.
    residuals : ndarray of shape (d,), default=empty
        ‖Tν − sμ‖ for each component of the operator that was solved.
    error : float, optional
        The estimated largest error in a singular value that is due to landmarks.
    recall : float, optional
        The measured share of the true neighbours that an approximate search found.
    n_rows : int, optional
        The number of distinct rows.
    complete : bool, default=False
        Whether all further singular values are zero.
    distribution : bool, default=True
        False for a kernel that is not a conditional distribution. Its values are divided by the
        largest, and τ does not apply.
    group_sizes : tuple of int, default=()
        The sizes of the disconnected groups, largest first, if there are several.
    notes : tuple of str, default=()
        What the user should know about this result.
    energy : float, optional
        Σ s_i² over all the operator's components, kept or not. A network does not know it.
    energy_is_bound : bool
        Whether `energy` is only a lower bound, as for a corruption that is solved within a basis.
    """

    singular_values: Array
    solver: str = "given"
    exact: bool = True
    residuals: Array = field(default_factory=lambda: np.zeros(0))
    error: float | None = None
    recall: float | None = None
    n_rows: int | None = None
    complete: bool = False
    distribution: bool = True
    group_sizes: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    energy: float | None = None
    energy_is_bound: bool = False

    def __post_init__(self) -> None:
        for name in ("singular_values", "residuals"):
            values = np.array(getattr(self, name), dtype=np.float64)
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.singular_values)
