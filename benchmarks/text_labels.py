"""The default model's error rate on text with few labels, beside tuned logistic regression."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import geometric_mean, hide, parser, show
from joblib import Memory, Parallel, delayed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from texts import LABELS, MINILM, ROWS, text_set

from contextures import ContextureClassifier
from contextures.neural import Pretrained


def labelled_rows(name, seed):
    return np.split(np.random.default_rng(seed).permutation(ROWS), [LABELS[name]])


def logistic_error(X, y, known, rest):
    """Five folds tune the penalty. The rows are put in the labelled ones' span, for speed."""
    gram = X @ X[known].T
    gram = gram.toarray() if sp.issparse(gram) else gram
    values, vectors = np.linalg.eigh(gram[known])
    kept = values > 1e-6 * values[-1]
    Z = gram @ (vectors[:, kept] / np.sqrt(values[kept]))
    search = GridSearchCV(LogisticRegression(max_iter=300), {"C": [1, 10, 100, 1000]}, cv=KFold(5))
    return 1 - search.fit(Z[known], y[known]).score(Z[rest], y[rest])


def peer_errors(data, name, seed):
    texts, y = text_set(data, name)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    grams = sp.hstack([words, characters.fit_transform(texts)], "csr") / np.sqrt(2)
    vectors = Pretrained(MINILM).transform(list(texts)).astype(float)
    versions = {
        "TF-IDF of words": words,
        "TF-IDF with characters": grams,
        "MiniLM": vectors,
        "both": sp.hstack([sp.csr_array(vectors), grams], "csr"),
    }
    split = labelled_rows(name, seed)
    return {key: logistic_error(X, y.astype(str), *split) for key, X in versions.items()}


def run(data, name, seed, cache):
    warnings.simplefilter("ignore")
    texts, y = text_set(data, name)
    known, rest = labelled_rows(name, seed)
    errors = Memory(cache, verbose=0).cache(peer_errors)(data, name, seed)
    for key, pretrained in (("ours", None), ("ours with MiniLM", "auto")):
        model = ContextureClassifier(pretrained=pretrained, fine_tune=False, random_state=seed)
        model.fit(list(texts), hide(y, known))
        errors[key] = 1 - model.score(list(texts[rest]), y[rest])
    return {"set": name, **errors}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments.add_argument("--cache", help="a folder in which to keep the baselines' errors")
    given = arguments.parse_args()
    jobs = [delayed(run)(given.data, n, seed, given.cache) for n in LABELS for seed in given.seeds]
    errors = pd.DataFrame(Parallel(-1)(jobs)).groupby("set").mean()
    counted = errors[["TF-IDF of words", "TF-IDF with characters"]].min(axis=1)
    best = np.minimum(counted, errors[["MiniLM", "both"]].min(axis=1))
    found = pd.DataFrame(
        {
            "TF-IDF": counted,
            "ours, no model": errors["ours"],
            "ratio, no model": errors["ours"] / counted,
            "best with MiniLM": best,
            "ours": errors["ours with MiniLM"],
            "ratio": errors["ours with MiniLM"] / best,
        }
    )
    found.loc["geometric mean"] = found.filter(like="ratio").agg(geometric_mean)
    show(errors)
    show(found)


if __name__ == "__main__":
    main()
