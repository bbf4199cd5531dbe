"""The names that the manual shows import from the paths that it shows, and are documented."""

import enum
import importlib
import inspect
import re
from pkgutil import resolve_name

import pytest
from manual_pages import PAGES, quoted, quoted_under

from contextures import diagnostics

MODULES = re.findall(r"^::: (.+)$", PAGES["python.md"], re.MULTILINE)


def public_callables():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing) or inspect.isclass(thing):
                yield f"{module.__name__}.{name}", thing


@pytest.mark.parametrize("module", MODULES)
def test_the_reference_pages_names_import(module):
    section = PAGES["python.md"].split(f"::: {module}\n")[1].split("##")[0]
    listed = re.findall(r"\w+", section.partition("members:")[2])
    exec(f"from {module} import *", imported := {})
    assert {*listed, *resolve_name(module).__all__} <= set(imported)


def test_the_dotted_names_in_the_pages_exist():
    named = {
        code
        for text in PAGES.values()
        for code in quoted(text)
        if re.fullmatch(r"contextures(\.\w+)+", code)
    }
    assert named and all(resolve_name(name) for name in named)


def test_the_table_of_diagnostics_names_public_functions():
    assert quoted_under("diagnostics.md", "Functions") <= set(diagnostics.__all__)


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
