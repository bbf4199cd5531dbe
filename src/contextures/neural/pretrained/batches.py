"""Text, images and recordings as batches for a pretrained model."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contextures.data.images.reading import coloured_image
from contextures.data.sequences.audio import read_wave
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array

# These bound the memory of one pass through the model.
_BATCH_TOKENS = 1024
BATCH_IMAGES = 8
_MOST_SECONDS = 30  # of a recording; the rest is cut off
_TOKENISED_TEXTS = 2048  # at once, which bounds the memory that their tokens take
# Models of sound read frames of 25 ms, one every 10 ms.
_FRAME_SECONDS = 0.025
_HOP_SECONDS = 0.01


@dataclass(frozen=True)
class Batch:
    """The model's `inputs` for the items numbered `rows`, and those that were cut short.

    Only the first `share` of the output's positions is real, where the processor pads to a size.
    """

    rows: list[int]
    inputs: dict[str, Tensor]
    truncated: Sequence[int] = ()
    share: float = 1.0


def text_batches(texts: list[str], tokenizer: Any, limit: int, scale: int) -> Iterator[Batch]:
    """Yield the texts, cut to `limit` tokens, in batches of `scale` times the usual size."""
    for at in blocks(len(texts), _TOKENISED_TEXTS):
        for batch in _longest_first(texts[at], tokenizer, limit, scale):
            rows = [at.start + row for row in batch.rows]
            yield Batch(rows, batch.inputs, [at.start + row for row in batch.truncated])


def _longest_first(texts: list[str], tokenizer: Any, limit: int, scale: int) -> Iterator[Batch]:
    """In this order little is padding, and a lack of memory shows at once."""
    # Allowing one token more than the limit reveals which texts exceed it.
    tokens = tokenizer(texts, truncation=True, max_length=limit + 1)["input_ids"]
    too_long = [len(ids) > limit for ids in tokens]
    for row in np.flatnonzero(too_long):
        tokens[row] = tokenizer(texts[row], truncation=True, max_length=limit)["input_ids"]
    placeholder = [tokenizer.eos_token_id or 0]  # a model cannot read an empty text
    tokens = [ids or placeholder for ids in tokens]

    waiting = sorted(range(len(texts)), key=lambda row: -len(tokens[row]))
    while waiting:
        longest = len(tokens[waiting[0]])
        size = max(1, scale * _BATCH_TOKENS // longest)
        rows = waiting[:size]
        waiting = waiting[size:]
        lengths = torch.tensor([len(tokens[row]) for row in rows])
        mask = torch.arange(longest) < lengths[:, None]
        ids = torch.full(mask.shape, tokenizer.pad_token_id or 0)
        ids[mask] = torch.tensor([token for row in rows for token in tokens[row]])
        inputs = {"input_ids": ids, "attention_mask": mask.long()}
        yield Batch(rows, inputs, truncated=[row for row in rows if too_long[row]])


def image_batches(
    items: list[Any], processor: Any, finds_12_bits: bool, scale: int
) -> Iterator[Batch]:
    """Yield paths, Pillow images or arrays in batches of one shape, skipping unreadable files."""

    def pixels(item: Any) -> Tensor | None:
        image = coloured_image(item, finds_12_bits)
        return None if image is None else processor(image, return_tensors="pt")["pixel_values"]

    for at in blocks(len(items), scale * BATCH_IMAGES):
        # The model's threads are idle meanwhile. Those of the shared pool may all be waiting for
        # the lock that this work holds, so it has a pool of its own.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            jobs = [pool.submit(copy_context().run, pixels, item) for item in items[at]]
        decoded = [job.result() for job in jobs]
        found = {row: values for row, values in enumerate(decoded, at.start) if values is not None}
        for shape in {image.shape for image in found.values()}:
            rows = [row for row, image in found.items() if image.shape == shape]
            yield Batch(rows, {"pixel_values": torch.cat([found[row] for row in rows])})


def most_seconds(extractor: Any) -> float:
    """Return how much of a recording a model hears. Some, such as AST, take so many frames."""
    frames = getattr(extractor, "max_length", None)
    if not (frames and hasattr(extractor, "num_mel_bins")):
        return _MOST_SECONDS
    return _FRAME_SECONDS + (frames - 1) * _HOP_SECONDS


def heard_waves(items: list[Any], extractor: Any) -> Iterator[tuple[int, Array, bool]]:
    """Yield each readable item's number, what the model hears of it, and whether that is cut."""
    rate = extractor.sampling_rate
    for row, item in enumerate(items):
        wave = read_wave(Path(item), rate) if isinstance(item, str | PathLike) else item
        if wave is None or isinstance(wave, str) or len(wave) < _FRAME_SECONDS * rate:
            continue
        kept = np.asarray(wave[: round(most_seconds(extractor) * rate)], np.float32)
        yield row, kept, len(kept) < len(wave)


def sound_batches(items: list[Any], extractor: Any) -> Iterator[Batch]:
    """Yield paths or waves as batches, skipping unreadable files.

    A batch is one recording, since padding changes the output of models that normalise over time.
    """
    for row, kept, is_cut in heard_waves(items, extractor):
        inputs = extractor(kept, sampling_rate=extractor.sampling_rate, return_tensors="pt")
        padded_length = getattr(extractor, "n_samples", len(kept))
        share = min(1.0, len(kept) / padded_length)
        main = extractor.model_input_names[0]
        yield Batch(
            [row],
            {main: inputs[main]},
            truncated=[row] if is_cut else [],
            share=share,
        )


def pooled(states: Tensor, batch: Batch, pooling: str) -> Tensor:
    """Reduce each row's states to one vector, leaving out the padding.

    `states` has the shape (rows, positions, width), or from a convolution (rows, width, y, x).
    """
    if states.ndim == 4:
        states = states.flatten(2).mT
    real_positions = math.ceil(batch.share * states.shape[1])
    states = states.float()[:, :real_positions]
    mask = batch.inputs.get("attention_mask", torch.ones(states.shape[:2])).to(states.device) > 0
    if pooling == "mean":
        return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
    if pooling == "max":
        return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
    if pooling == "cls":
        return states[:, 0]
    last_positions = mask.sum(dim=1) - 1
    return states[range(len(mask)), last_positions]
