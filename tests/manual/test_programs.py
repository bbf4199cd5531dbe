"""Each page's Python runs as it is printed, given the names that it leaves to the reader."""

import numpy as np
import pytest
import torch
from manual_pages import PAGES, blocks

from contextures.neural import Neural

#: test_tutorials.py runs these, among the files that they need, and checks their results.
TUTORIALS = {"index.md", "extending.md", "serving.md"}
N_LABELS = 24


def rows_and_labels(rng):
    truth = np.arange(80) % 2
    X = rng.normal(size=(80, 3)) + 2 * truth[:, None]
    return {
        "X": X,
        "y": np.where(np.arange(80) < N_LABELS, truth, np.nan),
        "X_new": X[:5] + 0.1,
        "X_labelled": X[:N_LABELS],
        "y_labelled": truth[:N_LABELS],
        "X_rest": X[N_LABELS:],
        "grid": {"raw": [False]},
        "X_test": X,
        "Z_test": np.tanh(X),
        "y_test": truth,
    }


def factored_embedding(rng):
    factors = np.indices((3, 3, 4)).reshape(3, -1)[:2].T
    return {
        "factors": factors,
        "Z": np.eye(3)[factors].reshape(-1, 6) + rng.normal(0, 0.1, (36, 6)),
    }


def recordings_and_an_agent(rng):
    return {
        "waves": list(rng.normal(size=(12, 4000))),
        "speakers": np.arange(12) % 4,
        "new_waves": list(rng.normal(size=(2, 11_025))),
        "optimiser": torch.optim.Adam(torch.nn.Linear(1, 1).parameters()),
        "agent_loss": torch.zeros(()),
        "states": torch.randn(40, 2, 256),
        "codes": torch.randn(40, 2, 64),
        "episode_starts": torch.zeros(40, 2, dtype=torch.bool),
    }


FREE_NAMES = {"audit.md": factored_embedding, "sequences.md": recordings_and_an_agent}


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    solve = Neural.solve

    def solve_briefly(solver, *work):
        return solve(solver.set_params(steps=2, batch_size=8), *work)

    monkeypatch.setattr(Neural, "solve", solve_briefly)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page not in TUTORIALS]
)
def test_a_pages_python_runs(page, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = FREE_NAMES.get(page, rows_and_labels)(rng)
    for number, block in enumerate(blocks(page, "python"), start=1):
        exec(compile(block, f"block {number} of {page}", "exec"), names)
