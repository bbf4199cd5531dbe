"""A filled file's target of tags: lists where the given labels are lists, and else joined text."""

from functools import cached_property
from typing import Any, cast

from contextures.data.cells.cells import cell_text
from contextures.data.labels.tag_cells import is_collection
from contextures.data.own_rows.filled_column import FilledColumn
from contextures.targets.tags import TagCell, Tags


class FilledTags(FilledColumn):
    def _spelt(self, answer: Any) -> Any:
        if not self._are_lists:
            return answer
        parts = answer.split(cast(Tags, self.target).separator)
        return [self._items[part] for part in parts if part in self._items]

    @cached_property
    def _are_lists(self) -> bool:
        """Where the data has labels of its own, those of other files follow their form."""
        cells = self._own_cells or self.given.cells
        return not self.holds_text and all(
            is_collection(cell) or isinstance(cell, TagCell) for cell in cells
        )

    @cached_property
    def _items(self) -> dict[str, Any]:
        """Each tag by its text, in the type that the given lists have it in."""
        names = {str(name): name for name in self.target.classes.tolist()}
        given = (item for cell in self.given.cells if is_collection(cell) for item in cell)
        return names | {cell_text(item): item for item in given if cell_text(item) in names}

    @cached_property
    def _labels(self) -> list[Any]:
        def is_kept(cell: Any, is_own: bool) -> bool:
            has_the_form = is_collection(cell) == self._are_lists
            return not isinstance(cell, TagCell) and (is_own or has_the_form)

        labels = zip(self.given.cells, self.given.are_own, self.given.values, strict=True)
        return [
            cell if is_kept(cell, is_own) else self._spelt(str(value))
            for cell, is_own, value in labels
        ]
