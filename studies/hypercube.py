"""Trace gap and probe error against unlabelled rows, labels and κ, where the truth is known.

X is uniform on {±1}^10, and A hides each coordinate with probability α. The parity on a set S has
the eigenvalue (1 − α)^|S|, and κ² = (2 − α)^10. The encoder has 10 components and sees only a
sample's joint table; the task is the coordinates' sum with noise of deviation 0.5. Gaps and errors
are exact, on all 1,024 points, and are means of 5 draws.
"""

import itertools
import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.linear_model import RidgeCV

from contextures import ContextEncoder
from contextures.contexts import Joint
from contextures.diagnostics import complexity, post_hoc_spectrum, trace_gap

D = 10
CUBE = np.array(list(itertools.product([-1.0, 1.0], repeat=D)))
TASK = CUBE.sum(axis=1) / np.sqrt(D)


def masking(alpha):
    table = sp.csr_array([[1.0]])
    for _ in range(D):
        table = sp.kron(table, [[1 - alpha, 0, alpha], [0, 1 - alpha, alpha]], format="csr")
    return table


def measure(alpha, n_rows, seed):
    rng, table = np.random.default_rng(seed), masking(alpha)
    drawn = rng.integers(len(CUBE), size=n_rows)
    Z = ContextEncoder(Joint(table[drawn]), D, random_state=seed).fit(CUBE[drawn]).transform(CUBE)
    true = np.sqrt([1 - alpha] * D + [(1 - alpha) ** 2])
    gap = trace_gap(post_hoc_spectrum(Z, Joint(table), CUBE), true)
    found = {"α": alpha, "rows": n_rows, "gap over its least": gap / true[-1] ** 2}
    for n_labels in (20, 80, 320):
        known = rng.integers(len(CUBE), size=n_labels)
        y = TASK[known] + 0.5 * rng.normal(size=n_labels)
        probe = RidgeCV(np.logspace(-2, 2, 9)).fit(Z[known], y)
        found[f"error, {n_labels} labels"] = np.mean((probe.predict(Z) - TASK) ** 2)
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    settings = itertools.product((0.1, 0.4, 0.8), (50, 200, 800, 3200), range(5))
    means = pd.DataFrame([measure(*setting) for setting in settings]).groupby(["α", "rows"]).mean()
    kappa = {alpha: complexity(Joint(masking(alpha)), CUBE).kappa for alpha in (0.1, 0.4, 0.8)}
    means.insert(0, "κ", means.index.get_level_values("α").map(kappa))
    print(means.round(3).to_string())
