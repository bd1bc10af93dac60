"""A kernel's rows, shared out among threads."""

import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from mate_like.kernels import workers
from mate_like.kernels.jit import kernel, record
from mate_like.kernels.threads import Splitter

COUNTED = record(visits="i8", weight="f4")


@kernel
def visit(start, stop, rows, weights, times):
    for row in range(start, stop):
        rows[row].visits += times
        rows[row].weight = weights[row]
    return stop - start


@kernel
def note_starts(start, stop, starts):
    starts[start:stop] = start


@kernel
def refuse(start, stop, bad):
    if start <= bad < stop:
        raise ValueError("this row is bad")


@kernel
def add_fractions(start, stop, values):
    total = 0.0
    for row in range(start, stop):
        total += values[row]
    return total


@kernel
def meet(start, stop, arrived):
    """Whether the last row began while the first was waiting, as only another thread can do."""
    if start > 0 and stop == len(arrived):
        workers.write(arrived, 0, 1)
    for _ in range(100_000 if start == 0 < stop else 0):
        if workers.read(arrived, 0):
            return 1
        workers.give_way()
    return 0


def shared(function, rows, *arguments, threads=3):
    splitter = Splitter(threads)
    splitter.seconds_per_row = splitter.seconds_before = (
        1.0  # so that every call seems worth sharing
    )
    function(0, 0, *arguments)
    return splitter.run(function, rows, arguments)


@pytest.mark.parametrize("threads", [2, 3, 17])
@pytest.mark.parametrize("count", [2, 7, 1000])
def test_each_row_is_run_once(threads, count):
    rows, weights = np.zeros(count, COUNTED), np.arange(count)
    for _ in range(200):
        assert shared(visit, count, rows, weights, 3, threads=threads) == count
    assert rows["visits"].tolist() == [600] * count


def test_arguments_of_other_types_get_their_own_code():
    rows, splitter = np.zeros(100, COUNTED), Splitter(2)
    values = np.arange(200)
    for weights in 2 * [values[:100], values[::2], values[100:] / 4, values[:100].astype("u1")]:
        splitter.seconds_per_row = splitter.seconds_before = 1.0
        splitter.run(visit, 100, (rows, weights, 1))
        np.testing.assert_array_equal(rows["weight"], weights)


def test_another_thread_really_takes_part():
    assert any(shared(meet, 64, np.zeros(64, np.int64), threads=2) for _ in range(100))


def test_one_thread_gets_all_rows_at_once():
    starts = np.ones(64, np.int64)
    shared(note_starts, 64, starts, threads=1)
    assert not starts.any()


@pytest.mark.parametrize("bad", [0, 99])
def test_an_exception_reaches_the_caller(bad):
    with pytest.raises(ValueError, match="this row is bad"):
        shared(refuse, 100, bad)
    assert shared(refuse, 100, -1) is None


def test_fractions_are_added_in_order():
    values = np.random.default_rng(0).normal(size=1000) * 1e6
    assert shared(add_fractions, 1000, values) == values.cumsum()[-1]


def test_a_plain_function_is_called_as_it_is():
    assert shared(lambda start, stop, text: len(text) * (stop - start), 10, "abc") == 30


def test_a_list_keeps_a_function_on_one_thread():
    count = numba.njit(lambda start, stop, lists: len(lists[0]) * (stop - start))
    assert shared(count, 10, ([1.0, 2.0],)) == 20


def test_an_error_in_python_code_is_not_lost():
    @numba.njit
    def fail(start, stop):
        if stop == 100:
            with numba.objmode():
                int("no number")

    with pytest.raises(RuntimeError, match="threads=1"):
        shared(fail, 100)


def test_one_slow_call_wakes_nobody():
    splitter, starts = Splitter(2), np.ones(64, np.int64)
    note_starts(0, 0, starts)
    splitter.seconds_per_row = 1.0
    splitter.run(note_starts, 64, (starts,))
    assert not starts.any()


def test_a_kernel_that_needs_memory_is_told_so():
    @kernel
    def copy_first(rows):
        rows[1, :] = rows[0, :]

    with pytest.raises(TypeError, match="copy_first needs memory"):
        copy_first(np.ones((2, 2)))


def count_visits(_=None):
    rows = np.zeros(500, COUNTED)
    for _ in range(300):
        shared(visit, 500, rows, np.arange(500), 1)
    return set(rows["visits"].tolist())


def test_callers_in_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_visits, range(4))) == [{300}] * 4


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_process_hires_its_own_workers():
    count_visits()
    child = multiprocessing.get_context("fork").Process(
        target=test_another_thread_really_takes_part, daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_workers_fall_asleep_and_are_used_again():
    count_visits()
    threads, deadline = threading.active_count(), time.monotonic() + 30
    while workers.any_awake():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    test_another_thread_really_takes_part()
    assert threading.active_count() <= threads
