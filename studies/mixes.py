"""Each mix against its parts, and against the tree teacher alone, under one probe.

Each table gives 1,500 rows, 300 of them labelled. Every encoder has 64 components, weighted by
their singular values, and the same ridge probe. Errors are test MSE over the tree teacher's.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import RidgeCV

from contextures import Concatenation, ContextEncoder, ContextureClassifier, ContextureRegressor
from contextures.contexts import (
    ConvexCombination,
    Convolution,
    LearnedMetric,
    Neighbors,
    TreeTeacher,
)

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import REGRESSION, geometric_mean, hide, parser, show, table, table_names

PARTS = {"trees": TreeTeacher(), "metric": LearnedMetric(), "neighbors": Neighbors(25)}
ALL = list(PARTS.values())
ENCODERS = {
    **{name: ContextEncoder(part) for name, part in PARTS.items()},
    "convolve(neighbors,trees)": ContextEncoder(Convolution([ALL[2], ALL[0]])),
    "convolve(metric,trees)": ContextEncoder(Convolution([ALL[1], ALL[0]])),
    "convex of the three": ContextEncoder(ConvexCombination(ALL)),
    "minimax of the three": ContextEncoder(ConvexCombination(ALL, "minimax")),
    "concat of the three": Concatenation(ALL),
}


def measure(data, name):
    warnings.simplefilter("ignore")
    frame, y = table(data, name, 1500)
    hidden, errors = hide(y, np.arange(300)), {}
    if name in REGRESSION:
        Y, hidden = y[:, None].astype(float), hidden.astype(float) + 0.5  # never read as classes
        fit = ContextureRegressor(random_state=0).fit(frame, hidden).predict(frame)[:, None] - 0.5
    else:
        Y = (y[:, None] == np.unique(y[:300])).astype(float)
        fit = ContextureClassifier(random_state=0).fit(frame, hidden).predict_proba(frame)
    for label, encoder in ENCODERS.items():
        Z = encoder.set_params(random_state=0).fit_transform(frame, hidden)
        Z *= encoder.spectrum_.singular_values
        probe = RidgeCV(np.logspace(-2, 4, 13)).fit(Z[:300], Y[:300])
        errors[label] = np.mean((probe.predict(Z[300:]).reshape(Y[300:].shape) - Y[300:]) ** 2)
    return errors | {"the default fit, with its own probes": np.mean((fit[300:] - Y[300:]) ** 2)}


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    errors = pd.DataFrame(Parallel(-1)(delayed(measure)(data, name) for name in table_names(data)))
    best_part = errors[list(PARTS)].min(axis=1)
    summary = {
        "over trees alone": errors.div(errors["trees"], axis=0).agg(geometric_mean),
        "over the best part in hindsight": errors.div(best_part, axis=0).agg(geometric_mean),
        "tables where it beats trees": errors.lt(errors["trees"], axis=0).sum(),
    }
    show(pd.DataFrame(summary).rename_axis("encoder"))
