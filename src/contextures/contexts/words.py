"""Hiding some of a text's words, as a context."""

import numpy as np

from contextures.contexts.pairs import pair_operator
from contextures.core.batches import Batches, Partners
from contextures.core.context import Context, Trait
from contextures.core.operator import Operator
from contextures.core.sample import Sample
from contextures.runtime.checks import check_between
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

# A pretrained model embeds each masked text, so their number is bounded.
_PAIRS = 8000
_MOST_VIEWS_OF_A_TEXT = 50  # few texts still need many more pairs than their vectors have columns
_PAIRS_PER_BUMP = 40  # with fewer, the bases on the two sides would correlate by chance


@saved_as("MaskWords")
class MaskWords(Context):
    """A is the row with some words of its text left out.

    It favours what many of a text's words say over what hangs on one. The masked text goes through
    the column's own preparation, so this works on counted words and on pretrained vectors.

    Parameters
    ----------
    rate : float
        The probability that a word is left out. At least one always stays.

    Examples
    --------
    >>> from itertools import permutations
    >>> from contextures import ContextEncoder
    >>> from contextures.contexts import MaskWords
    >>> topics = ["rain wind cloud snow", "goal team match coach"]
    >>> texts = [" ".join(order) for topic in topics for order in permutations(topic.split())]
    >>> first = ContextEncoder(MaskWords(), 1, random_state=0).fit_transform(texts)[:, 0]
    >>> bool(first[:24].mean() * first[24:].mean() < -0.9)
    True
    """

    spec_name = "mask_words"
    strength = ("rate", False)
    sweep = (0.15, 0.3, 0.5, 0.7)
    traits = frozenset({Trait.VIEWS})

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = rate

    def operator(self, sample: Sample) -> Operator:
        return pair_operator(sample, *self._pairs(sample), _PAIRS_PER_BUMP)

    def batches(self, sample: Sample) -> Batches:
        rows, views = self._pairs(sample)
        operator = pair_operator(sample, rows, views, _PAIRS_PER_BUMP)
        return Batches(operator, partners=Partners(rows, views), pairs_first=True)

    def _pairs(self, sample: Sample) -> tuple[Array, Array]:
        """Return positions in the sample, and the features of a masked copy of each."""
        rate = check_between("rate", self.rate)
        if sample.texts is None:
            raise InputError("MaskWords needs a column of free text, and the data has none.")
        rng = sample.rng("masked words")
        n_views = int(np.clip(_PAIRS // len(sample.inverse), 1, _MOST_VIEWS_OF_A_TEXT))
        rows = rng.permutation(np.tile(sample.inverse, n_views))[:_PAIRS]

        def masked(words: list[str]) -> list[str]:
            draws = rng.random(len(words))
            kept = (draws >= rate) | (draws == draws.max(initial=0))
            return [word for word, is_kept in zip(words, kept, strict=True) if is_kept]

        return rows, sample.texts.rewritten(rows, masked)
