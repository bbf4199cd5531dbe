"""The list of commands, and the exit status that each kind of failure gets."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from cyclopts import App, CycloptsError

from contextures.cli.apply import embed, predict, transform
from contextures.cli.explore import explore
from contextures.cli.fit import TrainingFailed, demo, fit
from contextures.cli.labels import label, suggest
from contextures.cli.options import RunOptions
from contextures.cli.starting import compiling_trees
from contextures.cli.studies import audit, compare, score, size
from contextures.cli.terminal import reporting
from contextures.cli.typed import typed_call
from contextures.runtime.advice import (
    calling,
    in_lines,
    retry,
)
from contextures.runtime.advice.call import UNKNOWN_CALL
from contextures.runtime.errors import DeviceMemoryError, InputError
from contextures.runtime.version import VERSION

_FAILED = 1
_BAD_INPUT = 2
_SAFE_MEMORY_SHARE = 0.4  # of the default budget, which proved too much
_USERS_MISTAKES = (PermissionError, FileNotFoundError, NotADirectoryError, FileExistsError)
_COMMANDS: list[Callable[..., None]] = [
    demo, explore, suggest, label, fit, predict, transform, score, embed, size, audit, compare,
]  # fmt: skip

app = App(
    name="contextures",
    help="Learn a representation from many rows and few labels, and see whether it helped.",
    version=VERSION,
    result_action="return_value",
)
for _position, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_position)


def run(arguments: Sequence[str] | None) -> int:
    """Run one command, and return its exit status."""
    call = UNKNOWN_CALL
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        call = typed_call(command, bound.arguments, _COMMANDS)
        with reporting(), calling(call), _head_start(command, bound.arguments):
            command(*bound.args, **bound.kwargs)
    except (CycloptsError, InputError) as error:
        return _complain(str(error), _BAD_INPUT)
    except (TrainingFailed, DeviceMemoryError) as error:
        return _complain(str(error), _FAILED)
    except BrokenPipeError:  # the reader of our output has seen enough
        sys.stdout = None
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        status = _BAD_INPUT if isinstance(error, _USERS_MISTAKES) else _FAILED
        return _complain(f"{where}{error.strerror or error}. Nothing was changed.", status)
    except MemoryError:
        with calling(call):
            return _complain(_out_of_memory(), _FAILED)
    return 0


def _head_start(
    command: Callable[..., None], arguments: Mapping[str, Any]
) -> AbstractContextManager[None]:
    if command is demo or (command is fit and arguments.get("target")):
        return compiling_trees(arguments.get("run", RunOptions()).threads)
    return nullcontext()


def _out_of_memory() -> str:
    from contextures.runtime.resources import budget_for, current

    smaller = budget_for(_SAFE_MEMORY_SHARE * current().memory)
    return in_lines("The machine ran out of memory.", retry("Set a lower budget", memory=smaller))


def _complain(message: str, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status
