"""Notices: what the user should know about work that went on.

Each has a code, which programs test, and a text, which people read. No code reads the text.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from contextures.runtime.advice import in_lines
from contextures.runtime.scope import setting


class Code(StrEnum):
    """The kinds of notice. A code's value is its name in lower case, and never changes."""

    # Reading files
    CLIPPED_PIXELS = auto()
    DECIMAL_MARK = auto()
    EDGE_WEIGHTS = auto()
    HEADER_IN_DOUBT = auto()
    JOINED_BY_ORDER = auto()
    LOST_LINES = auto()
    NO_IDS = auto()
    PART_OF_FILE = auto()
    SKIPPED_FILES = auto()
    SKIPPED_LINES = auto()
    STREAMED = auto()
    UNKNOWN_IDS = auto()

    # Columns and targets
    CLASS_IN_DOUBT = auto()
    COLUMN_IN_DOUBT = auto()
    COLUMN_LEFT_OUT = auto()
    EMPTY_COLUMN = auto()
    FILLED_GAPS = auto()
    LABEL_MARKER = auto()
    MERGED_CLASSES = auto()
    NO_PRETRAINED_MODEL = auto()
    ODD_GUESSES = auto()
    ROW_ORDER = auto()
    TARGET_UNIT = auto()
    TASK_IN_DOUBT = auto()
    THRESHOLD_CLASS = auto()
    TIME_ZONE = auto()
    UNLABELLED_CELLS = auto()
    UNREAD_CELLS = auto()
    UNSEEN_CATEGORY = auto()

    # Contexts and solvers
    ANCHORED = auto()
    APPROXIMATE = auto()
    DISCONNECTED = auto()
    FEWER_COMPONENTS = auto()
    ISOLATED_ROWS = auto()
    LITTLE_KEPT = auto()
    NOT_CONVERGED = auto()
    REPEATED_ROWS = auto()
    UNUSABLE_CONTEXT = auto()

    # Networks
    CHECKPOINT_UNUSED = auto()
    RATE_ASSUMED = auto()
    SHORT_SEQUENCES = auto()
    SHORTCUT = auto()
    TRAINING_FAILED = auto()
    TRUNCATED_INPUTS = auto()

    # The model and its test
    FEW_ROWS_LEFT = auto()
    LEAK = auto()
    NEAR_COPIES = auto()
    NO_EXAMPLE = auto()
    ROUGH_INTERVAL = auto()
    ROWS_LEFT_OUT = auto()
    SKIPPED_RANDOM_ROWS = auto()
    TIME_LIMIT = auto()
    TIME_ORDER = auto()
    TOO_FEW_LABELS = auto()
    TRANSDUCTIVE = auto()
    UNREPRESENTATIVE_LABELS = auto()

    # Applying a model, and writing
    DRIFT = auto()
    GUARDED_CELLS = auto()
    NAME_TAKEN = auto()
    NO_GUESSES = auto()
    UNFAMILIAR_ROWS = auto()

    # Diagnostics
    FACTOR_GAPS = auto()
    ROUGH_THEORY = auto()
    UNDETERMINED_FACTORS = auto()
    WEAK_AUDIT = auto()


#: These findings mean that the score may not hold on new rows, so they are shown above it.
UNDERMINING = (Code.LEAK, Code.SKIPPED_RANDOM_ROWS, Code.TIME_ORDER, Code.UNREPRESENTATIVE_LABELS)


@dataclass(frozen=True)
class Notice:
    """One thing to tell the user, and the column that it is about, if any.

    A notice that counts cases reads "message: count detail". The counts of notices with the same
    message are added up, so that work done in chunks reports one total.

    `quoting` is a sentence that quotes the data: a cell, an ID, a row's file name or a line. Only
    the terminal and Python's warnings show it. The other parts go into reports and saved models,
    so they hold nothing but counts, positions, and the names of columns and classes.

    `better` is a parameter of a context, with a value that would mend what the notice is about.
    """

    code: Code
    message: str
    column: str | None = None
    count: int | None = None
    detail: str = ""
    quoting: str = ""
    better: tuple[str, int | str] | None = None

    @property
    def text(self) -> str:
        """The notice without its quotes of the data, as files may hold it."""
        if self.count is None:
            return self.message
        return f"{self.message}: {self.count:,} {self.detail}"

    @property
    def text_with_quotes(self) -> str:
        return in_lines(self.text, self.quoting)


class ContextureWarning(UserWarning):
    """The work went on, but its result differs from what was asked for or expected.

    Attributes
    ----------
    code : str or None
        The kind of warning, such as "time_limit". Test this, and not the text.
    column : str or None
        The column that it is about.
    subject : str or None
        For a warning that counts cases, its text before the count.
    count : int
        That count.
    """

    code: str | None = None
    column: str | None = None
    subject: str | None = None
    count = 0


_held: ContextVar[list[Notice] | None] = ContextVar("held notices", default=None)


def announce(notice: Notice) -> None:
    """Warn the user, unless the notices of this work are being held."""
    held = _held.get()
    if held is not None:
        held.append(notice)
        return
    warning = ContextureWarning(notice.text_with_quotes)
    warning.code = notice.code.value
    warning.column = notice.column
    if notice.count is not None:
        warning.subject = notice.message
        warning.count = notice.count
    warnings.warn(warning, stacklevel=4)


def notify(code: Code, text: str, column: str | None = None, *, quoting: str = "") -> None:
    """Announce a notice. Whatever quotes the data belongs in the sentence `quoting`."""
    announce(Notice(code, text, column, quoting=quoting))


def notify_count(
    code: Code,
    subject: str,
    count: int,
    detail: str,
    column: str | None = None,
    *,
    quoting: str = "",
) -> None:
    """Announce "subject: count detail". Whatever quotes the data belongs in `quoting`."""
    announce(Notice(code, subject, column, count, detail, quoting))


@contextmanager
def holding() -> Iterator[list[Notice]]:
    """Keep the notices of the work inside in a list, and do not announce them."""
    held: list[Notice] = []
    with setting(_held, held):
        yield held


def take_held() -> list[Notice]:
    """Return the notices that are being held, and forget them."""
    held = _held.get() or []
    taken = list(held)
    held.clear()
    return taken


@contextmanager
def recording() -> Iterator[list[Notice]]:
    """Keep the notices of the work inside in a list, and announce them once it has succeeded."""
    with holding() as held:
        yield held
    for notice in merged(held):
        announce(notice)


def merged(notices: Iterable[Notice]) -> list[Notice]:
    """Return each notice once, with the counts of those about one subject added up."""
    by_message: dict[str, Notice] = {}
    for notice in notices:
        earlier = by_message.get(notice.message)
        if earlier is None:
            by_message[notice.message] = notice
        elif earlier.count is not None and notice.count is not None:
            by_message[notice.message] = replace(earlier, count=earlier.count + notice.count)
    return list(by_message.values())
