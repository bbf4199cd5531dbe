"""Text, images and recordings as batches for a pretrained model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contextures.io.audio import read_wave
from contextures.io.images import array_image, eight_bit, opened_image
from contextures.runtime.resources import blocks

_BATCH_TOKENS, _BATCH_IMAGES, MOST_SECONDS = 1024, 8, 30


@dataclass(frozen=True)
class Batch:
    """The model's `inputs` for the items numbered `rows`, of which `truncated` were cut short.

    Only the first `share` of the output's positions is real, where the processor pads to a size.
    """

    rows: list[int]
    inputs: dict[str, Tensor]
    truncated: int = 0
    share: float = 1.0


def text_batches(texts: list[str], tokenizer: Any, limit: int, scale: int) -> Iterator[Batch]:
    """Longest first, so that little is padding and a lack of memory shows at once."""
    tokens = tokenizer(texts, truncation=True, max_length=limit + 1)["input_ids"]
    long = [len(ids) > limit for ids in tokens]
    for row in np.flatnonzero(long):
        tokens[row] = tokenizer(texts[row], truncation=True, max_length=limit)["input_ids"]
    tokens = [ids or [tokenizer.eos_token_id or 0] for ids in tokens]
    order = sorted(range(len(texts)), key=lambda row: -len(tokens[row]))
    while order:
        size = max(1, scale * _BATCH_TOKENS // len(tokens[order[0]]))
        rows, order = order[:size], order[size:]
        lengths = torch.tensor([len(tokens[row]) for row in rows])
        mask = torch.arange(int(lengths[0])) < lengths[:, None]
        ids = torch.full(mask.shape, tokenizer.pad_token_id or 0)
        ids[mask] = torch.tensor([token for row in rows for token in tokens[row]])
        inputs = {"input_ids": ids, "attention_mask": mask.long()}
        yield Batch(rows, inputs, sum(long[row] for row in rows))


def image_batches(items: list[Any], processor: Any) -> Iterator[Batch]:
    """An item is a path, a Pillow image or an array. Unreadable ones are in no batch."""

    def pixels(item: Any) -> Tensor | None:
        if isinstance(item, np.ndarray | Tensor):
            item = array_image(np.asarray(item))
        image = opened_image(Path(item)) if isinstance(item, str | PathLike) else item
        if image is None:
            return None
        return processor(eight_bit(image).convert("RGB"), return_tensors="pt")["pixel_values"]

    for at in blocks(len(items), _BATCH_IMAGES):
        found = {r: p for r in range(at.start, at.stop) if (p := pixels(items[r])) is not None}
        for shape in {image.shape for image in found.values()}:
            rows = [row for row, image in found.items() if image.shape == shape]
            yield Batch(rows, {"pixel_values": torch.cat([found[row] for row in rows])})


def sound_batches(items: list[Any], extractor: Any) -> Iterator[Batch]:
    """One at a time, since padding changes the output of models that normalise over time."""
    rate = extractor.sampling_rate
    for row, item in enumerate(items):
        wave = read_wave(Path(item), rate) if isinstance(item, str | PathLike) else item
        if wave is None or isinstance(wave, str):
            continue
        kept = np.asarray(wave[: MOST_SECONDS * rate], np.float32)
        inputs = extractor(kept, sampling_rate=rate, return_tensors="pt")
        share = min(1.0, len(kept) / getattr(extractor, "n_samples", len(kept)))
        main = extractor.model_input_names[0]
        yield Batch([row], {main: inputs[main]}, len(kept) < len(wave), share)


def pooled(states: Tensor, batch: Batch, pooling: str) -> Tensor:
    """From (rows, positions, width), or a convolution's (rows, width, height, breadth)."""
    states = (states.flatten(2).mT if states.ndim == 4 else states).float()
    states = states[:, : math.ceil(batch.share * states.shape[1])]
    mask = batch.inputs.get("attention_mask", torch.ones(states.shape[:2])).to(states.device) > 0
    if pooling == "mean":
        return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
    if pooling == "max":
        return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
    return states[:, 0] if pooling == "cls" else states[range(len(mask)), mask.sum(dim=1) - 1]
