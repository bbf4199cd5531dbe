"""Results go to stdout; progress, warnings and errors go to stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from contextures.runtime.advice import wrapped
from contextures.runtime.clock import now
from contextures.runtime.errors import counted
from contextures.runtime.notices import holding, merged, take_held
from contextures.runtime.progress import Advance, listening

WIDTH = 96
_QUIET_SECONDS = 5  # between lines of progress in a log


@contextmanager
def reporting() -> Iterator[None]:
    """Show progress while the command runs, and its warnings once it has succeeded."""
    with holding(), listening(_Bars() if sys.stderr.isatty() else _Lines()):
        yield
        print_warnings()


def print_warnings() -> None:
    """Print the warnings that were held so far."""
    for notice in merged(take_held()):
        print(f"Warning: {notice.text_with_quotes}", file=sys.stderr)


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
                progress.TaskProgressColumn(),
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
    """For a log: a line of progress every few seconds. It also counts the stages around its own."""

    def __init__(self) -> None:
        self.last = now()
        self.counts: dict[object, Callable[[], str]] = {}

    @contextmanager
    def __call__(self, title: str, steps: int | None) -> Iterator[Advance]:
        done = 0
        own = object()

        def count() -> str:
            return f"{title}: {done:,}{f' of {steps:,}' if steps else ''}"

        def advance() -> None:
            nonlocal done
            done += 1
            if now() - self.last > _QUIET_SECONDS:
                self.last = now()
                around = [each() for key, each in list(self.counts.items()) if key is not own]
                print("; ".join([*around, count()]), file=sys.stderr)

        if steps:
            self.counts[own] = count
        try:
            yield advance
        finally:
            self.counts.pop(own, None)


def print_json(record: Any) -> None:
    from contextures.store.runs import as_json

    print(as_json(record))


def print_written(n_rows: int, out: Path, json: bool) -> None:
    if json:
        print_json({"rows": n_rows, "out": str(out)})
    else:
        print(f"Wrote {counted(n_rows, 'row')} to {out}.")


def print_answers(answers: dict[str, dict[str, str]]) -> None:
    for answer in answers.values():
        print(f"{answer['question']} {answer['headline']}")
        print(wrapped(answer["detail"], WIDTH, "  "), end="\n\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned and never wrapped, so that a SPEC can be copied whole."""
    lines = [list(header), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip())
