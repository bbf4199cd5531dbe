"""The further header rows that survey tools write under the columns' names."""

import re
from itertools import zip_longest

from contextures.data.cells.nested import OPTION_MARK

Row = list[str]
_QUALTRICS_IDS = re.compile(r"""\{["']ImportId["']:.*\}""")
# What Qualtrics and SurveyMonkey write in their second row.
_QUALTRICS_MARKS = ("Response ID", "ResponseID")
_SURVEYMONKEY_MARKS = ("Response", "Open-Ended Response")
_SURVEYMONKEY_FIRST_NAMES = ("Respondent ID", "RespondentID", "respondent_id")


def count_further_rows(rows: list[Row]) -> int:
    """Count the rows under the first that belong to its header. Cells must be trimmed."""
    for count, row in enumerate(rows[1:3], 1):
        if all(_QUALTRICS_IDS.fullmatch(cell) for cell in row if cell):
            return count
    return int(_has_second_row(rows, _QUALTRICS_MARKS) or _has_row_of_options(rows))


def with_options(rows: list[Row]) -> Row:
    """Return the first row. SurveyMonkey names a question only above its first option."""
    if not _has_row_of_options(rows):
        return rows[0]
    names = []
    question = ""
    for name, option in zip_longest(rows[0], rows[1][: len(rows[0])], fillvalue=""):
        question = name or question
        names.append(name or (option and f"{question}{OPTION_MARK}{option}"))
    return names


def _has_row_of_options(rows: list[Row]) -> bool:
    """That row is empty under the respondent's ID, which no respondent's is."""
    if len(rows) < 3 or rows[1][0] or not rows[2][0]:
        return False
    return rows[0][0] in _SURVEYMONKEY_FIRST_NAMES or _has_second_row(rows, _SURVEYMONKEY_MARKS)


def _has_second_row(rows: list[Row], marks: tuple[str, ...]) -> bool:
    """Say whether the second row holds one of the `marks`, and no later row does."""
    has_mark = [any(mark in row for mark in marks) for row in rows[1:]]
    return bool(has_mark) and has_mark[0] and not any(has_mark[1:])
