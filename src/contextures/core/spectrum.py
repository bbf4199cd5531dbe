"""The singular values of a context, and how they were obtained."""

from dataclasses import dataclass, field

import numpy as np

from contextures.runtime.registry import saved_as
from contextures.runtime.types import Array


@saved_as("Spectrum")
@dataclass(frozen=True, eq=False)
class Spectrum:
    """Singular values s_1 ≥ s_2 ≥ …, without the constant's s_0 = 1.

    Attributes:
        singular_values: shape (d,), read-only.
        solver: the method that produced them.
        exact: whether nothing was approximated and the solver converged.
        residuals: shape (d,), ‖Tν − sμ‖ for each component of the operator that was solved.
        error: the estimated largest error in a singular value due to landmarks.
        recall: the measured share of true neighbours that an approximate search found.
        n_rows: the number of distinct rows.
        complete: whether all further singular values are zero.
        distribution: False for a kernel that is no conditional distribution. Its values are
            divided by the largest, and τ does not apply.
        group_sizes: the sizes of the disconnected groups, largest first, if there are several.
        notes: what the user should know about this result.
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

    def __post_init__(self) -> None:
        for name in ("singular_values", "residuals"):
            values = np.array(getattr(self, name), dtype=np.float64)
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.singular_values)
