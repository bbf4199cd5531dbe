"""The grammar of a SPEC: `name`, `name:option=value,…` or `name(SPEC,…):option=value,…`."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from contextures.runtime.checks import check_choice
from contextures.runtime.errors import InputError, listing, suggestion

MOST_DEPTH = 16
#: Arguments that say how to run and not what to learn, and so have no place in a SPEC.
NOT_IN_SPECS = {"contexts", "solver", "device", "memory", "n_jobs", "pretrained", "random_state"}

_WORD = re.compile(r"\s*([A-Za-z_][\w-]*)\s*")
_OPTION = re.compile(r"""\s*([A-Za-z_][\w-]*)\s*=\s*("[^"]*"|'[^']*'|(?:[^,()]|\([^()]*\))*)\s*""")
_CONSTANTS = {"true": True, "false": False, "none": None}
_SPELLINGS = {"bours": "bors", "color": "colour", "gray": "grey"}
_EXAMPLE = "A SPEC looks like neighbors:k=30 or convex(rbf:gamma=0.1,linear)."

#: For each kind of file that a SPEC can name, the function that reads it.
Loaders = Mapping[str, Callable[[str], Any]]


def parse_named(spec: str, known: Mapping[str, Any], what: str) -> Any:
    """Build the network or objective that `spec` names, out of the `known` classes."""
    parser = _Parser(spec, what, loaders={})
    name = parser.name()
    cls = known[check_choice(f"The {what}", name, known)]
    built = cls(**parser.options(cls, name))
    parser.expect_end()
    return built


def parse_context(
    spec: str, class_named: Callable[[str], Any], names: Collection[str], loaders: Loaders
) -> Any:
    """Build the context that `spec` names. `class_named` gives the class for each of `names`."""
    parser = _Parser(spec, "context", loaders)

    def context(depth: int) -> Any:
        if depth > MOST_DEPTH:
            raise parser.fault(f"mixes nest more than {MOST_DEPTH} deep")
        name = parser.name()
        if name not in names:
            raise parser.fault(f"{name!r} is no context. {suggestion(name, names, 'There are')}")
        cls = class_named(name)
        parameters = inspect.signature(cls).parameters
        arguments = {}
        if "contexts" in parameters:
            arguments["contexts"] = parser.parts(name, lambda: context(depth + 1))
        arguments |= parser.options(cls, name)
        for parameter in parameters.values():
            if parameter.default is parameter.empty and parameter.name not in arguments:
                raise parser.fault(f"{name} needs {name}:{parameter.name}=...")
        return cls(**arguments)

    built = context(0)
    parser.expect_end()
    return built


class _Parser:
    """Reads `text` from left to right. `what` is the kind of thing that it names."""

    def __init__(self, text: str, what: str, loaders: Loaders) -> None:
        self.text = text
        self.what = what
        self.loaders = loaders
        self.position = 0

    def fault(self, problem: str) -> InputError:
        if not problem.endswith((".", "?")):
            problem += "."
        message = f"In the {self.what} {self.text[:80]!r}, {problem}"
        return InputError(f"{message} {_EXAMPLE}" if self.loaders else message)

    def expect_end(self) -> None:
        rest = self.text[self.position :]
        if rest:
            raise self.fault(f"{rest[:20]!r} is not expected there")

    def name(self) -> str:
        word = _WORD.match(self.text, self.position)
        if not word:
            raise self.fault("a name is missing")
        self.position = word.end()
        name = _plain(word[1])
        for other, ours in _SPELLINGS.items():
            name = name.replace(other, ours)
        return name

    def take(self, mark: str) -> bool:
        """Pass over `mark` and the spaces around it, if it comes next."""
        found = re.compile(rf"\s*{re.escape(mark)}\s*").match(self.text, self.position)
        if found:
            self.position = found.end()
        return bool(found)

    def parts(self, name: str, part: Callable[[], Any]) -> list[Any]:
        if not self.take("("):
            raise self.fault(f"{name} needs its parts in brackets")
        parts = [part()]
        while self.take(","):
            parts.append(part())
        if not self.take(")"):
            raise self.fault("a closing bracket is missing")
        return parts

    def options(self, cls: Any, name: str) -> dict[str, Any]:
        """Read the options after a colon, if one comes next, as arguments of `cls`."""
        arguments: dict[str, Any] = {}
        more = self.take(":")
        while more:
            key, value = self._option(cls, name)
            if key in arguments:
                raise self.fault(f"{key} is given twice")
            arguments[key] = value
            # A comma may also end this part of a mix. Then no `name=` follows it.
            more = bool(_OPTION.match(self.text, self.position + 1)) and self._take_comma()
        return arguments

    def _take_comma(self) -> bool:
        if not self.text.startswith(",", self.position):
            return False
        self.position += 1
        return True

    def _option(self, cls: Any, name: str) -> tuple[str, Any]:
        option = _OPTION.match(self.text, self.position)
        if not option or not option[2].strip():
            raise self.fault("an option needs the form name=value")
        self.position = option.end()
        key = _plain(option[1])
        text = option[2].strip()
        aliases = getattr(cls, "spec_aliases", {})
        known = {*aliases, *inspect.signature(cls).parameters} - NOT_IN_SPECS
        if key not in known:
            has = f"It has {listing(sorted(known), 9)}" if known else "It has none"
            raise self.fault(f"{name} has no option {key!r}. {has}")
        key = aliases.get(key, key)
        kind_of_file = getattr(cls, "spec_files", {}).get(key)
        if kind_of_file:
            return key, self.loaders[kind_of_file](text.strip("\"'"))
        return key, _value(text)


def _plain(word: str) -> str:
    return word.lower().replace("-", "_")


def _value(text: str) -> Any:
    if "/" in text:
        return [_value(part) for part in text.split("/")]
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return _CONSTANTS.get(text.lower(), text.strip("\"'"))
