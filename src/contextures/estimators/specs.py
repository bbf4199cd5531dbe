"""Contexts as text, such as `neighbors:k=30` or `convex(rbf:gamma=0.1,linear):weights=1/3`."""

import importlib
import inspect
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from contextures import contexts
from contextures.core.side import FromFile
from contextures.estimators.concatenation import Concatenation
from contextures.estimators.encoder import ContextEncoder
from contextures.estimators.extras import IMAGE_SPECS, image_contexts
from contextures.io.side import read_edges, read_side_matrix
from contextures.io.tables import Reading
from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, listing, suggestion

MOST_CHARACTERS, MOST_DEPTH = 10_000, 16
_WORD = re.compile(r"\s*([A-Za-z_][\w-]*)\s*")
_OPTION = re.compile(r"""\s*([A-Za-z_][\w-]*)\s*=\s*("[^"]*"|'[^']*'|(?:[^,()]|\([^()]*\))*)\s*""")
_CONSTANTS = {"true": True, "false": False, "none": None}
_NOT_IN_SPECS = {"contexts", "solver", "device", "memory", "n_jobs", "random_state"}


def kinds(name: str) -> dict[str, Any]:
    """The classes by their name in a SPEC. Those that need torch are there if `name` is one."""
    classes = [getattr(contexts, public) for public in contexts.__all__]
    images = image_contexts() if name in IMAGE_SPECS else {}
    return {cls.spec_name: cls for cls in [*classes, Concatenation]} | images


def parse_named(spec: str, known: dict[str, Any], what: str) -> Any:
    """A network or an objective, written like a context."""
    parser = _Parser(spec, {}, what)
    name = parser.name()
    cls = known[check_choice(f"The {what}", name, known)]
    return parser.finished(cls(**(parser.options(cls, name) if parser.take(":") else {})))


def swept(context: Any) -> list[Any]:
    """`context` at each of its usual strengths."""
    if not getattr(context, "sweep", ()):
        raise InputError(f"{format_spec(context)} has no usual range. List values with --context.")
    return [clone(context).set_params(**{context.strength[0]: value}) for value in context.sweep]


def parse_spec(spec: str, ids: Any = None, reading: Reading | None = None) -> Any:
    """The context, or `Concatenation`, that `spec` names.

    Files that it names are read now. With `ids`, an edge list names rows by those.
    """
    if len(spec) > MOST_CHARACTERS:
        raise InputError(f"A SPEC may have at most {MOST_CHARACTERS:,} characters.")
    ids, reading = None if ids is None else pd.Series(ids), reading or Reading()
    loaders: dict[str, Callable[[str], Any]] = {
        "matrix": lambda path: FromFile(
            path, read_side_matrix(Path(path).expanduser(), reading, ids)
        ),
        "edges": lambda path: FromFile(path, read_edges(Path(path).expanduser(), reading, ids)),
        "code": _imported,
    }
    parser = _Parser(spec, loaders, "context")
    return parser.finished(parser.context(0))


