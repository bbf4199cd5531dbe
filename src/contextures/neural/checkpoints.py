"""The state of a training run on disk, without pickle."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from contextures.core.errors import InputError
from contextures.io.atomic import new_file

Tensors = dict[str, Tensor]


def write_checkpoint(path: Path, groups: dict[str, Tensors], progress: dict[str, Any]) -> None:
    flat = {
        f"{group}/{name}": value.detach().cpu().contiguous().clone()
        for group, tensors in groups.items()
        for name, value in tensors.items()
    }
    with new_file(path) as draft:
        draft.write_bytes(safetensors.torch.save(flat, {"progress": json.dumps(progress)}))


def read_checkpoint(path: Path) -> tuple[dict[str, Tensors], dict[str, Any]]:
    groups: dict[str, Tensors] = {}
    try:
        with safetensors.safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118  (it is no dict)
                group, name = key.split("/", 1)
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
            return groups, json.loads(file.metadata()["progress"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The checkpoint {path} is damaged. Delete it to train anew.") from error
