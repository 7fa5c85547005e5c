import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pytest
from toys import noise

import mixcode
from mixcode.container.pipeline.workers import Task, Workers


class Gauge:
    def __init__(self):
        self.lock = threading.Lock()
        self.now = self.most = 0

    def work(self, value):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        time.sleep(0.02 if value % 2 else 0.01)
        with self.lock:
            self.now -= 1
        return value


@pytest.mark.parametrize(("memory", "most"), [(1000, 3), (250, 2), (10, 1)])
def test_threads_are_held_to_the_memory(memory, most):
    gauge = Gauge()
    tasks = (Task(partial(gauge.work, value), 100) for value in range(12))
    assert list(Workers(3, None, memory).map(tasks)) == list(range(12))
    assert gauge.most == most


def test_an_executor_has_a_bounded_number_of_tasks_in_flight():
    class Counting(ThreadPoolExecutor):
        submitted = 0

        def submit(self, *arguments):
            self.submitted += 1
            return super().submit(*arguments)

    with Counting(1) as executor:
        for done in Workers(2, executor).map(Task(partial(int, n), 0) for n in range(50)):
            assert executor.submitted - done <= 4
        assert executor.submitted == 50


def test_results_come_before_a_later_failure():
    def tasks():
        yield from (Task(partial(int, n), 0) for n in range(3))
        raise EOFError

    results = []
    with pytest.raises(EOFError):
        results.extend(Workers(2).map(tasks()))
    assert results == [0, 1, 2]


def round_trip(seed):
    blob = mixcode.compress(noise(450, seed), model="toy", threads=2)
    return blob, mixcode.decompress(blob, threads=2)


def test_threads_share_the_library(toys):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(round_trip, range(8))) == list(map(round_trip, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_processes_give_the_serial_bytes(toys, method):
    blob, data = round_trip(0)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert mixcode.compress(data, model="toy", executor=pool) == blob
        assert mixcode.decompress(blob, executor=pool) == data
        assert pool.submit(mixcode.compress, data, model="toy", threads=2).result() == blob


def test_work_goes_on_once_the_main_thread_has_ended(monkeypatch):
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)
    assert list(Workers(2).map(Task(partial(int, n), 0) for n in range(5))) == [0, 1, 2, 3, 4]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("taken", [1, 8])
def test_a_forked_child_finishes_what_was_in_flight(taken):
    def slowly(value):
        time.sleep(0.003 * value)
        return value

    results = Workers(2).map(Task(partial(slowly, n), 0) for n in range(10))
    assert [next(results) for _ in range(taken)] == list(range(taken))

    def finish():
        assert list(results) == list(range(taken, 10))

    child = multiprocessing.get_context("fork").Process(target=finish, daemon=True)
    child.start()
    finish()
    child.join(20)
    assert child.exitcode == 0
