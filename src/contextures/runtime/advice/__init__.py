"""Advice that can be followed: the user's own command or Python call, with what must change.

Each of `retry`, `rerun` and `next_step` returns a sentence that ends in a colon, and below it one
line to copy:

    rerun("If it is not known in time, leave it out", drop=also("Paid on"))

    If it is not known in time, leave it out:
      contextures fit orders.csv --target returned --drop 'Paid on' --out run --overwrite

The changes have the names of Python's arguments. A value replaces the user's own, `also` adds to
theirs, and None takes theirs away. Whatever follows in the message must begin a new line, as
`in_lines` sees to. Advice that the user's command has no flag for is left out: the text is empty.
"""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

from contextures.runtime.advice.call import also, calling, current_call, unused_name
from contextures.runtime.advice.shell import ShellCall

__all__ = [
    "also",
    "calling",
    "current_call",
    "in_lines",
    "in_shell",
    "next_step",
    "passages",
    "rerun",
    "retry",
    "unused_name",
    "wrapped",
]

_INDENT = "\n  "
#: In a command, a quoted name may hold a line break.
_LINE_TO_COPY = re.compile(rf"""{_INDENT}(contextures (?:'[^']*'|"'"|[^\n])+|\S.*)""")


def retry(lead: str, /, **changes: Any) -> str:
    """For an error: the same call with these changes."""
    return _offer(lead, current_call().line_with(changes), changes)


def rerun(lead: str, /, **changes: Any) -> str:
    """For a warning or a report: the same call with these changes, after its output exists."""
    return _offer(lead, current_call().again().line_with(changes), changes)


def next_step(lead: str, command: str, /, **changes: Any) -> str:
    """Another command on the same data, with those of the user's arguments that it takes too.

    Its output gets a name that is not in use. After `fit`, it applies the model that was fitted.
    """
    return _offer(lead, current_call().followed_by(command).line_with(changes), changes)


def _offer(lead: str, line: str | None, changes: dict[str, Any]) -> str:
    if line is not None:
        return f"{lead}:{_INDENT}{line}"
    arguments = current_call().in_words(changes)
    return f"{lead}: {arguments}." if arguments else ""


def in_shell() -> bool:
    """Say whether the user came from the command line."""
    return isinstance(current_call(), ShellCall)


def in_lines(*parts: str) -> str:
    """Join the parts of a message, so that nothing follows a line to copy on that line."""
    text = ""
    for part in filter(None, parts):
        ends_in_line = any(match.end() == len(text) for match in _LINE_TO_COPY.finditer(text))
        text += ("\n" if ends_in_line else " " if text else "") + part
    return text


def passages(text: str) -> Iterator[tuple[str, bool]]:
    """Yield a message's prose and its lines to copy, in order, each with whether it is to copy."""
    for position, passage in enumerate(_LINE_TO_COPY.split(text)):
        if passage.strip():
            yield passage.strip(), position % 2 == 1


def wrapped(text: str, width: int, indent: str = "") -> str:
    """Wrap a message for the terminal. A line to copy stays whole."""
    return "\n".join(
        f"{indent}  {passage}"
        if is_to_copy
        else textwrap.fill(passage, width, initial_indent=indent, subsequent_indent=indent)
        for passage, is_to_copy in passages(text)
    )
