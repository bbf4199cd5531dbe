"""Running where people work: servers, containers, read-only installs and Windows."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from contextures import ContextEncoder, ContextureClassifier, load
from contextures.contexts import Linear, Neighbors
from contextures.runtime import free_memory


def python(*arguments, **variables):
    line = [sys.executable, *map(str, arguments)]
    done = subprocess.run(line, env=os.environ | variables, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_output_in_a_windows_code_page(tmp_path, rng):
    np.save(tmp_path / "d.npy", rng.normal(size=(60, 3)))
    line = ["-m", "contextures", "score", tmp_path / "d.npy", "--context", "linear"]
    assert b"linear" in python(*line, PYTHONIOENCODING="cp1252")


@pytest.mark.slow
def test_numba_without_a_folder_for_its_cache():
    program = """
import numba.core.caching, numpy
numba.core.caching.CacheImpl._locator_classes = []  # as when no folder can be written to
from contextures.runtime.loops import gather
print(gather(numpy.arange(5.0), 2.0, numpy.zeros(6, int)))
"""
    assert python("-c", program).strip() == b"3"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_trees_predict_after_a_fork():
    program = """
import os, signal, numpy
from contextures.learning.boosting import Boosting, boost
X = numpy.random.default_rng(0).normal(size=(1500, 3))
trees = boost(X, X[:, :1], 5, Boosting(0.3, 6), numpy.random.default_rng(0))
before = trees(X)
if not os.fork():
    signal.alarm(20)
    os._exit(int((trees(X) != before).any()))
print(os.wait()[1])
"""
    assert python("-c", program, OMP_NUM_THREADS="2").strip() == b"0"


def test_blas_gets_its_threads_back_after_calls_from_two_threads(rng):
    X = rng.normal(size=(400, 5))
    encoder = ContextEncoder(Neighbors(8), 3).fit(X)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        before = threadpool_info()
        list(pool.map(encoder.transform, [X] * 40))
        assert threadpool_info() == before


def test_blas_is_held_to_one_thread_for_a_call_from_another_thread():
    program = """if True:
        from concurrent.futures import ThreadPoolExecutor
        from threadpoolctl import threadpool_info
        from contextures.runtime.resources import using

        def most():
            return max(each["num_threads"] for each in threadpool_info())

        def call():
            with using():
                return most()

        print(call(), most(), ThreadPoolExecutor(1).submit(call).result(), most())
    """
    first, before, second, after = python("-c", program, OMP_NUM_THREADS="2").split()
    assert first == second == b"1" and after == before


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/job", ["pod/memory.max", "pod/memory.current", "inactive_file"]),
        (
            "4:memory:/docker/a1",
            ["memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "total_inactive_file"],
        ),
    ],
)
def test_a_containers_memory_limit(tmp_path, membership, files):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"3:cpu:/\n{membership}\n")
    limit, usage = (tmp_path / "sys/fs/cgroup" / name for name in files[:2])
    limit.parent.mkdir(parents=True)
    usage.write_text("700\n")
    limit.with_name("memory.stat").write_text(f"anon 500\n{files[2]} 200\n")
    limit.write_text("1000\n")
    assert free_memory.free_memory(tmp_path) == 500
    limit.write_text("max\n")
    assert free_memory.free_memory(tmp_path) > 1e6


def test_saving_with_routed_metadata_and_a_torch_device(tmp_path, rng):
    X = rng.normal(size=(40, 3))
    model = ContextureClassifier([Linear()], 2, device=torch.device("cpu"))
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(groups=True)
    model.fit(X, X[:, 0] > 0).save(tmp_path / "m")
    np.testing.assert_allclose(load(tmp_path / "m").predict_proba(X), model.predict_proba(X))


def test_dask_with_empty_partitions_and_unknown_sizes(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc")).assign(n=range(400))
    parts = dask.dataframe.from_pandas(frame, npartitions=4)
    parts = parts[parts["n"] >= 200]
    encoder = ContextEncoder(Linear(), 3).fit(parts)
    Z = encoder.transform(parts)
    np.testing.assert_allclose(Z.compute(), encoder.transform(frame[200:]), atol=1e-9)
    second = ContextEncoder(Linear(), 2).fit(Z)
    assert np.asarray(second.transform(Z).compute()).shape == (200, 2)
    rows = dask.array.from_array(frame.to_numpy(), chunks=(100, 4))
    assert ContextEncoder(Linear(), 2).fit(rows[rows[:, 3] >= 200]).n_components_ == 2


def test_isolated_nodes_are_named_when_nothing_is_left(cli, tmp_path):
    (tmp_path / "d.csv").write_text("x\n1\n2\n4\n8\n")
    (tmp_path / "e.csv").write_text("source,target\n0,1\n")
    line = ["--context", f"graph:edges={tmp_path / 'e.csv'}", "--out", tmp_path / "run"]
    assert "2 isolated rows" in cli("fit", tmp_path / "d.csv", *line, status=2).err
