"""Recordings with few labels, with the pretrained model and without it.

First a linear probe compares its vectors with MFCCs. Then `fit` runs on each set: by default, with
a linear context on MFCCs in the model's place, and with `--networks` also as under `--model none`.
That trains a network, once for each set, whose checkpoint serves every draw of labels.
"""

import contextlib
import runpy
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import hide, parser, show
from sequences import few_labels, spoken_digits

from contextures import ContextureClassifier, Sequences
from contextures.contexts import Linear
from contextures.data.sequences.audio import read_recordings
from contextures.data.sequences.showing import Sound
from contextures.data.signals.summaries import mfcc
from contextures.encoders.auto_model import recording_embedder
from contextures.neural import Neural

N_CLIPS = 300  # to learn from, and as many to test on
N_LABELS = 40
BEARINGS_RATE = 12_000
MAKE_DATA = Path(__file__).parents[1] / "examples" / "make_data.py"


def probe(data):
    """The last two speakers, from two labels for each digit of each. Frames are averaged."""
    X, about = spoken_digits(data)
    is_new = about["speaker"].isin(sorted(about["speaker"].unique())[4:]).to_numpy()
    waves, about = X[is_new].data, about[is_new]
    features = {
        "the model": recording_embedder()([Sound(wave, X.rate) for wave in waves]),
        "MFCCs": np.array([mfcc(wave, X.rate).mean(axis=0) for wave in waves]),
    }
    every = np.ones(len(waves), bool)
    return {
        name: 100 * (1 - few_labels(Z, about["digit"], every, every, 2, about["speaker"]))
        for name, Z in features.items()
    }


def some(rows):
    return np.random.default_rng(0).permutation(rows)[:N_CLIPS]


def apart(X, y, is_test):
    known, new = some(np.flatnonzero(~is_test)), some(np.flatnonzero(is_test))
    return X[known], y[known], X[new], y[new]


def digits(data):
    """Every other take of all six speakers is for the test."""
    X, about = spoken_digits(data)
    return apart(X, about["digit"].to_numpy(), about["take"].astype(int).to_numpy() % 2 == 1)


def machines(data):
    """The tutorial's files at mixed rates: four machines to learn from, and two new ones."""
    make = runpy.run_path(str(MAKE_DATA))["recordings"]
    data = data and data.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        make(data, np.random.default_rng(0))
        known = pd.read_csv("clips.csv").dropna()
        new = pd.read_csv("new-machines-truth.csv")[:N_CLIPS]
        X, X_new = (read_recordings(Path(), list(map(Path, each["path"]))) for each in (known, new))
    return X, known["state"].to_numpy(), X_new, new["state"].to_numpy()


def tones(data):
    """The tutorial's small version, in which a machine hums at one of two pitches."""
    return machines(None)


def bearings(data):
    """The vibration of real machines as sound, in clips of 43 ms. The test is at a new load."""
    archive = np.load(data / "sequences" / "cwru_bearing.npz")
    X = Sequences(archive["windows"][..., 0] / abs(archive["windows"]).max(), BEARINGS_RATE)
    return apart(X, archive["labels"], archive["is_test"])


def labelled_rows(y, seed):
    """Draw equally many rows of each class, and at most half of all."""
    classes = np.unique(y)
    each = min(N_LABELS, len(y) // 2) // len(classes)
    order = np.random.default_rng(seed).permutation(len(y))
    return np.concatenate([order[y[order] == one][:each] for one in classes])


def errors(X, y, X_new, y_new, seeds, checkpoint):
    settings = {"auto": {}, "MFCCs": {"pretrained": None, "contexts": [Linear()]}}
    if checkpoint:
        settings["none"] = {
            "pretrained": None,
            "solver": Neural(checkpoint=checkpoint, resume=True),
        }
    for seed in seeds:
        given = hide(y, labelled_rows(y, seed))
        models = {
            name: ContextureClassifier(random_state=0, **each).fit(X, given)
            for name, each in settings.items()
        }
        yield {name: 100 * (1 - model.score(X_new, y_new)) for name, model in models.items()}


SETS = {each.__name__: each for each in (digits, machines, tones, bearings)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=["probe", *SETS], default=["probe", *SETS])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments.add_argument("--networks", type=Path, help="a folder in which to keep them")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        if name == "probe":
            show(pd.DataFrame([probe(given.data)], ["probe"]).rename_axis("error, %"))
            continue
        checkpoint = given.networks and given.networks / name
        found = pd.DataFrame(errors(*SETS[name](given.data), given.seeds, checkpoint), given.seeds)
        found.loc["mean"] = found.mean()
        show(found.T.rename_axis(f"{name}: error, %"))
