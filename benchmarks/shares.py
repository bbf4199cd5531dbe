"""Shares from 150 labels of the goal `count`: what a label is worth, and whether intervals hold.

Each run draws five batches from a pile whose labels are all known. It counts with the loop's quick
model, on texts' cached vectors. With --fit it runs `suggest` and `evaluate` in full instead.
A label's worth is the squared error of counting as many random labels, over ours. A width is over
that of Wilson's interval on those.
"""

import warnings
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from common import geometric_mean, hide, parser, show, table
from scipy.stats import binom
from texts import text_set

from contextures import ContextureClassifier, evaluate, suggest
from contextures.choosing.count_goal import CountGoal
from contextures.choosing.goal import LabelsSoFar
from contextures.core.labels import labels_for
from contextures.data.kinds import as_input
from contextures.encoders.pretrained import input_with_embedders, input_with_vectors
from contextures.encoders.resources import resources
from contextures.learning.tally import share_records
from contextures.predictors.settings import Settings
from contextures.targets.metrics import wilson

TABLES = ("adult", "satimage", "spambase")
TEXTS = ("trec", "sst2", "stackoverflow")
ROWS, BATCHES, BATCH = 3000, 5, 30
RARE = 0.05
#: The sizes of the segments, as shares of the pile. The last gets about three labels.
SEGMENTS = (0.5, 0.3, 0.12, 0.06, 0.02)
GOALS = {}


@cache
def pile(data, name):
    """Return the rows, their classes, and their segments, which follow a column or the length."""
    if name in TABLES:
        X, y = table(data, name, ROWS)
        levels = X.iloc[:, 0].to_numpy()
    else:
        texts, y = (each[:ROWS] for each in text_set(data, name))
        X, levels = pd.DataFrame({"text": texts}), [len(text) for text in texts]
    ranks = np.argsort(np.argsort(levels, kind="stable")) / len(y)
    return X, y.astype(str), np.searchsorted(np.cumsum(SEGMENTS), ranks, side="right")


def goal_of(data, name, seed):
    """The pile is prepared once, and the seed only moves the draws and the folds."""
    if name not in GOALS:
        rows = as_input(pile(data, name)[0])
        if name in TEXTS:
            embedded = input_with_vectors(input_with_embedders(rows, "auto")).table().embedded
            rows = as_input(np.asarray(embedded["text"].vectors))
        GOALS[name] = CountGoal(rows, np.zeros(0, int), Settings(0))
    object.__setattr__(GOALS[name].pool, "settings", Settings(seed))
    return GOALS[name]


def quick_run(data, name, seed):
    """Return the tally, and the rows that were asked about."""
    goal, y = goal_of(data, name, seed), pile(data, name)[1]
    so_far, drawn = LabelsSoFar.of(None), {}
    for _ in range(BATCHES):
        batch = goal.next_batch(so_far, BATCH, 0)
        drawn |= dict(zip(batch.random.tolist(), batch.chances, strict=True))
        labels = labels_for(hide(y, list(drawn)), "classification")
        so_far = replace(LabelsSoFar.of(labels), drawn=drawn)
    return goal.tally(so_far), labels


def quick_shares(tally, labels, segments):
    found = share_records(tally.means(), labels.target)
    asked, others = segments[labels.rows], np.delete(segments, labels.rows)
    for segment in range(len(SEGMENTS)):
        part = tally.part(asked == segment, others == segment, (others == segment).sum())
        found += share_records(part.means(), labels.target, "segment", str(segment))
    return pd.DataFrame(found)


def peer_shares(tally, labels):
    """ppi_py gets the same labels, predictions and weights."""
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    found = []
    for at, name in enumerate(labels.target.classes):
        asked, others = tally.asked, tally.unasked
        given = asked.truth[:, at], asked.predicted[:, at], others.predicted[:, at]
        low, high = np.ravel(ppi_mean_ci(*given, alpha=0.05, w=1 / asked.chances))
        (value,) = np.ravel(ppi_mean_pointestimate(*given, w=1 / asked.chances))
        found.append({"class": name, "segment": None, "value": value, "low": low, "high": high})
    return pd.DataFrame(found)


