"""The future as a context (van den Oord, Li and Vinyals, 2018)."""

import numpy as np

from contextures.core.batches import Batches
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.sequences import Horizon
from contextures.runtime.checks import check_choice, check_count
from contextures.runtime.errors import InputError
from contextures.runtime.registry import saved_as

USUAL_STEPS = {"audio": 12, "series": 12, "images": 5, "text": 3}


@saved_as("Future")
class Future(Context):
    """X is a sequence up to some frame, and A is a frame up to `steps` later.

    Args:
        steps: by default 12 frames of audio or of a series, 5 rows of patches, or 3 sentences.
        negatives: what the true frame is told from: the frames of the "batch", of the same
            "group", or of the same "sequence". "auto" is "sequence" for series, whose level
            gives them away; else "group" where groups hold several sequences; else "batch".
        exclude_own: leave the frame's own sequence out of its negatives.
        candidates: N, the true frame and its negatives. By default, all that a batch offers.
    """

    spec_name, strength = "future", ("steps", False)
    sweep = (1, 2, 4, 8, 16)
    traits = frozenset({Trait.SEQUENCES, Trait.NETWORK, Trait.SIDE})

    def __init__(
        self,
        steps: int | None = None,
        negatives: str = "auto",
        exclude_own: bool = False,
        candidates: int | None = None,
    ) -> None:
        self.steps = steps
        self.negatives = negatives
        self.exclude_own = exclude_own
        self.candidates = candidates

    def operator(self, sample: Sample) -> Operator:
        raise InputError(
            "Future is learned by a network. Use the solver auto or neural, and join it with "
            "other kinds of context by concat."
        )

    def batches(self, sample: Sample) -> Batches:
        if (data := sample.sequences) is None:
            raise InputError("Future needs sequences: recordings, series, images or text.")
        steps = USUAL_STEPS[data.domain] if self.steps is None else self.steps
        source = check_choice("negatives", self.negatives, ("auto", "batch", "group", "sequence"))
        if source == "auto":
            shared = data.groups is not None and np.median(np.bincount(data.groups)) >= 8
            source = "group" if shared else "batch"
            long = np.median([len(item) for item in data.items]) >= 16
            if data.domain == "series" and long and not self.exclude_own:
                source = "sequence"
        if source == "group" and data.groups is None:
            raise InputError("negatives=group needs groups. Name their column with --group.")
        if self.exclude_own and (source == "sequence" or len(data.items) < 2):
            raise InputError("exclude_own leaves no negatives here. Take them from the batch.")
        count = None if self.candidates is None else check_count("candidates", self.candidates, 2)
        horizon = Horizon(check_count("steps", steps, 1, 256), source, self.exclude_own, count)
        return Batches(horizon=horizon)
