"""Whether the report's verdicts, intervals, warnings and forecasts are true.

Truth is the saved model's score on the rows whose labels were hidden.
"""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, hide, parser, show, table, table_names
from joblib import Memory, Parallel, delayed
from sklearn.base import clone
from sklearn.datasets import load_digits

from contextures import ContextureClassifier, ContextureRegressor, evaluate
from contextures.predictors.examples import Examples
from contextures.predictors.methods import Baselines
from contextures.predictors.prepare import prepare
from contextures.predictors.settings import Settings
from contextures.runtime.notices import UNDERMINING

N_LABELS = 100
ROWS = 4000


def shuffled(data, name, seed):
    if name not in ("digits", "usps"):
        return table(data, name, ROWS, seed)
    X, y = load_digits(return_X_y=True)
    if name == "usps":
        archive = np.load(data / "images" / "usps.npz")
        X, y = archive["images"].reshape(len(archive["labels"]), -1), archive["labels"]
    order = np.random.default_rng(seed).permutation(len(y))[:ROWS]
    return X[order], y[order]


def estimator(name, seed):
    return (ContextureRegressor if name in REGRESSION else ContextureClassifier)(random_state=seed)


def error(name, truth, predicted):
    """The RMSE, or the error rate."""
    if name in REGRESSION:
        return float(np.sqrt(np.mean((predicted - truth) ** 2)))
    return float(np.mean(predicted != truth))


def baseline_predictions(model, X, y, hidden):
    """Fit the report's own baselines on all the labels."""
    settings = Settings.of(model)
    problem = prepare(Examples.of(X, y, None, model.task, settings), settings)
    for method in ("linear", "trees"):
        fitted = Baselines(problem, 0).fit(method, np.arange(len(problem.labels)))
        outputs = fitted.scaling.preparation.apply(fitted.function, hidden, method)
        yield method, problem.labels.target.decode(outputs)


def draw(data, name, seed, labels="true", with_truths=True):
    """Return a report's summary, and the true errors of what it speaks of."""
    warnings.simplefilter("ignore")
    X, y = shuffled(data, name, seed)
    if labels == "random":
        y = np.random.default_rng(seed).permutation(y)
    known = hide(y, np.arange(N_LABELS))
    result = evaluate(estimator(name, seed), X, known)
    model = result.model
    hidden, truth = X[N_LABELS:], y[N_LABELS:]
    errors = {"model": error(name, truth, model.predict(hidden))}
    if with_truths:
        for method, predicted in baseline_predictions(model, X, known, hidden):
            errors[method] = error(name, truth, predicted)
        alone = clone(model).fit(X[:N_LABELS], y[:N_LABELS])
        errors["labelled_only"] = error(name, truth, alone.predict(hidden))
        n_more = 4 * N_LABELS
        later = clone(model).fit(X, hide(y, np.arange(n_more)))
        errors["later"] = error(name, y[n_more:], later.predict(X[n_more:]))
    return {"set": name, "summary": result.summary, "errors": errors}


def verdicts(found):
    return {key: answer["verdict"] for key, answer in found["summary"]["answers"].items()}


def false_verdicts(found):
    """For each answer, whether it is firm although the true gain is zero or opposite."""
    errors = found["errors"]
    if "linear" not in errors:  # the labels are random, so every true gain is zero
        return {key: verdict in ("better", "worse") for key, verdict in verdicts(found).items()}
    rivals = {
        "baselines": min(errors["linear"], errors["trees"]),
        "unlabelled": errors["labelled_only"],
    }
    signs = {"better": 1, "worse": -1}
    return {
        key: verdict in signs and signs[verdict] * (rivals[key] - errors["model"]) <= 0
        for key, verdict in verdicts(found).items()
    }


def interval_quality(estimates, truths):
    """Return the coverage, and the median width over that of the central 95% of the misses.

    Both widths are taken relative to the truth, so that sets in different units can be pooled.
    """
    frame, truths = pd.DataFrame(estimates), np.array(truths)
    misses = frame["value"] / truths - 1
    widths = (frame["high"] - frame["low"]) / truths
    return {
        "draws": len(truths),
        "covers": ((frame["low"] <= truths) & (truths <= frame["high"])).mean(),
        "width ratio": widths.median() / np.ptp(misses.quantile([0.025, 0.975])),
        "median miss": misses.abs().median(),
    }


def error_now(summary):
    score = summary["evaluation"]["scores"]["model"]
    if summary["task"] == "regression":
        return score
    return {"value": 1 - score["value"], "low": 1 - score["high"], "high": 1 - score["low"]}


def tables(given, run):
    found = run((name, seed) for name in table_names(given.data) for seed in given.seeds)
    summaries = [each["summary"] for each in found]
    forecasts = [each["learning_curve"]["forecast"][-1]["error"] for each in summaries]
    quality = {
        "score": interval_quality(map(error_now, summaries), [e["errors"]["model"] for e in found]),
        "forecast": interval_quality(forecasts, [each["errors"]["later"] for each in found]),
    }
    show(pd.DataFrame(quality).T)
    show(pd.DataFrame(map(verdicts, found)).apply(pd.Series.value_counts))
    alarms = [[notice["code"] for notice in each["notices"]] for each in summaries]
    are_false = pd.DataFrame(map(false_verdicts, found))
    events = {
        "The score's 95% interval covers": quality["score"]["covers"],
        "That of the forecast for 4× the labels covers": quality["forecast"]["covers"],
        "The forecast's median miss, over the truth": quality["forecast"]["median miss"],
        "A firm verdict on the baselines is false": are_false["baselines"].mean(),
        "A firm verdict on the unlabelled rows is false": are_false["unlabelled"].mean(),
        "An alarm on clean data": np.mean([bool(set(each) & set(ALARMS)) for each in alarms]),
    }
    show(pd.DataFrame({f"of {len(found)} draws": events}), digits=2)


def random_labels(given, run):
    names = table_names(given.data)
    found = run((name, seed, "random", False) for name in names for seed in given.seeds[:2])
    print(len(found), "draws. Firm:", pd.DataFrame(map(false_verdicts, found)).mean().to_dict())


def power(given, run):
    names = ("digits", "usps", "pendigits")
    found = run((name, seed, "true", False) for name in names for seed in range(given.draws))
    are_better = pd.DataFrame(map(verdicts, found), [each["set"] for each in found]) == "better"
    show(are_better.groupby(level=0).mean())


ALARMS = (*UNDERMINING, "near_copies")


def main():
    studies = {study.__name__: study for study in (tables, random_labels, power)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=studies, default=studies)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments.add_argument("--draws", type=int, default=20, help="of each set, for power")
    arguments.add_argument("--cache", help="a folder in which to keep each draw's results")
    given = arguments.parse_args()
    cached = Memory(given.cache, verbose=0).cache(draw)

    def run(jobs):
        return Parallel(-1)(delayed(cached)(given.data, *job) for job in jobs)

    for name in given.only:
        studies[name](given, run)


if __name__ == "__main__":
    main()
