"""The default model's F1 scores on texts with several tags, beside logistic regression on MiniLM.

Each peer has its penalty and one threshold tuned in five folds, or else keeps the threshold 0.5.
"""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from common import geometric_mean, parser, show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from texts import MINILM

from contextures import ContextureTagger, evaluate
from contextures.neural import Pretrained

SETS = ("goemotions", "nlupp")
STRENGTHS = (3, 30, 300)
THRESHOLDS = np.linspace(0.05, 0.6, 12)


def tag_set(data, name):
    """The texts, and a column of 0s and 1s for each tag."""
    frame = pd.read_csv(data / "answers" / f"multilabel_{name}.csv.gz", keep_default_na=False)
    return frame["text"].to_numpy(object), frame["labels"].str.get_dummies(";")


def scores(truth, answers):
    return {
        f"{average}-F1": f1_score(truth, answers, average=average, zero_division=0)
        for average in ("micro", "macro")
    }


def logistic_answers(vectors, marks, known, rest):
    """The rows are put in the labelled ones' span, for speed."""
    vectors = vectors @ np.linalg.svd(vectors[known], full_matrices=False)[2].T
    tried = []
    for strength in STRENGTHS:
        model = OneVsRestClassifier(LogisticRegression(C=strength, max_iter=300))
        held_out = cross_val_predict(
            model, vectors[known], marks[known], cv=KFold(5), method="predict_proba"
        )
        tried += [
            (scores(marks[known], held_out >= cut)["micro-F1"], cut, model) for cut in THRESHOLDS
        ]
    _, cut, model = max(tried, key=lambda each: each[0])
    chances = model.fit(vectors[known], marks[known]).predict_proba(vectors[rest])
    return {"logistic regression": chances >= cut, "the same at 0.5": chances >= 0.5}


def run(data, name, seed, n_labels, is_tested):
    texts, frame = tag_set(data, name)
    marks = frame.to_numpy()
    known, rest = np.split(np.random.default_rng(seed).permutation(len(texts)), [n_labels])
    vectors = Pretrained(MINILM).transform(list(texts)).astype(float)
    answers = logistic_answers(vectors, marks, known, rest)
    seen = frame.columns[marks[known].any(axis=0)]  # no method is told of the other tags
    y = frame[seen].iloc[known].reindex(frame.index)
    model, record = ContextureTagger(random_state=seed), {}
    if is_tested:
        result = evaluate(model, list(texts), y)
        model, record = result.model, result.summary["evaluation"]["scores"]["model"]
    else:
        model.fit(list(texts), y)
    unnamed = ContextureTagger(random_state=seed).fit(list(texts), y.to_numpy())
    for method, each in (("ours", model), ("ours without the tags' names", unnamed)):
        given = pd.DataFrame(each.predict(list(texts[rest])), columns=seen)
        answers[method] = given.reindex(columns=frame.columns, fill_value=0)
    found = {method: scores(marks[rest], each) for method, each in answers.items()}
    if record:
        found["ours"]["its test said"] = record["value"]
        found["ours"]["covered"] = float(
            record["low"] <= found["ours"]["micro-F1"] <= record["high"]
        )
    return [{"set": name, "method": method, **each} for method, each in found.items()]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12, 13, 14])
    arguments.add_argument("--labels", type=int, default=200)
    arguments.add_argument("--test", action="store_true", help="also check the model's own test")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for seed, name in product(given.seeds, SETS):
        found = run(given.data, name, seed, given.labels, given.test)
        print(seed, found, file=sys.stderr)
        rows += found
    means = pd.DataFrame(rows).groupby(["set", "method"]).mean()
    errors = 1 - means["micro-F1"]
    means["error ratio"] = errors / errors.xs("logistic regression", level="method")
    show(means)
    found = means["micro-F1"].unstack()[["logistic regression", "ours"]]
    found["ratio of 1 − F1"] = means["error ratio"].xs("ours", level="method")
    found.loc["geometric mean", "ratio of 1 − F1"] = geometric_mean(found["ratio of 1 − F1"])
    show(found)


if __name__ == "__main__":
    main()
