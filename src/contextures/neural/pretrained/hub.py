"""Opening a model from the Hugging Face hub or a folder, without running its code."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch

from contextures.neural.pretrained.library import Library
from contextures.neural.pretrained.location import MODULES, Location
from contextures.neural.pretrained.plain import is_plain_tokenizer
from contextures.neural.pretrained.recipe import (
    Reading,
    Recipe,
    read_part_of_recipe,
    read_whole_recipe,
)
from contextures.neural.tensors import ONE_AT_A_TIME
from contextures.runtime.errors import InputError, argument, import_extra, listing

# By the name of a model's main input: what it reads, and the class that prepares that.
_INPUTS = {
    "input_ids": ("text", "AutoTokenizer"),
    "pixel_values": ("images", "AutoImageProcessor"),
    "input_values": ("recordings", "AutoFeatureExtractor"),
    "input_features": ("recordings", "AutoFeatureExtractor"),
}
_FINGERPRINT_VALUES = 16  # read from each weight; saved models hold the resulting digest


@dataclass(frozen=True)
class Parts:
    """What runs a model.

    Attributes
    ----------
    network : torch.nn.Module or None
        The model, or the part of it that encodes this kind of input. Static embeddings and routers
        have none.
    processor : object
        Its tokenizer, image processor or feature extractor.
    reads : {"text", "images", "recordings"}
        The kind of input.
    recipe : Recipe or None
        The model's own recipe for a vector, where sentence-transformers has stored one.
    projection : torch.nn.Module or None
        What takes a text's pooled state to the space that it shares with images, as in CLIP.
    library : Library or None
        The whole model, if sentence-transformers has opened it.
    """

    network: Any
    processor: Any
    reads: str
    recipe: Recipe | None
    projection: Any
    library: Library | None


@dataclass(frozen=True)
class Opened(Parts):
    """A model that is ready to run. Threads share it, so its user holds `ONE_AT_A_TIME`.

    Attributes
    ----------
    fingerprint : str
        A digest of the start of each weight.
    version : str
        The hub's commit, or a digest of all in a folder that shapes the vectors.
    reading : Reading
        How much of the recipe is followed.
    location : Location
        Where its files are.
    file_times : dict
        The sizes and times that a folder's files had when they were read.
    """

    fingerprint: str
    version: str
    reading: Reading
    location: Location
    file_times: dict[str, tuple[int, ...]]

    @property
    def identity(self) -> str:
        """Differs whenever any of the model's files may, its processor's included."""
        files = self.location.name, self.fingerprint, self.version, self.file_times
        return repr((*files, self.reads, self.reading.value))

    @cached_property
    def late_library(self) -> Library:
        """For `Reading.MODULES`, under which the library runs a model that was opened here."""
        with _opening(self.location.name):
            return Library.open(self.location)

    def is_stale(self) -> bool:
        return self.location.file_times(_folders(self.recipe)) != self.file_times


def current_model(name: str, revision: str | None, reads_files: bool, reading: Reading) -> Opened:
    """Return the model as its files are now. It is opened again only if they have changed."""
    if Path(name).is_dir():
        name = str(Path(name).resolve())  # a relative path or a link may come to mean another
    with ONE_AT_A_TIME:
        if open_model(name, revision, reads_files, reading).is_stale():
            open_model.cache_clear()
        return open_model(name, revision, reads_files, reading)


@lru_cache(maxsize=1)
def open_model(
    name: str, revision: str | None, reads_files: bool, reading: Reading = Reading.WHOLE
) -> Opened:
    """Load a model. `reads_files` picks the tower of a model that has two, such as CLIP."""
    is_whole = reading == Reading.WHOLE
    with _opening(name):
        location = Location.find(name, revision)
        if is_whole:
            recipe = read_whole_recipe(location, reads_files)
        else:
            recipe = None if reads_files else read_part_of_recipe(location, reading)
        file_times = location.file_times(_folders(recipe))
        if is_whole and recipe:
            parts = _open_for_recipe(location, reads_files, recipe)
        else:
            parts = _open_with_transformers(location, reads_files, recipe)
        version = location.version(_folders(parts.recipe), thorough=is_whole)
    if reading == Reading.POOLING:
        parts = replace(parts, projection=None)
    whole = [parts.library.model] if parts.library else [parts.network, parts.projection]
    fingerprint = _fingerprint([parts.network or whole[0]], _FINGERPRINT_VALUES)
    if is_whole and location.is_folder:  # a commit stands for all its weights, and so must this
        version += _fingerprint(filter(None, whole), n_values=None)
    return Opened(
        **vars(parts),
        fingerprint=fingerprint,
        version=version,
        reading=reading,
        location=location,
        file_times=file_times,
    )


def _folders(recipe: Recipe | None) -> list[str]:
    return recipe.folders if recipe else []


def _open_for_recipe(location: Location, reads_files: bool, recipe: Recipe) -> Parts:
    if recipe.is_plain:
        parts = _open_with_transformers(location, reads_files, recipe)
        if is_plain_tokenizer(parts.processor):
            return parts
    return _open_with_library(location, reads_files, recipe)


def _open_with_transformers(location: Location, reads_files: bool, recipe: Recipe | None) -> Parts:
    transformers = import_extra("transformers", "pretrained")
    whole = _with_all_weights(transformers.AutoModel, location, dtype=torch.float32)
    whole.eval().requires_grad_(False)
    network, input_name = _encoding_part(whole, reads_files)
    if input_name not in _INPUTS:
        raise ValueError(f"it reads {input_name}, and not text, images or sound")
    reads, processor_class = _INPUTS[input_name]
    loader = getattr(transformers, processor_class)
    processor = loader.from_pretrained(location.name, **location.terms())
    if hasattr(network.config, "mask_ratio"):  # ViT-MAE would hide most patches, at random
        network.config.mask_ratio = 0.0
    if reads != "text":
        return Parts(network, processor, reads, recipe=None, projection=None, library=None)
    _check_vocabulary(processor)
    projection = getattr(whole, "text_projection", None)
    return Parts(network, processor, reads, recipe, projection, library=None)


def _open_with_library(location: Location, reads_files: bool, recipe: Recipe) -> Parts:
    library = Library.open(location)
    reads = library.reads(reads_files)
    processor = library.processor(reads)
    transformer = library.transformer()
    if transformer is None:
        return Parts(None, processor, reads, recipe, projection=None, library=library)
    whole = transformer.auto_model
    folder = location.read_json(MODULES)[0]["path"]
    if not location.read_rare_json(f"{folder}/adapter_config.json".lstrip("/")):
        # The library gives weights that are missing random values, and does not tell.
        _with_all_weights(type(whole), location, subfolder=folder, config=whole.config)
    network, _ = _encoding_part(whole, reads_files)
    if reads == "text":
        _check_vocabulary(processor)
        positions = most_positions(network)
        if positions and positions < library.model.max_seq_length:
            library.model.max_seq_length = positions
    return Parts(network, processor, reads, recipe, projection=None, library=library)


def _with_all_weights(loader: Any, location: Location, **options: Any) -> Any:
    """Load a model of transformers, and refuse it if a weight that matters is missing."""
    model, found = loader.from_pretrained(
        location.name, output_loading_info=True, **location.terms(), **options
    )
    missing = [key for key in found["missing_keys"] if not _is_unused(key)]
    if _has_decoder(model):  # it is never run
        missing = [key for key in missing if not key.startswith("decoder.")]
    if missing:
        raise ValueError(f"it lacks the weights {listing(sorted(missing), 3)}")
    return model


def _check_vocabulary(tokenizer: Any) -> None:
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("the files of its tokenizer are missing")


def most_positions(network: Any) -> int | None:
    """Return the number of tokens that a network has positions for, if that is bounded."""
    positions = getattr(getattr(network, "config", None), "max_position_embeddings", None)
    if positions is None or positions < 1:  # XLNet says -1
        return None
    embeddings = getattr(network, "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    # RoBERTa's positions start after the padding's.
    return positions if padding is None else positions - padding - 1


def _encoding_part(network: Any, reads_files: bool) -> tuple[Any, str]:
    """Return the part of a model that gives features, and the name of its main input."""
    if hasattr(network, "vision_model") and hasattr(network, "text_model"):
        if reads_files:
            return network.vision_model, "pixel_values"
        return network.text_model, "input_ids"
    if _has_decoder(network):
        return network.get_encoder(), network.main_input_name
    return network, network.main_input_name


def _has_decoder(network: Any) -> bool:
    """T5's encoder, saved alone, may deny that it has one. `AutoModel` builds one all the same."""
    has_both = hasattr(network, "encoder") and hasattr(network, "decoder")
    return network.config.is_encoder_decoder or (
        has_both and network.main_input_name == "input_ids"
    )


