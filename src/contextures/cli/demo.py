"""contextures demo"""

from pathlib import Path

from contextures.cli.fit import finish
from contextures.cli.options import Flag, Output, RunOptions
from contextures.cli.runs import check_run

_LABELS = 100


def demo(
    *, out: Output = Path("demo-run"), overwrite: Flag = False, run: RunOptions = RunOptions()
) -> None:
    """Run the main job on scikit-learn's 1,797 handwritten digits, with 100 of them labelled.

    Args:
        out: The folder for the model, the report and digits.csv.
        overwrite: Replace an existing run.
    """
    import numpy as np
    from sklearn.datasets import load_digits

    from contextures.estimators.base import as_seed
    from contextures.estimators.jobs import Job, fit_predictor
    from contextures.estimators.views import Clock

    check_run(out, overwrite, holds_model=True)
    X, truth = load_digits(return_X_y=True, as_frame=True)
    labelled = np.random.default_rng(as_seed(run.seed)).permutation(len(X)) < _LABELS
    y = truth.where(labelled)
    job = Job(None, None, Clock(), {"scale": False, "random_state": run.seed, **run.resources()})
    outcome = fit_predictor(job, X, y.to_numpy(), classify=True)
    hidden = outcome.model.score(X[~labelled], truth[~labelled])
    about = {"data": "digits.csv", "target": "digit", "group": None, "hidden_accuracy": hidden}

    def write_data(folder: Path) -> None:
        X.astype(int).assign(digit=y.astype("Int64")).to_csv(folder / "digits.csv", index=False)

    finish(outcome, out, run.json, about, write_data)
    if not run.json:
        print(
            f"On the {len(X) - _LABELS:,} digits whose labels were hidden, {hidden:.1%} are right."
        )
        print(f"Next: contextures predict {out} {out / 'digits.csv'} -o predictions.csv")
