"""What a model holds in place of its test's record, while it reads a column that may be a leak."""

from dataclasses import dataclass

from contextures.runtime.errors import argument, listing
from contextures.runtime.notices import Code, notify
from contextures.store.registry import saved_as


@saved_as("WithheldRecord")
@dataclass(frozen=True, eq=False)
class WithheldRecord:
    """No promise may rest on the `columns`. `rarer` is as in the record of two classes."""

    columns: list[str]
    rarer: int | None

    def warn(self) -> None:
        notify(Code.LEAK, self.doubt(), self.columns[0])

    def doubt(self) -> str:
        return (
            f"This model reads {listing(self.columns)}, which may give the answer away, so it "
            "promises nothing. Where that is only known afterwards, the predictions are wrong. "
            f"Fit again without it, or vouch for it with {argument('known_before')}."
        )
