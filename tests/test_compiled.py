"""Numba's cache serves a loop only while all that was compiled into it is unchanged."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import contextures
from contextures.runtime.compiled import SHARED_FILES

PACKAGE = Path(contextures.__file__).parent
DECORATORS = {"compiled", "part_of_compiled", "without_allocation"}
LOOP = """
from contextures.learning.growing import leaf_step
from contextures.runtime.compiled import compiled

@compiled
def step():
    return leaf_step(-8.0, 1.0, 1.0)
"""
PROGRAM = "from loop import step; print(step(), len(step.stats.cache_hits))"


def names_in(nodes):
    """Leave out the annotations of an inner function's arguments, which are not compiled."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif not isinstance(node, ast.arg):
            names |= names_in(ast.iter_child_nodes(node))
    return names


def files_compiled_into(source):
    """Yield our files from which the loops of this `source` take a name."""
    tree = ast.parse(source)
    used = set()
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and names_in(node.decorator_list) & DECORATORS:
            used |= names_in(node.body)
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("contextures."):
            path = node.module.removeprefix("contextures.").replace(".", "/")
            for alias in node.names:
                if (alias.asname or alias.name) in used:
                    yield f"{path}/{alias.name}.py" if (PACKAGE / path).is_dir() else f"{path}.py"


def test_the_shared_files_are_those_that_other_files_loops_use():
    sources = (file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    with_loops = [source for source in sources if "runtime.compiled import" in source]
    shared = {file for source in with_loops for file in files_compiled_into(source)}
    assert shared | {"runtime/compiled.py"} == set(SHARED_FILES)


@pytest.mark.slow
def test_a_loop_is_compiled_again_once_a_helper_in_another_file_has_changed(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "contextures", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "loop.py").write_text(LOOP)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}

    def step_and_cache_hits():
        line = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(line, env=environment, cwd=tmp_path, text=True).split()

    assert step_and_cache_hits() == ["4.0", "0"]
    assert step_and_cache_hits() == ["4.0", "1"]
    helper = tmp_path / "contextures" / "learning" / "growing.py"
    helper.write_text(helper.read_text().replace("_PENALTY = 1.0", "_PENALTY = 3.0"))
    assert step_and_cache_hits() == ["2.0", "0"]
