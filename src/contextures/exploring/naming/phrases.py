"""Naming a group of texts by the phrases that many of them have, and few other texts."""

import re
from collections import Counter
from itertools import product, takewhile

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import rel_entr
from sklearn.feature_extraction import DictVectorizer

from contextures.data.cells.patterns import count_matches
from contextures.data.columns.ngrams import UNSPACED_LETTER
from contextures.exploring.naming.cutting import Cutter, spaced_out, without_boilerplate
from contextures.exploring.naming.members import Description, Members
from contextures.runtime.types import Array

# A long text says what it is about near its start, so only that is read.
_CHARACTERS_IN_ALL = 5_000_000
_CHARACTERS_A_TEXT = (300, 2000)

_PHRASES_A_NAME = 3
_SPARE_PHRASES = 2
_CANDIDATES = 150
_RARE_SHARE = 0.01  # among the other rows, it hardly matters how much rarer a phrase is
_LEAST_LIFT = 1.5  # a phrase must be this many times as common in the group as outside it
_LEAST_EVIDENCE = 8.0  # the log-likelihood ratio that chance seldom gives any of a group's phrases
_WEIGHT_ONCE_NAMED = 0.5  # later phrases should speak for the rows that earlier ones missed
_WEAKEST_PHRASE = 0.12  # as a share of the first one's score
_COMPLETED_SHARE = 0.4  # a longer phrase stands for a shorter one, if it has this share of its rows
_LOWER_CASE_SHARE = 0.25  # a word that is so often in lower case is no name
_TEXTS_FOR_SPELLING = 30
_SHORTEST_STEM = 4
_LONGEST_ENDING = 3


