"""The neural targets: alignment with the exact contexture, image probes, and throughput."""

import time
import warnings

import numpy as np
import pandas as pd
import torch
from common import linear_probe, parser, show, standardised, table

from contextures import ContextEncoder, parse_spec
from contextures.contexts import Neighbors, Noise
from contextures.data.kinds import as_input
from contextures.diagnostics import cca
from contextures.neural import Neural
from contextures.neural.networks import MLP
from contextures.neural.objectives import SpectralContrastive


def alignment(data, name, n_rows, d):
    X = standardised(table(data, name)[0])
    n = n_rows or int(0.7 * len(X))
    train, new = X[:n], X[n : n + 3000]
    exact = ContextEncoder(Neighbors(30), d, random_state=0).fit(train)
    net = ContextEncoder(Neighbors(30), d, solver=Neural(), random_state=0).fit(train)
    own, unseen = (cca(net.transform(rows), exact.transform(rows)) for rows in (train, new))
    return {"CCA": own, "CCA on held-out rows": unseen, "seconds": net.training_["seconds"]}


def images(data, name, n_train, minutes):
    archive = np.load(data / "images" / f"{name}.npz")
    X, y = archive["images"], archive["labels"]
    context, found = parse_spec(as_input(X).network_use().spec), {}
    # One step at a negligible rate leaves the weights untrained, under the same post-hoc step.
    solvers = {
        "untrained": Neural(steps=1, learning_rate=1e-12),
        "trained": Neural(time_limit=60 * minutes),
    }
    for label, solver in solvers.items():
        encoder = ContextEncoder(context, 256, solver=solver, random_state=0)
        Z = encoder.fit_transform(X[:n_train])
        found[label] = linear_probe(Z, y[:n_train], encoder.transform(X[n_train:]), y[n_train:])
    flat = X.reshape(len(X), -1)
    found["pixels"] = linear_probe(flat[:n_train], y[:n_train], flat[n_train:], y[n_train:])
    return found | {key: encoder.training_[key] for key in ("seconds", "steps")}


def throughput(data, steps=500, size=1024):
    """The trainer's checks count against it. Both loops draw their own noisy views."""
    X = standardised(table(data, "magic_telescope")[0]).astype(np.float32)
    solver = Neural(steps=steps, batch_size=size, patience=None)
    ours = ContextEncoder(Noise(0.5), 64, solver=solver, random_state=0).fit(X).training_["seconds"]
    network = MLP().build(X.shape[1:], 80)
    rows = torch.from_numpy(X)
    loss = SpectralContrastive().loss
    optimiser, start = torch.optim.AdamW(network.parameters(), 1e-4), time.perf_counter()
    for _ in range(steps):
        batch = rows[torch.randint(len(rows), (size,))].repeat(2, 1)
        optimiser.zero_grad()
        loss(*network(batch + 0.5 * torch.randn_like(batch)).chunk(2)).backward()
        optimiser.step()
    return {"share of a bare loop's speed": (time.perf_counter() - start) / ours}


def main():
    works = {
        "abalone": lambda: alignment(given.data, "abalone", None, 128),
        "magic_telescope": lambda: alignment(given.data, "magic_telescope", 3000, 64),
        "kin8nm": lambda: alignment(given.data, "kin8nm", 3000, 64),
        "mnist": lambda: images(given.data, "mnist", 60_000, given.minutes or 10),
        "cifar10": lambda: images(given.data, "cifar10", 8000, given.minutes or 20),
        "throughput": lambda: throughput(given.data),
    }
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=works, default=works)
    arguments.add_argument("--minutes", type=float, help="of training on images")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        show(pd.DataFrame([works[name]()], pd.Index([name], name="work")), digits=4)


if __name__ == "__main__":
    main()
