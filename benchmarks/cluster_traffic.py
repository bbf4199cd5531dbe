"""Bytes that a landmark fit moves on a local cluster of two processes, as the rows grow."""

import time

import dask.array as da
import pandas as pd
from common import parser, show
from distributed import Client, LocalCluster
from distributed.sizeof import safe_sizeof

from contextures import ContextEncoder
from contextures.contexts import RBF
from contextures.data.cluster.rows import ClusterRows
from contextures.solvers import Landmarks

PARTITION = 100_000


def measure(client, n):
    X = da.random.default_rng(0).normal(size=(n, 16), chunks=(PARTITION, 16))
    reduce, received = ClusterRows.reduce, []

    def counted(self, combine):
        received.append(safe_sizeof(result := reduce(self, combine)))
        return result

    def moved():
        return sum(
            client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
        )

    ClusterRows.reduce, before, start = counted, moved(), time.perf_counter()
    ContextEncoder(RBF(0.02), 64, solver=Landmarks(512), random_state=0).fit(X)
    ClusterRows.reduce = reduce
    return {
        "rows": f"{n:,}",
        "data MB": X.nbytes / 1e6,
        "passes": len(received),
        "to the client MB": sum(received) / 1e6,
        "sent by workers MB": (moved() - before) / 1e6,
        "seconds": time.perf_counter() - start,
    }


if __name__ == "__main__":
    parser(__doc__).parse_args()
    with (
        LocalCluster(2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        show(
            pd.DataFrame([measure(client, n) for n in (200_000, 800_000, 1_600_000)]).set_index(
                "rows"
            )
        )
