"""The commands that the pages show parse, and the flags that they name exist."""

import re
import shlex

import pytest
from manual_pages import PAGES, blocks, quoted, quoted_under

from contextures.cli.commands import app
from contextures.runtime.advice.shell import FLAGS

FLAGS_OF = {
    command: {"--help"}.union(*(each.names for each in app[command].assemble_argument_collection()))
    for command in app
    if not command.startswith("-")
}
#: The commands that a page means, when it names a flag alone. Other pages may mean any.
SUBJECTS = {
    "audit.md": ["audit"],
    "choosing.md": ["score", "fit"],
    "labelling.md": ["suggest", "label", "predict"],
    "model.md": ["fit"],
    "neural.md": ["fit"],
    "pretrained.md": ["embed", "fit"],
    "report.md": ["fit", "predict"],
}
#: Flags that stand alone on these pages may be those of a script.
OF_SCRIPTS = {"benchmarks.md", "peers.md", "reproductions.md", "contributing.md"}
FLAG_OF_MAKE_DATA = "--data"


def command_lines(page):
    text = "".join(blocks(page, "(?:sh|text)")).replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"\bcontextures (.*)", text)]


def flags_in(code):
    return set(re.findall(r"(?<!\S)--?[a-z][\w-]*", code))


@pytest.mark.parametrize("page", [page for page in PAGES if command_lines(page)])
def test_a_pages_commands_parse(page):
    for words in command_lines(page):
        command, *_ = app.parse_args(words, exit_on_error=False, print_error=False)
        assert command.__name__ == words[0]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_flags_are_on_their_commands(page):
    unknown = set()
    for code in quoted(PAGES[page]):
        first = code.split("contextures ")[-1].split()[0]
        if first in FLAGS_OF:
            commands = [first]
            code = code.split("contextures ")[-1]
        elif first.startswith("-") and page not in OF_SCRIPTS:
            commands = SUBJECTS.get(page, FLAGS_OF)
        else:
            continue
        unknown |= flags_in(code).difference(*(FLAGS_OF[command] for command in commands))
    assert unknown <= {FLAG_OF_MAKE_DATA}


def test_the_table_of_commands_lists_them_all():
    assert {code.split()[0] for code in quoted_under("commands.md", "Command")} == set(FLAGS_OF)


def test_the_flags_that_messages_name_exist():
    assert {flag.split()[0] for flag in FLAGS.values()} <= set().union(*FLAGS_OF.values())
