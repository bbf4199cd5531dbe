"""The default fit on recordings with few labels, with the pretrained model and without it.

Without it, the default trains a network. Here that takes one step at a negligible rate, so its
weights stay untrained. series_labels.py has the errors of the trained one.
"""

import contextlib
import runpy
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import hide, parser, show
from sequences import spoken_digits

from contextures import ContextureClassifier, Sequences
from contextures.data.sequences.audio import read_recordings
from contextures.neural import Neural

N_CLIPS = 300  # to learn from, and as many to test on
N_LABELS = 40
BEARINGS_RATE = 12_000
MAKE_DATA = Path(__file__).parents[1] / "examples" / "make_data.py"
SETTINGS = {
    "auto": {},
    "none": {"pretrained": None, "solver": Neural(steps=1, learning_rate=1e-12)},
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


def errors(X, y, X_new, y_new, seeds):
    for seed in seeds:
        given = hide(y, labelled_rows(y, seed))
        models = {
            name: ContextureClassifier(random_state=0, **settings).fit(X, given)
            for name, settings in SETTINGS.items()
        }
        yield {name: 100 * (1 - model.score(X_new, y_new)) for name, model in models.items()}


SETS = {each.__name__: each for each in (digits, machines, tones, bearings)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=SETS, default=list(SETS))
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        found = pd.DataFrame(errors(*SETS[name](given.data), given.seeds), given.seeds)
        found.loc["mean"] = found.mean()
        show(found.T.rename_axis(f"{name}: error, %"))
