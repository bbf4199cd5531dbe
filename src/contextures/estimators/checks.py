"""A contract test for contexts."""

from typing import Any

import numpy as np
from sklearn.base import clone

from contextures.core.context import Context
from contextures.diagnostics import cca
from contextures.diagnostics.binding import bind
from contextures.estimators.encoder import ContextEncoder
from contextures.runtime.resources import using
from contextures.runtime.types import Array


def check_context(context: Context, X: Any = None, y: Any = None) -> None:
    """Raise an `AssertionError` that names the first rule which `context` breaks.

    By default it is tried on 150 random rows of 4 columns. A context with side data needs its own
    `X`, of at most a few thousand rows.
    """
    rng = np.random.default_rng(0)
    if X is None:
        X = rng.standard_normal((150, 4))
        y = np.digitize(X[:, 0] + X[:, 1], [-0.5, 0.5]) if y is None else y

    def require(holds: Any, rule: str) -> None:
        if not holds:
            raise AssertionError(f"{type(context).__name__} breaks a rule: {rule}.")

    def close(a: Array, b: Array) -> bool:
        return a.shape == b.shape and np.allclose(
            a, b, atol=1e-5 * max(1, np.abs(b).max(initial=0))
        )

    before = set(vars(context))
    require(before == set(context.get_params(deep=False)), "its constructor only stores arguments")
    with using():
        operator, sample = bind(context, X, y)
        require(set(vars(context)) == before, "binding leaves the context unchanged")
        n, weights = len(sample), operator.weights
        require(weights.shape == (n,) and weights.min() > 0, "each distinct row has a weight")
        require(np.isclose(weights.sum(), 1), "the weights sum to 1")
        M = operator.matmat(np.eye(n))
        require(np.isfinite(M).all(), "products are finite")
        require(close(M, M.T), "the operator is symmetric, in the coordinates √p·f")
        require(close(operator.dense(), M), "the dense matrix agrees with the products")
        values = np.linalg.eigvalsh(M)
        require(values[0] > -1e-6, "the operator is positive semi-definite")
        require(values[-1] < 1 + 1e-6, "no singular value exceeds 1")
        require(close(bind(clone(context), X, y)[0].dense(), M), "one seed gives one operator")
        F = operator.centred(operator.root * rng.standard_normal((n, 3))) / operator.root
        function, stated = operator.extend(F)
        for found in (stated, function(sample.rows)):
            require(
                close(found - weights @ found, operator.apply(F)), "extend gives TT*F on the rows"
            )

    encoders = [
        ContextEncoder(context, 5, solver=s, random_state=0) for s in ("dense", "iterative")
    ]
    Z, other = (encoder.fit_transform(X, y) for encoder in encoders)
    spectra = [encoder.spectrum_.singular_values for encoder in encoders]
    require(close(*spectra), "the dense and iterative solvers agree")
    if Z.shape[1] == 5 and values[-5] - values[-6] > 1e-3:
        require(cca(Z, other) > 0.999, "the dense and iterative solvers agree")
    some = rng.permutation(len(Z))[:20]
    for rows in (some, some[:1]):
        alone = encoders[0].transform(X.iloc[rows] if hasattr(X, "iloc") else X[rows])
        require(close(alone, Z[rows]), "a row's embedding depends on that row alone")
