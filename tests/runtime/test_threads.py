"""Results come in order, also while idle threads run the next tasks."""

import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from latentree.runtime.threads import MIN_TASK_COST, Workers, one_thread

PATIENCE = 20  # seconds, reached only where a test fails


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def assert_all_threads_are_free(workers, threads):
    """A map can use exactly that many at once."""

    def free():
        taken = 0
        while workers._idle.acquire(blocking=False):
            taken += 1
        for _ in range(taken):
            workers._idle.release()
        return taken

    until(lambda: free() >= threads - 1)
    time.sleep(0.02)
    assert free() == threads - 1


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("size", [0, 1, 20])
def test_each_task_runs_once_and_results_come_in_order(threads, size):
    workers, ran = Workers(threads), []

    def task(own, item):
        time.sleep(0.002 * (item % 3))
        ran.append(item)
        return own.map(lambda n: n * item, [1, 2, 3])

    with workers.prefetch(task, range(size), np.inf) as results:
        assert list(results) == [[n, 2 * n, 3 * n] for n in range(size)]
    assert sorted(ran) == list(range(size))
    assert_all_threads_are_free(workers, threads)


@pytest.mark.parametrize(("threads", "cost"), [(1, np.inf), (4, MIN_TASK_COST - 1)])
def test_nothing_runs_ahead_on_one_thread_or_for_small_tasks(threads, cost):
    ran = []
    with Workers(threads).prefetch(lambda _, item: ran.append(item), range(5), cost) as results:
        next(results), next(results)
    assert ran == [0, 1]


def test_as_many_tasks_run_at_once_as_there_are_threads():
    together, running, seen = threading.Barrier(3), set(), []

    def task(_, item):
        running.add(item)
        together.wait(PATIENCE)
        seen.append(len(running))
        running.remove(item)

    with Workers(3).prefetch(task, range(12), np.inf) as results:
        list(results)
    assert max(seen) == 3


def test_leaving_the_block_stops_its_tasks_and_nothing_else():
    workers, started, stopped = Workers(2), set(), set()

    def task(own, item):
        started.add(item)
        until(lambda: own.stop[0] if item else len(started) == 2)
        if own.stopped:
            stopped.add(item)
        return item

    with workers.prefetch(task, range(50), np.inf) as results:
        assert next(results) == 0
    assert_all_threads_are_free(workers, 2)
    assert stopped == started - {0} and 1 in stopped and len(started) <= 3
    assert not workers.stopped and not workers.stop[0]


def test_a_stop_reaches_the_tasks_kernels_and_every_result_still_comes():
    workers = Workers(2)

    def task(own, item):
        if item == 1:
            workers.halt("Ctrl-C")
        until(lambda: own.stop[0])
        return item

    with workers.prefetch(task, range(5), np.inf) as results:
        assert list(results) == list(range(5))
    assert workers.stop_reason == "Ctrl-C"
    assert_all_threads_are_free(workers, 2)


def test_an_error_is_raised_in_its_turn_and_only_if_that_comes():
    workers, failed = Workers(2), threading.Event()

    def task(_, item):
        if item:
            failed.set()
            raise KeyError(item)
        return failed.wait(PATIENCE)

    with workers.prefetch(task, range(2), np.inf) as results:
        assert next(results)
    with pytest.raises(KeyError), workers.prefetch(task, range(2), np.inf) as results:
        list(results)
    assert_all_threads_are_free(workers, 2)


def test_nested_maps_keep_their_order_and_pass_on_errors():
    workers = Workers(3)

    def row(a):
        return workers.map(lambda b: a * b, range(20))

    assert workers.map(row, range(20)) == [[a * b for b in range(20)] for a in range(20)]
    with pytest.raises(ZeroDivisionError):
        workers.map(lambda a: workers.map(lambda b: 1 / (a - b - 3), range(5)), range(5))


def test_blas_is_held_until_the_last_of_two_overlapping_users_is_done():
    def limits():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    with one_thread():  # loads each BLAS
        pass
    with threadpool_limits(2, "blas"):
        first, second = one_thread(), one_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert limits() == {1}
        second.__exit__(None, None, None)
        assert limits() == {2}
