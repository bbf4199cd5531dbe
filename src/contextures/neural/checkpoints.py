"""The state of a training run on disk, without pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from contextures.runtime.errors import InputError
from contextures.runtime.notices import Code, notify
from contextures.store.atomic import new_file
from contextures.store.checkpoints import claim

Tensors = dict[str, Tensor]


def can_resume(path: Path) -> bool:
    """Say whether the checkpoint `path` exists, and warn if only other ones do."""
    if path.exists():
        return True
    if any(path.parent.glob("[!.]*.safetensors")):
        notify(
            Code.CHECKPOINT_UNUSED,
            f"No checkpoint in {path.parent.name} is for these data and settings, so a network "
            "was trained from the start. Those for other data or settings are kept.",
        )
    return False


def write_checkpoint(path: Path, groups: dict[str, Tensors], progress: dict[str, Any]) -> None:
    flat = {
        f"{group}/{name}": value.detach().cpu().contiguous().clone()
        for group, tensors in groups.items()
        for name, value in tensors.items()
    }
    progress_text = json.dumps(progress)
    metadata = {"progress": progress_text, "sha256": _checksum(flat, progress_text)}
    claim(path)
    with new_file(path) as draft:
        draft.write_bytes(safetensors.torch.save(flat, metadata))


def read_checkpoint(path: Path) -> tuple[dict[str, Tensors], dict[str, Any]]:
    """Return the groups of tensors and the progress that `write_checkpoint` was given."""
    groups: dict[str, Tensors] = {}
    try:
        with safetensors.safe_open(path, "pt") as file:
            keys = file.keys()
            flat = {key: file.get_tensor(key).clone() for key in keys}
            metadata = file.metadata()
        if metadata["sha256"] != _checksum(flat, metadata["progress"]):
            raise ValueError("the checksum does not match")
        for key, value in flat.items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = value
        progress = json.loads(metadata["progress"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The checkpoint {path} is damaged. Delete it to train anew.") from error
    claim(path)
    return groups, progress


def _checksum(tensors: Tensors, progress: str) -> str:
    digest = hashlib.sha256(progress.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()
