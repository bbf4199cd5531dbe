"""Results go to stdout; progress, warnings and errors go to stderr."""

import json
import math
import sys
import textwrap
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from contextures.runtime.notices import ContextureWarning
from contextures.runtime.progress import Advance, listening

_QUIET_SECONDS = 5
_notices: list[ContextureWarning] = []


def complain(message: str, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status


def notices() -> list[str]:
    """The warnings of this command so far, for its report."""
    return list(dict.fromkeys(map(str, _notices)))


@contextmanager
def reporting() -> Iterator[None]:
    """Show progress while the command runs, and its warnings once it has succeeded."""
    _notices.clear()
    with warnings.catch_warnings(), listening(_Bars() if sys.stderr.isatty() else _Lines()):
        warnings.simplefilter("always", ContextureWarning)
        show = warnings.showwarning

        def collect(message: Warning | str, *where: Any, **more: Any) -> None:
            if isinstance(message, ContextureWarning):
                _notices.append(message)
            else:
                show(message, *where, **more)

        warnings.showwarning = collect
        yield
    for notice in notices():
        print(f"Warning: {notice}", file=sys.stderr)


class _Bars:
    """Progress bars that vanish when their stage ends."""

    def __init__(self) -> None:
        self.display: Any = None

    @contextmanager
    def __call__(self, title: str, steps: int | None) -> Iterator[Advance]:
        from rich import console, progress

        outermost = self.display is None
        if outermost:
            columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
            self.display = progress.Progress(
                *columns,
                progress.TimeElapsedColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self.display.start()
        display = self.display
        task = display.add_task(title, total=steps)
        try:
            yield lambda: display.advance(task)
        finally:
            display.remove_task(task)
            if outermost:
                display.stop()
                self.display = None


class _Lines:
    """For a log: a line of progress every few seconds."""

    def __init__(self) -> None:
        self.last = time.monotonic()

    @contextmanager
    def __call__(self, title: str, steps: int | None) -> Iterator[Advance]:
        done = 0

        def advance() -> None:
            nonlocal done
            done += 1
            if time.monotonic() - self.last > _QUIET_SECONDS:
                self.last = time.monotonic()
                print(f"{title}: {done:,}{f' of {steps:,}' if steps else ''}", file=sys.stderr)

        yield advance


def as_json(record: Any) -> str:
    """Strict JSON, in which a number that is not finite is null."""

    def plain(value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, dict):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(plain(record), indent=2)


def print_written(rows: int, out: Path, json: bool) -> None:
    text = f"Wrote {rows:,} row{'s' * (rows != 1)} to {out}."
    print(as_json({"rows": rows, "out": str(out)}) if json else text)


def print_answers(answers: dict[str, dict[str, str]]) -> None:
    for answer in answers.values():
        print(f"{answer['question']} {answer['headline']}")
        print(textwrap.indent(textwrap.fill(answer["detail"], 94), "  "), end="\n\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned and never wrapped, so that a SPEC can be copied whole."""
    lines = [list(header), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip())
