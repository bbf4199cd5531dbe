import os
import subprocess
import sys
import time

import pytest

from contextures.cli.starting import compiling_trees
from contextures.learning import warm_up
from contextures.runtime.ahead import are_cached, compiling_with, wait_for_compiler

LOOP = """
import numba
@numba.njit(cache=True)
def double(x):
    return 2 * x
if __name__ == "__main__":
    import loops.loop, time
    loops.loop.double(1)
    time.sleep(600)
"""


@pytest.mark.parametrize("has_own_folder", [False, True])
def test_a_loop_is_awaited_and_the_compiler_is_ended(has_own_folder, tmp_path, monkeypatch):
    source = tmp_path / "site" / "loops" / "loop.py"
    source.parent.mkdir(parents=True)
    source.write_text(LOOP)
    (tmp_path / "numba.py").write_text("raise SystemExit  # a user's file must not be imported")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *filter(None, sys.path)])
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    if has_own_folder:
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert not are_cached([source])
    with compiling_with("loops.loop"):
        wait_for_compiler(str(source))
        assert are_cached([source])
    os.utime(source, (time.time() + 60,) * 2)  # as an upgrade would
    assert not are_cached([source])


@pytest.mark.parametrize("python", [sys.executable, "no such program"])
def test_a_compiler_that_fails_is_not_awaited(python, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", python)
    source = tmp_path / "loop.py"
    source.touch()
    with compiling_with("no_such_module"):
        wait_for_compiler(str(source))
    assert not are_cached([source])


@pytest.mark.parametrize("has_own_folder", [False, True])
@pytest.mark.parametrize("may_write", [False, True])
def test_a_read_only_install_starts_no_compiler(may_write, has_own_folder, tmp_path, monkeypatch):
    source, cache = tmp_path / "loop.py", tmp_path / ("cache" if has_own_folder else "__pycache__")
    source.touch()
    if not may_write:
        cache.touch()  # a file in the folder's place, which stops even root
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache) if has_own_folder else "")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(warm_up, "SOURCES", [source])
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda line, **_: started.append(line))
    with compiling_trees(None):
        assert len(started) == may_write


@pytest.mark.slow
def test_the_warm_up_is_light_and_compiles_the_trees_as_a_fit_calls_them():
    program = """
import sys, numpy
from contextures.learning import forest, small_boosting, small_forest, warm_up
warm_up.grow_tiny_trees()
assert not {"sklearn", "pandas"} & set(sys.modules)
loops = forest._add_leaves, small_boosting._grow_trees, small_forest._grow
before = [list(each.signatures) for each in loops]
from contextures import evaluate
X = numpy.random.default_rng(0).normal(size=(60, 3))
evaluate(None, X, X[:, 0] * X[:, 1] > 0)
assert [each.signatures for each in loops] == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_trees_that_were_installed_again_are_warmed_up_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    line = [sys.executable, "-m", warm_up.__name__]
    subprocess.run(line, check=True)
    for index in tmp_path.rglob("*.nbi"):
        os.utime(index, (0, 0))  # older than the sources, whose contents have not changed
    assert not are_cached(warm_up.SOURCES)
    subprocess.run(line, check=True)
    assert are_cached(warm_up.SOURCES)


@pytest.mark.slow
def test_fit_loads_no_other_workflow_yet_its_advice_names_them(tmp_path):
    program = """
import sys, numpy, pandas
from contextures.workflows import fit_file
assert not {"contextures.workflows.suggest", "contextures.exploring"} & set(sys.modules)
rows = pandas.DataFrame(numpy.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
rows.assign(y=rows["a"] > rows["b"]).to_csv("d.csv", index=False)
assert "predict_file(" in fit_file("d.csv", "y", contexts=["linear"], raw=False).report()
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
