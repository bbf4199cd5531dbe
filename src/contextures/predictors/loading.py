"""Opening a saved model."""

from os import PathLike
from pathlib import Path
from typing import Any

from contextures.encoders.model import Model
from contextures.runtime.errors import InputError
from contextures.runtime.privacy import private_as, remember_privacy
from contextures.store.saved import ARRAYS, MANIFEST, read_model


def load(path: str | PathLike[str], **code: Any) -> Any:
    """Open a saved model. This runs no code from the files.

    Parameters
    ----------
    path : str or path
        A folder that `save` or the command `fit` wrote.
    **code
        Your own code is not saved, so pass it again by the name of its argument, as in
        `load(path, kernel=my_kernel)`.

    Returns
    -------
    estimator
        It runs on the CPU until you set its `device`.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from contextures import ContextEncoder, load
    >>> from contextures.contexts import Linear
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ContextEncoder(Linear(), 2).fit(np.eye(5)).save(f"{folder}/model")
    ...     load(f"{folder}/model").n_components_
    2
    """
    model = read_model(Path(path), code)
    if not isinstance(model, Model):
        raise InputError(f"The model in {path} is damaged: it holds no estimator.")
    with private_as(Path(path, MANIFEST), Path(path, ARRAYS)):
        remember_privacy(model)
    return model.set_params(device="cpu")
