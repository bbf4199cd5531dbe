"""Moving rows and weights between NumPy and torch."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contextures.runtime.resources import current, using
from contextures.runtime.types import Array, Matrix, dense

#: Held by all work that changes what threads share: torch's random state and number of threads,
#: the settings of transformers, and the pretrained model that is open, with its tokenizer.
ONE_AT_A_TIME = threading.RLock()


def current_device() -> torch.device:
    return getattr(current().backend, "device", torch.device("cpu"))


@contextmanager
def torch_threads() -> Iterator[None]:
    """Give torch the threads. Our own pool stays idle meanwhile, since the two would compete."""
    with ONE_AT_A_TIME:
        before = torch.get_num_threads()
        torch.set_num_threads(current().threads)
        try:
            with using(n_jobs=1):
                yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def torch_scope(seed: int) -> Iterator[None]:
    """Give torch the threads and the seed, and restore the caller's random state afterwards."""
    device = current_device()
    devices = [device] if device.type == "cuda" else []
    with torch_threads(), torch.random.fork_rng(devices):
        torch.manual_seed(seed)
        yield


def tensor(rows: Matrix | Tensor, device: torch.device) -> Tensor:
    if isinstance(rows, Tensor):
        return rows.to(device, torch.float32)
    return torch.from_numpy(np.require(dense(rows), np.float32, ["C", "W"])).to(device)


def moved(module: nn.Module, device: torch.device) -> Any:
    """Move a module. Weights that were copied in inference mode could never be trained through."""
    with torch.inference_mode(False):
        return module.to(device)


def has_bfloat16(device: torch.device) -> bool:
    """Say whether the device computes in bfloat16 itself. Older ones emulate it, slowly."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


class HoldsModule:
    """A saved map that keeps a module for each device. No pickle holds those."""

    def new_module(self) -> Any:
        """Build the module with the saved weights, on the CPU."""
        raise NotImplementedError

    def module_on(self, device: torch.device) -> Any:
        """Return the module on `device`. Threads share it, so it must never be changed or moved."""
        modules = vars(self).setdefault("_modules", {})
        if device not in modules:
            modules[device] = self.new_module().to(device)
        return modules[device]


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {k: v.detach().cpu().numpy().copy() for k, v in module.state_dict().items()}


def load_weights(build: Callable[[], Any], weights: dict[str, Array]) -> Any:
    """The module that `build` makes, with `weights`. The caller's random state is left alone."""
    with ONE_AT_A_TIME, torch.random.fork_rng(devices=[]):
        module = build()
    shapes = {name: value.shape for name, value in module.state_dict().items()}
    module.load_state_dict(
        {k: torch.tensor(v).reshape(shapes.get(k, v.shape)) for k, v in weights.items()}
    )
    return module.eval()
