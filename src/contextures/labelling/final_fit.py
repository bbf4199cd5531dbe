"""The page's button that runs `fit` on the answers so far."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contextures.io.data_file import DataFile
from contextures.io.runs import check_run
from contextures.runtime.errors import InputError
from contextures.runtime.notices import holding
from contextures.workflows import fit_file


@dataclass
class FinalFit:
    """`status` is "none", "running", "done" or "failed", and `message` says why it failed."""

    data: DataFile
    target: str
    out: Path
    options: dict[str, Any]
    status: str = "none"
    message: str = ""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def start(self) -> None:
        with self._lock:
            if self.status != "running":
                self.status, self.message = "running", ""
                threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        status, self.message = "failed", "The fit failed. The terminal says why."
        try:
            check_run(self.out, with_model=True, overwrite=True)
            with holding():  # the report shows them
                fit_file(self.data, self.target, **self.options).save(self.out, overwrite=True)
            status, self.message = "done", f"The model and its report are in {self.out}."
        except (InputError, OSError) as error:
            self.message = str(error)
        finally:
            self.status = status
