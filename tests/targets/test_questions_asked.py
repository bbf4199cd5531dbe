"""Few files outside `targets` may ask "classes or numbers?". The rest ask for what they need."""

import ast
import re
from pathlib import Path

import pytest

import contextures

SOURCE = Path(contextures.__file__).parent
MAY_ASK = {
    "contexts/labels.py",  # the context's kernel is defined for each
    "data/labels/reading.py",  # it decides from a file's cells
    "labelling/known.py",  # the page decides from what was typed so far
    "neural/objectives/supervised.py",  # `classes` is an argument of the public `Objective.targets`
    "report/wordings.py",  # the reports' one table
    "store/migrations.py",  # models of earlier formats hold no target
}

TASKS = {"classification", "regression"}
KINDS = {"Classes", "Numbers", "ClassRecord", "NumberRecord", "ClassOutcome", "NumberOutcome"}
KINDS |= {"ContextureClassifier", "ContextureRegressor"}
FLAGS = {"classify", "has_classes", "are_classes", "is_classes"}
#: What only a classifier or only a regressor has.
OWN_ATTRIBUTES = {"classes_", "predict_proba", "predict_sure", "predict_interval"}
OWN_SECTIONS = {"by_class", "residuals", "intervals", "promises"}
IN_A_TEMPLATE = re.compile(r"if (not )?summary\.classes\b|classification|regression['\"]")


def word_of(node):
    """Return a name, the last part of a dotted name, or a constant."""
    if isinstance(node, ast.Attribute):
        return (
            word_of(node.value)
            if node.attr == "task" and word_of(node.value) in KINDS
            else node.attr
        )
    return getattr(node, "id", None) or (node.value if isinstance(node, ast.Constant) else None)


def words_in(*nodes):
    return {word_of(inner) for node in nodes if node for inner in ast.walk(node)}


def is_flag(test):
    if isinstance(test, ast.BoolOp):
        return any(map(is_flag, test.values))
    if isinstance(test, ast.UnaryOp):
        return is_flag(test.operand)
    # The page's `known.classes` are the names typed so far, which are none at first.
    return word_of(test) in {*FLAGS, "classes"} and ast.unparse(test) != "known.classes"


def is_question(node):
    match node:
        case ast.If(test=test) | ast.IfExp(test=test):
            return is_flag(test)
        case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot()]):
            return word_of(left) == "classes"
        case ast.Compare(left=ast.Constant(value=key), ops=[ast.In()]) if key in OWN_SECTIONS:
            return True
        case ast.Compare(left=left, comparators=others):
            return bool(words_in(left, *others) & (TASKS | KINDS))
        case ast.Call(func=ast.Name(id="isinstance" | "issubclass" | "hasattr"), args=[_, kind]):
            return bool(words_in(kind) & (KINDS | OWN_ATTRIBUTES))
        case ast.Dict(keys=keys):
            return bool(words_in(*keys) & {*TASKS, "Classes", "Numbers"})
        case ast.MatchValue() | ast.MatchClass():
            return bool(words_in(node) & (TASKS | KINDS))
    return False


def asks(code):
    return any(map(is_question, ast.walk(ast.parse(code))))


@pytest.mark.parametrize(
    "code",
    [
        "labels.classes is None",
        "a if not rows.classify else b",
        "task == 'regression'",
        "target.task != Classes.task",
        "isinstance(record, ClassRecord)",
        "hasattr(model, 'classes_')",
        "'residuals' in mistakes",
        "{Classes.task: 1}",
    ],
)
def test_a_question_is_recognised(code):
    assert asks(code)


def test_only_a_few_files_ask():
    modules = [path for path in SOURCE.rglob("*.py") if path.parent.name != "targets"]
    asking = [path for path in modules if asks(path.read_text("utf-8"))]
    pages = SOURCE.rglob("*.html")
    asking += [path for path in pages if IN_A_TEMPLATE.search(path.read_text("utf-8"))]
    assert {path.relative_to(SOURCE).as_posix() for path in asking} == MAY_ASK
