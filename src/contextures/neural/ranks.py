"""Training on several processes under torchrun.

Every rank draws the same batch and passes its share through the network. The outputs are gathered,
so each computes the loss of the whole batch, and the gradients are summed. That makes them equal
to one process's for every loss, including those that couple rows.
"""

import atexit
import math
import os
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, distributed


class Ranks:
    """The processes that train together: their number, `size`, and this one's `rank`."""

    def __init__(self, device: torch.device) -> None:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized():
            if device.type == "cuda":
                torch.cuda.set_device(device)
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            atexit.register(distributed.destroy_process_group)
        joined = distributed.is_available() and distributed.is_initialized()
        self.size: int = distributed.get_world_size() if joined else 1
        self.rank: int = distributed.get_rank() if joined else 0
        self.device = device

    def forward(self, module: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
        """`module(rows)`, with gradients through this rank's share alone."""
        if self.size == 1:
            return module(rows)
        share = math.ceil(len(rows) / self.size)
        # The last shares wrap round, since gathering needs parts of equal size.
        own_rows = (self.rank * share + torch.arange(share)) % len(rows)
        own = module(rows[own_rows]).contiguous()
        parts = [torch.empty_like(own) for _ in range(self.size)]
        distributed.all_gather(parts, own.detach())
        parts[self.rank] = own
        return torch.cat(parts)[: len(rows)]

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        gradients = [p.grad for p in parameters if p.grad is not None]
        if self.size > 1:
            flat = torch.cat([gradient.flatten() for gradient in gradients])
            distributed.all_reduce(flat)
            totals = flat.split([gradient.numel() for gradient in gradients])
            for gradient, total in zip(gradients, totals, strict=True):
                gradient.copy_(total.view(gradient.shape))

    def share(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite `tensors` with the first rank's."""
        if self.size > 1:
            for value in tensors:
                distributed.broadcast(value, 0)

    def agreed(self, value: float) -> float:
        """The first rank's `value`, so that all take the same decision."""
        held = torch.tensor([value], dtype=torch.float64, device=self.device)
        self.share([held])
        return float(held)
