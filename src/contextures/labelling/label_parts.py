"""The classes within one label: just one, or any number of tags."""

from collections.abc import Iterable
from dataclasses import dataclass

from contextures.data.labels.tag_cells import split_tags
from contextures.targets.tags import joined


@dataclass(frozen=True)
class LabelParts:
    """Only tags have a `separator`."""

    separator: str | None

    def split(self, label: str) -> list[str]:
        if self.separator is None:
            return [label] if label else []
        return split_tags(label, self.separator)

    def join(self, names: Iterable[str]) -> str:
        """Without a class there is no answer, but to have no tag is one."""
        distinct = sorted(set(names), key=str.casefold)
        return "".join(distinct) if self.separator is None else joined(distinct, self.separator)

    def all_in(self, labels: Iterable[str]) -> list[str]:
        if self.separator is None:
            return list(labels)
        return [name for label in labels for name in self.split(label)]

    def in_words(self, label: str) -> str:
        return ", ".join(f"“{name}”" for name in self.split(label)) or "no tags"
