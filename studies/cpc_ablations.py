"""The paper's two ablations on the spoken digits: the steps ahead, and the source of negatives.

Each network trains for 500 steps on all the speakers, and only its trained features are read.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from contextures import ContextEncoder
from contextures.contexts import Future
from contextures.neural import Neural
from contextures.neural.networks import CPC

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import parser, show
from sequences import digit_scores, spoken_digits

CONTEXTS = {
    **{f"steps = {steps}": Future(steps, "batch") for steps in (1, 2, 4, 8, 12, 16)},
    "same speaker": Future(12, "group"),
    "mixed, own sequence excluded": Future(12, "batch", exclude_own=True),
    "same speaker, own sequence excluded": Future(12, "group", exclude_own=True),
    "own sequence only": Future(12, "sequence"),
}


def measure(context, X, about):
    train = replace(X, group=about["speaker"])[~about["test"]]
    solver = Neural(CPC(features="trained"), steps=500)
    encoder = ContextEncoder(context, 128, solver=solver, random_state=0).fit(train)
    frames = encoder.transform_frames(X)
    Z = np.array([clip.mean(axis=0) for clip in frames])
    return digit_scores(frames, Z, about)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    X, about = spoken_digits(parser(__doc__).parse_args().data)
    found = {name: measure(context, X, about) for name, context in CONTEXTS.items()}
    show(pd.DataFrame(found).T.rename_axis("context"))
