"""What every kind of input answers. The defaults here are those of plain, independent rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from contextures.core.context import Context
from contextures.core.sample import Sample
from contextures.data.columns.embedded import Embedder
from contextures.data.columns.table import Table
from contextures.data.default_contexts import Purpose, for_plain_rows
from contextures.data.preparation import Preparation
from contextures.data.timeline import Timeline
from contextures.data.views import RowView
from contextures.runtime.errors import InputError, argument
from contextures.runtime.types import Array


@dataclass(frozen=True)
class HoldOut:
    """For each labelled row, the group that it is held out with.

    With a `timeline`, the groups are stretches of time, and a test leaves a gap around each.
    """

    groups: Array
    timeline: Timeline | None = None


@dataclass(frozen=True)
class NetworkUse:
    """What a network does with some rows, when the user names no context.

    Attributes:
        spec: the SPEC of the context that it learns.
        is_needed: whether only a network can learn the default contexts.
        is_worth_trying: whether a model should try one unasked, when there is time.
        has_few_components: whether its later components are likely to be noise.
    """

    spec: str = "neighbors"
    is_needed: bool = False
    is_worth_trying: bool = False
    has_few_components: bool = False


class Input(ABC):
    """A user's rows, in memory or on a cluster, to learn from."""

    #: What a preparation is called on.
    rows: Any

    def __len__(self) -> int:
        """The rows that are held here, each of which may have a label."""
        return self.rows.shape[0]

    def total_rows(self) -> int:
        """Count all the rows, wherever they are held."""
        return len(self)

    def positions(self, rows: Array) -> Array:
        """Return the positions among all the rows of some that are held here."""
        return rows

    def n_labels_left_out(self) -> int:
        """Count the labels of the rows that are not held here."""
        return 0

    def width(self) -> int:
        """Count the columns, as scikit-learn's `n_features_in_` does."""
        return self.rows.shape[1]

    @abstractmethod
    def views(self, rows: Array) -> list[RowView]:
        """Return some of the rows, for a person to look at."""

    def table(self) -> Table | None:
        """Return the rows' own cells, if they are a table's."""
        return None

    # Preparing

    @abstractmethod
    def preparation(self, scale: bool | None) -> Preparation:
        """Fit the recipe that turns these rows into features."""

    def with_kinds(self, kinds: Mapping[str, str]) -> "Input":
        """Return these rows, with the kinds that the user has named for some columns."""
        raise InputError(f"{argument('columns')} needs a table with named columns.")

    def with_embedders(self, embedders: Mapping[str, Embedder]) -> "Input":
        """Return these rows, with a pretrained model for some columns of their `table`."""
        return self

    def leaving_out(self, reasons: Mapping[str, str]) -> "Input":
        """Return these rows, with some columns of their `table` not to be read."""
        return self

    def without(self, names: Sequence[str]) -> "Input":
        """Return these rows without some named columns, for a model that is only tested."""
        raise InputError("No column of this data can be left out.")

    def other_preparation(self) -> Preparation | None:
        """Fit a second recipe for the labels to try, if the user left the scaling open."""
        return None

    def sample(self, preparation: Preparation, seed: int, merge: bool = True) -> Sample:
        return preparation.sample(self.rows, seed, merge)

    @abstractmethod
    def with_unlabelled(self, more: Any) -> "Input":
        """Return these rows followed by `more`, which the user gave apart."""

    def for_labels(self) -> "Input":
        """Return an input that holds every row which may have a label."""
        return self

    def local(self) -> "Input":
        """Return the rows that are on this machine."""
        return self

    def fetched_table(self, needed: Array | None = None, seed: int | None = None) -> Table | None:
        """If the rows are a table on a cluster, return a random draw of them. Else return None.

        It has the rows at the `needed` positions too. With a `seed`, it is a draw to choose from.
        """
        return None

    def part(self, rows: Array) -> "Input | None":
        """Return some of the rows, or None if this kind cannot be thinned."""
        return None

    def plain_part(self, rows: Array) -> "Input":
        """Return some rows as a table or a matrix, which no network is needed to learn from."""
        part = self.part(rows)
        assert part is not None
        return part

    def scale_without_labels(self) -> bool | None:
        """Say whether to standardise when there are no labels to choose by, or None as usual."""
        return None

    # Learning and testing

    def contexts(self, sample: Sample, purpose: Purpose) -> list[Context]:
        """Return the contexts to use when the user names none."""
        return for_plain_rows(sample, purpose)

    def network_use(self) -> NetworkUse:
        return NetworkUse()

    def hold_out(self, sample: Sample, labelled: Array, groups: Array | None) -> HoldOut:
        """Say which of the `labelled` rows are held out together, given the user's `groups`."""
        return HoldOut(labelled if groups is None else groups)
