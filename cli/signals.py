"""Signals that end the process at once, leaving no unfinished output."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from mixcode.cli.output import discard_unfinished, safe_output

# All that end a process, but for the faults after which it cannot go on: SIGSEGV and its like.
_FATAL = (
    *("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT", "SIGTRAP", "SIGSYS", "SIGBREAK"),
    *("SIGUSR1", "SIGUSR2", "SIGALRM", "SIGVTALRM", "SIGPROF", "SIGXCPU"),
    *("SIGPOLL", "SIGPWR", "SIGSTKFLT"),
)


def _die_on_signals() -> dict[int, Any]:
    """Gives the earlier handlers. One that ignores its signal, as under nohup, or that a profiler
    has set, stays."""
    fatal = (signal.SIG_DFL, signal.default_int_handler)
    named = [getattr(signal, name) for name in _FATAL if hasattr(signal, name)]
    real_time = range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1)
    numbers = [number for number in (*named, *real_time) if signal.getsignal(number) in fatal]
    return {number: signal.signal(number, lambda number, frame: die(number)) for number in numbers}


@contextmanager
def watched_output(path: Path, force: bool, inputs: Sequence[Path]) -> Iterator[BinaryIO]:
    """`safe_output` for a command that works in the main thread. It shows what the inputs hold,
    so it is private unless they are files that all may read."""
    public = all(each.is_file() and each.stat().st_mode & 0o044 == 0o044 for each in inputs)
    handlers = _die_on_signals()
    try:
        with safe_output(path, force, private=not public) as file:
            yield file
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def run_interruptibly(work: Callable[[], None]) -> None:
    """Run `work` in a thread: Python answers signals in the main one, and only between calls."""
    _die_on_signals()
    failures: list[BaseException] = []

    def run() -> None:
        try:
            work()
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # a signal that another thread receives does not end a wait
    for failure in failures:
        if not isinstance(failure, BrokenPipeError):
            raise failure
        if hasattr(signal, "SIGPIPE"):
            die(signal.SIGPIPE)
        os._exit(1)


def die(number: int) -> NoReturn:
    """End by the signal itself, so that a shell or tar can tell."""
    discard_unfinished()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)
