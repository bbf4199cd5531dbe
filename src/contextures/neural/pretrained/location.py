"""Where a model's files are: in a folder, on the hub, or only in the hub's cache."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from contextures.runtime.errors import import_extra

_CONFIG = "config.json"
#: The list of a recipe's modules. A model with this file may have no config.json beside it.
MODULES = "modules.json"
# The hub gets this long to answer. After that, the cached copy of a model is used.
_PATIENT_SECONDS = 60
_SECONDS_WITH_A_COPY = 2
# The files beside a model's weights that hold its settings and its vocabulary.
_SETTINGS_SUFFIXES = (".json", ".txt", ".model")
# Chat templates and rarer vocabularies. The digests of earlier readings do not cover these.
_FURTHER_SUFFIXES = (".jinja", ".spm", ".codes", ".tiktoken", ".tokenizer")


def _hub() -> Any:
    return import_extra("huggingface_hub", "pretrained")


@dataclass(frozen=True)
class Location:
    name: str
    revision: str | None
    is_folder: bool
    is_online: bool
    #: A file that the model is known to have.
    landmark: str = _CONFIG

    @classmethod
    def find(cls, name: str, revision: str | None) -> "Location":
        """Ask the hub only once, since transformers would retry for minutes."""
        if Path(name).is_dir():
            if not any(Path(name, file).is_file() for file in (_CONFIG, MODULES)):
                raise ValueError(f"that folder has no {_CONFIG}")
            return cls(name, revision, is_folder=True, is_online=False)
        offline = cls(name, revision, is_folder=False, is_online=False)
        copies = [file for file in (_CONFIG, MODULES) if isinstance(offline._cached(file), str)]
        try:
            landmark = offline._ask_for_landmark(
                _SECONDS_WITH_A_COPY if copies else _PATIENT_SECONDS
            )
        except Exception:  # the hub and its HTTP client each have errors of their own
            if copies:
                return replace(offline, landmark=copies[0])
            raise
        _hub().hf_hub_download(name, landmark, revision=revision)  # this settles the commit
        return replace(offline, is_online=True, landmark=landmark)

    def terms(self) -> dict[str, Any]:
        """Return the arguments with which the libraries of Hugging Face load from here."""
        return {
            "revision": self.revision,
            "local_files_only": not self.is_online,
            "trust_remote_code": False,
        }

    def read_json(self, file: str) -> Any:
        """Return the content of a file, which is empty if the model is known to have none."""
        path = Path(self.name, file) if self.is_folder else self._fetched(file)
        return json.loads(path.read_text(encoding="utf-8")) if path and path.is_file() else {}

    def read_rare_json(self, file: str) -> Any:
        """The same, but without the hub, a file that was never fetched is taken to be absent."""
        is_unknown = not (self.is_folder or self.is_online) and self._cached(file) is None
        return {} if is_unknown else self.read_json(file)

    def version(self, inner_folders: list[str], thorough: bool) -> str:
        """Return the hub's commit, or a digest of a folder's settings and its `inner_folders`."""
        if not self.is_folder:
            return self._snapshot().name
        root = Path(self.name)
        suffixes = _SETTINGS_SUFFIXES + _FURTHER_SUFFIXES if thorough else _SETTINGS_SUFFIXES
        within = "**/*" if thorough else "*"
        files = [file for file in root.iterdir() if file.suffix in suffixes]
        files += [file for inner in inner_folders for file in root.glob(f"{inner}/{within}")]
        digest = hashlib.sha256()
        for file in sorted(filter(Path.is_file, files)):
            if not file.name.startswith("."):
                digest.update(file.read_bytes())
        return digest.hexdigest()[:16]

    def file_times(self, inner_folders: list[str]) -> dict[str, tuple[int, ...]]:
        """Return the sizes and times of a folder's files. Those of a commit never change."""
        if not self.is_folder:
            return {}
        root = Path(self.name)
        files = list(root.glob("*"))
        files += [file for inner in inner_folders for file in root.glob(f"{inner}/**/*")]
        stats = {str(file): file.stat() for file in sorted(files) if file.is_file()}
        # A copy may keep the time of modification, but never the time of the last change.
        return {
            name: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()
        }

    def _cached(self, file: str) -> Any:
        """Return a path; or None if nothing is known; or else the hub's mark of a missing file."""
        return _hub().try_to_load_from_cache(self.name, file, revision=self.revision)

    def _snapshot(self) -> Path:
        return Path(self._cached(self.landmark)).parent

    def _ask_for(self, file: str, seconds: float) -> None:
        url = _hub().hf_hub_url(self.name, file, revision=self.revision)
        _hub().get_hf_file_metadata(url, timeout=seconds)

    def _ask_for_landmark(self, seconds: float) -> str:
        try:
            self._ask_for(_CONFIG, seconds)
        except _hub().errors.EntryNotFoundError:
            self._ask_for(MODULES, seconds)
            return MODULES
        return _CONFIG

    def _fetched(self, file: str) -> Path | None:
        cached = self._cached(file)
        if cached is not None:
            return Path(cached) if isinstance(cached, str) else None
        if not self.is_online:
            raise ValueError(
                f"the hub cannot be reached, and the copy here does not show whether it has a "
                f"{file}, which would shape its vectors. Connect once, or name the folder "
                f"{self._snapshot()} if you know that to be complete"
            )
        try:
            self._ask_for(file, _PATIENT_SECONDS)
        except _hub().errors.HfHubHTTPError as error:
            if error.response.status_code != 404:
                raise
            self._note_missing(file)
            return None
        return Path(_hub().hf_hub_download(self.name, file, revision=self.revision))

    def _note_missing(self, file: str) -> None:
        """Leave the mark by which the hub's cache knows, without a network, that there is none."""
        snapshot = self._snapshot()
        mark = snapshot.parents[1] / ".no_exist" / snapshot.name / file
        with suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
