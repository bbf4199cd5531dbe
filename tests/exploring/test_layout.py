"""The map against the true neighbours."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from contextures.exploring import space as space_module
from contextures.exploring.layout import lay_out
from contextures.exploring.space import Space


@pytest.mark.parametrize(("core_rows", "least"), [(2000, 0.98), (600, 0.96)])
def test_rows_that_lie_close_on_the_map_are_alike(monkeypatch, core_rows, least):
    """Two principal axes get 0.83."""
    monkeypatch.setattr(space_module, "_MOST_CORE_ROWS", core_rows)
    rows = load_digits().data
    assert trustworthiness(rows, lay_out(Space.of_vectors(rows)), n_neighbors=15) > least


@given(st.integers(1, 40), st.integers(1, 4), st.integers(0, 1000))
def test_copies_share_a_place_and_no_other_rows_do(n_rows, width, seed):
    rows = np.random.default_rng(seed).integers(4, size=(n_rows, width)).astype(float)
    places = lay_out(Space.of_vectors(rows))
    assert places.shape == (n_rows, 2) and np.isfinite(places).all()
    assert np.array_equal(pdist(places) == 0, pdist(rows) == 0)


def test_islands_stay_apart_and_a_far_row_does_not_shrink_the_map(rng):
    truth = np.repeat(np.arange(12), 40)
    rows = rng.normal(size=(len(truth), 12)) + 20 * np.eye(12)[truth]
    places = lay_out(Space.of_vectors(np.vstack([rows, np.full(12, 1e6)])))
    distances = cdist(places[:-1], places[:-1])
    assert (truth[np.argsort(distances, axis=1)[:, 1:6]] == truth[:, None]).mean() > 0.99
    assert pdist(places).max() < 2 * distances.max()


def test_the_neighbours_are_the_nearest_other_rows(rng):
    rows = rng.normal(size=(100, 5))
    neighbours = Space.of_vectors(rows).neighbours
    distances = cdist(rows, rows)
    assert np.array_equal(neighbours.rows, np.argsort(distances, axis=1)[:, 1:16])
    assert np.allclose(neighbours.distances, np.sort(distances, axis=1)[:, 1:16], atol=1e-5)
