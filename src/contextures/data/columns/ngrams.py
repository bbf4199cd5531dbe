"""Texts as sparse counts of their word and character n-grams, weighted by rarity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from contextures.data.cells import cells
from contextures.data.cells.patterns import count_matches, replaced
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

# The patterns are RE2's. Unlike Python's \w, they know combining marks.
#: In these scripts each character is about a word or a syllable, and no spaces part them.
_CHARACTER_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}"
#: These have no spaces either, and some four letters to a word. Character n-grams find the words.
_UNSPACED_ALPHABETS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSPACED_LETTER = f"[{_CHARACTER_SCRIPTS}{_UNSPACED_ALPHABETS}]"
_OWN_TOKEN = rf"([{_CHARACTER_SCRIPTS}]|[^\p{{L}}\p{{M}}\p{{N}}\s])"
_CHARACTERS_A_WORD = 2
_LETTERS_A_WORD = 4

# These three are part of the model format, since a saved model holds only the buckets' numbers.
_BUCKETS = 1 << 20  # for words, and as many for characters; few n-grams then share one
_WORD_GRAMS = (1, 2)
_CHARACTER_GRAMS = (2, 5)

_PLAIN_COUNTS = {"n_features": _BUCKETS, "norm": None, "alternate_sign": False, "dtype": np.float32}
_MOST_GRAMS = 60_000  # the commonest are kept, which bounds the size of a model
_HASHED_AT_ONCE = 5000  # texts; this bounds the memory before rare n-grams are dropped


def count_words(texts: pd.Series) -> Array:
    """Estimate the words in each text, in scripts with spaces and without."""
    characters = count_matches(texts, f"[{_CHARACTER_SCRIPTS}]")
    letters = count_matches(texts, f"[{_UNSPACED_ALPHABETS}]")
    spaced = count_matches(texts, " ") + 1
    return np.maximum(spaced, characters / _CHARACTERS_A_WORD + letters / _LETTERS_A_WORD)


def maskable_pieces(texts: pd.Series) -> list[list[str]]:
    """Cut each text into words, or short runs of a script without spaces. Joined, they give it."""
    end = rf"( |[{_CHARACTER_SCRIPTS}]{{1,2}}|(?:[{_UNSPACED_ALPHABETS}]\p{{M}}*){{1,3}})"
    marked = replaced(texts, end, "\\1\x1f")
    return [[piece for piece in text.split("\x1f") if piece] for text in marked]


@saved_as("NGrams")
@dataclass(frozen=True, eq=False)
class NGrams:
    """The hash `buckets` of the n-grams that repeat among the training texts, and their `rarity`.

    The buckets are in ascending order, so those of words come before those of characters.
    `has_blanks` says that some training texts were empty.
    """

    buckets: Array
    rarity: Array
    has_blanks: bool

    @classmethod
    def fit(cls, texts: pd.Series) -> "NGrams":
        n_texts_with = np.zeros(2 * _BUCKETS, np.int64)
        for at in blocks(len(texts), _HASHED_AT_ONCE):
            n_texts_with += np.bincount(_hashed(texts.iloc[at]).indices, minlength=2 * _BUCKETS)
        repeated = np.flatnonzero(n_texts_with > 1)
        commonest = repeated[np.argsort(-n_texts_with[repeated], kind="stable")[:_MOST_GRAMS]]
        buckets = np.sort(commonest).astype(np.int32)
        rarity = np.log((1 + len(texts)) / (1 + n_texts_with[buckets])) + 1
        return cls(buckets, rarity.astype(np.float32), bool((texts == "").any()))

    def __len__(self) -> int:
        return len(self.buckets)

    def __call__(self, column: pd.Series) -> sp.csr_array:
        """Return each cell's TF-IDF at unit length, half of it words and half characters."""
        codes, texts = cells.distinct_text(column)
        parts = [self._weighted(texts.iloc[at]) for at in blocks(len(texts), _HASHED_AT_ONCE)]
        return sp.csr_array(sp.vstack(parts, format="csr"))[codes]

    def plain_word_weights(self) -> Array:
        """Return the factors that drop the character n-grams, and undo the words' rarity."""
        return np.where(self.buckets < _BUCKETS, 1 / self.rarity, 0).astype(np.float32)

    def _weighted(self, texts: pd.Series) -> sp.csr_array:
        counts = _hashed(texts)[:, self.buckets]
        counts.data = (1 + np.log(counts.data)) * self.rarity[counts.indices]
        n_words = int(np.searchsorted(self.buckets, _BUCKETS))
        halves = [half for half in (counts[:, :n_words], counts[:, n_words:]) if half.shape[1]]
        return sp.csr_array(normalize(sp.hstack([normalize(half) for half in halves], "csr")))


def hashed_words(texts: pd.Series) -> sp.csr_array:
    """Count each text's words and pairs of words."""
    # A mark at the start makes the first word an n-gram of its own. It often tells a text's kind.
    tokens = "^ " + replaced(cells.folded(texts), _OWN_TOKEN, r" \1 ")
    words = HashingVectorizer(token_pattern=r"\S+", ngram_range=_WORD_GRAMS, **_PLAIN_COUNTS)
    return sp.csr_array(words.transform(tokens.tolist()))


def _hashed(texts: pd.Series) -> sp.csr_array:
    """Count each text's word n-grams, and in further columns its character n-grams."""
    letters = HashingVectorizer(analyzer="char_wb", ngram_range=_CHARACTER_GRAMS, **_PLAIN_COUNTS)
    both = [hashed_words(texts), letters.transform(cells.folded(texts).tolist())]
    return sp.csr_array(sp.hstack(both, format="csr"))
