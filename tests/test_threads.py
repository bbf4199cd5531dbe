import signal
import threading

import numpy as np
import pandas as pd
import pytest

from contextures import ContextureClassifier, ContextureRegressor, evaluate
from contextures.runtime.notices import Code, holding, notify
from contextures.runtime.resources import parallel, side_by_side, using

PATIENCE = 20  # seconds, after which a thread that waits in vain gives up


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_nested_results_keep_their_order(n_jobs):
    def table(a):
        return parallel(lambda b: parallel(lambda c: 100 * a + 10 * b + c, range(10)), range(10))

    with using(n_jobs):
        assert np.ravel(parallel(table, range(7))).tolist() == list(range(700))


@pytest.mark.parametrize("busy_one_is_the_caller", [True, False])
def test_an_idle_thread_helps_inside_the_task_of_another(busy_one_is_the_caller):
    """A barrier lets nobody pass until two threads stand at it."""
    barrier, caller = threading.Barrier(2, timeout=PATIENCE), threading.get_ident()

    def task(_):
        barrier.wait()
        if (threading.get_ident() == caller) == busy_one_is_the_caller:
            return sorted(parallel(lambda _: barrier.wait(), range(2)))
        return []

    with using(2):
        assert sorted(parallel(task, range(2))) == [[], [0, 1]]


def test_no_more_threads_work_than_were_allowed():
    def inner(_):
        threading.Event().wait(0.002)
        return threading.get_ident()

    def alone(_):
        with using(1):
            return set(parallel(inner, range(10))) == {threading.get_ident()}

    with using(3):
        assert len(np.unique(parallel(lambda _: parallel(inner, range(10)), range(4)))) <= 3
        assert all(parallel(alone, range(2)))


def test_the_first_item_s_error_is_raised_though_another_came_sooner():
    second_has_failed, begun = threading.Event(), []

    def task(number):
        begun.append(number)
        if number == 0:
            assert second_has_failed.wait(PATIENCE)
        second_has_failed.set()
        raise KeyError(number)

    with using(2), pytest.raises(KeyError, match="0"):
        parallel(task, range(50))
    assert sorted(begun) == [0, 1]


def test_ctrl_c_does_not_wait_for_other_threads():
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach only the main thread")
    barrier, may_end, ended = threading.Barrier(2, timeout=PATIENCE), threading.Event(), []

    def task(_):
        barrier.wait()
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
        ended.append(may_end.wait(PATIENCE))

    with using(2):
        with pytest.raises(KeyboardInterrupt):
            parallel(task, range(9))
        assert not ended
        may_end.set()
        assert parallel(abs, [-1, -2]) == [1, 2]


def test_notices_come_in_the_order_of_the_works():
    second_is_done = threading.Event()

    def first():
        assert second_is_done.wait(PATIENCE)
        notify(Code.TIME_LIMIT, "first")

    def second():
        notify(Code.TIME_LIMIT, "second")
        second_is_done.set()

    with using(2), holding() as notices:
        side_by_side(first, second)
    assert [notice.text for notice in notices] == ["first", "second"]


@pytest.mark.parametrize("kind", [ContextureClassifier, ContextureRegressor])
def test_a_whole_fit_is_the_same_for_any_number_of_threads(kind, rng):
    table = pd.DataFrame(rng.normal(size=(500, 4)), columns=list("abcd"))
    table["e"] = rng.choice(list("xyz"), 500)
    y = table["a"] * table["b"] + (table["e"] == "x") + rng.normal(0, 0.3, 500)
    if kind is ContextureClassifier:
        y = pd.Series(np.digitize(y, [0, 1]))
    y = y.where(y.index < 152)
    one, three = (evaluate(kind(random_state=0, n_jobs=n), table, y) for n in (1, 3))
    assert one.summary | {"seconds": 0} == three.summary | {"seconds": 0}
    pd.testing.assert_frame_equal(one.held_out, three.held_out, check_exact=True)
    np.testing.assert_array_equal(one.model.transform(table), three.model.transform(table))
