"""What a model holds in place of its test's record, when no promise may rest on that test."""

from dataclasses import dataclass

from contextures.runtime.errors import argument, listing
from contextures.runtime.notices import Code, notify
from contextures.store.registry import saved_as


@saved_as("WithheldRecord")
@dataclass(frozen=True, eq=False)
class WithheldRecord:
    """The model reads some suspected `leaks`, or else its tested rows were unlike the others.

    `rarer` is as in the record of two classes.
    """

    leaks: list[str]
    rarer: int | None

    @property
    def code(self) -> Code:
        return Code.LEAK if self.leaks else Code.UNREPRESENTATIVE_LABELS

    def warn(self) -> None:
        notify(self.code, self.doubt(), next(iter(self.leaks), None))

    def doubt(self) -> str:
        if not self.leaks:
            return (
                "This model was tested on rows that are unlike the unlabelled ones, so it promises "
                "nothing. Label some rows that are drawn at random, and fit again."
            )
        return (
            f"This model reads {listing(self.leaks)}, which may give the answer away, so it "
            "promises nothing. Where that is only known afterwards, the predictions are wrong. "
            f"Fit again without it, or vouch for it with {argument('known_before')}."
        )
