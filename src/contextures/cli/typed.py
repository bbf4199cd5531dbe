"""The command as the user typed it, which all advice repeats."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from contextures.runtime.advice.shell import FLAGS, ShellCall

Command = Callable[..., None]


def typed_call(
    command: Command, arguments: Mapping[str, Any], commands: Iterable[Command]
) -> ShellCall:
    """Return the call of `command` with these parsed `arguments`, less those at their defaults."""
    parameters = inspect.signature(command).parameters.values()
    paths = [str(arguments[each.name]) for each in parameters if each.kind == each.POSITIONAL_ONLY]
    given = {flag: value for flag, value, default in _flags(command, arguments) if value != default}
    if "--column" in given:
        given["--column"] = dict(each.rpartition("=")[::2] for each in given["--column"])
    offered = {each.__name__: [flag for flag, _, _ in _flags(each, {})] for each in commands}
    return ShellCall(command.__name__, tuple(paths), given, offered)


def _flags(command: Command, arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Yield each flag of a command, with its value and its default."""
    for name, parameter in inspect.signature(command).parameters.items():
        value = arguments.get(name, parameter.default)
        if is_dataclass(value):
            for each in fields(value):
                yield _flag(each.name), getattr(value, each.name), each.default
        elif parameter.kind != parameter.POSITIONAL_ONLY:
            yield _flag(name), value, parameter.default


def _flag(name: str) -> str:
    return FLAGS.get(name, f"--{name.replace('_', '-')}")
