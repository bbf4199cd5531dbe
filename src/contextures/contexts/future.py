"""The future as a context (van den Oord, Li and Vinyals, 2018)."""

import numpy as np

from contextures.core.batches import Batches
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.core.sequences import Horizon, PreparedSequences
from contextures.runtime.checks import check_choice, check_count
from contextures.runtime.errors import InputError, argument
from contextures.store.registry import saved_as

USUAL_STEPS = {"audio": 12, "series": 12, "images": 5, "text": 3}
_MOST_STEPS = 256

# What negatives="auto" requires of the median group or sequence, so that it has enough to offer.
_LEAST_SEQUENCES_PER_GROUP = 8
_LEAST_FRAMES_PER_SEQUENCE = 16


@saved_as("Future")
class Future(Context):
    """X is a sequence up to some frame, and A is a frame up to `steps` later.

    Parameters
    ----------
    steps : int, optional
        How far ahead to predict. By default it is 12 frames of audio or of a series, 5 rows of
        patches, or 3 sentences.
    negatives : {"auto", "batch", "group", "sequence"}, default="auto"
        The frames that the true frame is told from: those of the batch, of the same group, or of
        the same sequence. "auto" means "sequence" for series, whose level gives them away.
        Otherwise it means "group" where groups hold several sequences, and else "batch".
    exclude_own : bool, default=False
        Whether to leave the frame's own sequence out of its negatives.
    candidates : int, optional
        N, the number of frames to choose among: the true frame and its negatives. By default it
        is all that a batch offers.
    """

    spec_name = "future"
    strength = ("steps", False)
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
        data = sample.sequences
        if data is None:
            raise InputError("Future needs sequences: recordings, series, images or text.")
        source = check_choice("negatives", self.negatives, ("auto", "batch", "group", "sequence"))
        if source == "auto":
            source = self._usual_negatives(data)
        if source == "group" and data.groups is None:
            raise InputError(
                "negatives=group needs groups. Say which group each sequence is in with "
                f"{argument('groups')}."
            )
        if self.exclude_own and (source == "sequence" or len(data.items) < 2):
            raise InputError("exclude_own leaves no negatives here. Take them from the batch.")
        count = None if self.candidates is None else check_count("candidates", self.candidates, 2)
        steps = USUAL_STEPS[data.domain] if self.steps is None else self.steps
        steps = check_count("steps", steps, 1, _MOST_STEPS)
        return Batches(horizon=Horizon(steps, source, self.exclude_own, count))

    def _usual_negatives(self, data: PreparedSequences) -> str:
        """Return the source of negatives that "auto" stands for on this data."""
        if data.domain == "series" and not self.exclude_own:
            median_length = np.median([len(item) for item in data.items])
            if median_length >= _LEAST_FRAMES_PER_SEQUENCE:
                return "sequence"
        if data.groups is not None:
            median_size = np.median(np.bincount(data.groups))
            if median_size >= _LEAST_SEQUENCES_PER_GROUP:
                return "group"
        return "batch"
