"""Opening a saved model."""

from os import PathLike
from pathlib import Path
from typing import Any

import contextures.estimators.supervised  # noqa: F401  (registers every class that can be saved)
from contextures.estimators.base import Model
from contextures.estimators.extras import neural
from contextures.io.saved import read_model
from contextures.runtime.errors import InputError


def load(path: str | PathLike[str], **code: Any) -> Any:
    """The model in the folder `path`, which may be a run of the command line.

    Loading runs no code from the files. Your own code is not saved, so pass it again by the name
    of its argument, as in `load(path, kernel=my_kernel)`. The model runs on the CPU until you
    set its `device`.
    """
    model = read_model(Path(path), code, neural)
    if not isinstance(model, Model):
        raise InputError(f"The model in {path} is damaged: it holds no estimator.")
    return model.set_params(device="cpu")
