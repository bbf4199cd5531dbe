"""The columns of a table whose words are counted, as learners and tests of text see them."""

import re

import numpy as np
import pandas as pd

from contextures.data.columns.base import PLAIN, Column
from contextures.data.columns.counted_text import CountedText
from contextures.data.columns.embedded import Vectors
from contextures.data.columns.ngrams import NGrams
from contextures.runtime.notices import holding
from contextures.runtime.types import Array


class TableWords:
    """Describes the n-grams of those of a table's `columns` that have some."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.ngrams: dict[Column, NGrams] = {
            column: column.ngrams
            for column in columns
            if isinstance(column, CountedText | Vectors) and column.ngrams is not None
        }
        #: The first text that a pretrained model reads. It gives the `texts` of `WithWords`.
        self.embedded = next((each for each in self.ngrams if isinstance(each, Vectors)), None)
        #: Whether that text is the only column.
        self.is_embedded_alone = columns == [self.embedded]
        #: Whether the features hold nothing that the n-grams do not.
        self.tell_all = all(isinstance(each, CountedText) for each in columns if each.width)

    def sources(self) -> Array:
        """For each n-gram, return the number of its input column."""
        widths = [len(self.ngrams.get(column, ())) for column in self.columns]
        return np.repeat(np.arange(len(self.columns)), widths)

    def sources_of_layers(self) -> Array:
        """For each state of a middle layer, return the number of its input column."""
        widths = [
            each.width_of_layers if isinstance(each, Vectors) and each in self.ngrams else 0
            for each in self.columns
        ]
        return np.repeat(np.arange(len(self.columns)), widths)

    def is_embedded(self, number: int) -> bool:
        return self.columns[number] is self.embedded

    def plain_weights(self) -> Array:
        """Return the factors that turn the n-grams into plain counts of words."""
        return np.concatenate([ngrams.plain_word_weights() for ngrams in self.ngrams.values()])

    def features_of_names(self, classes: Array) -> Array | None:
        """Return the features of each class's name as the embedded text, if there is one."""
        names = [_as_words(name) for name in classes.tolist()]
        if self.embedded is None or sum(map(bool, names)) < len(names) / 2:
            return None
        with holding():  # a name that is cut short is nothing that the user need know
            vectors = self.embedded.encode(pd.Series(names), PLAIN)
        blocks = [
            vectors if column is self.embedded else np.zeros((len(names), column.width))
            for column in self.columns
        ]
        return np.hstack(blocks)


def _as_words(name: object) -> str:
    """Write a class's name, such as card_arrival or LostCard, as words. A code gives ""."""
    if not isinstance(name, str):
        return ""
    words = re.sub(r"[_\-/]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
    return words if re.search(r"[^\W\d]{2}", words) else ""
