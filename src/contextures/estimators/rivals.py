"""What a network for sequences is tested against, and the shortcut that it may have taken."""

from dataclasses import replace
from typing import Any

import numpy as np

from contextures.core.sample import Sample
from contextures.estimators import baselines
from contextures.estimators.views import Clock
from contextures.estimators.workbench import Workbench
from contextures.learning.folds import Fold
from contextures.learning.ridge import tune_kernel
from contextures.runtime.progress import listening, stage
from contextures.runtime.types import Array, Matrix, dense

_MOST_STEPS = 400


def network_rivals(bench: Workbench, folds: list[Fold], clock: Clock) -> list[dict[str, Array]]:
    """For each fold, the linear baseline's predictions from the features of the "network", of the
    same one "untrained", and of the same one "supervised" by that fold's training labels."""
    view = bench.views[0]
    solutions = [getattr(part, "solution", None) for part in view.contexture_parts]
    solution = next((found for found in solutions if found and found.supervised), None)
    if solution is None or view.sample.sequences is None:
        return []
    task, data = bench.task(view), view.sample.sequences.only(bench.labels.rows)
    learned = solution.embedding[bench.labels.rows] * solution.spectrum.singular_values
    features = {"network": learned, "untrained": solution.untrained(data)}
    steps = min(_MOST_STEPS, solution.details["training"]["steps"])
    results: list[dict[str, Array]] = []
    with stage("Training the same network with supervision", len(folds)) as advance:
        for train, test in folds:
            seconds = max(1.0, 0.6 * clock.left() / (len(folds) - len(results)))
            with listening(None):
                features["supervised"] = solution.supervised(task[train].labels, steps, seconds)(
                    data
                )
            tasks = {name: replace(task, X=Z) for name, Z in features.items()}
            results.append({k: baselines.linear([(t[train], t[test])]) for k, t in tasks.items()})
            advance()
    return results


def group_shortcut(sample: Sample, Z: Array) -> dict[str, Any] | None:
    """Leave-one-out accuracy at naming a row's group: from `Z`, from the usual features, and by
    naming the commonest."""
    if (data := sample.sequences) is None or data.groups is None:
        return None
    rows = sample.rng("shortcut").permutation(len(Z))[:1000]
    groups = data.groups[rows if data.steps is None else data.steps[rows, 0]]
    members = groups[:, None] == np.unique(groups)
    if not 1 < members.shape[1] <= len(rows) / 2:
        return None

    def accuracy(F: Matrix) -> float:
        K, shares = dense(F @ F.T).astype(np.float64), members.mean(axis=0)
        K += K.mean() - K.mean(axis=0) - K.mean(axis=1)[:, None]
        scores = tune_kernel(K / max(K.diagonal().mean(), 1e-12), members - shares).held_out
        return float(np.mean((scores + shares).argmax(axis=1) == members.argmax(axis=1)))

    return {
        "groups": members.shape[1],
        "embedding": accuracy(Z[rows]),
        "usual_features": accuracy(sample.rows[rows]),
        "chance": float(members.mean(axis=0).max()),
    }