class _Parser:
    def __init__(self, text: str, loaders: dict[str, Callable[[str], Any]], what: str) -> None:
        self.text, self.loaders, self.what, self.at = text, loaders, what, 0

    def fault(self, problem: str) -> InputError:
        problem = problem.rstrip(".") + "." * (problem[-1] != "?")
        example = " A SPEC looks like neighbors:k=30 or convex(rbf:gamma=0.1,linear)."
        where = f"In the {self.what} {self.text[:80]!r}"
        return InputError(f"{where}, {problem}{example * (self.what == 'context')}")

    def finished(self, result: Any) -> Any:
        if self.at < len(self.text):
            raise self.fault(f"{self.text[self.at :][:20]!r} is not expected there")
        return result

    def name(self) -> str:
        if not (word := _WORD.match(self.text, self.at)):
            raise self.fault("a name is missing")
        self.at, name = word.end(), word[1].lower().replace("-", "_")
        return name.replace("bours", "bors").replace("color", "colour").replace("gray", "grey")

    def take(self, mark: str) -> bool:
        rest = self.text[self.at :]
        if found := rest.lstrip().startswith(mark):
            self.at += len(rest) - len(rest.lstrip()[1:].lstrip())
        return found

    def context(self, depth: int) -> Any:
        if depth > MOST_DEPTH:
            raise self.fault(f"mixes nest more than {MOST_DEPTH} deep")
        name = self.name()
        if name not in kinds(name):
            hint = suggestion(name, [*kinds(name), *IMAGE_SPECS]).replace("It has", "There are")
            raise self.fault(f"{name!r} is no context. {hint}")
        cls, arguments = kinds(name)[name], {}
        parameters = inspect.signature(cls).parameters
        if "contexts" in parameters:
            arguments["contexts"] = self.parts(name, depth)
        if self.take(":"):
            arguments |= self.options(cls, name)
        for parameter in parameters.values():
            if parameter.default is parameter.empty and parameter.name not in arguments:
                raise self.fault(f"{name} needs {name}:{parameter.name}=...")
        return cls(**arguments)

    def parts(self, name: str, depth: int) -> list[Any]:
        if not self.take("("):
            raise self.fault(f"{name} needs its parts in brackets")
        parts = [self.context(depth + 1)]
        while self.take(","):
            parts.append(self.context(depth + 1))
        if not self.take(")"):
            raise self.fault("a closing bracket is missing")
        return parts

    def options(self, cls: Any, name: str) -> dict[str, Any]:
        aliases = getattr(cls, "spec_aliases", {})
        known = {*aliases, *inspect.signature(cls).parameters} - _NOT_IN_SPECS
        files, found = getattr(cls, "spec_files", {}), {}
        while True:
            if not (option := _OPTION.match(self.text, self.at)) or not option[2].strip():
                raise self.fault("an option needs the form name=value")
            key, text = option[1].lower().replace("-", "_"), option[2].strip()
            if key not in known:
                has = f"It has {listing(sorted(known), 9)}" if known else "It has none"
                raise self.fault(f"{name} has no option {key!r}. {has}")
            if (key := aliases.get(key, key)) in found:
                raise self.fault(f"{key} is given twice")
            found[key] = (
                self.loaders[files[key]](text.strip("\"'")) if key in files else _value(text)
            )
            self.at = option.end()
            if not (self.text[self.at :].startswith(",") and _OPTION.match(self.text, self.at + 1)):
                return found
            self.at += 1


def _value(text: str) -> Any:
    if "/" in text:
        return [_value(part) for part in text.split("/")]
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return _CONSTANTS.get(text.lower(), text.strip("\"'"))


def _imported(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"{name!r} cannot be imported ({error}). Write module.function, and put the module on "
            "PYTHONPATH."
        ) from error


def format_spec(context: Any) -> str:
    """The SPEC that `parse_spec` turns back into `context`.

    Arrays and a user's own contexts have no SPEC, and are shown by their type in angle brackets.
    """
    if isinstance(context, ContextEncoder):
        return format_spec(context._context())
    cls = type(context)
    if kinds(name := getattr(cls, "spec_name", "")).get(name) is not cls:
        return f"<{cls.__name__}>"
    short = {name: alias for alias, name in cls.spec_aliases.items() if alias != "file"}
    text, options = cls.spec_name, []
    for name, parameter in inspect.signature(cls).parameters.items():
        value = getattr(context, name)
        if name == "contexts":
            text += f"({','.join(format_spec(part) for part in value)})"
        elif name not in _NOT_IN_SPECS and value is not None:
            changed = type(value) is not type(parameter.default) or value != parameter.default
            if changed or name == (getattr(cls, "strength", None) or [None])[0]:
                options.append(f"{short.get(name, name)}={_text(value)}")
    return text + ":" * bool(options) + ",".join(options)


def unused_name(name: str, taken: Collection[str]) -> str:
    """Contexts that differ only in their arrays print alike, so later ones get a mark."""
    return unused_name(f"{name}′", taken) if name in taken else name


def _text(value: Any) -> str:
    if isinstance(value, FromFile):
        return f'"{value.path}"' if re.search(r"[,()]", value.path) else value.path
    if callable(value):
        module = getattr(value, "__module__", type(value).__module__)  # a ufunc may have none
        return f"{module}.{getattr(value, '__name__', '<function>')}"
    if isinstance(value, list | tuple | np.ndarray) and len(value) < 100 and np.ndim(value) == 1:
        return "/".join(_text(item) for item in value)
    if isinstance(value, bool | int | float | str | np.generic):
        return str(value).lower() if isinstance(value, bool) else str(value)
    return f"<{type(value).__name__}>"