def full_run(data, name, seed):
    X, y, segments = pile(data, name)
    picks = None
    for _ in range(BATCHES):
        known = None if picks is None else hide(y, picks["row"])
        picks = pd.concat(
            [
                picks,
                suggest(X, known, BATCH, task="classification", random_state=seed, goal="count"),
            ]
        )
    model = ContextureClassifier(random_state=seed, fine_tune=False)
    by = pd.Series(segments, name="segment")
    return evaluate(model, X, hide(y, picks["row"]), random_rows=picks, by=by).shares


def with_truth(found, y, segments):
    """A class that no label has is not in the result. It counts as an estimate of 0."""
    found = found.assign(segment=found["segment"].fillna("all"))
    rows = {"all": y} | {str(at): y[segments == at] for at in range(len(SEGMENTS))}
    truth = pd.DataFrame(
        {"segment": segment, "class": name, "truth": np.mean(rows[segment] == name)}
        for segment in found["segment"].unique()
        for name in np.unique(y)
    )
    return truth.merge(found, how="left").fillna({"value": 0.0})


def scores(found):
    n_labels = BATCHES * BATCH
    whole = found[found["segment"] == "all"]
    of_counting = (whole["truth"] * (1 - whole["truth"])).sum() / n_labels * (1 - n_labels / ROWS)
    named = found.dropna(subset="low")
    covers = (named["low"] - 1e-9 <= named["truth"]) & (named["truth"] <= named["high"] + 1e-9)
    is_whole = named["segment"] == "all"
    widths = (named["high"] - named["low"])[is_whole]
    return pd.Series(
        {
            "worth": of_counting / ((whole["value"] - whole["truth"]) ** 2).sum(),
            "covers": covers[is_whole].mean(),
            "segments": covers[~is_whole].mean(),
            "rare classes": covers[is_whole & (named["truth"] < RARE)].mean(),
            "width": widths.sum() / sum(map(wilson_width, named["truth"][is_whole])),
            "classes unseen": whole["low"].isna().mean(),
        }
    )


def wilson_width(share):
    """Return its mean width on as many random labels."""
    n_labels = BATCHES * BATCH
    counts = np.arange(n_labels + 1)
    widths = [(each := wilson(count / n_labels, n_labels)).high - each.low for count in counts]
    return binom.pmf(counts, n_labels, share) @ widths


def scores_by_set(runs):
    results = pd.concat(runs, ignore_index=True)
    by_set = results.groupby("set", sort=False).apply(scores)
    by_set.loc["all"] = scores(results)
    by_set.loc["all", "worth"] = geometric_mean(by_set["worth"][:-1])
    return by_set


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=[*TABLES, *TEXTS])
    arguments.add_argument("--runs", type=int, default=50, help="for each set")
    arguments.add_argument("--fit", action="store_true")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    piles = {name: pile(given.data, name) for name in given.sets}
    ours, theirs = [], []
    with resources("cpu", None, 1):
        for seed, (name, (_, y, segments)) in product(range(given.runs), piles.items()):
            if given.fit:
                found = full_run(given.data, name, seed)
            else:
                run = quick_run(given.data, name, seed)
                found = quick_shares(*run, segments)
                theirs.append(with_truth(peer_shares(*run), y, segments).assign(set=name))
            ours.append(with_truth(found, y, segments).assign(set=name))
    by_set = scores_by_set(ours)
    show(by_set)
    if theirs:
        peer = scores_by_set(theirs)[["worth", "covers", "width"]].add_prefix("ppi_py: ")
        show(by_set.drop(columns="classes unseen").join(peer))


if __name__ == "__main__":
    main()
