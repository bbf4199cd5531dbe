"""A call from Python. Plain values are repeated, and any other goes by its parameter's name."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

from contextures.runtime.advice.call import (
    APPLYING,
    UNKNOWN_CALL,
    USUAL_OUTPUTS,
    Also,
    Call,
    Changes,
    calling,
    changed,
    current_call,
    unused_name,
)

Function = TypeVar("Function", bound=Callable[..., Any])

#: These hold the user's rows or something of each, which advice never spells out.
_OF_ROWS = ("X", "y", "groups", "forward", "random_rows")
_OF_ONE_CALL = ("out", "overwrite", "resume", "checkpoints", "time_limit")
#: How a file is read, whatever is done with it.
_READING = ("path", "id", "encoding", "decimal", "date_order", "header", "scheduler")
_PROMISING_METHODS = {"accuracy": "predict_sure", "coverage": "predict_interval"}
#: These belong to a `Neural` or a `Pretrained`, which advice cannot spell out.
_OF_NETWORKS = ("network", "objective", "learning_rate", "layer", "pooling", "max_length", "prefix")
_FILE_PARAMETERS = ("data", "first")


class PythonText(str):
    """Python text, which stands for a value that cannot be spelt out."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Callee:
    """A function's name, its parameters, and those of them that go without their name."""

    name: str
    parameters: tuple[str, ...]
    positional: tuple[str, ...]

    @classmethod
    def of(cls, name: str, function: Callable[..., Any]) -> "Callee":
        parameters = inspect.signature(function).parameters
        positional = [
            each.name
            for each in parameters.values()
            if each.kind == each.POSITIONAL_OR_KEYWORD
            and (each.default is each.empty or each.name in ("y", "target"))
        ]
        return cls(name, tuple(parameters), tuple(positional))

    def text(self, given: Mapping[str, Any]) -> str:
        words = [repr(given[name]) for name in self.positional if name in given]
        words += _keywords({name: given[name] for name in given if name not in self.positional})
        return f"{self.name}({', '.join(words)})"


#: The function that does each command's work on files.
_OF_COMMAND: dict[str, Callee] = {}
#: The options of a `DataFile`. That class enters them, since it cannot be imported from here.
FILE_OPTIONS: set[str] = set()
#: The estimator of each task. The estimators' module enters them, for the same reason.
ESTIMATOR_NAMES: dict[str, str] = {}


def _callee_of(command: str) -> Callee | None:
    workflows = import_module("contextures.workflows")
    for name in workflows.__all__:  # each enters itself when it is first used
        getattr(workflows, name)
    return _OF_COMMAND.get(command)


class _KnownCall(Call):
    def in_words(self, changes: Changes) -> str:
        return super().in_words(changes) if set(changes) <= set(_OF_NETWORKS) else ""


@dataclass(frozen=True)
class FileCall(_KnownCall):
    """A call of a function that reads a file. `file` has the arguments of its `DataFile`."""

    callee: Callee
    given: Mapping[str, Any]
    file: Mapping[str, Any]

    def line_with(self, changes: Changes) -> str | None:
        given, file = dict(self.given), dict(self.file)
        for name, change in changes.items():
            name = {"y": "target", "groups": "group"}.get(name, name)
            if name in FILE_OPTIONS:
                _change(file, name, change)
            elif name in self.callee.parameters or "options" in self.callee.parameters:
                _change(given, name, change)
            else:
                return None
        data = file.pop("path")
        if file:
            data = PythonText(f"DataFile({', '.join([repr(data), *_keywords(file)])})")
        name = next(each for each in _FILE_PARAMETERS if each in self.callee.parameters)
        return self.callee.text(given | {name: data})

    def again(self) -> "FileCall":
        if self.callee != _OF_COMMAND.get("suggest"):
            return self
        return replace(self, given={**self.given, "out": unused_name(self.given["out"])})

    def followed_by(self, command: str, out: Path | None = None) -> Call:
        callee = _callee_of(command)
        if callee is None:
            return UNKNOWN_CALL
        shared = set(callee.parameters) - set(_OF_ONE_CALL)
        given = {name: value for name, value in self.given.items() if name in shared}
        file = {name: value for name, value in self.file.items() if name != "forward"}
        if "out" in callee.positional:
            given["out"] = str(out or unused_name(USUAL_OUTPUTS[command]))
        if command == "fit":  # the step after it names its result
            callee = replace(callee, name=f"result = {callee.name}")
        if command in APPLYING:
            given.setdefault("model", PythonText("result.model"))
            file = {name: value for name, value in file.items() if name in _READING}
        return FileCall(callee, given, file)


