"""Blocks in flight: several at once, a bounded number, with results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, Protocol, TypeVar

from mixcode.container.pipeline.limits import whole_number
from mixcode.errors import ArgumentTypeError
from mixcode.runtime.machine import ALLOWED_THREADS, core_count, memory_budget

Result = TypeVar("Result")


class Executor(Protocol):
    """As in `concurrent.futures`, which is slow to import and which one block does not need."""

    def submit(self, function: Any, /, *arguments: Any) -> Any: ...


@dataclass(slots=True)
class Task(Generic[Result]):
    run: Callable[[], Result]  # can be pickled, for an executor with processes
    memory: int
    final: bool = False  # no task follows soon, so every result is wanted now
    local: bool = False  # it uses what this thread holds


def checked_threads(threads: int | None, executor: Executor | None) -> int | None:
    if executor is not None and not hasattr(executor, "submit"):
        raise ArgumentTypeError(f"executor must be a concurrent.futures.Executor: {executor!r}")
    return whole_number("threads", threads)


class Workers(Generic[Result]):
    """Runs tasks on the caller's executor, or on threads that live no longer than the work."""

    def __init__(
        self, threads: int | None = 0, executor: Executor | None = None, memory: int | None = None
    ) -> None:
        self._threads = checked_threads(threads, executor) or core_count()
        self._executor, self.shares_memory = executor, executor is None
        self.memory_limit = whole_number("memory_limit", memory)
        self._pool: Any = None
        self._flying: deque[tuple[Any, Task[Result]]] = deque()
        self._process = os.getpid()

    @cached_property
    def _budget(self) -> int:
        machine = memory_budget()
        return machine if self.memory_limit is None else min(machine, self.memory_limit)

    def add(self, task: Task[Result]) -> Iterator[Result]:
        """Start a task, yielding the results that must make room for it."""
        here = task.local or (self._executor is None and (task.final or self._threads == 1))
        if here and not self._flying and not self._pool:
            yield _run(task.run, self._threads)
            return
        self._adopt()
        # Twice the threads may be in flight, so that one slow block does not idle the others.
        most = self._threads if here else 2 * self._threads
        while self._flying and (
            len(self._flying) >= most or self._flying[0][0].done() or not self._has_memory(task)
        ):
            yield from self._oldest()
        future = _finished(partial(_run, task.run)) if here else self._submit(task)
        self._flying.append((future, task))
        if here or task.final:
            while self._flying:
                yield from self._oldest()
            self.close()

    def map(self, tasks: Iterable[Task[Result]]) -> Iterator[Result]:
        """Results in order. If `tasks` fails, the results before the failure still come first."""
        try:
            for task in _with_final(tasks):
                yield from self.add(task)
        finally:
            if self._flying or self._pool:
                self.close()

    def close(self) -> None:
        """Abandon what is in flight, without waiting for it."""
        if self._process != os.getpid():
            self._flying, self._pool = deque(), None
        while self._flying:
            self._flying.pop()[0].cancel()
        if self._pool:
            self._pool.shutdown(wait=False)
            self._pool = None

    def _adopt(self) -> None:
        """A forked child has none of its parent's threads, so it does their tasks again."""
        if self._process != os.getpid():
            self._process, self._pool = os.getpid(), None
            self._flying = deque((_finished(task.run), task) for _, task in self._flying)

    def _has_memory(self, task: Task[Result]) -> bool:
        if self._executor is not None:
            return True  # its memory is elsewhere
        needs = sorted([task.memory, *(other.memory for _, other in self._flying)], reverse=True)
        return sum(needs[: self._threads]) <= self._budget

    def _submit(self, task: Task[Result]) -> Any:
        if self._executor is not None:
            return self._executor.submit(_run, task.run)
        try:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = self._pool or ThreadPoolExecutor(self._threads, "mixcode")
            return self._pool.submit(_run, task.run)
        except RuntimeError:  # the main thread has ended, or no more threads are allowed
            return _finished(task.run)

    def _oldest(self) -> Iterator[Result]:
        self._flying[0][0].result()  # it stays in flight until then, for `close` and a fork
        yield self._flying.popleft()[0].result()
        self._adopt()


def _with_final(tasks: Iterable[Task[Result]]) -> Iterator[Task[Result]]:
    """The same tasks, of which the one before the end or a failure is marked final."""
    held = None
    try:
        for task in tasks:
            if held:
                yield held
            held = None if task.final else task
            if task.final:
                yield task
    except Exception:
        if held:
            yield replace(held, final=True)
        raise
    if held:
        yield replace(held, final=True)


def _finished(function: Callable[[], Result]) -> Any:
    """Run a function at once. A future keeps its error, to be raised in its turn."""
    from concurrent.futures import Future

    future = Future[Result]()
    try:
        future.set_result(function())
    except Exception as error:
        future.set_exception(error)
    return future


def _run(function: Callable[[], Result], threads: int = 1) -> Result:
    """Dask names a task after its function, and would spell out a `partial` with all its data."""
    token = ALLOWED_THREADS.set(threads)
    try:
        return function()
    finally:
        ALLOWED_THREADS.reset(token)
