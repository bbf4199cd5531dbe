"""An operator's whole energy, Σ s_i², which includes the components that were not computed."""

import numpy as np

from contextures.core.operator import Operator
from contextures.operators.eigen import Eigenpairs
from contextures.runtime.resources import current
from contextures.runtime.types import Array

# Without a formula, the part beyond the known components is measured on random signs, after
# Hutchinson. These many bring its error to about 1%, and long vectors get fewer.
_MOST_PROBES = 512
_MOST_PROBED_CELLS = 1 << 22
_PROBES_AT_ONCE = 32


def whole_energy(operator: Operator, known: Eigenpairs, rng: np.random.Generator) -> float:
    """`known` holds the operator's top eigenpairs."""
    trace = operator._trace()
    if trace is not None:
        return max(trace, 0.0)
    if len(operator) <= _MOST_PROBES:
        return max(float(operator.dense().trace()), 0.0)
    n_rounds = max(1, min(_MOST_PROBES, _MOST_PROBED_CELLS // len(operator)) // _PROBES_AT_ONCE)
    beyond = np.mean([_probed(operator, known.vectors, rng) for _ in range(n_rounds)])
    return float(known.values.sum() + max(beyond, 0))


def _probed(operator: Operator, known: Array, rng: np.random.Generator) -> float:
    backend = current().backend
    probes = rng.choice(np.array([-1, 1], operator.dtype), (len(operator), _PROBES_AT_ONCE))
    probes -= known @ (known.T @ probes)
    products = backend.get(operator.matmat(backend.put(probes)))
    return float((probes * products).sum(dtype=np.float64)) / _PROBES_AT_ONCE
