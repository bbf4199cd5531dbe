"""The cell of a sheet that says when a search offered a row. The rule to stop rests on these.

Its form is stored in users' files, and must stay readable.
"""

import re
from dataclasses import dataclass

TURN_COLUMN = "find_turn"

_FORM = re.compile(r"#([0-9]{1,12})/([0-9]{1,12})\+([0-9]{1,12}) (.+)", re.DOTALL)


@dataclass(frozen=True)
class Turn:
    """A row was the `number`th to be read of `n_rows`, in a search for the class `name`.

    By then, `n_elsewhere` relevant rows were known that this search had not offered.
    """

    number: int
    n_rows: int
    n_elsewhere: int
    name: str

    def __str__(self) -> str:
        return f"#{self.number}/{self.n_rows}+{self.n_elsewhere} {self.name}"

    @classmethod
    def parse(cls, cell: object) -> "Turn | None":
        written = _FORM.fullmatch(str(cell))
        if not written:
            return None
        return cls(int(written[1]), int(written[2]), int(written[3]), written[4])


#: Rows that searches have offered, and that were answered or skipped, each with its turn.
Trail = tuple[tuple[int, Turn], ...]
