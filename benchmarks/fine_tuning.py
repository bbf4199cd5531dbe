"""The default fit with torch, with its whole report, beside SetFit's figures in `setfit.csv`.

Both get the same rows and one thread, and are timed in processor seconds without their imports.
So the times compare only on the machine that ran `setfit_runs.py`.
"""

import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import geometric_mean, hide, parser, show
from setfit_runs import FIGURES
from texts import few_labels

import contextures.neural  # noqa: F401  (before the clock starts)
from contextures import ContextureClassifier, evaluate


def run(data, name, draw, fine_tune):
    """The time covers embedding with an empty cache, the fit, the report and the predictions."""
    texts, truth, n_labels = few_labels(data, name, draw)
    model = ContextureClassifier(n_jobs=1, random_state=0, fine_tune=fine_tune)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CONTEXTURES_CACHE"] = folder
        start = time.process_time()
        result = evaluate(model, list(texts), hide(truth, np.arange(n_labels)))
        result.save(Path(folder, "run"))
        predicted = result.model.predict(list(texts[n_labels:]))
        seconds = time.process_time() - start
    return {
        "our error": np.mean(predicted != truth[n_labels:]),
        "our seconds": seconds,
        "error in the report": 1 - result.summary["evaluation"]["scores"]["model"]["value"],
        "tuned weight": result.summary["fine_tuning"]["weight"] or 0.0,
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, nargs="+", help="by default, all of SetFit's")
    arguments.add_argument("--frozen", action="store_true", help="fit without fine-tuning")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    runs = []
    for theirs in pd.read_csv(FIGURES).to_dict("records"):
        if given.draws is None or theirs["draw"] in given.draws:
            ours = run(given.data, theirs["set"], theirs["draw"], False if given.frozen else None)
            runs.append(theirs | ours)
            print(runs[-1], flush=True)
    means = pd.DataFrame(runs).drop(columns="draw").groupby("set").mean()
    show(means.assign(**{"ratio of seconds": means["our seconds"] / means["seconds"]}))
    errors = pd.DataFrame({"SetFit": means["error"], "ours": means["our error"]})
    errors["ratio"] = errors["ours"] / errors["SetFit"]
    errors.loc["geometric mean", "ratio"] = geometric_mean(errors["ratio"])
    show(errors)


if __name__ == "__main__":
    main()
