"""A row among its neighbours."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from contextures.learning.directions import AmongNeighbours, UnitFeatures


def among(rows, **options):
    direction = UnitFeatures.fit(rows)
    return AmongNeighbours(direction, direction(rows).astype(np.float32), **options)


def test_it_draws_the_rows_of_a_cluster_together(rng):
    centres = np.eye(40)[np.arange(400) % 4]
    rows = centres + 0.15 * rng.normal(size=centres.shape)
    function = among(rows[:300])
    truth = function.direction(centres[300:])
    before, after = (
        (each(rows[300:]) * truth).sum(axis=1) for each in (function.direction, function)
    )
    assert before.mean() < 0.75 and after.mean() > 0.9


@given(st.integers(0, 999), st.integers(2, 40))
def test_a_row_owes_nothing_to_its_batch_or_to_the_order_of_ties(seed, n_rows):
    rng = np.random.default_rng(seed)
    rows = np.vstack([np.eye(3)[:2], rng.integers(-1, 2, (n_rows, 3))])
    found = among(rows)(rows)
    np.testing.assert_allclose(among(rows[::-1])(rows[:1]), found[:1], atol=1e-3)
    assert np.isfinite(found).all()
