"""Everything in interface.txt was released, and must still be there.

A line names a public thing: an argument with its position and default, a method, a flag or a JSON
key. To add new ones, run this file. It never removes a line.
"""

import contextlib
import dataclasses
import enum
import importlib
import inspect
import io
import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import contextures
from contextures import Concatenation, ContextEncoder, ContextureClassifier
from contextures.cli import app, main
from contextures.cli.options import FLAGS
from contextures.contexts import Linear

PINNED = Path(__file__).with_name("interface.txt")
MODULES = [
    "",
    ".contexts",
    ".diagnostics",
    ".diagnostics.composition",
    ".diagnostics.size",
    ".extending",
    ".labelling",
    ".neural",
    ".neural.networks",
    ".neural.objectives",
    ".solvers",
    ".workflows",
]


def arguments(name, function):
    """A new required argument changes the first line, so it counts as a break."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    needed = [p for p in parameters if p.default is p.empty and not str(p).startswith("*")]
    yield f"{name}({', '.join(p.name for p in needed)})"
    for position, p in enumerate(parameters):
        if p.default is not p.empty:
            yield f"{name} {'*' if p.kind is p.KEYWORD_ONLY else position} {p.name}={p.default!r}"


def python_names():
    for module in (importlib.import_module(f"contextures{name}") for name in MODULES):
        for name in module.__all__:
            thing, name = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(thing):
                yield from arguments(name, thing)
                record = inspect.signature(thing).return_annotation
                if dataclasses.is_dataclass(record):
                    yield from (f"{name} -> {field.name}" for field in dataclasses.fields(record))
            elif inspect.isclass(thing) and not issubclass(thing, Exception | enum.Enum):
                yield from arguments(name, thing)
                yield from members(name, thing)
            else:
                yield name


def members(name, cls):
    if spec := getattr(cls, "spec_name", None) or getattr(cls, "name", None):
        yield f"{name} is written {spec}"
    for alias, argument in getattr(cls, "spec_aliases", {}).items():
        yield f"{name} takes {argument} as {alias}"
    if name.startswith("contextures.extending.") or name.endswith((".Objective", ".Network")):
        pass  # users write subclasses of these, or call their methods
    elif any(hasattr(cls, hook) for hook in ("operator", "solve", "build", "modes")):
        return  # users only construct these
    for member, value in inspect.getmembers(cls):
        home = getattr(getattr(value, "fget", value), "__module__", None) or ""
        if home.startswith("contextures") and not member.startswith("_"):
            yield from (
                arguments(f"{name}.{member}", value) if callable(value) else [f"{name}.{member}"]
            )


def flags():
    for command in (name for name in app if not name.startswith("-")):
        for argument in app[command].assemble_argument_collection():
            if argument.parameter.parse is not False and not argument.children:
                yield from (f"{command} {name}" for name in argument.names)


def keys(name, value):
    """Keys that come from the data start with a capital or a digit here, and are left out."""
    if isinstance(value, list):
        for item in value:
            yield from keys(name, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            key = key if key[0].islower() else "*"
            yield f"{name}.{key}"
            yield from keys(f"{name}.{key}", item)


def json_keys(folder):
    rng, (a, b) = np.random.default_rng(0), np.indices((3, 3, 12)).reshape(3, -1)[:2, 12:]
    Z = np.column_stack([a, b, a * b]) + rng.normal(0, 0.3, (len(a), 3))
    np.save(folder / "Z.npy", Z)
    np.save(folder / "S.npy", rng.normal(size=(40, 8, 2)))
    pd.DataFrame({"A": a, "B": b}).to_csv(folder / "y.csv", index=False)
    for line in (
        "fit Z.npy --labels y.csv --target A --out run",
        "fit S.npy --context future:steps=2 --steps 2 --out network",
        "predict run Z.npy -o p.csv",
        "suggest Z.npy -o next.csv",
        "transform run Z.npy -o z.csv",
        "score Z.npy --labels y.csv --target A --context neighbors",
        "size Z.npy --labels y.csv --target A",
        "audit Z.npy --labels y.csv --factors A,B",
        "compare Z.npy z.csv",
    ):
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as out:
            assert main([*line.split(), "--json"]) == 0
        yield from keys(f"{line.split()[0]} JSON ", json.loads(out.getvalue()))


def fitted_attributes():
    X = np.random.default_rng(0).normal(size=(30, 3))
    models = [
        ContextEncoder(Linear(), 2).fit(X),
        Concatenation([Linear()], 2).fit(X),
        ContextureClassifier([Linear()], raw=False).fit(X, X[:, 0] > 0),
    ]
    for model in models:
        public = [name for name in vars(model) if name.endswith("_") and name[0] != "_"]
        yield from (f"contextures.{type(model).__name__} has {name}" for name in public)


def interface(folder):
    return {*python_names(), *flags(), *json_keys(folder), *fitted_attributes()}


def public_callables():
    for module in (importlib.import_module(f"contextures{name}") for name in MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing) or inspect.isclass(thing):
                yield f"{module.__name__}.{name}", thing


def test_every_public_name_documents_all_its_parameters():
    undocumented = []
    for name, thing in public_callables():
        text = thing.__doc__ or ""
        listed = " ".join(re.findall(r"^ *([\w*, ]+?)(?: :.*)?$", text, re.MULTILINE))
        has_no_arguments = inspect.isclass(thing) and issubclass(thing, Exception | enum.Enum)
        parameters = [] if has_no_arguments else inspect.signature(thing).parameters
        missing = set(parameters) - set(re.findall(r"\w+", listed))
        if not text or missing:
            undocumented.append((name, sorted(missing)))
    assert not undocumented


def test_the_command_line_has_a_flag_for_every_argument_that_a_message_names():
    source = "".join(file.read_text() for file in Path(contextures.__file__).parent.rglob("*.py"))
    named = {text for _, text in re.findall(r"""\bargument\((["'])(.+?)\1\)""", source)}
    assert named == set(FLAGS)
    assert {flag.split()[0] for flag in FLAGS.values()} <= {line.split()[1] for line in flags()}


def test_the_interface_is_the_pinned_one(tmp_path):
    pinned, found = set(PINNED.read_text(encoding="utf-8").splitlines()), interface(tmp_path)
    assert not pinned - found, "These were released, and programs rely on them."
    assert not found - pinned, "If these are meant to be public for good, run this file."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = interface(Path(scratch)) | set(PINNED.read_text(encoding="utf-8").splitlines())
    PINNED.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")
