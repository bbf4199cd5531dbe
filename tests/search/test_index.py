import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from truth import neighbor_conditionals

from contextures.core.linalg import sparse_times
from contextures.core.sample import Sample
from contextures.operators.transitions import group_sizes
from contextures.runtime.backend import Backend
from contextures.runtime.errors import InputError
from contextures.runtime.loops import cutoff, hash_rows, lowest_linked
from contextures.runtime.resources import using
from contextures.search import cells as cells_module
from contextures.search import index as index_module
from contextures.search.cells import Cells, Projection
from contextures.search.index import Index


def true_neighbors(queries, rows, k):
    return cdist(queries, rows).argsort(axis=1)[:, :k]


def recall(index, queries, rows, k):
    found = index.search(queries).shares(k, len(rows)).toarray() > 0
    return np.take_along_axis(found, true_neighbors(queries, rows, k), axis=1).mean()


@given(
    st.integers(0, 99), st.integers(1, 30), st.sampled_from(["f4", "f8"]), st.sampled_from([0, 1e3])
)
def test_exact_search_is_brute_force(seed, k, dtype, offset):
    rng = np.random.default_rng(seed)
    rows, queries = ((rng.normal(size=(n, 6)) + offset).astype(dtype) for n in (200, 30))
    assert recall(Index.build(rows, k, True, 0), queries, rows, k) == 1


def test_sparse_rows_are_searched_as_dense_ones(rng):
    rows = rng.normal(size=(150, 40)) * (rng.random((150, 40)) < 0.3)
    assert recall(Index.build(sp.csr_array(rows), 7, False, 0), rows, rows, 7) == 1


@pytest.mark.parametrize("width", [6, 120])
def test_the_stated_recall_is_the_true_one(width, rng):
    rows = rng.normal(size=(12_000, 6)) @ rng.normal(size=(6, width))
    rows += 0.2 * rng.normal(size=rows.shape)
    index = Index.build(rows, 15, False, 0)
    assert index.cells is not None and index.recall > 0.95
    assert recall(index, rows[:600], rows, 15) == pytest.approx(index.recall, abs=0.015)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("form", "exact"), [(np.array, True), (np.array, False), (sp.csr_array, True)]
)
def test_a_query_that_has_overflowed_is_refused(form, exact, value, rng):
    index = Index.build(form(rng.normal(size=(3000, 3))), 5, exact, 0)
    assert (index.cells is None) == exact
    with pytest.raises(InputError, match="overflow"):
        index.search(np.array([[value, 0, 0], [0, 0, 0]]))


def test_rows_without_structure_are_searched_exactly(rng):
    assert Index.build(rng.normal(size=(3000, 400)), 10, False, 0).cells is None


@given(st.integers(0, 99), st.booleans())
def test_copies_are_merged_exactly(seed, sparse):
    X = np.random.default_rng(seed).integers(-1, 2, (60, 3)) * np.array([1.0, -1.0, 0.5])
    sample = Sample.of(sp.csr_array(X) if sparse else X)
    rows = sample.rows.toarray() if sparse else sample.rows
    assert len(sample) == len({tuple(row) for row in X})
    np.testing.assert_array_equal(rows[sample.inverse], X)


@given(st.integers(0, 10**6), st.integers(1, 3000), st.integers(1, 60), st.sampled_from([3, 10**6]))
def test_the_cutoff_keeps_the_smallest_values(seed, n, count, levels):
    values = np.random.default_rng(seed).integers(-levels, levels, n).astype(np.float32)
    count = min(count, n)
    bound = cutoff(values, count, np.inf)
    assert np.sort(values)[count - 1] <= bound
    assert levels == 3 or (values <= bound).sum() <= 2 * count + 6


@given(st.integers(0, 10**6), st.integers(1, 80), st.floats(0, 2))
def test_groups_are_scipy_s_connected_components(seed, n, degree):
    rng = np.random.default_rng(seed)
    links, counts = sp.csr_array(rng.random((n, n)) < degree / n), rng.integers(1, 4, n)
    found, group = connected_components(links, directed=False)
    sizes = sorted(np.bincount(group, counts), reverse=True)
    assert list(group_sizes(links, counts)) == (sizes if found > 1 else [])
    lowest_of_group = np.unique(group, return_index=True)[1]
    np.testing.assert_array_equal(
        lowest_linked(links.indptr, links.indices), lowest_of_group[group]
    )


