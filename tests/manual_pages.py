"""What the README and the pages under docs/ show."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
#: Each page's text, by its path within docs/.
PAGES = {
    file.relative_to(DOCS).as_posix(): file.read_text(encoding="utf-8")
    for file in sorted(DOCS.rglob("*.md"))
} | {"README.md": (ROOT / "README.md").read_text(encoding="utf-8")}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def quoted(text):
    """Return the pieces of code within a text's sentences and tables."""
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    return re.findall(r"`([^`]+)`", prose)


def table(page, heading):
    """Return the cells, by their headings, of each row of the page's table with this `heading`."""
    for lines in re.findall(r"(?:^\|.*\n)+", PAGES[page], re.MULTILINE):
        headings, _, *rows = (line.strip("| ").split(" | ") for line in lines.splitlines())
        if heading in headings:
            return [dict(zip(headings, row, strict=False)) for row in rows]
    raise LookupError(f"{page} has no table with the heading {heading!r}.")


def quoted_under(page, heading):
    return {name for row in table(page, heading) for name in quoted(row[heading])}
