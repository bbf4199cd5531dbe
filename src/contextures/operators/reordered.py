"""An operator that is held with its rows in an order that makes its products faster."""

from collections.abc import Callable

import numpy as np

from contextures.core.linalg import rows_at
from contextures.core.operator import Extension, Operator
from contextures.runtime.types import Array, inverse_order


class Reordered(Operator):
    """Row i of `twin`, which is on the host, is row `order[i]` of this operator."""

    def __init__(self, twin: Operator, order: Array) -> None:
        self.twin, self.order, self.places = twin, order, inverse_order(order)
        super().__init__(twin.weights[self.places], twin.dtype)
        self.distribution = twin.distribution

    def reordered(self) -> tuple[Operator, Array]:
        return self.twin, self.order

    def product(self, V: Array) -> Array:
        return rows_at(self.twin.product(rows_at(V, self.order)), self.places)

    def extend(self, F: Array) -> Extension:
        function, values = self.twin.extend(rows_at(F, self.order))
        return function, rows_at(values, self.places)

    def block_product(self, rows: Array) -> Callable[[Array], Array]:
        if len(rows) == len(self):
            return self.product
        return self.twin.block_product(self.places[rows])

    def uncentred(self) -> Array:
        return self.twin.uncentred()[np.ix_(self.places, self.places)]

    def diagonal(self) -> Array:
        return self.twin.diagonal()[self.places]

    def _trace(self) -> float | None:
        return self.twin._trace()
