"""The command line. Each command parses its flags, calls a workflow, and prints the result.

Heavy imports wait until a command runs, so that --help is quick and Ctrl-C is always handled.
"""

import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from contextures.cli.starting import collect_garbage_seldom

_INTERRUPTED_STATUS = 130
_INTERRUPTED = "Interrupted. Earlier results are unchanged."
_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line.

    Parameters
    ----------
    arguments : list of str, optional
        The words after `contextures`. By default, those of this process.

    Returns
    -------
    int
        0; or 2 after bad input, 1 if the system or training failed, and 130 if interrupted.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks τ, say
    if arguments is None:  # the process is ours
        collect_garbage_seldom()
    advice: list[str] = []
    with _stopping_cleanly() as stopped:
        try:
            from contextures.cli.commands import run

            return run(arguments)
        except KeyboardInterrupt as interruption:
            advice = getattr(interruption, "__notes__", [])
        except Exception:
            if not stopped.is_set():  # an interrupted import can come back as another error
                raise
    print("Error:", _INTERRUPTED, *advice, file=sys.stderr)
    return _INTERRUPTED_STATUS


@contextmanager
def _stopping_cleanly() -> Iterator[threading.Event]:
    """Make each signal to stop act as Ctrl-C, which removes drafts. Yield whether one came."""
    stopped = threading.Event()

    def stop(*_: Any) -> None:
        stopped.set()
        raise KeyboardInterrupt

    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in _STOP_SIGNALS:
            # A signal that is ignored, as under nohup, or that our caller handles is left alone.
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                previous[number] = signal.signal(number, stop)
    try:
        yield stopped
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
