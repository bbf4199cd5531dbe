"""Opening a model from the Hugging Face hub or a folder, without running its code."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import torch

from contextures.neural.pretrained.location import Location
from contextures.neural.pretrained.recipe import Recipe, read_recipe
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
class Opened:
    """A model that is ready to run.

    Attributes
    ----------
    network : torch.nn.Module
        The model, or the part of it that encodes this kind of input.
    processor : object
        Its tokenizer, image processor or feature extractor.
    reads : {"text", "images", "recordings"}
        The kind of input.
    fingerprint : str
        A digest that tells whether the weights have changed.
    version : str
        The hub's commit, or a digest of all else in a folder that shapes the vectors.
    identity : str
        Differs whenever any of the model's files may, its processor's included.
    location : Location
        Where its files are.
    recipe : Recipe
        The model's own recipe for a vector, where sentence-transformers has stored one.
    projection : torch.nn.Module or None
        What takes a text's pooled state to the space that it shares with images, as in CLIP.
    """

    network: Any
    processor: Any
    reads: str
    fingerprint: str
    version: str
    identity: str
    location: Location
    recipe: Recipe
    projection: Any

    @cached_property
    def reference(self) -> Any:
        """The model as sentence-transformers runs it."""
        library = import_extra("sentence_transformers", "pretrained")
        name = self.location.name
        with _quiet(import_extra("transformers", "pretrained")), _explained(name):
            return library.SentenceTransformer(name, device="cpu", **self.location.terms()).float()


@lru_cache(maxsize=1)
def open_model(
    name: str, revision: str | None, reads_images: bool, as_format_1: bool = False
) -> Opened:
    """Load a model. `reads_images` picks the tower of a model that has two, such as CLIP."""
    transformers = import_extra("transformers", "pretrained")
    with _quiet(transformers), _explained(name):
        location = Location.find(name, revision)
        whole, found = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **location.terms()
        )
        missing = [key for key in found["missing_keys"] if not _is_unused(key)]
        if missing:
            raise ValueError(f"it lacks the weights {listing(sorted(missing), 3)}")
        network, input_name = _encoding_part(whole.eval(), reads_images)
        if input_name not in _INPUTS:
            raise ValueError(f"it reads {input_name}, and not text, images or sound")
        reads, processor_class = _INPUTS[input_name]
        processor = getattr(transformers, processor_class).from_pretrained(name, **location.terms())
        is_text = reads == "text"
        if is_text and len(processor) <= len(processor.all_special_ids):
            raise ValueError("the files of its tokenizer are missing")
        recipe = read_recipe(location, as_format_1) if is_text else Recipe()
        version = location.version(recipe.folders)
    if hasattr(network.config, "mask_ratio"):  # ViT-MAE would hide most patches, at random
        network.config.mask_ratio = 0.0
    projection = getattr(whole, "text_projection", None) if is_text and not as_format_1 else None
    fingerprint = _fingerprint(network)
    identity = repr((name, reads, fingerprint, version, location.file_times(), as_format_1))
    return Opened(
        network, processor, reads, fingerprint, version, identity, location, recipe, projection
    )


def _encoding_part(network: Any, reads_images: bool) -> tuple[Any, str]:
    """Return the part of a model that gives features, and the name of its main input."""
    if hasattr(network, "vision_model") and hasattr(network, "text_model"):
        if reads_images:
            return network.vision_model, "pixel_values"
        return network.text_model, "input_ids"
    if network.config.is_encoder_decoder:
        return network.get_encoder(), network.main_input_name
    return network, network.main_input_name


def _is_unused(key: str) -> bool:
    """Say whether the weight called `key` has no effect on the features."""
    return any(part in key for part in ("pooler", "masked_spec_embed", "num_batches_tracked"))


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


def _fingerprint(network: Any) -> str:
    """Return a digest of the start of every weight."""
    digest = hashlib.sha256()
    for name, weight in network.named_parameters():
        if not _is_unused(name):
            digest.update(weight.detach().flatten()[:_FINGERPRINT_VALUES].numpy().tobytes())
    return digest.hexdigest()[:16]
