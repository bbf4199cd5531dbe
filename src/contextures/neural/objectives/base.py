"""What an objective is, and the statistics that several share."""

from typing import ClassVar

import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from contextures.runtime.types import Array


class Objective(BaseEstimator):
    """A loss on a network's outputs. Subclass it to write your own.

    The trainer computes the outputs in the first of `modes` that the context offers. It calls
    `kernel_loss` in the mode "kernel", and `loss` in the others, with these arguments:

    ===========  ====================================================  =========================
    Mode         First argument                                        Second argument
    ===========  ====================================================  =========================
    kernel       Z, the centred outputs on rows x                      the dual operator on Z
    views        the outputs on one view of the rows                   those on another view
    pair         the outputs on rows x                                 a second network's on A
    target       a linear head's predictions of A                      A
    reconstruct  a linear head's predictions of x, for each of the     x
                 `levels` corruptions
    compare      a linear head's reward of the preferred row           that of the other row
    ===========  ====================================================  =========================

    On `Future`, "pair" and "views" get the codes ahead, and their predictions. The mode "future"
    is InfoNCE's, which gets logits.

    Attributes
    ----------
    name : str
        The name in the training record. `Neural` also takes a built-in objective by this name.
    modes : tuple of str
        The modes that the objective can work in, the preferred one first.
    unit_variance : bool, default=False
        Whether the optimum has outputs of about unit variance, so that tiny ones mean collapse.
    levels : int, default=1
        How many times in a row the mode "reconstruct" applies the corruption.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import Teacher
    >>> from contextures.neural import Neural, Objective
    >>> class AbsoluteError(Objective):
    ...     name = "absolute_error"
    ...     modes = ("target",)
    ...
    ...     def loss(self, first, second):
    ...         return (first - second).abs().mean()
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> solver = Neural(objective=AbsoluteError(), steps=6, batch_size=32)
    >>> encoder = ContextEncoder(Teacher(X**2), 2, solver=solver, random_state=0).fit(X)
    >>> encoder.training_["objective"]
    'absolute_error'
    """

    name: ClassVar[str]
    modes: ClassVar[tuple[str, ...]]
    unit_variance: ClassVar[bool] = False
    levels = 1
    _has_linear_decoder: ClassVar[bool] = True

    def targets(self, values: Array, classes: bool) -> Array:
        """Return what to predict in the mode "target". It is called once, before training.

        Parameters
        ----------
        values : ndarray of shape (n_pairs, n_targets)
            The context variable A of every pair.
        classes : bool
            Whether `values` are one-hot classes.

        Returns
        -------
        ndarray of shape (n_pairs, n_targets)
            By default, `values` centred and scaled to a total variance of 1.
        """
        values = values - values.mean(axis=0)
        return values / max(values.var(axis=0).sum() ** 0.5, 1e-12)

    def loss(self, first: Tensor, second: Tensor) -> Tensor:
        """Return the loss of one batch, in any mode but "kernel".

        Parameters
        ----------
        first : Tensor of shape (batch_size, width)
            The outputs or predictions; see the table of modes. In the mode "reconstruct" the
            shape is (batch_size, levels, width).
        second : Tensor of shape (batch_size, width)
            What `first` is compared with, row by row.

        Returns
        -------
        Tensor
            A scalar to minimise.
        """
        raise NotImplementedError

    def _decoder(self, features: int, outputs: int) -> nn.Module:
        """Return the head of the mode "reconstruct"."""
        return nn.Linear(features, outputs)

    def _reconstruction_loss(self, predictions: Tensor, rows: Tensor, views: Tensor) -> Tensor:
        """`views` holds the `rows` after one corruption."""
        return self.loss(predictions, rows)

    def kernel_loss(self, Z: Tensor, smoothed: Tensor) -> Tensor:
        """Return the loss of one batch in the mode "kernel".

        Parameters
        ----------
        Z : Tensor of shape (batch_size, width)
            The centred outputs, scaled so that a plain mean over rows is the expectation.
        smoothed : Tensor of shape (batch_size, width)
            The dual operator TT* applied to `Z`. Gradients flow through it too.

        Returns
        -------
        Tensor
            A scalar to minimise.
        """
        raise NotImplementedError


def centred(Z: Tensor) -> Tensor:
    """Subtract each column's mean."""
    return Z - Z.mean(dim=0)


def moment(A: Tensor, B: Tensor) -> Tensor:
    """Return the mean over rows of abᵀ, of shape (A's width, B's width)."""
    return A.T @ B / len(A)


def off_diagonal_squares(M: Tensor) -> Tensor:
    """Return the sum of the squares of the entries off the diagonal."""
    return M.square().sum() - M.diagonal().square().sum()


def whiteness(Z: Tensor) -> Tensor:
    """‖Cov − I‖² of centred outputs. As a penalty it leaves the optimum's span exactly as it is."""
    return (moment(Z, Z) - torch.eye(Z.shape[1], device=Z.device)).square().sum()
