"""Run as a program, this compiles the trees of few labels, which most fits need."""

from pathlib import Path

from contextures.runtime.ahead import mark_as_cached

#: The files of the loops that it compiles.
SOURCES = [
    Path(__file__).with_name(name) for name in ("small_boosting.py", "small_forest.py", "forest.py")
]


def grow_tiny_trees() -> None:
    import numpy as np

    from contextures.learning.boosting import boost
    from contextures.learning.growing import Boosting
    from contextures.learning.small_forest import random_forest

    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 2))
    boost(X, X, 1, Boosting(eta=0.1, max_depth=2), rng)(X)
    random_forest(X, X, 1, 1, rng)(X)


if __name__ == "__main__":
    import gc

    gc.disable()  # it would only slow this short process
    grow_tiny_trees()
    mark_as_cached(SOURCES)
