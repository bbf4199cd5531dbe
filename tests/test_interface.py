"""Every public name has a docstring that covers its parameters."""

import enum
import importlib
import inspect
import re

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
