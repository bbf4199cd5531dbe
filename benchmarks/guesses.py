"""What cheap guesses add to 100 true labels, whether promises hold with them, and their choice."""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, error, geometric_mean, hide, parser, show, standardised, table

from contextures import ContextureClassifier, ContextureRegressor, evaluate, suggest

REAL = ["climate_stance", "politeness", "sms_rules"]
TABLES = ["magic_telescope", "pendigits", "diamonds", "kin8nm"]
ROWS = 3000
LABELS = 100
ACCURACY, COVERAGE = 0.85, 0.9


def with_guesses(data, name, seed):
    """The rows, the truth, and each kind of guesses, with None where there is none."""
    rng = np.random.default_rng([seed, 1])
    if name in REAL:
        frame = pd.read_csv(data / "answers" / f"guesses_{name}.csv.gz", keep_default_na=False)
        X, truth = frame[["text"]], frame["label"].to_numpy(object)
        kinds = {"real": np.where(frame["guess"] == "", None, frame["guess"].to_numpy(object))}
    else:
        X, truth = table(data, name, ROWS)
        kinds = planted(name, standardised(X), truth, rng)
    return X, truth, kinds | {"useless": rng.permutation(next(iter(kinds.values())))}


def planted(name, X, truth, rng):
    """Noisy guesses err at random, and weak ones mostly. Biased ones err on one side."""
    side = X @ rng.normal(size=X.shape[1])
    is_blind = side > np.quantile(side, 2 / 3)
    if name in REGRESSION:
        noise = truth.std() * rng.normal(size=len(truth))
        biased = 0.6 * truth + truth.std() * is_blind + 0.3 * noise
        return {"noisy": truth + 0.7 * noise, "weak": truth + 3 * noise, "biased": biased}
    luck, others = rng.random(len(truth)), rng.permutation(truth)
    return {
        "noisy": np.where(luck < 0.4, others, truth),
        "weak": np.where(luck < 0.8, others, truth),
        "biased": np.where(luck < np.where(is_blind, 0.7, 0.1), min(truth), truth),
    }


def estimator(name, seed):
    kind = ContextureRegressor if name in REGRESSION else ContextureClassifier
    return kind(fine_tune=False, random_state=seed)


def split(truth, seed):
    return np.split(np.random.default_rng([seed, 2]).permutation(len(truth)), [LABELS])


def errors(data, name, seed):
    X, truth, kinds = with_guesses(data, name, seed)
    known, rest = split(truth, seed)
    y = hide(truth, known)
    alone = estimator(name, seed).fit(X, y).predict(X.iloc[rest])
    for kind, guess in kinds.items():
        model = estimator(name, seed).fit(X, y, guess=guess)
        answers = {
            "guesses": np.where(pd.isna(guess), pd.Series(truth[known]).mode()[0], guess)[rest],
            "labels": alone,
            "both": model.predict(X.iloc[rest], guess=guess[rest]),
            "both, no guess": model.predict(X.iloc[rest]),
        }
        found = {key: error(name, truth[rest], each) for key, each in answers.items()}
        yield {"guessed": kind, "set": name, **found}


def show_errors(runs):
    means = runs.groupby(["guessed", "set"]).mean()
    means["over the better"] = means["both"] / means[["guesses", "labels"]].min(axis=1)
    means["no guess, over labels"] = means["both, no guess"] / means["labels"]
    show(means.iloc[:, -2:].groupby("guessed").agg(geometric_mean))
    show(means.iloc[:, :-1])


def promises(data, name, seed):
    """Where a model of the labels errs, the guesser gives up more often."""
    X, truth, kinds = with_guesses(data, name, seed)
    known, rest = split(truth, seed)
    guess = next(iter(kinds.values()))
    if name in TABLES:
        rough = estimator(name, seed).fit(X[:LABELS], truth[:LABELS]).predict(X)
        misses = abs(rough - truth) if name in REGRESSION else 1.0 * (rough != truth)
        chance = np.where(misses > misses.mean(), 0.5, 0.2)
        guess = np.where(np.random.default_rng(seed).random(len(X)) < chance, None, guess)
    result = evaluate(estimator(name, seed), X, hide(truth, known), guess=guess)
    given, empty = rest[~pd.isna(guess[rest])], rest[pd.isna(guess[rest])]
    score, miss = result.summary["guesses"]["score"], error(name, truth[given], guess[given])
    true_score = np.sqrt(miss) if name in REGRESSION else 1 - miss
    found = {"guesses' interval holds": score["low"] <= true_score <= score["high"]}
    cases = {"guess": (given, guess[given]), "empty": (empty, guess[empty]), "none": (rest, None)}
    for case, (rows, own) in cases.items():
        if result.summary["withheld"] or not len(rows):
            continue
        if name in REGRESSION:
            low, high = result.model.predict_interval(X.iloc[rows], COVERAGE, own).T
            found[f"{case}: covered"] = np.mean((low <= truth[rows]) & (truth[rows] <= high))
            continue
        is_sure = result.model.predict_sure(X.iloc[rows], ACCURACY, own)
        is_right = result.model.predict(X.iloc[rows], guess=own) == truth[rows]
        found[f"{case}: sure"] = is_sure.mean()
        found[f"{case}: kept"] = is_right[is_sure].sum() >= ACCURACY * is_sure.sum()
    yield {"set": name, **found}


def choosing(data, name, seed):
    """Both fits use the guesses. Only the choice of their 60 labels differs."""
    X, truth, kinds = with_guesses(data, name, seed)
    guess, found = kinds.get("real", kinds.get("biased")), {}
    for way, for_choice in (("chosen without", None), ("chosen with", guess)):
        known = []
        for _ in range(3):
            picks = suggest(X, hide(truth, known), 20, 0, random_state=seed, guess=for_choice)
            known += picks["row"].tolist()
        model = estimator(name, seed).fit(X, hide(truth, known), guess=guess)
        found[way] = error(name, truth, model.predict(X, guess=guess))
    yield {"set": name, **found}


def main():
    studies = {each.__name__: each for each in (errors, promises, choosing)}
    arguments = parser(__doc__)
    arguments.add_argument("study", nargs="?", choices=studies, default="errors")
    arguments.add_argument("--sets", nargs="+", default=REAL + TABLES)
    arguments.add_argument("--draws", type=int, default=5)
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    runs = pd.DataFrame(
        run
        for name in given.sets
        for seed in range(given.draws)
        for run in studies[given.study](given.data, name, seed)
    )
    if given.study == "errors":
        show_errors(runs)
    else:
        show(runs.set_index("set").astype(float).groupby("set").mean())


if __name__ == "__main__":
    main()
