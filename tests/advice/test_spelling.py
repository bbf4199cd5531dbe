"""How the user's call is repeated."""

import ast
import pickle
import shlex
from pathlib import Path

import pytest

import contextures
from contextures.cli.commands import app
from contextures.cli.typed import typed_call
from contextures.runtime.advice import (
    also,
    calling,
    in_lines,
    next_step,
    passages,
    rerun,
    retry,
    wrapped,
)
from contextures.runtime.advice.shell import FLAGS

AWKWARD = [
    "Order Date",
    "it's",
    'a "b"',
    "-x",
    "--help",
    "-1",
    "[1]",
    "$HOME;",
    "two\nlines",
    "a=b",
]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parsed(words):
    command, bound, _ = app.parse_args(words, exit_on_error=False, print_error=False)
    return command, bound.arguments


def typing(*words):
    commands = [app[name].default_command for name in ("fit", "predict", "score", "suggest")]
    return calling(typed_call(*parsed(words), commands))


def only_line(text):
    (line,) = (passage for passage, is_to_copy in passages(text) if is_to_copy)
    return line


@pytest.mark.parametrize("name", AWKWARD)
def test_a_name_comes_back_from_the_shell_as_it_was(name):
    with typing("fit", "./-my data.csv", "-o", "run", "--drop", "a", "--no-raw", "--seed", "3"):
        advice = rerun("Leave it out", drop=also(name), forward=name)
    shown = wrapped(in_lines("A warning.", advice, "It's quoted."), 20)
    _, arguments = parsed(shlex.split(only_line(shown))[1:])
    assert arguments["source"].drop == ("a", name) and arguments["forward"] == name
    assert arguments["data"] == Path("-my data.csv") and arguments["run"].seed == 3
    assert arguments["overwrite"] and not arguments["raw"]


def test_only_a_run_that_was_written_is_overwritten():
    with typing("fit", "a.csv", "--out", "run", "--target", "y", "--time-limit", "5"):
        line = only_line(retry("Or", time_limit=None))
    assert line == "contextures fit a.csv --target y --out run"


def test_another_command_gets_the_flags_that_it_takes_and_a_free_output():
    Path("predictions.csv").touch()
    with typing("fit", "d/a.csv", "-o", "m", "--id", "k", "--drop", "b", "--overwrite"):
        line = only_line(next_step("Next", "predict", accuracy=0.9))
    assert line == "contextures predict m d/a.csv --id k --accuracy 0.9 --out predictions-2.csv"


def test_advice_that_the_command_has_no_flag_for_is_left_out():
    with typing("predict", "m", "a.csv", "-o", "p.csv"):
        assert rerun("Leave it out", drop=also("b")) == ""


def test_a_call_can_be_sent_to_a_worker():
    call = typed_call(*parsed(["fit", "a.csv", "-o", "run"]), [])
    assert pickle.loads(pickle.dumps(call)) == call


def test_every_argument_that_a_message_names_has_a_flag():
    named = set()
    for path in Path(contextures.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            function = getattr(getattr(node, "func", None), "id", None)
            if function == "argument" and isinstance(node.args[0], ast.Constant):
                named.add(node.args[0].value.partition("=")[0])
            elif function in ("retry", "rerun", "next_step"):
                named |= {each.arg for each in node.keywords if each.arg}
    assert len(named) > 30 and not named - set(FLAGS)
