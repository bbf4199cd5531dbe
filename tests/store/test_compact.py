import numpy as np
import pytest
import safetensors.numpy

from contextures import ContextEncoder, load
from contextures.contexts import ConvexCombination, Neighbors, Teacher
from contextures.core.maps import affine, narrowed
from contextures.solvers import Iterative
from contextures.store.compact import compacted, restored
from contextures.store.packing import Packer

N_ROWS = 3000


def size_of(arrays):
    return sum(array.nbytes for array in arrays.values())


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("change", "most_bytes"),
    [
        (lambda z: z.astype("f2"), 2),
        (lambda z: z.round(1) + 1e5, 1.3),  # float16 would overflow
        (lambda z: z.round(1) + 2000, 1.3),  # float16 would merge them
        (lambda z: np.where(z > 1, np.nan, np.where(z > 0, 0.0, -0.0)), 1.1),
        (lambda z: z, 8),
    ],
)
def test_tall_arrays_shrink_and_come_back_bit_for_bit(change, most_bytes, dtype, rng):
    rows = change(rng.normal(size=(N_ROWS, 40))).astype(dtype)
    rows[-1, 0] = np.pi  # far beyond the rows that are tried
    stored = safetensors.numpy.load(safetensors.numpy.save(compacted({"0": rows})))
    (back,) = restored(stored).values()
    assert (back.dtype, back.shape, back.tobytes()) == (rows.dtype, rows.shape, rows.tobytes())
    assert size_of(stored) <= most_bytes * rows.size + rows[:, 0].nbytes


def test_a_model_of_narrow_rows_is_small_and_answers_as_it_did(rng, tmp_path):
    X, new = np.split(rng.normal(size=(N_ROWS + 20, 100)).astype("f2"), [N_ROWS])
    encoder = ContextEncoder(Neighbors(10), 2, random_state=0).fit(X)
    encoder.save(tmp_path / "model")
    assert (tmp_path / "model" / "model.safetensors").stat().st_size < 1.2 * X.nbytes
    np.testing.assert_array_equal(load(tmp_path / "model").transform(new), encoder.transform(new))


@pytest.mark.parametrize("unit", [1.0, 1e60, 1e-60])
def test_a_narrowed_map_is_the_same_map_and_stores_less(unit, rng):
    X, new = np.split(rng.normal(size=(420, 2)), [400])
    context = ConvexCombination([Neighbors(10), Teacher(np.sin(X @ rng.normal(size=(2, 30))))])
    wide = ContextEncoder(context, 32, solver=Iterative(exact=False)).fit(X).function_
    function = affine(wide, unit * rng.normal(size=(32, 3)) * [1, 0, 1], unit * np.ones(3))
    np.testing.assert_allclose(narrowed(function)(new) / unit, function(new) / unit, atol=1e-3)
    packer = Packer()
    packer.pack(narrowed(function), "function")
    assert max(each.size for each in packer.arrays.values() if len(each) == len(X)) == 3 * len(X)
