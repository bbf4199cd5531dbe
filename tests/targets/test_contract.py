"""What every target must do, and then what each does against a worked example."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pytest

from contextures import ContextureRegressor
from contextures.core.labels import EncodedLabels, labels_for
from contextures.data.labels.tags_in_memory import with_tags_read
from contextures.learning.folds import make_folds
from contextures.report.wordings import WORDINGS
from contextures.report.words import AmountWriter
from contextures.runtime.errors import InputError
from contextures.store.migrations import FORMAT_VERSION
from contextures.store.packing import Packer, Unpacker
from contextures.targets import Classes, Numbers, Target
from contextures.targets.metrics import METRICS
from contextures.targets.reading import TASKS

N_ROWS = 120


@dataclass(frozen=True)
class Case:
    """Labels that follow from one `column`, and their `values` under the `target`."""

    column: np.ndarray
    given: np.ndarray
    values: np.ndarray
    target: Target


@pytest.fixture(params=["two classes", "three classes", "numbers", "tags"])
def case(request):
    column = np.random.default_rng(0).normal(size=N_ROWS)
    given = {
        "two classes": column > 0,
        "three classes": np.array(["low", "middle", "high"])[np.digitize(column, [-0.5, 0.5])],
        "numbers": 10 + 3 * column,
        "tags": np.array(["low", ";", "high;top"])[np.digitize(column, [-0.5, 0.5])],
    }[request.param]
    y = with_tags_read([cell.split(";") for cell in given]) if request.param == "tags" else given
    labels = labels_for(y, None)
    return Case(column, given, labels.values, labels.target)


def nearly_right(case):
    """Return outputs that are a tenth of the way from the truth to the mean."""
    outputs = case.target.encode(case.values)
    return 0.9 * outputs + 0.1 * outputs.mean(axis=0)


def test_every_task_has_a_target_a_wording_and_a_page():
    assert {kind.task for kind in Target.__subclasses__()} == set(TASKS) == set(WORDINGS)
    pages = files("contextures.report") / "templates" / "tasks"
    assert {page.name for page in pages.iterdir()} == {f"{task}.html" for task in TASKS}


def test_encoded_labels_decode_to_what_was_given(case):
    outputs = case.target.encode(case.values)
    assert outputs.shape == (N_ROWS, case.target.n_outputs)
    np.testing.assert_array_equal(case.target.as_given(case.values), case.given)
    np.testing.assert_array_equal(case.target.decode(outputs), case.given)
    np.testing.assert_array_equal(case.target.columns(outputs)["prediction"], case.given)


def test_a_saved_target_decodes_as_before(case):
    packer = Packer()
    tree = packer.pack(case.target, "target")
    loaded = Unpacker(packer.arrays, {}, FORMAT_VERSION).unpack(tree)
    np.testing.assert_array_equal(loaded.decode(case.target.encode(case.values)), case.given)


def test_it_takes_its_own_metrics_only(case):
    target = case.target
    metric = METRICS[target.checked_metric(None)]
    assert metric.of(case.values, target.encode(case.values)) == int(metric.higher_is_better)
    for name in METRICS.keys() - target.metrics.keys():
        with pytest.raises(InputError, match=f"{name} is a metric for (?!{target.noun})"):
            target.checked_metric(name)


def test_the_link_keeps_good_scores_good(case):
    target = case.target
    scores = target.compact(nearly_right(case))
    truth = target.encode(case.values)
    linked = target.link(scores, case.values)(scores)
    assert ((linked - truth) ** 2).mean() < 0.02 * truth.var(axis=0).mean()


def test_a_wrong_label_is_the_first_suspect(case):
    wrong, farthest = case.column.argmin(), case.column.argmax()
    values = case.values.copy()
    values[wrong] = values[farthest]
    outcome = case.target.outcome(values, nearly_right(case), np.arange(N_ROWS))
    assert outcome.suspects()[0] == wrong
    clean = case.target.outcome(case.values, nearly_right(case), np.arange(N_ROWS))
    assert clean.steady_error() < outcome.steady_error()


def test_the_outcome_has_what_its_wording_reads(case):
    outcome = case.target.outcome(case.values, nearly_right(case), np.arange(N_ROWS))
    wording = WORDINGS[case.target.task](AmountWriter())
    assert wording.where_wrong(outcome.mistakes()).startswith("It ")
    assert "%" in wording.what_to_trust(outcome.trust())
    groups = wording.answered_alike(case.target, outcome.outputs)
    n_groups = np.maximum(case.values.sum(axis=1), 1) if case.target.takes_several else [1] * N_ROWS
    np.testing.assert_array_equal(np.bincount(np.concatenate(list(groups.values()))), n_groups)


def test_the_column_behind_the_labels_leaks_and_noise_does_not(case):
    rng = np.random.default_rng(1)
    columns = np.column_stack([case.column, rng.normal(size=N_ROWS)])
    folds = make_folds(case.values, np.arange(N_ROWS), 5, rng)
    leaks = case.target.leaks(case.values)
    of_source, of_noise = leaks.roughness(np.argsort(columns, axis=0))
    assert of_source < of_noise / 10
    assert leaks.by_values(columns[:, :1], folds).startswith("alone")
    assert leaks.by_values(columns[:, 1:], folds) is None


def test_fewer_labels_keep_every_class(case):
    labels = EncodedLabels(np.arange(N_ROWS), case.values, case.target)
    kept = labels[labels.fewer(1, np.random.default_rng(0))]
    assert len(kept) <= case.target.n_outputs
    assert kept.targets.any(axis=0).all()


def test_classes_by_example():
    labels = labels_for(["b", None, "a", "b", "c"], None)
    target = labels.target
    outputs = np.array([[0.1, 0.7, 0.2]])
    assert isinstance(target, Classes)
    expected = {"prediction": ["b"], "p_a": [0.1], "p_b": [0.7], "p_c": [0.2]}
    assert target.columns(outputs).to_dict("list") == expected
    assert target.shown(outputs[0]) == "b"
    assert target.margins(outputs) == pytest.approx([0.5])
    assert [each["labels"] for each in target.class_counts(labels[:3])] == [1, 2, 0]
    with pytest.raises(InputError, match="needs two classes"):
        target.checked_metric("roc_auc")


def test_numbers_by_example():
    labels = labels_for([1, None, 5], "regression")
    target = labels.target
    assert isinstance(target, Numbers)
    assert target.columns(np.array([[2.5]])).to_dict("list") == {"prediction": [2.5]}
    assert target.shown(np.array([3.14159])) == "3.14"  # three digits of a spread of 2
    assert target.class_counts(labels) is None
    np.testing.assert_array_equal(target.standardised(labels.targets), [[-1], [1]])


def test_a_regressor_has_no_classes():
    X = np.random.default_rng(0).normal(size=(12, 2))
    assert not hasattr(ContextureRegressor(random_state=0).fit(X, X[:, 0]), "classes_")
