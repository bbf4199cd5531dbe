"""Finding the rare rows: the rows read beside ASReview's default, the rule to stop, and the speed.

Both sides start from the same relevant and irrelevant row, and read batches of the same sizes.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from common import geometric_mean, parser, show, table
from scipy.stats import hypergeom
from texts import text_set

from contextures import suggest
from contextures.choosing.find_goal import FindAim
from contextures.choosing.goal import LabelsSoFar
from contextures.choosing.search import Search
from contextures.core.labels import read_labels
from contextures.data.kinds import as_input
from contextures.data.labels.turns import Turn
from contextures.encoders.on_demand import on_demand
from contextures.encoders.pretrained import input_with_embedders
from contextures.encoders.resources import resources
from contextures.predictors.settings import Settings

RECALL = 0.95
#: The ranker's constants were chosen on these and on some other sets, but not on OTHERS.
SCREENING = ("ace_inhibitors", "nagtegaal", "opioids", "radjenovic")
OTHERS = {
    "trec": None,
    "long_bbc": "tech",
    "guesses_sms_rules": "spam",
    "pendigits": 1,
    "splice": None,
}
MOST_RELEVANT, MOST_OTHERS = 50, 2000


def screening_set(data, name):
    frame = pd.read_csv(data / "answers" / f"screening_{name}.csv.gz", keep_default_na=False)
    return frame[["text"]], frame["label"].to_numpy() == 1


def other_set(data, name):
    """One class, by default the smallest, made rare."""
    if name == "trec":
        texts, classes = text_set(data, name)
        X = pd.DataFrame({"text": texts})
    elif name in ("pendigits", "splice"):
        X, classes = table(data, name)
    else:
        frame = pd.read_csv(data / "answers" / f"{name}.csv.gz", keep_default_na=False)
        X, classes = frame[["text"]], frame["label"].to_numpy()
    is_sought = classes == (OTHERS[name] or pd.Series(classes).value_counts().index[-1])
    kept = [np.flatnonzero(is_sought)[:MOST_RELEVANT], np.flatnonzero(~is_sought)[:MOST_OTHERS]]
    rows = np.sort(np.concatenate(kept))
    return X.iloc[rows].reset_index(drop=True), is_sought[rows]


def batch_size(n_read):
    return max(10, n_read // 10)


def first_rows(truth, seed):
    rng = np.random.default_rng(seed)
    return [rng.choice(np.flatnonzero(truth)), rng.choice(np.flatnonzero(~truth))]


def goal_for(X, pretrained):
    data = on_demand(input_with_embedders(as_input(X), pretrained))
    return FindAim("1", RECALL).goal(data, np.zeros(0, int), Settings(0))


def so_far(read, truth, n_given=2):
    y = np.full(len(truth), np.nan)
    y[read] = truth[read]
    turns = [(row, Turn(at + 1, len(truth), 1, "1")) for at, row in enumerate(read)]
    return replace(LabelsSoFar.of(read_labels(y, True)), trail=tuple(turns[n_given:]))


def our_order(goal, truth, seed):
    """Once all are found, the order of the others plays no part."""
    read = first_rows(truth, seed)
    while truth[read].sum() < truth.sum():
        batch = goal.next_batch(so_far(read, truth), 0, batch_size(len(read)))
        read += batch.informative.tolist()
    return np.concatenate([read, np.setdiff1d(np.arange(len(truth)), read)]).astype(int)


def asreview_orders(X, truth, seeds):
    from asreview import ActiveLearningCycle
    from asreview.models.models import get_ai_config

    cycle = ActiveLearningCycle.from_meta(get_ai_config()["value"])
    features = cycle.transform(pd.DataFrame({"title": "", "abstract": X["text"]}))
    for seed in seeds:
        read = first_rows(truth, seed)
        while truth[read].sum() < RECALL * truth.sum():
            cycle.fit(features[read], truth[read].astype(int))
            unread = np.setdiff1d(np.arange(len(truth)), read)
            read += unread[cycle.rank(features[unread])[: batch_size(len(read))]].tolist()
        yield np.array(read)


def rows_to_recall(order, truth):
    return int(np.argmax(np.cumsum(truth[order]) >= RECALL * truth.sum())) + 1


def looks(order, truth):
    """A rule is readiest to stop just before a find, and otherwise asked after every tenth row."""
    before_finds = np.flatnonzero(truth[order])
    return np.union1d(before_finds[before_finds > 2], [*range(10, len(order), 10), len(order)])


def our_stop(order, truth):
    """Return the rows read, and whether the bound on those left held at every look until then."""
    has_held = True
    for n_read in looks(order, truth):
        read = order[:n_read]
        turns = {row: Turn(at + 1, len(order), 1, "1") for at, row in enumerate(read) if at > 1}
        search = Search("1", len(order), read[truth[read]], read[~truth[read]], read[:0], turns)
        highest_total = len(search.relevant) + search.most_unread(RECALL)
        has_held &= highest_total >= truth.sum()
        if len(search.relevant) >= RECALL * highest_total - 1e-9:
            break
    return n_read, has_held


def hypergeometric_stop(order, truth):
    """Callaghan and Müller-Hansen's rule: the least p-value of all last stretches is under 5%."""
    for n_read in looks(order, truth):
        finds = np.flatnonzero(truth[order[:n_read]])
        later = np.arange(len(finds))
        starts = finds[::-1] + 1
        n_missed = int(len(finds) / RECALL + 1e-9) + 1 - len(finds)
        if n_missed > len(order) - n_read:
            break
        if (
            hypergeom.cdf(later, len(order) - starts, n_missed + later, n_read - starts).min()
            < 0.05
        ):
            break
    return n_read


