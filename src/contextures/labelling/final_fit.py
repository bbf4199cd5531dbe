"""The page's button that runs `fit` on the answers so far."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from contextures.data.files.data_file import DataFile
from contextures.labelling.downloads import Downloads
from contextures.labelling.progress import Progress
from contextures.labelling.threads import Threads
from contextures.report.filled import filled_answer
from contextures.runtime.advice import calling
from contextures.runtime.advice.call import UNKNOWN_CALL, Call
from contextures.runtime.deadline import until
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.runtime.progress import listening
from contextures.store.atomic import is_unused, new_file
from contextures.store.runs import check_run
from contextures.store.saved import MANIFEST
from contextures.workflows import fit_file
from contextures.workflows.fit_inputs import version_of
from contextures.workflows.results import FitResult


@dataclass
class PageRun:
    """The folder that the button writes. It replaces only the model that it saved there last.

    A hidden `record` beside the answers holds that model's digest. `allowed` is the digest of one
    more model, which was there at the start and which the user said may be overwritten.
    """

    folder: Path
    record: Path
    allowed: str | None = None

    @classmethod
    def of(cls, answers: Path, out: Path | None, overwrite: bool) -> "PageRun":
        """By default it is the first folder like `answers-run` that holds no other work."""
        record = answers.with_name(f".{answers.name}.run")
        if out is None and not overwrite:
            suffixes = (f"-{number}" if number > 1 else "" for number in count(1))
            runs = (
                cls(answers.with_name(f"{answers.stem}-run{each}"), record) for each in suffixes
            )
            run = next(each for each in runs if each.is_free())
        else:
            run = cls(out or answers.with_name(f"{answers.stem}-run"), record)
            run.allowed = run.model_digest() if overwrite else None
        run.check()
        return run

    def is_free(self) -> bool:
        return not self.folder.is_file() and (is_unused(self.folder) or self.may_replace())

    def is_ours(self) -> bool:
        return self.record.is_file() and self.record.read_text("ascii") == self.model_digest()

    def may_replace(self) -> bool:
        return self.is_ours() or self.model_digest() == self.allowed

    def check(self) -> None:
        check_run(self.folder, with_model=True, overwrite=self.may_replace())

    def note_saved(self) -> None:
        with new_file(self.record) as draft:
            draft.write_text(self.model_digest(), encoding="ascii")

    def model_digest(self) -> str:
        """The manifest holds a checksum of the arrays, so it stands for the whole model."""
        manifest = self.folder / MANIFEST
        return hashlib.sha256(manifest.read_bytes() if manifest.is_file() else b"").hexdigest()


@dataclass
class FinalFit:
    """`status` is "none", "running", "done", "cancelled" or "failed", and `message` says more.

    `settle` brings the file of answers up to date. `call` is the same fit, as advice repeats it.
    The fit runs inside `sharing_vectors`, so that it and the page embed no row twice.
    While no file changes, the last fit serves again, as for the filled file after the report.
    """

    data: DataFile
    target: str
    run: PageRun
    options: dict[str, Any]
    settle: Callable[[], None]
    sharing_vectors: Callable[[], AbstractContextManager[None]]
    threads: Threads
    downloads: Downloads
    call: Call = UNKNOWN_CALL
    status: str = "none"
    message: str = ""
    progress: Progress = field(default_factory=Progress)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _cancelling: threading.Event = field(default_factory=threading.Event)
    _last: FitResult | None = None
    _versions_of_last: list[object] = field(default_factory=list)

    @property
    def out(self) -> Path:
        return self.run.folder

    def start(self, fills: bool) -> None:
        with self._lock:
            if self.status != "running":
                self.settle()
                self._cancelling.clear()
                self.status, self.message = "running", "Fitting and testing the model…"
                self.threads.start(partial(self._run, fills))

    def cancel(self) -> None:
        with self._lock:
            if self.status == "running":
                self._cancelling.set()
                self.message = "Cancelling…"

    def _run(self, fills: bool) -> None:
        status, message = "failed", "The last fit failed. The terminal says why."
        try:
            if (result := self._fit_and_save(fills)) is None:
                status, message = "cancelled", "The fit was cancelled, and saved nothing."
            else:
                status, message = "done", f"The model and its report are in {self.out}."
                if fills:
                    answer = filled_answer(result.exact)["headline"]
                    message = f"How right is the filled file? {answer}\n{message}"
        except (InputError, OSError) as error:
            message = f"The last fit failed. {error}"
        finally:
            with self._lock:
                self.status, self.message = status, message

    def _fit_and_save(self, fills: bool) -> FitResult | None:
        """Return None if it was cancelled. Saving, once begun, goes to its end."""
        data = self._as_saved()
        result, versions = None, _versions(data)
        kept = self._last if versions and versions == self._versions_of_last else None
        self._last = kept  # which frees the memory of one that is out of date
        with calling(self.call), holding(), listening(self.progress):  # the report has the notices
            self.run.check()
            if fills:
                self.downloads.check_filled(self.target)
            with until(self._cancelling), self.sharing_vectors():
                result = kept or fit_file(data, self.target, **self.options)
                if fills:
                    self.downloads.write_filled(result)
            if result is None or self._cancelling.is_set():
                return None
            result.save(self.out, overwrite=self.run.may_replace())
        self.run.note_saved()
        self._last, self._versions_of_last = result, versions
        return result

    def _as_saved(self) -> DataFile:
        """Before the first answer there is no file of them, but there may be other labels."""
        *earlier, answers = self.data.label_files
        return self.data if answers.exists() else replace(self.data, labels=earlier)


def _versions(data: DataFile) -> list[object]:
    """Return what changes with the data or the labels. For a folder, nothing tells that."""
    return list(map(version_of, data.sources)) if data.location.is_file() else []
