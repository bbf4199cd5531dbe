"""UMAP with HDBSCAN, as the peer of the groups and the map."""

import time

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

#: The smallest group is HDBSCAN's main setting. BERTopic's is 10.
SMALLEST_GROUPS = (10, 25, 50, 100)


def peer_results(vectors, name, cache):
    """UMAP's map, and the groups for each smallest size. They are kept in the folder `cache`."""
    path = cache / f"{name}-peer.npz"
    if not path.exists():
        np.savez(path, **_run_peers(vectors))
    return dict(np.load(path))


def _run_peers(vectors):
    from hdbscan import HDBSCAN
    from umap import UMAP

    def reduce(metric, **settings):
        """Exact neighbours do UMAP no harm, and spare it most of its time."""
        search = NearestNeighbors(n_neighbors=15, metric=metric).fit(vectors)
        distances, rows = search.kneighbors(vectors)
        umap = UMAP(metric=metric, precomputed_knn=(rows, distances), random_state=0, **settings)
        return umap.fit_transform(vectors)

    results = {"map": reduce("euclidean")}
    # These are BERTopic's settings, which suit clustering better than those of a map.
    results["reduced"] = reduce("cosine", n_components=5, min_dist=0)
    for size in SMALLEST_GROUPS:
        clusterer = HDBSCAN(min_cluster_size=size, min_samples=10, core_dist_n_jobs=1)
        results[f"groups_{size}"] = clusterer.fit_predict(results["reduced"])
    return results


def with_noise_assigned(groups, reduced):
    """Give each row that HDBSCAN calls noise the group of the nearest row that has one."""
    has_group = groups >= 0
    if not has_group.any():
        return groups
    nearest = KNeighborsClassifier(1).fit(reduced[has_group], groups[has_group])
    return nearest.predict(reduced)


def peer_seconds(vectors, approximate):
    """Time the least that gives both a map and groups: one UMAP, and HDBSCAN on its map.

    Below 4,096 rows, UMAP compares all pairs unless it is told to search in an `approximate` way.
    """
    from hdbscan import HDBSCAN
    from umap import UMAP

    start = time.perf_counter()
    places = UMAP(force_approximation_algorithm=approximate).fit_transform(vectors)
    HDBSCAN(min_cluster_size=25).fit(places)
    return time.perf_counter() - start
