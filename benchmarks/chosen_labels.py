"""The default model's error with labels from `suggest`, over its error with as many random ones.

Labels come in five batches from a pool, and the model is scored on rows outside that pool.
"""

import warnings

import numpy as np
import pandas as pd
from common import REGRESSION, error, geometric_mean, hide, mnist, parser, show, table, table_names
from joblib import Memory, Parallel, delayed
from texts import LABELS, MINILM, text_set

from contextures import ContextureClassifier, ContextureRegressor, suggest

BATCHES = 5
POOL = 2000
EMBEDDINGS = (*LABELS, "usps", "mnist", "cifar10")


def embedded_images(data):
    from contextures.neural import Pretrained

    archive = np.load(data / "images" / "cifar10.npz")
    return Pretrained("facebook/dinov2-small").transform(archive["images"][:2000])


def pool_and_rest(data, name, seed, cache=None):
    """Return the rows and labels of the pool, and then those of the rest."""
    if name not in EMBEDDINGS:
        X, y = table(data, name, 2 * POOL, seed)
        size = min(POOL, 2 * len(y) // 3)
        return X[:size], y[:size], X[size:], y[size:]
    if name in LABELS:
        from contextures.neural import Pretrained

        texts, y = text_set(data, name)
        X, y = Pretrained(MINILM).transform(list(texts)), y.astype(str)
    elif name == "cifar10":
        X = Memory(cache, verbose=0).cache(embedded_images)(data)
        y = np.load(data / "images" / "cifar10.npz")["labels"][: len(X)]
    else:
        archive = np.load(data / "images" / f"{name}.npz")
        X, y = archive["images"].reshape(len(archive["labels"]), -1), archive["labels"]
    order = np.random.default_rng(seed).permutation(len(y))[: 2 * POOL]
    pool, rest = np.split(order, [3 * len(order) // 4])
    return X[pool], y[pool], X[rest], y[rest]


def n_labels_for(name, y):
    return max(50, 5 * len(set(y))) if name in EMBEDDINGS else 100


def loop(name, X, y, n_labels, check, seed):
    """Return the rows that were labelled, and those of them that were drawn at random."""
    task = "regression" if name in REGRESSION else "classification"
    picks = pd.DataFrame({"row": np.zeros(0, int), "pick": []})
    for _ in range(BATCHES):
        batch = suggest(X, hide(y, picks["row"]), n_labels // BATCHES, check, task, seed)
        picks = pd.concat([picks, batch])
    return picks["row"].to_numpy(), picks["row"][picks["pick"] == "random"].to_numpy()


def error_with(name, sets, labelled, seed):
    X, y, X_rest, y_rest = sets
    model = (ContextureRegressor if name in REGRESSION else ContextureClassifier)(random_state=seed)
    return error(name, y_rest, model.fit(X, hide(y, labelled)).predict(X_rest))


def random_error(data, name, seed, cache):
    sets = pool_and_rest(data, name, seed, cache)
    return error_with(name, sets, np.arange(n_labels_for(name, sets[1])), seed)


def draw(data, name, seed, check, cache):
    warnings.simplefilter("ignore")
    sets = pool_and_rest(data, name, seed, cache)
    labelled, _ = loop(name, *sets[:2], n_labels_for(name, sets[1]), check, seed)
    random = Memory(cache, verbose=0).cache(random_error)(data, name, seed, cache)
    return {"set": name, "chosen": error_with(name, sets, labelled, seed), "random": random}


def whole_mnist(data, seed):
    warnings.simplefilter("ignore")
    X, y = mnist(data)
    labelled, _ = loop("mnist", X[:60_000], y[:60_000], 50, 0, seed)
    return 1 - error_with("mnist", (X[:60_000], y[:60_000], X[60_000:], y[60_000:]), labelled, seed)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["tables"], help="or embeddings, or names")
    arguments.add_argument("--whole-mnist", action="store_true", help="50 labels among 60,000")
    arguments.add_argument("--check", type=float, default=0)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments.add_argument("--cache", help="a folder in which to keep the random labels' errors")
    given = arguments.parse_args()
    if given.whole_mnist:
        print(Parallel(-1)(delayed(whole_mnist)(given.data, seed) for seed in given.seeds))
        return
    kinds = {"tables": table_names(given.data), "embeddings": EMBEDDINGS}
    names = [name for each in given.sets for name in kinds.get(each, [each])]
    jobs = [(name, seed, given.check, given.cache) for name in names for seed in given.seeds]
    found = Parallel(-1)(delayed(draw)(given.data, *job) for job in jobs)
    errors = pd.DataFrame(found).groupby("set").mean()
    ratios = errors["chosen"] / errors["random"]
    show(errors.assign(ratio=ratios))
    overall = {
        "geometric mean": geometric_mean(ratios),
        "sets won": f"{(ratios < 1).sum()} of {len(ratios)}",
        "best": f"{ratios.min():.2f}, {ratios.idxmin()}",
        "worst": f"{ratios.max():.2f}, {ratios.idxmax()}",
    }
    show(pd.DataFrame(overall, ["chosen over random"]))


if __name__ == "__main__":
    main()
