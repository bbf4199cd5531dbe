"""Lists each use of a private name from another package of the source, and fails if there is any.

A name is private if it starts with one underscore. It belongs to the packages that define it.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src" / "contextures"
#: The standard library's own public methods of a named tuple.
OF_NAMED_TUPLES = {"_replace", "_asdict", "_fields"}
BY_NAME = ("getattr", "hasattr", "setattr")


def is_private(name: object) -> bool:
    return isinstance(name, str) and name.startswith("_") and not name.startswith("__")


def is_own_object(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def defined_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from [node.attr] * is_own_object(node.value)


def used_names(tree: ast.AST, package: str) -> Iterator[tuple[int, str, bool]]:
    """Yield each line and name, and whether that is surely another package's.

    A subclass may use its base's private names on itself.
    """
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and not is_own_object(node.value):
            yield node.lineno, node.attr, False
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("contextures"):
            is_foreign = node.module.split(".")[1:2] != [package]
            yield from ((node.lineno, each.name, is_foreign) for each in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) in BY_NAME:
            owner, name, *_ = node.args
            if not is_own_object(owner):
                yield node.lineno, getattr(name, "value", None), False


def foreign_uses(source: Path) -> list[str]:
    trees = {file: ast.parse(file.read_text(encoding="utf-8")) for file in source.rglob("*.py")}
    package_of = {file: file.relative_to(source).parts[0] for file in trees}
    owners: dict[str, set[str]] = {}
    for file, tree in trees.items():
        for name in defined_names(tree):
            owners.setdefault(name, set()).add(package_of[file])
    return [
        f"{file.relative_to(source)}:{line}: {name}"
        for file, tree in sorted(trees.items())
        for line, name, is_foreign in used_names(tree, package_of[file])
        if is_private(name) and name not in OF_NAMED_TUPLES
        if is_foreign or package_of[file] not in owners.get(name, {package_of[file]})
    ]


if __name__ == "__main__":
    sys.exit("\n".join(foreign_uses(SOURCE)) or 0)
