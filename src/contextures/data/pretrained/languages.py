"""Telling English texts from others, by their scripts, their little words and their spelling."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from contextures.data.cells.patterns import replaced

# Each list leaves out what the other's languages use often, and what code and jargon do.
_ENGLISH = """
    about after all and any are at be because been before but by can could did does doesn don each
    for from get had has have he her his how if into it its just like more my new not of off one
    only or other our out over please said she should some than that the their them then there
    these they this to up use using very way we were what when where which while who why with
    without would you your
"""
_OTHERS = """
    aber auch auf aus bei das dass dem der des doch ein eine einen einer es ich ist kann kein keine
    mich mir nach nicht noch nur schon sehr sich sie sind und vom von wenn wie wir wird zu zum zur
    au aux avec ce cette dans de du elle en est et il je la le les mais mon nous pas pour que qui
    sont sur un une vous al como con del el esta este las lo los muy para pero por se su una
    ao com da em mas meu muito uma che della di gli molto non sono questo
    aan dat een het ik maar niet ook voor zijn att av det ett ikke inte jag jeg och og som til
    ei ettei ja kuin mutta oli olen jak jest na nie od ale az egy hogy nem cu din nu pe
    bir bu daha gibi ile ada dan dari dengan ini itu saya tidak untuk yang ako ang mga ng
    katika kwa
"""
ENGLISH_WORDS = frozenset(_ENGLISH.split())
_OTHER_WORDS = frozenset(_OTHERS.split())

# Links, handles, paths and names in code belong to no language.
_NO_WORDS = r"\S*(?:[@#_=\\]|://|[A-Za-z][./][A-Za-z])\S*"
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_LATIN_LETTER = "ɏ"
_VIETNAMESE_LETTERS = re.compile("[Ḁ-ỿ]")

# A quoted name or a Greek symbol leaves a text English.
_SHARE_IN_OTHER_SCRIPTS = 0.2
# The multilingual model reads English nearly as well, and the English one reads nothing else.
_SHARE_OF_OTHER_TEXTS = 0.1
# For languages without a list. English has many little words, and few end in these vowels.
_FEWEST_ENGLISH_WORDS = 0.03
_VOWELS = "aiou"
_MOST_VOWEL_ENDINGS = 0.25


@dataclass(frozen=True)
class _Signs:
    """What one text's words say of its language."""

    n_words: int
    n_english: int
    n_vowel_endings: int
    is_other: bool


def are_english(texts: Sequence[str]) -> bool:
    """Say whether nearly all are. Code and jargon, which show no language, count as English."""
    plain = replaced(pd.Series(list(texts), dtype=object), _NO_WORDS, " ")
    signs = [_signs_of(words) for words in map(_WORD.findall, plain) if words]
    if sum(each.is_other for each in signs) > _SHARE_OF_OTHER_TEXTS * len(signs):
        return False
    n_words = sum(each.n_words for each in signs)
    lacks_english = sum(each.n_english for each in signs) < _FEWEST_ENGLISH_WORDS * n_words
    ends_in_vowels = sum(each.n_vowel_endings for each in signs) > _MOST_VOWEL_ENDINGS * n_words
    return not (lacks_english and ends_in_vowels)


def _signs_of(words: list[str]) -> _Signs:
    lowered = [word.lower() for word in words]
    letters = _VIETNAMESE_LETTERS.sub("é", "".join(lowered))
    n_in_other_scripts = sum(letter > _LAST_LATIN_LETTER for letter in letters)
    n_english = sum(word in ENGLISH_WORDS for word in lowered)
    # In capitals, LA, DE and UN are abbreviations, unless the whole text is shouted.
    is_shouted = all(word.isupper() for word in words)
    spelt_out = [word.lower() for word in words if is_shouted or not word.isupper()]
    n_other = sum(word in _OTHER_WORDS or not word.isascii() for word in spelt_out)
    return _Signs(
        n_words=len(words),
        n_english=n_english,
        n_vowel_endings=sum(word[-1] in _VOWELS for word in lowered),
        is_other=n_in_other_scripts > _SHARE_IN_OTHER_SCRIPTS * len(letters) or n_other > n_english,
    )
