"""What one run of the main job keeps from its start to its summary."""

from dataclasses import asdict, dataclass, field, replace

from contextures.data.labels.merging import NamedColumn
from contextures.report.answers import answers
from contextures.report.overview import overview
from contextures.report.summary import UNANSWERED, Sections, notice_records
from contextures.runtime.budget import Budget
from contextures.runtime.notices import Notice
from contextures.runtime.version import VERSION
from contextures.solvers.choice import Training
from contextures.targets import Target


@dataclass(frozen=True)
class Names:
    """What the user calls the data, the target, the groups, the times and the target's unit."""

    data: str | None = None
    target: str | None = None
    group: str | None = None
    forward: str | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Job:
    """`budget` covers all of it, and `notices` fills up as it goes. `training` is for networks."""

    names: Names
    budget: Budget
    notices: list[Notice]
    training: Training = field(default_factory=Training)

    def with_unit(self, target: Target, column: NamedColumn) -> "Job":
        """Add the unit that the target's cells give to its amounts, if it has any."""
        unit = None if target.decimals is None else column.unit()
        return replace(self, names=replace(self.names, unit=unit))

    def summary(self, sections: Sections) -> Sections:
        """Return the content of summary.json."""
        summary = {"version": VERSION, **asdict(self.names), **UNANSWERED, **sections}
        summary |= notice_records(self.notices) | {"seconds": round(self.budget.elapsed(), 1)}
        summary = {"answers": answers(summary), **summary}
        return {"overview": overview(summary), **summary}
