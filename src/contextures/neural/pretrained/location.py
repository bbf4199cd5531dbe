"""Where a model's files are: in a folder, on the hub, or only in the hub's cache."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contextures.runtime.errors import import_extra

_CONFIG = "config.json"
# The hub gets this long to answer. After that, the cached copy of a model is used.
_PATIENT_SECONDS = 60
_SECONDS_WITH_A_COPY = 2
# The files beside a model's weights that hold its settings and its vocabulary.
_SETTINGS_SUFFIXES = (".json", ".txt", ".model")


def _hub() -> Any:
    return import_extra("huggingface_hub", "pretrained")


@dataclass(frozen=True)
class Location:
    name: str
    revision: str | None
    is_folder: bool
    is_online: bool

    @classmethod
    def find(cls, name: str, revision: str | None) -> "Location":
        """Ask the hub only once, since transformers would retry for minutes."""
        if Path(name).is_dir():
            if not (Path(name) / _CONFIG).is_file():
                raise ValueError(f"that folder has no {_CONFIG}")
            return cls(name, revision, is_folder=True, is_online=False)
        offline = cls(name, revision, is_folder=False, is_online=False)
        has_copy = isinstance(offline._cached(_CONFIG), str)
        try:
            offline._ask_for(_CONFIG, _SECONDS_WITH_A_COPY if has_copy else _PATIENT_SECONDS)
        except Exception:  # the hub and its HTTP client each have errors of their own
            if has_copy:
                return offline
            raise
        return cls(name, revision, is_folder=False, is_online=True)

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

    def version(self, inner_folders: list[str]) -> str:
        """Return the hub's commit, or a digest of a folder's settings and its `inner_folders`."""
        if not self.is_folder:
            return self._snapshot().name
        root = Path(self.name)
        files = [file for file in root.iterdir() if file.suffix in _SETTINGS_SUFFIXES]
        files += [file for inner in inner_folders for file in root.glob(f"{inner}/*")]
        digest = hashlib.sha256()
        for file in sorted(filter(Path.is_file, files)):
            if not file.name.startswith("."):
                digest.update(file.read_bytes())
        return digest.hexdigest()[:16]

    def file_times(self) -> dict[str, tuple[int, int]]:
        """Return the sizes and times of a folder's files. Those of a commit never change."""
        files = filter(Path.is_file, Path(self.name).iterdir()) if self.is_folder else []
        return {file.name: (file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)}

    def _cached(self, file: str) -> Any:
        """Return a path; or None if nothing is known; or else the hub's mark of a missing file."""
        return _hub().try_to_load_from_cache(self.name, file, revision=self.revision)

    def _snapshot(self) -> Path:
        return Path(self._cached(_CONFIG)).parent

    def _ask_for(self, file: str, seconds: float) -> None:
        url = _hub().hf_hub_url(self.name, file, revision=self.revision)
        _hub().get_hf_file_metadata(url, timeout=seconds)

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
