"""The array back end on a torch device."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.backend import Backend
from contextures.runtime.errors import DeviceMemoryError, InputError, argument
from contextures.runtime.resources import using
from contextures.runtime.types import Array


def torch_device(name: str) -> torch.device:
    """Return the device called `name`. Torch's CPU is `torch:cpu`, since `cpu` means NumPy."""
    setting = argument("device")
    try:
        device = torch.device(str(name).removeprefix("torch:"))
    except RuntimeError as error:
        raise InputError(
            f"{name!r} is no device. Set {setting} to cpu, cuda, cuda:1 or torch:cpu."
        ) from error
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"The device {name!r} is not supported. Set {setting} to cpu or cuda.")
    if device.type == "cuda" and device.index is None and "LOCAL_RANK" in os.environ:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))  # each of torchrun's its own
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        found = f"only {torch.cuda.device_count()}" if torch.cuda.is_available() else "no"
        build = "" if torch.version.cuda else " (this torch was built without CUDA)"
        raise InputError(
            in_lines(
                f"The device {name} is not available: torch finds {found} CUDA devices{build}.",
                retry("To do without", device="cpu"),
            )
        )
    return device


@contextmanager
def on_device(name: str, n_jobs: int | None, memory: float | str | None = None) -> Iterator[None]:
    """Run the work inside on the device `name`, and raise `MemoryError` if that fills up."""
    try:
        with using(n_jobs, memory, TorchBackend(name)):
            yield
    except torch.OutOfMemoryError as error:
        raise DeviceMemoryError(
            in_lines(
                f"The device {name} ran out of memory. Use smaller batches or fewer rows.",
                retry("Or do without it", device="cpu"),
            )
        ) from error


class TorchBackend(Backend):
    on_host = False

    def __init__(self, name: str) -> None:
        self.device = torch_device(name)

    def put(self, array: Array, dtype: Any = None) -> torch.Tensor:
        return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(self.device)

    def get(self, array: torch.Tensor | Array) -> Array:
        return array if isinstance(array, np.ndarray) else array.cpu().numpy()

    def zeros(self, shape: tuple[int, ...], like: torch.Tensor) -> torch.Tensor:
        return like.new_zeros(shape)

    def free_memory(self) -> float | None:
        if self.device.type != "cuda":
            return None
        held_idle = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(
            self.device
        )
        return torch.cuda.mem_get_info(self.device)[0] + held_idle

    def put_sparse(self, matrix: Any) -> torch.Tensor:
        matrix = matrix.sorted_indices()
        parts = self.put(matrix.indptr, np.int64), self.put(matrix.indices, np.int64)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse")  # that CSR tensors are in beta
            return torch.sparse_csr_tensor(*parts, self.put(matrix.data), size=matrix.shape)

    def exp(self, array: torch.Tensor) -> torch.Tensor:
        return array.clamp_(-40.0 if array.dtype == torch.float32 else -300.0, 0.0).exp_()

    def row_maxima(self, array: torch.Tensor) -> torch.Tensor:
        return array.amax(dim=1, keepdim=True)

    def join(self, blocks: list[torch.Tensor]) -> torch.Tensor:
        return blocks[0] if len(blocks) == 1 else torch.cat(blocks)

    def smallest(self, array: torch.Tensor, count: int, slack: Array) -> tuple[Array, Array]:
        edge = array.topk(count, dim=1, largest=False, sorted=False).values.amax(dim=1)
        within = array <= (edge + self.put(slack).to(array.dtype))[:, None]
        return self.get(within.sum(dim=1)), self.get(within.nonzero()[:, 1].int())
