"""Cutting texts into the phrases that could name a group."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from contextures.data.cells.patterns import replaced
from contextures.data.columns.ngrams import UNSPACED_LETTER
from contextures.data.pretrained.languages import are_english
from contextures.exploring.naming import little_words

# The patterns that are not compiled are RE2's, which knows scripts and combining marks.
_NO_WORDS = r"\bhttps?\b\S*|www\.\S+|\S*@\S+|</?[A-Za-z][^<>]{0,80}>|&#?\w{2,6};|\\[nrt]"
# Read as "not", so that a group is called "not working", and never just "working".
_SHORTENED_NOT = r"(?i)\b(?:is|are|was|were|has|have)n'?t\b"
_BREAK = "|"  # no phrase goes across it
_UNSPACED = "~"  # marks the start of a run of letters without spaces
# A word may hold a mark, as ASP.NET and e-mail do, or end in one, as C# and C++ do.
_WORD = r"[\p{L}\p{M}\p{N}]+(?:['.&_-][\p{L}\p{M}\p{N}]+)*(?:\+\+|#)?"
_MOST_WORDS = 3
_LONGEST_WORD = 30
_LETTER = re.compile(r"[^\W\d_]")
_LETTER_WITH_MARKS = re.compile(r"\w\W*")
_FIRST_CHARACTER = "\u3040"  # from here on, a letter is a syllable or a word
_CHARACTERS_A_PHRASE = range(2, 7)
_LETTERS_A_PHRASE = range(3, 11)

_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\s*\n\s*")
# A sentence that this share of the different texts hold word for word is a footer or a form.
_BOILERPLATE_SHARE = 0.02
_FEWEST_REPEATS = 10
_SHORTEST_BOILERPLATE = 16  # characters
_TEXTS_TO_TELL_LANGUAGE = 300


def without_boilerplate(texts: list[str]) -> list[str]:
    """Remove the sentences that many texts repeat, from the texts that also have their own."""
    sentences = {text: _SENTENCE_END.split(text) for text in set(texts)}
    counts = Counter(each for some in sentences.values() for each in set(some))
    often = max(_FEWEST_REPEATS, _BOILERPLATE_SHARE * len(sentences))

    def is_own(sentence: str) -> bool:
        return counts[sentence] < often or len(sentence) < _SHORTEST_BOILERPLATE

    return [" | ".join(filter(is_own, sentences[text])) or text for text in texts]


def spaced_out(texts: list[str]) -> list[str]:
    """Return each text as words between single spaces, with a mark wherever phrases break."""
    text = pd.Series(texts, dtype="string[pyarrow]").str.normalize("NFKC")
    text = replaced(replaced(text, "’", "'"), _SHORTENED_NOT, "not")
    text = replaced(text, f"{_NO_WORDS}|[{_UNSPACED}<>]", _BREAK)
    text = replaced(text, rf"((?:{UNSPACED_LETTER}[\p{{M}}ー]*)+)", rf"{_BREAK}~\1{_BREAK}")
    text = replaced(text, f"({_UNSPACED}?{_WORD})", r"<\1>")
    text = replaced(text, r">\s+<", " ")
    text = replaced(text, r"(^|>)[^<]*(<|$)", f" {_BREAK} ")
    return text.tolist()


class Cutter:
    """Called on a text that is `spaced_out`, it gives the phrases in it, in lower case."""

    def __init__(self, texts: list[str]) -> None:
        some = texts[:: 1 + len(texts) // _TEXTS_TO_TELL_LANGUAGE]
        self.little = little_words.ENGLISH if are_english(some) else little_words.OF_ANY_LANGUAGE

    def __call__(self, text: str) -> list[str]:
        phrases: list[str] = []
        for stretch in text.lower().split(_BREAK):
            words = stretch.split()
            if words and words[0].startswith(_UNSPACED):
                phrases += _pieces(words[0].removeprefix(_UNSPACED))
            else:
                phrases += self._phrases(words)
        return phrases

    def has_meaning(self, word: str) -> bool:
        is_a_word = 1 < len(word) <= _LONGEST_WORD and _LETTER.search(word) is not None
        return is_a_word and word not in self.little

    def _phrases(self, words: list[str]) -> Iterator[str]:
        have_meaning = [self.has_meaning(word) for word in words]
        for first, word in enumerate(words):
            if word in little_words.QUESTIONS and first + 1 < len(words):
                yield f"{word} {words[first + 1]}"
            if not (have_meaning[first] or word in little_words.DENIALS):
                continue
            for last in range(first, min(first + _MOST_WORDS, len(words))):
                follows_meaning = last > first and have_meaning[last - 1]
                if have_meaning[last] or (follows_meaning and self._may_end(words[last])):
                    yield " ".join(words[first : last + 1])

    def _may_end(self, word: str) -> bool:
        """Say whether a word completes the one before it, as in "top up" and "OS X"."""
        is_a_letter = len(word) == 1 and word.isalpha() and word not in self.little
        return is_a_letter or word in little_words.PARTICLES


def _pieces(run: str) -> Iterator[str]:
    """Yield the stretches of about a word or two, in a script that does not mark its words."""
    letters = _LETTER_WITH_MARKS.findall(run)
    lengths = _CHARACTERS_A_PHRASE if run >= _FIRST_CHARACTER else _LETTERS_A_PHRASE
    for first, letter in enumerate(letters):
        if letter in little_words.CHARACTERS:
            continue
        for length in lengths:
            piece = letters[first : first + length]
            if len(piece) == length and piece[-1] not in little_words.CHARACTERS:
                yield "".join(piece)
