"""Opening a model from the Hugging Face hub or a folder, without running its code."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from contextures.runtime.errors import InputError, argument, import_extra, listing
from contextures.runtime.notices import Code, notify

# By the name of a model's main input: what it reads, and the class that prepares that.
_INPUTS = {
    "input_ids": ("text", "AutoTokenizer"),
    "pixel_values": ("images", "AutoImageProcessor"),
    "input_values": ("recordings", "AutoFeatureExtractor"),
    "input_features": ("recordings", "AutoFeatureExtractor"),
}
# The poolings to look for in a sentence-transformers recipe. The first that it names is used.
_POOLINGS = ("cls", "max", "last", "mean")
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
    identity : str
        Differs whenever any of the model's files may, its processor's included.
    pooling, normalises, max_length
        The model's own recipe for a vector, where sentence-transformers has stored one.
    """

    network: Any
    processor: Any
    reads: str
    fingerprint: str
    identity: str
    pooling: str | None = None
    normalises: bool = False
    max_length: int | None = None


@lru_cache(maxsize=1)
def open_model(name: str, revision: str | None, reads_images: bool) -> Opened:
    """Load a model. `reads_images` picks the tower of a model that has two, such as CLIP."""
    transformers = import_extra("transformers", "pretrained")
    terms = {"revision": revision, "trust_remote_code": False}
    with _quiet(transformers), _explained(name):
        _check_reachable(name, revision)
        network, found = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **terms
        )
        missing = [key for key in found["missing_keys"] if not _is_unused(key)]
        if missing:
            raise ValueError(f"it lacks the weights {listing(sorted(missing), 3)}")
        network, input_name = _encoding_part(network, reads_images)
        if input_name not in _INPUTS:
            raise ValueError(f"it reads {input_name}, and not text, images or sound")
        reads, processor_class = _INPUTS[input_name]
        processor = getattr(transformers, processor_class).from_pretrained(name, **terms)
        recipe = _recipe(name, revision) if reads == "text" else {}
    fingerprint = _fingerprint(network)
    identity = repr((name, reads, fingerprint, _version(name, revision)))
    return Opened(network.eval(), processor, reads, fingerprint, identity, **recipe)


def _version(name: str, revision: str | None) -> Any:
    """Return the sizes and times of a folder's files, or the hub's commit as its cache has it."""
    if Path(name).is_dir():
        stats = {file.name: file.stat() for file in sorted(Path(name).iterdir()) if file.is_file()}
        return {file: (stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}
    hub = import_extra("huggingface_hub", "pretrained")
    return str(hub.try_to_load_from_cache(name, "config.json", revision=revision))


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


def _check_reachable(name: str, revision: str | None) -> None:
    """Fail at once if the model is out of reach, since transformers would retry for minutes."""
    hub = import_extra("huggingface_hub", "pretrained")
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise ValueError("that folder has no config.json")
    elif not isinstance(hub.try_to_load_from_cache(name, "config.json", revision=revision), str):
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json", revision=revision))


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


def _recipe(name: str, revision: str | None) -> dict[str, Any]:
    """Return the fields of `Opened` that the files of sentence-transformers set, if any."""

    def read(file: str) -> Any:
        path = import_extra("transformers.utils", "pretrained").cached_file(
            name,
            file,
            revision=revision,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
        )
        return json.loads(Path(path).read_text(encoding="utf-8")) if path else {}

    steps = {step["type"].rpartition(".")[2]: step["path"] for step in read("modules.json")}
    if "Pooling" not in steps:
        return {}
    others = set(steps) - {"Transformer", "Pooling", "Normalize"}
    if others:
        notify(
            Code.RECIPE_IGNORED,
            f"The last layers of {name} ({listing(sorted(others))}) are not applied.",
        )
    stored = read(f"{steps['Pooling']}/config.json")
    # A recipe either names its mode, or has one switch for each, such as pooling_mode_cls_token.
    switched_on = [switch for switch, value in stored.items() if value is True]
    mode = str(stored.get("pooling_mode") or switched_on)
    return {
        "pooling": next((pooling for pooling in _POOLINGS if pooling in mode), None),
        "normalises": "Normalize" in steps,
        "max_length": read("sentence_bert_config.json").get("max_seq_length"),
    }


def _fingerprint(network: Any) -> str:
    """Return a digest of the start of every weight."""
    digest = hashlib.sha256()
    for name, weight in network.named_parameters():
        if not _is_unused(name):
            digest.update(weight.detach().flatten()[:_FINGERPRINT_VALUES].numpy().tobytes())
    return digest.hexdigest()[:16]
