"""The groups and the map of `explore`, beside UMAP with HDBSCAN on the same vectors.

`quality` and `noise` may run on a busy machine. `speed` needs an idle one.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show, timed
from group_peers import SMALLEST_GROUPS, peer_results, peer_seconds, with_noise_assigned
from group_sets import CHOSEN_ON, OTHERS, labelled_vectors, space_of
from sklearn.cluster import KMeans
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_mutual_info_score as agreement
from texts import LABELS, text_set

from contextures.exploring.evidence import holds_groups
from contextures.exploring.groups import find_groups
from contextures.exploring.layout import lay_out
from contextures.exploring.space import Space
from contextures.runtime.resources import using

SEEDS = (0, 1, 2)


def groups_and_map(vectors):
    with using():  # the threads as `explore` has them
        space = Space.of_vectors(vectors)
        return len(find_groups(space).level), lay_out(space).shape


def quality_on(name, given):
    vectors, truth = labelled_vectors(given.data, name, given.cache)
    peer = peer_results(vectors, name, given.cache)
    spaces = [Space.of_vectors(vectors, seed) for seed in SEEDS]
    levels = [find_groups(space).level for space in spaces]
    n_classes = len(set(truth))
    told = KMeans(n_classes, n_init=3, random_state=0).fit_predict(vectors)
    assigned = {
        f"{size}, assigned": with_noise_assigned(peer[f"groups_{size}"], peer["reduced"])
        for size in SMALLEST_GROUPS
    }
    return {
        "classes": n_classes,
        "groups": np.median([len(level) for level in levels]),
        "ours": np.mean([agreement(truth, level.of_rows) for level in levels]),
        "HDBSCAN 10": agreement(truth, peer["groups_10"]),
        **{setting: agreement(truth, groups) for setting, groups in assigned.items()},
        "k-means, told": agreement(truth, told),
        "our map": trustworthiness(vectors, lay_out(spaces[0]), n_neighbors=15),
        "UMAP's map": trustworthiness(vectors, peer["map"], n_neighbors=15),
    }


def quality(given):
    own, others = (
        pd.DataFrame({name: quality_on(name, given) for name in names}).T
        for names in (CHOSEN_ON, OTHERS)
    )
    show(pd.concat([own, others]))
    tuned = own.filter(like="assigned").mean().idxmax()
    own.loc["mean of these"] = own.mean().drop(["classes", "groups"])
    own.loc[f"mean of {len(others)} others"] = others.mean().drop(["classes", "groups"])
    own = own.rename(columns={"HDBSCAN 10": "BERTopic's", tuned: "tuned"})
    show(own.drop(columns=own.filter(like="assigned").columns))


def noise(given):
    """Whether groups are found in texts, and in the same words dealt out again at random."""
    rng, found = np.random.default_rng(0), {}
    for name in LABELS:
        texts = text_set(given.data, name)[0][:1500]
        words = [text.split() for text in texts]
        pool = rng.permutation([word for text in words for word in text])
        dealt = np.split(pool, np.cumsum([len(text) for text in words])[:-1])
        both = {"real": texts, "shuffled": [" ".join(text) for text in dealt]}
        found[name] = {
            f"{kind}, model {model}": holds_groups(space_of(pd.DataFrame({"text": rows}), model))
            for model in ("auto", "none")
            for kind, rows in both.items()
        }
    show(pd.DataFrame(found).T)


def speed(given):
    """Both are timed after a first call, which takes UMAP far longer."""
    sets = {name: labelled_vectors(given.data, name, given.cache)[0] for name in CHOSEN_ON}
    groups_and_map(sets["usps"])
    peers = {"defaults": False, "approximate": True}
    for approximate in peers.values():
        peer_seconds(sets["trashnet"], approximate)
    seconds = {
        name: {"ours": timed(lambda X=vectors: groups_and_map(X))}
        | {peer: peer_seconds(vectors, approximate) for peer, approximate in peers.items()}
        for name, vectors in sets.items()
    }
    frame = pd.DataFrame(seconds).T
    frame.loc["all"] = frame.sum()
    show(frame.join(frame[list(peers)].div(frame["ours"], axis=0).add_suffix(", over ours")))


PARTS = {part.__name__: part for part in (quality, noise, speed)}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--cache", type=Path, required=True, help="keeps vectors and UMAP's")
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for part in given.parts:
        PARTS[part](given)


if __name__ == "__main__":
    main()
