"""Whether fine-tuning DINOv2's last two blocks on the labels adds to the default fit on photos.

The training is that of texts, and starts from the states that the first ten blocks give.
Every error is on all the unlabelled photos. Times are processor seconds on one thread.
"""

import copy
import math
import tempfile
import time
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from common import hide, parser, show
from PIL import Image
from sklearn.preprocessing import normalize
from torch.nn import functional

from contextures import ContextureClassifier
from contextures.pretrained.catalogue import PHOTOS

N_TUNED_BLOCKS = 2
EPOCHS, LARGEST_BATCH, RATE, WARMING_SHARE = 4, 17, 2e-4, 0.2


def in_bfloat16():
    return torch.autocast("cpu", torch.bfloat16)


@torch.no_grad()
def frozen_states(network, paths):
    processor = transformers.BitImageProcessorPil.from_pretrained(PHOTOS.folder())

    def of_photo(path):
        pixels = processor(Image.open(path).convert("RGB"), return_tensors="pt")["pixel_values"]
        states = network.embeddings(pixels)
        for block in network.encoder.layer[:-N_TUNED_BLOCKS]:
            states = block(states)
        return states.float()

    with in_bfloat16():
        return torch.cat([of_photo(path) for path in paths])


def vectors_of(network, blocks, states):
    with in_bfloat16():
        for block in blocks:
            states = block(states)
    return functional.normalize(network.layernorm(states[:, 0].float()))


def tuned_blocks(network, states, y, rng):
    """Draw the cosines of each batch's pairs towards 1 within a class, and 0 between two."""
    blocks = copy.deepcopy(network.encoder.layer[-N_TUNED_BLOCKS:])
    optimiser = torch.optim.Adam(blocks.parameters(), fused=True)
    n_batches = math.ceil(len(y) / LARGEST_BATCH)
    epochs = [np.array_split(rng.permutation(len(y)), n_batches) for _ in range(EPOCHS)]
    batches = [batch for epoch in epochs for batch in epoch]
    for step, batch in enumerate(batches):
        rate = np.interp((step + 0.5) / len(batches), [0, WARMING_SHARE, 1], [0, RATE, 0])
        optimiser.param_groups[0]["lr"] = float(rate)
        vectors = vectors_of(network, blocks, states[batch])
        is_same = torch.tensor(y[batch, None] == y[batch])
        functional.mse_loss(vectors @ vectors.T, is_same.float()).backward()
        optimiser.step()
        optimiser.zero_grad()
    return blocks


@torch.no_grad()
def centroid_shares(network, blocks, states, known, is_of_class):
    """The cosines to the classes' centroids, shifted to sum to 1."""
    vectors = torch.cat([vectors_of(network, blocks, some) for some in states.split(2)]).numpy()
    cosines = vectors @ normalize(vectors[known].T @ is_of_class, axis=0)
    return cosines - cosines.mean(axis=1, keepdims=True) + 1 / cosines.shape[1]


def run(network, states, photos, y, n_labels, draw):
    rng = np.random.default_rng(draw)
    known, rest = np.split(rng.permutation(len(y)), [n_labels])
    blend = ContextureClassifier(fine_tune=False, n_jobs=1, random_state=draw)
    of_blend = blend.fit(photos, hide(y, known)).predict_proba(photos)
    start = time.process_time()
    blocks = tuned_blocks(network, states[known], y[known], rng)
    seconds = time.process_time() - start
    of_tuned = centroid_shares(network, blocks, states, known, y[known, None] == blend.classes_)
    shares = {"blend": of_blend, "tuned": of_tuned, "even mix": (of_blend + of_tuned) / 2}
    errors = {
        name: float(np.mean(blend.classes_[each[rest].argmax(axis=1)] != y[rest]))
        for name, each in shares.items()
    }
    return {"labels": n_labels, "draw": draw, **errors, "seconds to train": seconds}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--labels", type=int, nargs="+", default=[100, 200, 300])
    arguments.add_argument("--draws", type=int, default=5)
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    network = transformers.AutoModel.from_pretrained(PHOTOS.folder(), attn_implementation="eager")
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(given.data / "answers" / "photos_trashnet.zip") as archive:
            archive.extractall(folder)
        paths = sorted(Path(folder).rglob("*.jpg"))
        photos = pd.DataFrame({"photo": [str(path) for path in paths]})
        y = np.array([path.parent.name for path in paths], object)
        states = frozen_states(network, paths)
        for n_labels in given.labels:
            for draw in range(given.draws):
                runs.append(run(network, states, photos, y, n_labels, draw))
                print(runs[-1], flush=True)
    show(pd.DataFrame(runs).drop(columns="draw").groupby("labels").mean())


if __name__ == "__main__":
    main()
