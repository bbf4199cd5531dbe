"""A call from the command line."""

import os
import shlex
import subprocess
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from contextures.runtime.advice.call import (
    APPLYING,
    USUAL_OUTPUTS,
    Call,
    Changes,
    changed,
    unused_name,
)

_SAME_NAMES = """
    accuracy batch_size by carry_model check classes coverage date_order decimal device drop
    encoding factors files find fine_tune forward found goal group header id image_size k keep
    known_before labels layer learning_rate like max_length memory metric model network objective
    out overwrite pooling port prefix raw recall resume revision scale scheduler show since solver
    steps tags target task text threshold time time_limit unfamiliar unlabelled
"""
#: The flag that stands for each of Python's arguments.
FLAGS = {name: f"--{name.replace('_', '-')}" for name in _SAME_NAMES.split()} | {
    "columns": "--column",
    "contexts": "--context",
    "groups": "--group",
    "guess": "--guess",
    "max_rows": "--rows",
    "n": "-n",
    "n_components": "--dim",
    "n_groups": "--groups",
    "n_jobs": "--threads",
    "n_neighbors": "--neighbors",
    "random_state": "--seed",
    "real_labels": "--real-label",
    "sweeps": "--sweep",
    "to": "--fill",
    "y": "--target",
}
#: These are turned off by a flag with --no-. Any other is just left out.
_NEGATED = ("--fine-tune", "--header", "--mlp", "--raw", "--resume", "--review", "--scale")
#: These say where and how one command writes, so no other command inherits them.
_OF_ONE_COMMAND = ("--out", "--overwrite", "--resume", "--json", "--time-limit", "--fill")


@dataclass(frozen=True)
class ShellCall(Call):
    """`given` has the value of each flag that the user set. `offered` has each command's flags."""

    command: str
    paths: tuple[str, ...] = ()
    given: Mapping[str, Any] = field(default_factory=dict)
    offered: Mapping[str, Collection[str]] = field(default_factory=dict)

    def name_of(self, argument: str) -> str:
        name, has_value, value = argument.partition("=")
        if not has_value:
            return FLAGS[name]
        plain = {"True": True, "False": False}.get(value, value.strip("'"))
        return _joined(list(_words(FLAGS[name], plain)))

    def line_with(self, changes: Changes) -> str | None:
        call = self.with_changes(changes)
        if not set(call.given) <= set(self.offered.get(self.command, ())):
            return None
        # A path that begins with a dash would be taken for a flag.
        paths = [os.path.join(".", path) if path[0] == "-" else path for path in call.paths]
        flags = sorted(call.given, key=("--out", "--overwrite").__contains__)
        words = [word for flag in flags for word in _words(flag, call.given[flag])]
        return _joined(["contextures", self.command, *paths, *words])

    def with_changes(self, changes: Changes) -> "ShellCall":
        given = dict(self.given)
        for name, change in changes.items():
            given[FLAGS[name]] = changed(given.get(FLAGS[name]), change)
        kept = {
            flag: value
            for flag, value in given.items()
            if value is not None and (value is not False or flag in _NEGATED)
        }
        return replace(self, given=kept)

    def in_words(self, changes: Changes) -> str:
        return ""

    def again(self) -> "ShellCall":
        if self.command == "suggest":  # it replaces no sheet, which may be half filled in
            return self.with_changes({"out": unused_name(self.given["--out"]), "resume": None})
        if "--out" in self.given and self.command not in (*APPLYING, "embed", "label"):
            return self.with_changes({"overwrite": True, "resume": None})
        return self

    def followed_by(self, command: str, out: Path | None = None) -> "ShellCall":
        shared = set(self.offered.get(command, ())) - set(_OF_ONE_COMMAND)
        given = {flag: value for flag, value in self.given.items() if flag in shared}
        if command in USUAL_OUTPUTS:
            own = Path(self.given["--out"]) if "--out" in self.given else None
            given["--out"] = out or unused_name(USUAL_OUTPUTS[command], own)
        paths = self.paths[-1:]
        if command in APPLYING:
            paths = (str(self.given["--out"]), *paths) if self.command == "fit" else self.paths
        return replace(self, command=command, paths=paths, given=given)


def _words(flag: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield flag if value else flag.replace("--", "--no-", 1)
    elif isinstance(value, Mapping):
        yield from _words(flag, [f"{name}={each}" for name, each in value.items()])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _words(flag, str(each) if isinstance(each, bool) else each)
    else:
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        yield from [f"{flag}={text}"] if _looks_like_flag(text) else [flag, text]


def _looks_like_flag(text: str) -> bool:
    return text.startswith("-") and not text[1:].replace(".", "", 1).isdecimal()


def _joined(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
