"""What is known of the classes beside their labels, and the hidden file that keeps it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from contextures.labelling.keys import DIGITS
from contextures.runtime.errors import InputError
from contextures.store.atomic import new_file


@dataclass(frozen=True)
class ClassList:
    """The `listed` classes, each with its description or "", exist even without a label.

    `keys` holds each class's digit, in the order in which they were given.
    """

    listed: Mapping[str, str] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)

    def renamed(self, old: str, new: str) -> "ClassList":
        return ClassList(_renamed(self.listed, old, new), _renamed(self.keys, old, new))

    def without(self, name: str) -> "ClassList":
        return ClassList(_without(self.listed, name), _without(self.keys, name))

    def describing(self, name: str, description: str) -> "ClassList":
        return ClassList({**self.listed, name: description}, self.keys)


def _renamed(by_class: Mapping[str, str], old: str, new: str) -> dict[str, str]:
    return {new if name == old else name: value for name, value in by_class.items()}


def _without(by_class: Mapping[str, str], unwanted: str) -> dict[str, str]:
    return {name: value for name, value in by_class.items() if name != unwanted}


class ClassFile:
    """It lies beside the answers, and also notes which classes the command was `given`."""

    def __init__(self, answers: Path, given: Mapping[str, str]) -> None:
        answers = answers.resolve()
        self.path = answers.with_name(f".{answers.name}.classes")
        self.given = dict(given)
        self._saved = ClassList()

    def read(self, has_answers: bool) -> ClassList:
        """Return the classes of the last sitting, with what is new among the given ones.

        So a class that was renamed on the page does not come back with the same command.
        """
        self._saved, given_before = self._stored()
        listed = dict(self._saved.listed)
        if not self.given or list(self.given.items()) == list(given_before.items()):
            return ClassList(listed, self._saved.keys if has_answers else {})
        kept = {name: text for name, text in listed.items() if name not in given_before}
        given = {
            name: listed.get(name, text) if text == given_before.get(name, "") else text
            for name, text in self.given.items()
            if name in listed or name not in given_before
        }
        return ClassList(given | {name: text for name, text in kept.items() if name not in given})

    def write(self, classes: ClassList) -> None:
        if classes == self._saved:
            return
        given = self.given or self._stored()[1]
        content = {"listed": classes.listed, "keys": classes.keys, "given": given}
        with new_file(self.path) as draft:
            draft.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        self._saved = classes

    def _stored(self) -> tuple[ClassList, dict[str, str]]:
        if not self.path.is_file():
            return ClassList(), {}
        try:
            content = json.loads(self.path.read_text(encoding="utf-8"))
            listed, keys, given = (dict(content[part]) for part in ("listed", "keys", "given"))
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{self.path} is damaged. It holds the classes' keys and descriptions, but no "
                "answer. Delete it to go on without those."
            ) from error
        return ClassList(listed, {name: key for name, key in keys.items() if key in DIGITS}), given