@dataclass(frozen=True)
class MemoryCall(_KnownCall):
    """A call on data in memory. `settings` are the parameters of its estimator, if it has one."""

    callee: Callee
    given: Mapping[str, Any]
    settings: Mapping[str, Any]
    is_of_pandas: bool = False

    def line_with(self, changes: Changes) -> str | None:
        given, settings = dict(self.given), {}
        estimator = given.get("estimator") or "model"
        for name, change in changes.items():
            name = {"target": "y", "group": "groups", "model": "pretrained"}.get(name, name)
            if name == "files" and change is None:  # rows in memory have no such option
                continue
            if name == "drop" and not self._drops_from_rows():
                name, change = "columns", Also(dict.fromkeys(changed(None, change), "dropped"))
            if name == "contexts" and change:
                change = [PythonText(f"parse_spec({spec!r})") for spec in change]
            if name in self.callee.parameters:
                _change(given, name, change)
            elif name == "drop":
                given["X"] = PythonText(f"X.drop(columns={changed(None, change)!r})")
            elif name == "contexts" and "context" in self.settings:  # an encoder has only one
                settings["context"] = change and change[0]
            elif name in self.settings:
                settings[name] = changed(self.settings[name], change)
            elif name == "task" and ("estimator" in given or "contexts" in self.settings):
                own = f"**{estimator}.get_params(deep=False)" if self.settings else "random_state=0"
                estimator = f"{ESTIMATOR_NAMES[change]}({own})"
            else:
                return None
        if settings:
            estimator += f".set_params({', '.join(_keywords(settings))})"
        if "estimator" in given and estimator != "model":
            given["estimator"] = PythonText(estimator)
        line = self.callee.text(given)
        return estimator + line.removeprefix("model") if line.startswith("model.") else line

    def _drops_from_rows(self) -> bool:
        """An estimator's own `fit` is better told by its settings, which `predict` then follows."""
        return self.is_of_pandas and not self.callee.name.startswith("model.")

    def followed_by(self, command: str, out: Path | None = None) -> Call:
        if command in APPLYING:
            return _ModelCall(command)
        if command != "suggest":
            return UNKNOWN_CALL
        labels = self.given.get("y")
        rows = {"X": PythonText("X"), "y": PythonText("y") if labels else None}
        if labels and not isinstance(labels, PythonText):
            rows = {
                "X": PythonText(f"X.drop(columns={labels!r})"),
                "y": PythonText(f"X[{labels!r}]"),
            }
        return MemoryCall(Callee("suggest", ("X", "y", "n", "goal"), ("X", "y")), rows, {})


@dataclass(frozen=True)
class _ModelCall(Call):
    """The call of a method of the model that `evaluate` returned."""

    method: str

    def line_with(self, changes: Changes) -> str:
        methods = (_PROMISING_METHODS[name] for name in changes if name in _PROMISING_METHODS)
        arguments = ", ".join(["X", *_keywords(changes)])
        return f"result.model.{next(methods, self.method)}({arguments})"


def advising(command: str | None = None) -> Callable[[Function], Function]:
    """Make the advice that a public function or method gives repeat the user's call of it.

    `command` is the one whose work the function does on a file. The outermost call is the user's.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        name = function.__name__
        if "self" in signature.parameters:
            is_new = name == "__init__"
            name = function.__qualname__.partition(".")[0] if is_new else f"model.{name}"
        callee = Callee.of(name, function)
        if command:
            _OF_COMMAND[command] = callee

        @functools.wraps(function)
        def advised(*positional: Any, **named: Any) -> Any:
            if current_call() is not UNKNOWN_CALL:
                return function(*positional, **named)
            arguments = dict(signature.bind(*positional, **named).arguments)
            arguments |= arguments.pop("options", {})
            with calling(_call_of(callee, arguments)):
                return function(*positional, **named)

        return cast(Function, advised)

    return decorate


def with_default_estimator(estimator: Any) -> Call:
    """Return the current call, spelling out the `estimator` that was chosen if it gave None."""
    call = current_call()
    if not isinstance(call, MemoryCall) or call.given.get("estimator"):
        return call
    source = PythonText(f"{type(estimator).__name__}(random_state={estimator.random_state!r})")
    settings = _spelt(estimator.get_params(deep=False))
    return replace(call, given={**call.given, "estimator": source}, settings=settings)


def _call_of(callee: Callee, arguments: dict[str, Any]) -> Call:
    estimator = arguments.pop("self", arguments.get("estimator"))
    data = next((arguments.pop(name) for name in _FILE_PARAMETERS if name in arguments), None)
    if data is not None:
        return FileCall(callee, _spelt(arguments), _spelt(_file_arguments(data)))
    settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    is_of_pandas = type(arguments.get("X")).__module__.startswith("pandas")
    return MemoryCall(callee, _spelt(arguments), _spelt(settings), is_of_pandas)


def _file_arguments(data: Any) -> dict[str, Any]:
    if not is_dataclass(data):
        return {"path": data}
    values = {each.name: (getattr(data, each.name), each.default) for each in fields(data)}
    return {name: value for name, (value, default) in values.items() if value is not default}


def _spelt(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the plain values, and in place of any other its name. No data is kept."""
    spelt = {}
    for name, value in arguments.items():
        holds_rows = name in _OF_ROWS and not isinstance(value, str | None)
        holds_rows |= name == "by" and "X" in arguments and not isinstance(value, str | None)
        try:
            spelt[name] = PythonText(name) if holds_rows else _plain(value)
        except TypeError:
            spelt[name] = PythonText(name)
    return spelt


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {_plain(name): _plain(each) for name, each in value.items()}
    if value is None or type(value) in (str, int, float, bool):
        return value
    raise TypeError(f"A {type(value).__name__} cannot be spelt out.")


def _change(arguments: dict[str, Any], name: str, change: Any) -> None:
    arguments[name] = changed(arguments.get(name), change)
    if arguments[name] is None:
        del arguments[name]


def _keywords(arguments: Mapping[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in arguments.items()]
