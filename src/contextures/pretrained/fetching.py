"""Downloading a model's files from the Hugging Face hub. Only their names are sent."""

from collections.abc import Sequence
from pathlib import Path

from contextures.runtime.errors import InputError
from contextures.runtime.progress import say

_SECONDS_TO_ANSWER = 15  # a network that drops every packet would otherwise hold us for minutes


class Unreachable(InputError):
    """A model is not on this machine, and cannot be downloaded."""


def fetched_folder(name: str, revision: str, files: Sequence[str], megabytes: int) -> Path:
    """Return the folder that holds the `files`. With a copy on disk, the network is not used."""
    if Path(name).is_absolute():
        return Path(name)
    import huggingface_hub as hub  # this takes a while, and tables never need it

    copies = [hub.try_to_load_from_cache(name, file, revision=revision) for file in files]
    if all(isinstance(copy, str) for copy in copies):
        return Path(str(copies[0])).parent
    cache = hub.constants.HF_HUB_CACHE
    try:
        url = hub.hf_hub_url(name, files[0], revision=revision)
        hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER)
        say(
            f"Downloading {name} ({megabytes} MB) from {hub.constants.ENDPOINT} into {cache}. "
            "This happens once. None of your data is sent."
        )
        paths = [hub.hf_hub_download(name, file, revision=revision) for file in files]
    except Exception as error:  # the hub, its HTTP client and the disk each have their own
        folder = f"models--{name.replace('/', '--')}"
        raise Unreachable(
            f"{name} ({megabytes} MB) is not on this machine, and cannot be downloaded "
            f"({type(error).__name__}). Run this once with a network, or copy the folder {folder} "
            "into Hugging Face's cache from a machine that has it."
        ) from error
    return Path(paths[0]).parent