@pytest.mark.parametrize("dtype", ["u4", "u8"])
def test_a_row_s_hash_is_the_same_among_few_rows_and_many(dtype, rng):
    words = rng.integers(np.iinfo(dtype).max, size=(20_000, 7), dtype=dtype)
    np.testing.assert_array_equal(hash_rows(words[:50]), hash_rows(words)[:50])


@given(st.integers(0, 99), st.integers(1, 20))
def test_a_thorough_scan_of_cells_is_brute_force(seed, k):
    rng = np.random.default_rng(seed)
    rows, queries = (rng.integers(2, size=(n, 5)) + rng.normal(0, 0.2, (n, 5)) for n in (2500, 60))
    projection = Projection.fit(rows, rng)
    cells = Cells.fit(projection(rows), projection, rng)
    index = Index(rows, k, cells=cells, probes=1, candidates=k, thorough=True)
    assert recall(index, queries, rows, k) == 1


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("width", "count"), [(1, 1), (40, 40), (700, 3), (4000, 90), (6000, 10)])
def test_the_smallest_entries_hold_all_within_the_slack(width, count, dtype, rng):
    values, slack = rng.integers(-900, 900, (20, width)).astype(dtype), rng.integers(3, size=20)
    lengths, columns = Backend().smallest(values, count, slack.astype(float))
    picked = np.zeros(values.shape, bool)
    picked[np.repeat(np.arange(20), lengths), columns] = True
    assert picked[values <= (np.sort(values)[:, count - 1] + slack)[:, None]].all()
    assert lengths.mean() <= 2 * count + 6


@pytest.fixture(scope="module", params=["smooth", "lattice"])
def grouped(request):
    """An index whose cells are made so small that it looks for them through their groups."""
    rng = np.random.default_rng(0)
    rows = rng.random((12_000, 7)) @ rng.normal(size=(7, 8))
    if request.param == "lattice":
        rows = np.unique(rng.integers(40, size=(14_000, 3)), axis=0) + 1e4
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells_module, "_CELL_ROWS", 4)
        patch.setattr(index_module, "_FEW_CELLS", np.inf if request.param == "lattice" else 0)
        patch.setattr(index_module, "_CELLS_A_PROBE", 0)
        index = Index.build(rows, 12, False, 0)
    assert index.n_groups > 0 and index.thorough == (request.param == "lattice")
    return index


def test_a_search_through_groups_has_its_stated_recall_and_keeps_ties(grouped):
    rows = grouped.rows
    found = grouped.search().shares(12, len(rows))[:400].toarray()
    expected = neighbor_conditionals(rows[:400], rows, 12) * 12
    assert np.minimum(found, expected).sum() / expected.sum() == pytest.approx(
        grouped.recall, abs=0.012
    )
    if grouped.thorough:
        np.testing.assert_allclose(found, expected)
    assert grouped.recall > 0.97


def test_a_result_depends_on_neither_its_batch_nor_the_threads(grouped):
    def links(queries, threads):
        with using(n_jobs=threads):
            return grouped.search(queries).shares(12, len(grouped.rows))

    own = links(None, 1)
    for some in (slice(None), slice(None, None, -101), slice(7, 8)):
        assert (links(grouped.rows[some], 3) != own[some]).nnz == 0
    assert links(grouped.rows[:0], 1).shape[0] == 0


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("width", [1, 15, 16, 64, 80, 147])
def test_the_sparse_product_is_scipy_s(width, dtype, rng):
    matrix = sp.csr_array(rng.normal(size=(40, 50)) * (rng.random((40, 50)) < 0.05))
    V, also, before = (rng.normal(size=(n, width)).astype(dtype) for n in (50, 40, 40))
    np.testing.assert_allclose(sparse_times(matrix, V), matrix @ V, atol=1e-5)
    found = sparse_times(matrix, V, before.copy(), (2, 3, -1), also)
    np.testing.assert_allclose(found, 2 * (matrix @ V) + 3 * also - before, atol=1e-5)
