"""Operators made of other operators on the same weighted rows."""

import numpy as np

from contextures.core.maps import WeightedSum
from contextures.core.operator import Extension, Operator
from contextures.runtime.types import Array, DeviceArray


class SumOperator(Operator):
    """Σ_j shares_j·T_j."""

    def __init__(self, parts: list[Operator], shares: Array) -> None:
        super().__init__(parts[0].weights, parts[0].dtype)
        self.parts = [part for part, share in zip(parts, shares, strict=True) if share > 0]
        self.shares = [float(share) for share in shares if share > 0]
        self.distribution = all(part.distribution for part in self.parts)

    def product(self, V: DeviceArray) -> DeviceArray:
        return sum(w * part.product(V) for w, part in zip(self.shares, self.parts, strict=True))

    def uncentred(self) -> Array:
        pairs = zip(self.shares, self.parts, strict=True)
        return np.asarray(sum(share * part.uncentred() for share, part in pairs))

    def extend(self, F: Array) -> Extension:
        functions, values = zip(*(part.extend(F) for part in self.parts), strict=True)
        total = sum(share * part for share, part in zip(self.shares, values, strict=True))
        return WeightedSum(list(functions), np.array(self.shares)), np.asarray(total)

    def diagonal(self) -> Array:
        return np.array(self.shares) @ [part.diagonal() for part in self.parts]

    def _trace(self) -> float | None:
        traces = [part._trace() for part in self.parts]
        return None if None in traces else float(np.dot(self.shares, np.array(traces)))


class SandwichOperator(Operator):
    """T_1 … T_{r−1} T_r T_{r−1} … T_1."""

    def __init__(self, parts: list[Operator]) -> None:
        super().__init__(parts[0].weights, parts[0].dtype)
        self.sequence = parts + parts[-2::-1]
        self.distribution = all(part.distribution for part in parts)
        # It would cost n products, and smoothing leaves little.
        self.own_share = np.zeros(len(self))

    def product(self, V: DeviceArray) -> DeviceArray:
        for part in self.sequence:
            V = part.product(self.centred(V))
        return V

    def extend(self, F: Array) -> Extension:
        for part in self.sequence[:-1]:
            F = part.apply(F)
        return self.sequence[-1].extend(F)
