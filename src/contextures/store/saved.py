"""A model's two files: a manifest with a tree of registered classes, and the tree's arrays."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.numpy

from contextures.runtime.errors import InputError
from contextures.store import migrations
from contextures.store.compact import compacted, restored
from contextures.store.packing import Packer, Unpacker

MANIFEST = "model.json"
ARRAYS = "model.safetensors"

_FORMAT = "contextures"


def write_model(model: Any, folder: Path, carry_model: bool = False) -> None:
    packer = Packer(carry_model)
    tree = packer.pack(model, "model")
    (folder / ARRAYS).write_bytes(safetensors.numpy.save(compacted(packer.arrays)))
    manifest = {
        "format": _FORMAT,
        "format_version": migrations.FORMAT_VERSION,
        "needs": list(packer.code.values()),
        "extras": sorted(packer.extras),
        "model": tree,
    }
    manifest["sha256"] = _checksum(manifest, folder / ARRAYS)
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def holds_model(folder: Path) -> bool:
    """Say whether `folder` has a manifest of ours, even one that is cut short."""
    if not (folder / MANIFEST).is_file():
        return False
    opening = json.dumps({"format": _FORMAT}).removesuffix("}").encode()
    with (folder / MANIFEST).open("rb") as file:
        return file.read(len(opening)) == opening


def read_model(folder: Path, code: dict[str, Any]) -> Any:
    """Build the model in `folder`, with the user's own `code` by its name."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist.")
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {MANIFEST}.")
    try:
        manifest = _checked_manifest(folder)
        _check_code(manifest["needs"], code, folder)
        arrays = restored(safetensors.numpy.load_file(folder / ARRAYS))
        return Unpacker(arrays, code, manifest["format_version"]).unpack(manifest["model"])
    except InputError:
        raise
    except Exception as error:  # whatever a damaged file provokes
        raise InputError(
            f"The model in {folder} is damaged: {_cause(error)}. Restore it from a copy, or fit it "
            "again."
        ) from error


def _checked_manifest(folder: Path) -> dict[str, Any]:
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if not isinstance(manifest, dict) or manifest["format"] != _FORMAT:
        raise ValueError(f"{MANIFEST} is another program's")
    if manifest["format_version"] > migrations.FORMAT_VERSION:
        raise InputError(
            f"The model in {folder} has the newer format version {manifest['format_version']}, "
            f"and this release reads up to {migrations.FORMAT_VERSION}. Upgrade contextures."
        )
    if manifest["sha256"] != _checksum(manifest, folder / ARRAYS):
        raise ValueError("its checksum does not match, so a file was cut short or altered")
    return manifest


def _check_code(needed: list[str], code: dict[str, Any], folder: Path) -> None:
    missing = [f"{name}=..." for name in needed if name not in code]
    if missing:
        raise InputError(
            f"The model in {folder} uses your own code, which is never saved. In Python, pass it "
            f"again: load(path, {', '.join(missing)})."
        )


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{MANIFEST} is cut short or not valid JSON"
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return str(error)


def _checksum(manifest: dict[str, Any], arrays: Path) -> str:
    with arrays.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps({**manifest, "sha256": None}, sort_keys=True).encode())
    return digest.hexdigest()