def stopping(orders, truth):
    ours, have_held = zip(*(our_stop(order, truth) for order in orders), strict=True)
    theirs = [hypergeometric_stop(order, truth) for order in orders]
    figures = {"bound held": np.mean(have_held)}
    for name, stops in {"ours": ours, "hypergeometric": theirs}.items():
        recalls = (
            np.array([truth[o[:n]].sum() for o, n in zip(orders, stops, strict=True)]) / truth.sum()
        )
        figures[f"{name}: read"] = np.mean(stops) / len(truth)
        figures[f"{name}: reached"] = np.mean(recalls >= RECALL)
    return figures


def searches(data, names, read_set, runs, model):
    found, stopped = {}, {}
    for name in names:
        X, truth = read_set(data, name)
        goal = goal_for(X, model)
        orders = [our_order(goal, truth, seed) for seed in range(runs)]
        ours = np.mean([rows_to_recall(order, truth) for order in orders])
        theirs = np.nan
        if "text" in X:
            theirs = np.mean(
                [rows_to_recall(o, truth) for o in asreview_orders(X, truth, range(runs))]
            )
        found[name] = {
            "rows": len(truth),
            "relevant": truth.sum(),
            "ours": ours,
            "ASReview": theirs,
            "ratio": ours / theirs,
        }
        stopped[name] = stopping(orders, truth)
    found, stopped = pd.DataFrame(found).T, pd.DataFrame(stopped).T
    show(stopped)
    found["read at our stop"] = stopped["ours: read"]
    found["reached the recall"] = stopped["ours: reached"]
    overall = found.iloc[:, -2:].mean()
    overall["ratio"] = geometric_mean(found["ratio"].dropna())
    found.loc["all"] = overall
    show(found)


def by_chance(runs, n_rows=400):
    """The worst ranking that the rule allows."""
    figures = {}
    for total in (15, 50, 100):
        truth = np.arange(n_rows) < total
        orders = []
        for seed in range(runs):
            given = first_rows(truth, seed)
            others = np.random.default_rng([seed, 1]).permutation(
                np.delete(np.arange(n_rows), given)
            )
            orders.append(np.concatenate([given, others]))
        figures[total] = stopping(orders, truth)
    show(pd.DataFrame(figures).T)


def processor_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(runs, n_rows=1_000_000, width=384):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, width), np.float32)
    truth = rng.random(n_rows) < 0.001
    X[truth, :40] += 0.7
    goal, weights = goal_for(X, None), X[0].copy()
    figures = {}
    for n_read in (20, 200, 2000):
        read = [*np.flatnonzero(truth)[: n_read // 5], *np.flatnonzero(~truth)[: n_read * 4 // 5]]
        labels = so_far(read, truth)
        y = np.where(np.isin(np.arange(n_rows), read), truth, np.nan)
        work = {
            "one pass": lambda: X @ weights,
            "a batch": lambda labels=labels: goal.next_batch(labels, 0, 20),
            "all of suggest": lambda y=y: suggest(X, y, find=1, n_jobs=1),
        }
        seconds = [
            {name: processor_seconds(each) for name, each in work.items()} for _ in range(runs)
        ]
        figures[n_read] = pd.DataFrame(seconds).median()
    show(pd.DataFrame(figures).T)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["screening", "others", "chance", "speed"])
    arguments.add_argument("--runs", type=int, default=5)
    arguments.add_argument("--model", default="auto")
    given = arguments.parse_args()
    with resources("cpu", None, 1):
        if given.part == "screening":
            searches(given.data, SCREENING, screening_set, given.runs, given.model)
        elif given.part == "others":
            searches(given.data, OTHERS, other_set, given.runs, given.model)
        else:
            {"chance": by_chance, "speed": speed}[given.part](given.runs)
