"""What CUDA demands, enforced on the CPU: its tensors, its backward thread and its memory."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from contextures import ContextEncoder
from contextures.contexts import RBF, Composition, ConvexCombination, Linear, Neighbors
from contextures.core.operator import RowBlocks
from contextures.diagnostics import cca
from contextures.encoders.resources import resources
from contextures.neural import Crop, Flip, Neural
from contextures.neural.backend import TorchBackend, torch_device
from contextures.neural.networks import MLP, LeNet
from contextures.neural.tensors import has_bfloat16
from contextures.runtime.resources import parallel


class OnDevice(torch.Tensor):
    """Like a CUDA tensor, it refuses NumPy until it is fetched with `cpu`."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        name = getattr(function, "__name__", "")
        has_host_values = any(isinstance(a, np.ndarray) and a.dtype.kind == "f" for a in arguments)
        if name in ("numpy", "__array__") or has_host_values:
            raise TypeError(f"{name} mixes a device's tensor with the host's arrays")
        result = super().__torch_function__(function, types, arguments, keywords or {})
        return result.as_subclass(torch.Tensor) if name == "cpu" else result


@pytest.fixture
def strict_device(monkeypatch):
    put, backward = TorchBackend.put, torch.Tensor.backward

    def backward_elsewhere(loss):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(backward, loss.as_subclass(torch.Tensor)).result()

    def put_sparse(backend, matrix):
        return backend.put(matrix.toarray())

    monkeypatch.setattr(TorchBackend, "put", lambda *given: put(*given).as_subclass(OnDevice))
    monkeypatch.setattr(TorchBackend, "put_sparse", put_sparse)
    monkeypatch.setattr(torch.Tensor, "backward", backward_elsewhere)
    return "torch:cpu"


def test_the_strict_device_does_refuse(strict_device):
    held = TorchBackend(strict_device).put(np.ones((2, 2)))
    for mix in (np.asarray, lambda each: each + np.ones(2), lambda each: np.ones(2) @ each):
        with pytest.raises(TypeError):
            mix(held)


@pytest.mark.parametrize("batch_size", [None, 100])
@pytest.mark.parametrize(
    "context", [Neighbors(20), Linear(), ConvexCombination([Neighbors(20), RBF(0.3)])], ids=repr
)
def test_training_on_a_device_matches_the_host(context, batch_size, strict_device, rng):
    X = rng.normal(size=(300, 2)) * [2, 1]
    solver = Neural(MLP(16, 1), steps=12, batch_size=batch_size)
    host, device = (
        ContextEncoder(context, 2, solver=solver, device=name, random_state=0).fit_transform(X)
        for name in ("cpu", strict_device)
    )
    assert cca(host, device) > 0.999


@pytest.mark.parametrize("solver", ["iterative", "landmarks", "anchors"])
def test_the_solvers_keep_the_devices_arrays_apart(solver, strict_device, rng):
    X = rng.normal(size=(900, 2)) * [2, 1]
    context = RBF(0.3) if solver == "landmarks" else Neighbors(30)
    host, device = (
        ContextEncoder(context, 2, solver=solver, device=name, random_state=0).fit(X).transform(X)
        for name in ("cpu", strict_device)
    )
    assert cca(host, device) > 0.999


def test_training_fetches_no_view_of_an_image(monkeypatch, rng):
    fetches = []
    fetch = torch.Tensor.numpy
    monkeypatch.setattr(torch.Tensor, "numpy", lambda held: fetches.append(1) or fetch(held))

    def count(steps):
        fetches.clear()
        solver = Neural(LeNet(4), steps=steps, batch_size=8, patience=None)
        ContextEncoder(Composition([Crop(), Flip()]), 2, solver=solver).fit(images)
        return len(fetches)

    images = rng.random((16, 12, 12))
    assert count(12) == count(24)  # both have six checks


def test_each_of_torchruns_processes_takes_its_own_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("LOCAL_RANK", "3")
    assert (torch_device("cuda").index, torch_device("cuda:1").index) == (3, 1)


@pytest.mark.parametrize(("free", "is_kept"), [(1e3, False), (1e9, True)])
def test_the_devices_own_memory_decides_what_stays_on_it(free, is_kept, monkeypatch, rng):
    choices = []
    build = RowBlocks.__init__
    monkeypatch.setattr(TorchBackend, "free_memory", lambda backend: free)
    monkeypatch.setattr(RowBlocks, "__init__", lambda *a: choices.append(a[-1]) or build(*a))
    ContextEncoder(RBF(), 2, solver="iterative", device="torch:cpu").fit(rng.random((200, 2)))
    assert choices == [is_kept]


def test_a_full_device_raises_a_memory_error():
    with pytest.raises(MemoryError, match="torch:cpu ran out"), resources("torch:cpu", None, None):
        raise torch.OutOfMemoryError


def test_the_hosts_threads_still_work_beside_a_device():
    meeting = threading.Barrier(2, timeout=20)
    with resources("torch:cpu", None, 2):
        assert sorted(parallel(lambda _: meeting.wait(), range(2))) == [0, 1]


def test_a_pickle_holds_no_module(rng):
    X = rng.random((40, 2))
    encoder = ContextEncoder(RBF(), 2, solver=Neural(MLP(8, 1), steps=2)).fit(X)
    before = encoder.transform(X)
    pickled = pickle.dumps(encoder)
    assert b"torch." not in pickled
    np.testing.assert_array_equal(pickle.loads(pickled).transform(X), before)


@pytest.mark.parametrize("is_native", [False, True])
def test_a_card_that_only_emulates_bfloat16_does_not_get_it(is_native, monkeypatch):
    def is_supported(including_emulation=True):
        return including_emulation or is_native

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", is_supported)
    monkeypatch.setattr(torch.cuda, "device", lambda device: torch.no_grad())
    assert has_bfloat16(torch.device("cuda")) == is_native
