"""Whether several spellings are one value typed in several ways, or several values."""

import re

import numpy as np
import pandas as pd

from contextures.data.cells import cells
from contextures.data.cells.patterns import replaced
from contextures.runtime.types import Array

_COMMON_SHARE = 0.05  # a rarer spelling of a value is a slip of the keyboard
_GENOTYPE = re.compile(r"(?:([a-z])\1)+")  # such as Aa or AaBb, once it is in lower case
# Genotypes, and single letters but for those that stand for words, like y or m.
_CASED_CODE = re.compile(rf"{_GENOTYPE.pattern}|[^\Wftmny\d]")
_JOINT = re.compile(r"(?<=[^\W\d_])[_-](?=[^\W_])")  # as in card_arrival or type-2
_YES_AND_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_INITIALS = {"t": "1", "y": "1", "f": "0", "n": "0"}


def common_variants(text: pd.Series, counts: Array) -> list[list[str]]:
    """Return each group of common spellings that differ only by case."""
    keys = cells.folded(text)
    if keys.is_unique:
        return []
    spellings = pd.DataFrame({"text": text, "key": keys, "count": counts})
    spellings = spellings[spellings["key"].duplicated(keep=False)]
    spellings = spellings.groupby(["key", "text"], as_index=False)["count"].sum()
    totals = spellings.groupby("key")["count"].transform("sum")
    common = spellings[(spellings["count"] >= _COMMON_SHARE * totals) & (spellings["count"] > 1)]
    groups = common[common["key"].duplicated(keep=False)].groupby("key")["text"]
    return [list(group) for _, group in groups]


def case_matters(variants: list[list[str]]) -> bool:
    """Say whether any of the `common_variants` differ in a way that typing does not explain."""
    return any(
        _CASED_CODE.fullmatch(group[0].casefold()) or sum(map(_is_oddly_cased, group)) > 1
        for group in variants
    )


def _is_oddly_cased(word: str) -> bool:
    return word not in (word.lower(), word.upper(), word.title(), word.capitalize())


def class_meanings(text: pd.Series, counts: Array) -> pd.Series:
    """Return a key for each spelling of a class, which is equal for those that mean the same."""
    keys = text if case_matters(common_variants(text, counts)) else cells.folded(text)
    # However few the labels are, and however rare aa is among them, it is not AA.
    keys = keys.mask(np.array([bool(_GENOTYPE.fullmatch(key)) for key in keys], bool), text)
    keys = replaced(keys, r"^(-?\p{Nd}+)\.0+$", r"\1")
    keys = replaced(keys, r"([^.])\.$", r"\1")  # as in UCI's files of test rows
    keys = keys.map(lambda key: _JOINT.sub(" ", key))
    present = set(keys) - {""}
    if any(key.isdigit() and key not in ("0", "1") for key in present):
        return keys  # here 1 is one of several numbers, and no "yes"
    # Among other classes, T and N may be letters.
    only_answers = present <= {*_YES_AND_NO, *_INITIALS, "0", "1"} and present & set(_YES_AND_NO)
    return keys.replace(_YES_AND_NO | _INITIALS if only_answers else _YES_AND_NO)
