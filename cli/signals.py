"""Signals that end the process at once, leaving no unfinished output."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NoReturn, TypeVar

from mixcode.cli.output import discard_unfinished

Result = TypeVar("Result")

_FATAL = ("SIGINT", "SIGTERM", "SIGHUP", "SIGXCPU", "SIGBREAK")


def run_interruptibly(work: Callable[[], Result]) -> Result:
    """Run `work` in a thread: Python answers signals in the main one, and only between calls."""
    for name in _FATAL:
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, frame: die(number))
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # a signal that another thread receives does not end a wait
    return outcome.result()


def die(number: int) -> NoReturn:
    """End by the signal itself, so that a shell or tar can tell."""
    discard_unfinished()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)


def die_of_closed_pipe() -> NoReturn:
    if hasattr(signal, "SIGPIPE"):
        die(signal.SIGPIPE)
    os._exit(1)
