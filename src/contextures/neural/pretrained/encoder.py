"""A pretrained model as a transformer of scikit-learn."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, TransformerMixin

from contextures.data.pretrained.vectors import note_cut, note_unreadable, stored_vectors
from contextures.data.sequences.sequences import Sequences, as_clips
from contextures.data.signals.resampling import resampled
from contextures.neural.backend import on_device
from contextures.neural.pretrained import batches
from contextures.neural.pretrained.hub import Opened, current_model, most_positions
from contextures.neural.pretrained.library import Library
from contextures.neural.pretrained.recipe import Reading, Recipe
from contextures.neural.tensors import ONE_AT_A_TIME, current_device, moved, torch_threads
from contextures.runtime.advice import (
    in_lines,
    retry,
)
from contextures.runtime.checks import check_choice, check_count
from contextures.runtime.errors import InputError, argument
from contextures.runtime.notices import Code, notify
from contextures.runtime.progress import stage
from contextures.runtime.resources import using
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.store.vector_cache import Entry

POOLINGS = ("auto", "mean", "cls", "last", "max")

_USUAL_MOST_TOKENS = 2048  # where the user sets no length, and the model has no recipe
_NO_LIMIT = 10**9  # a tokenizer without one states a number that it cannot itself be given
_FEWEST_TOKENS = 3  # one token between the marks of a text's start and end
_GPU_BATCH_SCALE = 8  # how many times larger a batch is on a GPU
# The attribute of an encoder whose vectors must stay those of an earlier `Reading`.
_READING = "_reading"

# The sizes of the blank inputs that reveal a model's width.
_BLANK_IMAGE_SHAPE = (32, 32)
_BLANK_SOUND_SAMPLES = 4000


@saved_as("Pretrained")
class Pretrained(TransformerMixin, BaseEstimator):
    """Turn text, images or recordings into a pretrained model's features. It needs no fitting.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face hub, or a folder. The model's own code is never run.
    layer : int, optional
        The hidden layer, where 0 is the input's embedding and -1 is the last. By default, the
        model's output.
    pooling : {"auto", "mean", "max", "cls", "last"}, default="auto"
        How the positions become one vector. "cls" is the first position. "auto" follows a
        sentence-transformers model's own recipe, takes an image's class token if there is one,
        and else takes the mean.
    revision : str, optional
        A branch, tag or commit on the hub.
    max_length : int, optional
        The most tokens of a text. By default its recipe's length, or else the model's limit, up
        to 2,048.
    device : str, optional
        Where the model runs, such as "cpu" or "cuda", as for `ContextEncoder`.
    n_jobs : int, optional
        The number of threads, as for `ContextEncoder`.
    prefix : str, optional
        What goes before each text, such as "query: " for e5. By default, the model's own prompt.
    half : bool, default=False
        Whether to compute in bfloat16. That is faster on a GPU, and moves the vectors slightly.
    """

    def __init__(
        self,
        model: str | PathLike[str],
        layer: int | None = None,
        pooling: str = "auto",
        *,
        revision: str | None = None,
        max_length: int | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        prefix: str | None = None,
        half: bool = False,
    ) -> None:
        self.half = half
        self.prefix = prefix
        self.model = model
        self.layer = layer
        self.pooling = pooling
        self.revision = revision
        self.max_length = max_length
        self.device = device
        self.n_jobs = n_jobs

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Do nothing, since the model is already trained.

        Parameters
        ----------
        X, y : ignored
            Accepted so that it can be a step of a pipeline.

        Returns
        -------
        Pretrained
            This object.
        """
        return self

    def transform(self, X: Any) -> Array:
        """Return the model's features of each input.

        Parameters
        ----------
        X : list, one-column DataFrame or Sequences, of length n
            For text, strings. For images, `Path`s, Pillow images or arrays. For sound, `Path`s or
            `Sequences` with a rate.

        Returns
        -------
        ndarray of shape (n, width)
            The features, in float32. A file that cannot be read gets NaN, and a warning names it.
        """
        if isinstance(X, pd.DataFrame) and X.shape[1] == 1:
            X = X.iloc[:, 0]
        if isinstance(X, str | pd.DataFrame) or not len(X):
            raise InputError("Give a list or one column of inputs that is not empty.")
        with ONE_AT_A_TIME:
            return self._transform(X)

    def _transform(self, X: Any) -> Array:
        items = as_clips(X, True) if isinstance(X, Sequences) else list(X)
        has_text = any(isinstance(item, str) for item in items)
        opened = self.opened(files=not has_text)
        if isinstance(X, Sequences):
            if opened.reads != "recordings" or not X.rate:
                raise InputError(f"{self.model} reads {opened.reads}, and Sequences need a rate.")
            rate = opened.processor.sampling_rate
            items = [resampled(clip.mean(axis=1), X.rate, rate) for clip in items]
        elif opened.reads == "recordings" and any(hasattr(item, "shape") for item in items):
            notify(
                Code.RATE_ASSUMED,
                f"Arrays have no rate, and were taken as {opened.processor.sampling_rate:,} Hz. "
                "For sound at another, pass Sequences(waves, rate).",
            )
        if self.prefix and opened.reads != "text":
            cause = f"{argument('prefix')} is for text, and {self.model} reads none."
            raise InputError(in_lines(cause, retry("To do without", prefix=None)))
        with self._running():
            if opened.reads != "text":
                return self._embed(opened, items)
            if not all(isinstance(item, str) or pd.isna(item) is True for item in items):
                raise InputError(f"{self.model} reads text, and was given something else.")
            # Each distinct text goes through the model once.
            codes, texts = pd.factorize(pd.Series(items, dtype=object).fillna(""))
            return self._embed(opened, list(texts))[codes]

    @contextmanager
    def _running(self) -> Iterator[None]:
        is_inherited = self.device in (None, "cpu")
        resources = using(self.n_jobs) if is_inherited else on_device(str(self.device), self.n_jobs)
        with (
            resources,
            torch_threads(),
            torch.no_grad(),
            torch.autocast(current_device().type, torch.bfloat16, bool(self.half)),
        ):
            yield

    def opened(self, files: bool) -> Opened:
        check_choice(argument("pooling"), self.pooling, POOLINGS)
        reading = Reading(vars(self).get(_READING, Reading.WHOLE))
        opened = current_model(str(self.model), self.revision, files, reading)
        if opened.network is None and not self._follows_recipe():
            raise InputError(
                in_lines(
                    f"{self.model} is not a single transformer, so only its own recipe can run it.",
                    retry("To follow that", layer=None, pooling=None),
                )
            )
        return opened

    def held_to(self, version: str | None, reading: str) -> Self:
        """Return a copy that embeds as it did for a saved model."""
        held = copy.copy(self)
        if version is not None and not Path(self.model).is_dir():
            held.revision = version
        setattr(held, _READING, reading)
        return held

    def _embed(self, opened: Opened, items: list[Any]) -> Array:
        """Return the features of `items`, and warn of those that were cut or could not be read."""
        is_text = opened.reads == "text"
        entries = stored_vectors(self._recipe(opened), items, is_text, partial(self._run, opened))
        known = next(filter(None, entries), None)
        gap = np.full(len(known.vector) if known else self._width(opened), np.nan, np.float32)
        features = np.stack([entry.vector if entry else gap for entry in entries])
        if n_truncated := sum(entry.truncated for entry in entries if entry):
            note_cut(n_truncated, self._kept_part(opened))
        if not is_text:
            note_unreadable(items, features)
        return features

    def _recipe(self, opened: Opened) -> bytes:
        """Describe everything but the input that shapes a vector."""
        settings: tuple[Any, ...] = self.layer, self.pooling, self.max_length, self.prefix
        if self.half:
            settings += ("half",)
        return repr((opened.identity, opened.recipe, settings)).encode()

    def _run(self, opened: Opened, items: list[Any]) -> Iterator[dict[int, Entry]]:
        """Pass the items through the model. Yield each batch's results by the items' numbers."""
        library = self._library(opened)
        results = (
            self._run_library(opened, library, items)
            if library
            else self._run_network(opened, items)
        )
        with stage(f"Running {self.model}", len(items)) as advance:
            for found in results:
                yield found
                for _ in found:
                    advance()

    def _run_network(self, opened: Opened, items: list[Any]) -> Iterator[dict[int, Entry]]:
        device = current_device()
        network = moved(opened.network, device)
        for batch in self._batches(opened, items, on_gpu=device.type != "cpu"):
            inputs = {name: value.to(device) for name, value in batch.inputs.items()}
            if hasattr(network.config, "mask_ratio"):  # ViT-MAE sorts its patches by this
                order = torch.arange(network.embeddings.patch_embeddings.num_patches, device=device)
                inputs["noise"] = order.expand(len(batch.rows), -1)
            output = network(**inputs, output_hidden_states=self.layer is not None)
            pairs = zip(
                batch.rows, self._vectors(opened, output, batch).float().cpu().numpy(), strict=True
            )
            yield {row: Entry(vector.copy(), row in batch.truncated) for row, vector in pairs}

    def _vectors(self, opened: Opened, output: Any, batch: batches.Batch) -> torch.Tensor:
        if self._follows_recipe() and opened.projection is not None:
            return moved(opened.projection, current_device())(output.pooler_output)
        states = self._states(output)
        Z = batches.pooled(states, batch, self._pooling(opened, states))
        normalises = self._follows_recipe() and opened.recipe and opened.recipe.normalises
        return torch.nn.functional.normalize(Z) if normalises else Z

    def _library(self, opened: Opened) -> Library | None:
        """Return the model as sentence-transformers runs it, or None if it is run here."""
        if not self._follows_recipe() or opened.recipe is None:
            return None
        if opened.reading == Reading.MODULES and not opened.recipe.is_plain:
            opened.late_library.model.max_seq_length = self._limit(opened)
            return opened.late_library
        return opened.library

    def _run_library(
        self, opened: Opened, library: Library, items: list[Any]
    ) -> Iterator[dict[int, Entry]]:
        if opened.reads == "images":
            return library.run_images(items)
        if opened.reads == "recordings":
            return library.run_recordings(items)
        return library.run_texts(items, self.prefix, self._limit_for_library(opened))

    def _limit_for_library(self, opened: Opened) -> int | None:
        """Return the length that replaces the recipe's own, if the user has set one."""
        if opened.library is None or self.max_length is None:
            return None
        if opened.library.most_tokens() == np.inf:
            remedy = retry("To let it", max_length=None)
            raise InputError(in_lines(f"{self.model} reads whole texts.", remedy))
        return self._limit(opened)

    def _follows_recipe(self) -> bool:
        return self.layer is None and self.pooling == "auto"

    def _prompted(self, opened: Opened, texts: list[str]) -> list[str]:
        own_prompt = opened.recipe.prompt if opened.recipe else ""
        prefix = own_prompt if self.prefix is None else self.prefix
        return [prefix + text for text in texts]

    def _width(self, opened: Opened) -> int:
        """Return the number of features, which only a run of the model reveals."""
        is_image = opened.reads == "images"
        blank = (
            np.zeros(_BLANK_IMAGE_SHAPE, np.uint8) if is_image else np.zeros(_BLANK_SOUND_SAMPLES)
        )
        (found,) = self._run(opened, [blank])
        return len(found[0].vector)

    def _kept_part(self, opened: Opened) -> str:
        if opened.reads == "text":
            return f"{self._limit(opened):,} tokens"
        return f"{batches.most_seconds(opened.processor):.3g} seconds"

    def _batches(self, opened: Opened, items: list[Any], on_gpu: bool) -> Iterator[batches.Batch]:
        scale = _GPU_BATCH_SCALE if on_gpu else 1
        if opened.reads == "text":
            return batches.text_batches(
                self._prompted(opened, items), opened.processor, self._limit(opened), scale
            )
        if opened.reads == "images":
            finds_12_bits = opened.reading != Reading.POOLING
            return batches.image_batches(items, opened.processor, finds_12_bits, scale)
        return batches.sound_batches(items, opened.processor)

    def _limit(self, opened: Opened) -> int:
        """Return the most tokens of a text that the model is given."""
        if opened.reading == Reading.WHOLE and opened.recipe:
            usual = self._limit_of_recipe(opened, opened.recipe)
            most = most_positions(opened.network) or max(usual, _USUAL_MOST_TOKENS)
        else:
            positions = most_positions(opened.network) or _USUAL_MOST_TOKENS
            most = min(positions, opened.processor.model_max_length)
            usual = (opened.recipe and opened.recipe.max_length) or _USUAL_MOST_TOKENS
        if self.max_length is not None:
            return check_count(argument("max_length"), self.max_length, _FEWEST_TOKENS, most)
        return min(most, usual)

    def _limit_of_recipe(self, opened: Opened, recipe: Recipe) -> int:
        """As in sentence-transformers, a length in the recipe replaces the tokenizer's own."""
        if opened.library:
            stated = opened.library.most_tokens()
        else:
            stated = recipe.max_length or opened.processor.model_max_length
        return int(min(stated, _NO_LIMIT))

    def _states(self, output: Any) -> torch.Tensor:
        if self.layer is None:
            return output.last_hidden_state
        count = len(output.hidden_states)
        layer = check_count(argument("layer"), self.layer, -count, count - 1)
        return output.hidden_states[layer]

    def _pooling(self, opened: Opened, states: torch.Tensor) -> str:
        if self.pooling == "cls" and (states.ndim == 4 or _reads_forward(opened)):
            raise InputError(
                in_lines(
                    f"The first position of {self.model} sees only the start of an input, so the "
                    "pooling cls would lose the rest.",
                    retry("To pool all positions", pooling="mean"),
                )
            )
        if self.pooling != "auto":
            return self.pooling
        if opened.reads == "images" and states.ndim == 3:
            return "cls" if _has_class_token(opened) else "mean"
        return (opened.recipe and opened.recipe.pooling) or "mean"

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _has_class_token(opened: Opened) -> bool:
    names = (name for name, _ in opened.network.named_parameters())
    return any("cls_token" in name or "class_emb" in name for name in names)


def _reads_forward(opened: Opened) -> bool:
    """Say whether it is a text model in which a position sees only the positions before it."""
    causal = (getattr(module, "is_causal", False) is True for module in opened.network.modules())
    return opened.reads == "text" and any(causal)
