"""Naming a group of files by a folder, or a word of their names, that nearly all of them share."""

import re
from collections import Counter
from pathlib import PurePath

import numpy as np

from contextures.exploring.naming.members import Description, Members

_WORD = re.compile(r"[^\W\d_]{3,}")
_NEARLY_ALL = 0.8
_MOST_OF_OTHERS = 0.4  # what more of the other files have, such as IMG, tells nothing
_MOST_PARTS = 2


class Paths:
    def __init__(self, paths: list[str]) -> None:
        self._words = [_words_of(PurePath(path)) for path in paths]

    def describe(self, members: Members) -> Description:
        rows = np.flatnonzero(members.inside)
        counts = Counter(word for row in rows for word in self._words[row])
        parts: list[str] = []
        is_true = np.ones_like(members.inside)
        for word, count in counts.most_common():
            if count < _NEARLY_ALL * len(rows) or len(parts) == _MOST_PARTS:
                break
            has_all = is_true & [word in words for words in self._words]
            inside, outside = members.shares(has_all)
            narrows = outside < _MOST_OF_OTHERS * members.shares(is_true)[1]
            if inside >= _NEARLY_ALL and narrows:
                parts.append(word)
                is_true = has_all
        return Description(parts, is_true)


def _words_of(path: PurePath) -> list[str]:
    return list(dict.fromkeys([*path.parent.parts, *_WORD.findall(path.stem)]))
