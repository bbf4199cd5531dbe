"""Our neighbour search beside libraries' graph indexes: the 30 nearest of every row, on one thread.

Each time is the processor's, and covers building the index and searching it. A library gets the
least effort of a few that reaches our recall, and only that run is counted.
"""

import time

import numpy as np
import pandas as pd
from common import parser, show
from scipy.spatial.distance import cdist
from speed import rows

from contextures.runtime.resources import using
from contextures.search.index import Index

K = 30
CHECKED_ROWS = 500
EFFORTS = (30, 45, 70, 110)


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def ours(X):
    with using(n_jobs=1):
        seconds, found = timed(lambda: Index.build(X, K, False, 0).search())
    yield seconds, np.split(found.columns, found.lengths.cumsum()[:CHECKED_ROWS])[:-1]


def faiss_hnsw(X):
    import faiss

    faiss.omp_set_num_threads(1)
    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    building = timed(index.add, X)[0]
    for index.hnsw.efSearch in EFFORTS:
        searching, (_, found) = timed(index.search, X, K)
        yield building + searching, found


def usearch(X):
    from usearch.index import Index

    index = Index(ndim=X.shape[1], metric="l2sq", dtype="f32", expansion_add=40)
    building = timed(lambda: index.add(np.arange(len(X)), X, threads=1))[0]
    for index.expansion_search in EFFORTS:
        searching, found = timed(lambda: index.search(X, K, threads=1))
        yield building + searching, found.keys


def pynndescent(X):
    from pynndescent import NNDescent

    for width in EFFORTS:
        seconds, index = timed(lambda k: NNDescent(X, n_neighbors=k, n_jobs=1), width)
        yield seconds, index.neighbor_graph[0][:, :K]


def recall(X, found):
    distances = cdist(X[:CHECKED_ROWS], X)
    reach = np.partition(distances, K - 1, axis=1)[:, K - 1] * (1 + 1e-6)
    hits = [(distances[row, found[row]] <= reach[row]).sum() for row in range(CHECKED_ROWS)]
    return np.minimum(hits, K).mean() / K


def main():
    methods = {method.__name__: method for method in (faiss_hnsw, usearch, pynndescent)}
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, default=100_000)
    arguments.add_argument("--peers", nargs="*", choices=methods, default=methods)
    given = arguments.parse_args()
    X, lines = rows(given.data, given.rows), {}
    for method in (ours, *map(methods.get, given.peers)):
        next(method(X[:6000]))  # compiles
        for seconds, found in method(X):
            lines[method.__name__] = {"seconds": seconds, "recall": recall(X, found)}
            if lines[method.__name__]["recall"] >= lines["ours"]["recall"]:
                break
    show(pd.DataFrame(lines).T.rename_axis("method"), digits=3)


if __name__ == "__main__":
    main()
