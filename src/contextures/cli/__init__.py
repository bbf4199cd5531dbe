"""The command line. Commands import what they need when they run, so that --help is quick."""

import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError

from contextures import __version__
from contextures.cli.audit import audit
from contextures.cli.compare import compare
from contextures.cli.demo import demo
from contextures.cli.embed import embed
from contextures.cli.fit import fit
from contextures.cli.predict import predict
from contextures.cli.score import score
from contextures.cli.size import size
from contextures.cli.terminal import complain, reporting
from contextures.cli.training import TrainingFailed
from contextures.cli.transform import transform
from contextures.runtime.errors import InputError

_INTERRUPTED = (
    "Interrupted. Earlier results are unchanged. If a network was training, add --resume to go on."
)

app = App(
    name="contextures",
    help="Learn a representation from many rows and few labels, and see whether it helped.",
    version=__version__,
    result_action="return_value",
)
_COMMANDS: list[Callable[..., None]] = [
    demo,
    fit,
    predict,
    transform,
    score,
    embed,
    size,
    audit,
    compare,
]
for _position, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0, or 2 after bad input, 1 if the system or training failed, and 130 after Ctrl-C."""
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        with reporting():
            command(*bound.args, **bound.kwargs)
    except (CycloptsError, InputError) as error:
        return complain(str(error), 2)
    except TrainingFailed as error:
        return complain(str(error), 1)
    except BrokenPipeError:
        sys.stdout = None
        return 0
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        mistaken = PermissionError | FileNotFoundError | NotADirectoryError | FileExistsError
        message = f"{where}{error.strerror or error}. Nothing was changed."
        return complain(message, 2 if isinstance(error, mistaken) else 1)
    except MemoryError:
        return complain("The machine ran out of memory. Set a budget with --memory.", 1)
    except KeyboardInterrupt:
        return complain(_INTERRUPTED, 130)
    return 0