class Phrases:
    """Which phrases each of some texts has."""

    def __init__(self, texts: list[str]) -> None:
        longest = int(np.clip(_CHARACTERS_IN_ALL // len(texts), *_CHARACTERS_A_TEXT))
        starts = [_start_of(text, longest) for text in texts]
        self._texts = spaced_out(without_boilerplate(starts))
        self._cutter = Cutter(starts)
        found = [set(self._cutter(text)) for text in self._texts]
        counts = Counter(phrase for some in found for phrase in some)
        repeated = [{phrase: 1 for phrase in some if counts[phrase] > 1} for some in found]
        table = DictVectorizer(dtype=np.float32)
        self._has = sp.csc_array(table.fit_transform(repeated))
        self._phrases: list[str] = table.feature_names_
        # A phrase without, such as "how do", names only a group of which most texts have it.
        self._have_meaning = np.array(
            [any(map(self._cutter.has_meaning, each.split())) for each in self._phrases], bool
        )

    def describe(self, members: Members) -> Description:
        chosen = self.best(members, _PHRASES_A_NAME + _SPARE_PHRASES)
        parts = [self.spelling(each, members) for each in chosen]
        has_any = self._has[:, chosen[:_PHRASES_A_NAME]].sum(axis=1) > 0
        return Description(parts[:_PHRASES_A_NAME], has_any, tuple(parts[_PHRASES_A_NAME:]))

    def best(self, members: Members, most: int) -> list[int]:
        """Return the numbers of the phrases that tell most about a group, with no stem twice."""
        candidates, rarities = self._candidates(members)
        has = self._has[:, candidates].tocsr()[members.inside].toarray()
        weights = members.weights[members.inside]
        phrases = [self._phrases[each] for each in candidates]
        scores = weights @ has * rarities
        weakest = _WEAKEST_PHRASE * scores.max(initial=0)
        chosen: list[int] = []
        is_free = np.ones(len(candidates), bool)
        while len(chosen) < most and scores.max(initial=0) > weakest:
            best = _completed(int(scores.argmax()), phrases, has.sum(axis=0) * is_free)
            chosen.append(int(candidates[best]))
            is_free &= [not self._overlap(phrases[best], other) for other in phrases]
            weights = np.where(has[:, best], weights * _WEIGHT_ONCE_NAMED, weights)
            scores = weights @ has * rarities * is_free
        return chosen

    def rows_with(self, phrase: int) -> Array:
        return self._has[:, [phrase]].toarray()[:, 0] > 0

    def spelling(self, phrase: int, members: Members) -> str:
        """Return a phrase with the capitals that the group's texts mostly give it."""
        lower = self._phrases[phrase]
        # Any word has a capital at the start of a sentence.
        not_a_start = rf"(?!(?<=\| ){re.escape(lower.capitalize())})"
        pattern = re.compile(rf"(?<!\w){not_a_start}(?i:{re.escape(lower)})(?!\w)")
        rows = np.flatnonzero(self.rows_with(phrase) & members.inside)[:_TEXTS_FOR_SPELLING]
        spellings = Counter(each for row in rows for each in pattern.findall(self._texts[row]))
        if spellings[lower] >= _LOWER_CASE_SHARE * spellings.total():
            return lower
        return spellings.most_common(1)[0][0]

    def _candidates(self, members: Members) -> tuple[Array, Array]:
        """Return the most telling phrases, and the log of how much rarer each is elsewhere."""
        own, others = members.own_weights, members.other_weights
        inside = own @ self._has / own.sum()
        outside = others @ self._has / max(others.sum(), 1)
        rarities = np.log((inside + _RARE_SHARE) / (outside + _RARE_SHARE))
        # In a tiny group, nothing is beyond chance. What most of its texts have is still true.
        is_most = inside > 1 / 2
        is_sure = (self._evidence(members.inside) >= _LEAST_EVIDENCE) | is_most
        is_telling = is_sure & (inside > _LEAST_LIFT * outside) & (is_most | self._have_meaning)
        scores = np.where(is_telling, inside * rarities, 0)
        best = np.argsort(-scores, kind="stable")[:_CANDIDATES]
        best = best[scores[best] > 0]
        return best, rarities[best]

    def _evidence(self, inside: Array) -> Array:
        """Return the log-likelihood ratio against each phrase's being as common inside as out."""
        own, others = inside @ self._has, ~inside @ self._has
        expected = (own + others) * inside.mean()
        return rel_entr(own, expected) + rel_entr(others, own + others - expected)

    def _overlap(self, phrase: str, other: str) -> bool:
        if phrase == other:
            return True
        if _is_unspaced(phrase):
            return any(phrase[at : at + 2] in other for at in range(len(phrase) - 1))
        words = (filter(self._cutter.has_meaning, re.split("[ -]", it)) for it in (phrase, other))
        return any(_share_a_stem(*pair) for pair in product(*words))


def _start_of(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest].rsplit(" ", 1)[0]


def _completed(best: int, phrases: list[str], counts: Array) -> int:
    """Return the longest phrase within which the `best` one mostly occurs."""
    gap = "" if _is_unspaced(phrases[best]) else " "
    around = [
        number
        for number in np.flatnonzero(counts >= _COMPLETED_SHARE * counts[best]).tolist()
        if f"{gap}{phrases[best]}{gap}" in f" {phrases[number]} "
    ]
    return max(around, key=lambda number: (len(phrases[number]), counts[number]))


def _is_unspaced(phrase: str) -> bool:
    return not phrase.isascii() and count_matches(pd.Series([phrase]), UNSPACED_LETTER)[0] > 0


def _share_a_stem(word: str, other: str) -> bool:
    """Say whether two words differ only in their endings, as "charged" and "charges" do."""
    shared = len(list(takewhile(bool, map(str.__eq__, word, other))))
    shorter, longer = sorted([len(word), len(other)])
    if shared == shorter:
        return shared >= _SHORTEST_STEM or longer - shared <= _LONGEST_ENDING
    return shared >= _SHORTEST_STEM and shorter - shared <= _LONGEST_ENDING - 1