def _is_unused(key: str) -> bool:
    """Say whether the weight called `key` has no effect on the features."""
    return any(part in key for part in ("pooler", "masked_spec_embed", "num_batches_tracked"))


@contextmanager
def _opening(name: str) -> Iterator[None]:
    """Load quietly, with weights that can be trained through, and keep torch's random state."""
    with (
        ONE_AT_A_TIME,
        _quiet(import_extra("transformers", "pretrained")),
        _explained(name),
        torch.inference_mode(False),
        torch.random.fork_rng(devices=[]),
    ):
        yield


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn any failure to open the model `name` into an `InputError` that gives the cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub, its HTTP client and each file format have their own
        status = getattr(getattr(error, "response", None), "status_code", None)
        kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which is never run. Choose another model"
        elif "timm" in str(error).lower() and isinstance(error, ImportError):
            cause = (
                "it needs the package timm. Install that, or choose a model of transformers such "
                "as microsoft/resnet-50"
            )
        elif status in (401, 403, 404) or "Validation" in kinds:
            cause = (
                "it is no folder, and the hub offers you no model of that name and "
                f"{argument('revision')}. Check the spelling, or set HF_TOKEN for a private one"
            )
        elif any(word in kinds for word in ("Connect", "Timeout", "Offline", "Transport")):
            cause = (
                "it has not been downloaded, and the hub cannot be reached. Connect to the "
                "network, or name a local folder that holds the model"
            )
        else:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"The model {name!r} cannot be opened: {cause}.") from error


@contextmanager
def _quiet(transformers: Any) -> Iterator[None]:
    """Hide the warnings and progress bars of transformers."""
    logs = transformers.utils.logging
    level = logs.get_verbosity()
    bars = logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(level)
        if bars:
            logs.enable_progress_bar()


def _fingerprint(modules: Iterable[Any], n_values: int | None) -> str:
    """Return a digest of the first `n_values` of every weight, or of all its values."""
    digest = hashlib.sha256()
    for module in modules:
        for name, weight in module.named_parameters():
            if not _is_unused(name):
                digest.update(weight.detach().flatten()[:n_values].contiguous().numpy())
    return digest.hexdigest()[:16]
