"""Downloading a model's files from the Hugging Face hub. Only their names are sent."""

import math
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from contextures.runtime.clock import now
from contextures.runtime.errors import InputError
from contextures.runtime.progress import say, stage

_SECONDS_TO_ANSWER = 15  # a network that drops every packet would otherwise hold us for minutes
# A hub that kept us waiting is not asked again for so long: for a second column, or the next fold.
_SECONDS_OF_A_WAIT = 2
_SECONDS_BEFORE_ASKING_AGAIN = 300

#: When each address last kept us waiting, and then failed.
_failed_slowly: dict[str, float] = {}


class Unreachable(InputError):
    """A model is not on this machine, and cannot be downloaded."""


def fetched_folder(name: str, revision: str, files: Sequence[str], megabytes: int) -> Path:
    """Return the folder that holds the `files`. With a copy on disk, the network is not used."""
    if Path(name).is_absolute():
        if not Path(name).is_dir():
            raise Unreachable(f"The model's folder {name} is not on this machine. Copy it there.")
        return Path(name)
    import huggingface_hub as hub  # this takes a while, and tables never need it

    copies = [hub.try_to_load_from_cache(name, file, revision=revision) for file in files]
    if all(isinstance(copy, str) for copy in copies):
        return Path(str(copies[0])).parent
    cache = hub.constants.HF_HUB_CACHE
    try:
        _ask_for(hub, hub.hf_hub_url(name, files[0], revision=revision))
        say(
            f"Downloading {name} ({megabytes} MB) from {hub.constants.ENDPOINT} into {cache}. "
            "This happens once. None of your data is sent."
        )
        with stage(f"Downloading {name} ({megabytes} MB)"):
            paths = [hub.hf_hub_download(name, file, revision=revision) for file in files]
    except Exception as error:  # the hub, its HTTP client and the disk each have their own
        folder = f"models--{name.replace('/', '--')}"
        cause = "HF_HUB_OFFLINE is set" if hub.constants.HF_HUB_OFFLINE else type(error).__name__
        raise Unreachable(
            f"{name} ({megabytes} MB) is not on this machine, and cannot be downloaded "
            f"({cause}). Run this once with a network, or copy the folder {folder} "
            "from a machine that has it into Hugging Face's cache, which is usually "
            "~/.cache/huggingface/hub."
        ) from error
    return Path(paths[0]).parent


def _ask_for(hub: ModuleType, url: str) -> None:
    """Raise an error unless the hub answers, and has this file."""
    start, address = now(), hub.constants.ENDPOINT
    if start - _failed_slowly.get(address, -math.inf) < _SECONDS_BEFORE_ASKING_AGAIN:
        raise TimeoutError
    try:
        hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER)
    except Exception:
        if now() - start > _SECONDS_OF_A_WAIT:
            _failed_slowly[address] = now()
        raise
