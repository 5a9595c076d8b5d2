import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import pytest

from nc_doc_mt.core.turns import Turns, waiting

PATIENCE = 30  # seconds, which only a failing test waits


def test_results_keep_their_order_though_a_later_item_finishes_first():
    finished, later_is_done = [], threading.Event()

    def work(item):
        if item == 0:
            with waiting():
                assert later_is_done.wait(PATIENCE)
        finished.append(item)
        if item == 2:
            later_is_done.set()
        return -item

    assert list(Turns().side_by_side(work, range(9))) == [-item for item in range(9)]
    assert finished.index(2) < finished.index(0)


def test_a_worker_that_asks_for_its_turn_again_can_still_give_it_up():
    turns, both = Turns(), threading.Barrier(2, timeout=PATIENCE)

    def work(_):
        with turns.held(), waiting():
            return both.wait()

    assert sorted(turns.side_by_side(work, range(2))) == [0, 1]


def test_no_two_threads_have_the_turn_at_once():
    inside, overlaps = [], []

    def work(item):
        for _ in range(3):
            inside.append(item)
            threading.Event().wait(0.001)
            overlaps.append(len(inside))
            inside.pop()
            with waiting():
                pass

    list(Turns().side_by_side(work, range(6)))
    assert overlaps == [1] * 18


def test_an_error_comes_after_the_results_before_it():
    results = Turns().side_by_side(lambda item: 6 // item, [3, 2, 0, 1])
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_work_stops_and_no_more_is_read_when_the_reader_leaves():
    begun, stopped, items = threading.Event(), threading.Event(), iter(range(100))

    def work(item):
        try:
            while item:
                begun.set()
                with waiting():
                    stopped.wait(0.001)
        except CancelledError:
            stopped.set()

    results = Turns().side_by_side(work, items)
    next(results)
    assert begun.wait(PATIENCE)
    results.close()
    assert stopped.wait(PATIENCE)
    assert next(items) == 4


def test_a_program_ends_though_it_left_results_unread():
    program = """if True:
        from nc_doc_mt.core.turns import Turns, waiting
        def work(item):
            while item:
                with waiting():
                    pass
        results = Turns().side_by_side(work, range(9))
        next(results)
    """
    subprocess.run([sys.executable, "-c", program], check=True, timeout=PATIENCE)
