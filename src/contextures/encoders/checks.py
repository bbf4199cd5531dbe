"""A contract test for contexts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.diagnostics import cca
from contextures.diagnostics.binding import sample_for
from contextures.encoders.context_encoder import ContextEncoder
from contextures.runtime.resources import using
from contextures.runtime.types import Array

_TOLERANCE = 1e-5  # relative to the largest entry; the iterative solver's is ten times finer
_ROUNDING = 1e-6  # how far an eigenvalue may pass 0 or 1
_COMPONENTS = 5
_CLEAR_GAP = 1e-3  # between eigenvalues, below which their functions may mix

#: Takes whether a rule holds, and the rule.
Require = Callable[[Any, str], None]


def check_context(context: Context, X: Any = None, y: Any = None) -> None:
    """Test that a context keeps the rules that the solvers rely on.

    Parameters
    ----------
    context : Context
        Usually one of your own.
    X : table or matrix, optional
        At most a few thousand rows to try it on. By default, 150 random rows of 4 columns. A
        context with side data needs its own.
    y : array-like of shape (n_rows,), optional
        Labels, for a context that reads them.

    Raises
    ------
    AssertionError
        It names the first rule that is broken.

    Examples
    --------
    >>> from contextures import check_context
    >>> from contextures.contexts import RBF
    >>> check_context(RBF())
    """
    rng = np.random.default_rng(0)
    if X is None:
        X = rng.standard_normal((150, 4))
        y = np.digitize(X[:, 0] + X[:, 1], [-0.5, 0.5]) if y is None else y

    def require(holds: Any, rule: str) -> None:
        if not holds:
            raise AssertionError(f"{type(context).__name__} breaks a rule: {rule}.")

    attributes = set(vars(context))
    parameters = set(context.get_params(deep=False))
    require(attributes == parameters, "its constructor only stores arguments")
    require(set(context.traits) <= set(Trait), "its traits are members of Trait")
    with using():
        sample = sample_for(context, X, y)
        operator = context.operator(sample)
        require(set(vars(context)) == attributes, "binding leaves the context unchanged")
        matrix = _check_matrix(operator, sample, require)
        again = clone(context).operator(sample_for(context, X, y))
        require(_close(again.dense(), matrix), "one seed gives one operator")
        _check_extension(operator, sample, rng, require)
    _check_solvers(context, X, y, np.linalg.eigvalsh(matrix)[::-1], rng, require)


def _close(found: Array, expected: Array) -> bool:
    size = max(1, np.abs(expected).max(initial=0))
    return found.shape == expected.shape and np.allclose(found, expected, atol=_TOLERANCE * size)


def _check_matrix(operator: Operator, sample: Sample, require: Require) -> Array:
    weights = operator.weights
    require(weights.shape == (len(sample),) and weights.min() > 0, "each distinct row has a weight")
    require(np.isclose(weights.sum(), 1), "the weights sum to 1")
    matrix = operator.matmat(np.eye(len(sample)))
    require(np.isfinite(matrix).all(), "products are finite")
    require(_close(matrix, matrix.T), "the operator is symmetric, in the coordinates √p·f")
    require(_close(operator.dense(), matrix), "the dense matrix agrees with the products")
    values = np.linalg.eigvalsh(matrix)
    require(values[0] > -_ROUNDING, "the operator is positive semi-definite")
    require(values[-1] < 1 + _ROUNDING, "no singular value exceeds 1")
    return matrix


def _check_extension(
    operator: Operator, sample: Sample, rng: np.random.Generator, require: Require
) -> None:
    noise = rng.standard_normal((len(sample), 3))
    functions = operator.centred(operator.root * noise) / operator.root
    function, stated = operator.extend(functions)
    for found in (stated, function(sample.rows)):
        centred = found - operator.weights @ found
        require(_close(centred, operator.apply(functions)), "extend gives TT*F on the rows")


def _check_solvers(
    context: Context, X: Any, y: Any, eigenvalues: Array, rng: np.random.Generator, require: Require
) -> None:
    dense = ContextEncoder(context, _COMPONENTS, solver="dense", random_state=0)
    iterative = ContextEncoder(context, _COMPONENTS, solver="iterative", random_state=0)
    embedding = dense.fit_transform(X, y)
    other = iterative.fit_transform(X, y)
    agree = "the dense and iterative solvers agree"
    require(_close(dense.spectrum_.singular_values, iterative.spectrum_.singular_values), agree)
    is_full = embedding.shape[1] == _COMPONENTS
    if is_full and eigenvalues[_COMPONENTS - 1] - eigenvalues[_COMPONENTS] > _CLEAR_GAP:
        require(cca(embedding, other) > 0.999, agree)
    some = rng.permutation(len(embedding))[:20]
    for rows in (some, some[:1]):
        alone = dense.transform(X.iloc[rows] if hasattr(X, "iloc") else X[rows])
        require(_close(alone, embedding[rows]), "a row's embedding depends on that row alone")
