"""What the command says on standard error: problems, notices and progress."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

OK, ERROR, WARNING = 0, 1, 2
_PATIENCE = 1.0  # seconds before progress shows
_BAR = "{l_bar}{bar}| {rate_fmt}{postfix}, {remaining} left"


class Console:
    """`verbosity` is 1 with -v, −1 with -q (no warnings) and −2 with -qq (no errors either)."""

    def __init__(self, verbosity: int) -> None:
        self.status = OK
        self._verbosity = verbosity
        self._watched = verbosity >= 0 and sys.stderr is not None and sys.stderr.isatty()
        self._clear_progress: Callable[[], None] = lambda: None
        if self._watched or verbosity > 0:
            import logging

            compiler = logging.getLogger("mixcode.compiler")
            compiler.setLevel(logging.INFO)
            compiler.addFilter(self._notice)

    def _notice(self, record: Any) -> bool:
        self.say(record.getMessage())
        return False

    def error(self, message: str) -> None:
        self.status = ERROR
        self.say(message, -1)

    def warn(self, message: str, least: int = 0) -> None:
        self.status = self.status or WARNING
        self.say(message, least)

    def say(self, message: str, least: int = 0) -> None:
        """Print `message` if the verbosity is at least `least`."""
        if self._verbosity >= least:
            self._clear_progress()
            click.echo(f"mixcode: {printable(message)}", err=True)

    @contextmanager
    def progress(
        self, name: str, total: int | None, poll: Callable[[], tuple[int, float | None]]
    ) -> Iterator[None]:
        """Show long work on a terminal. `poll` gives the input done so far, and the ratio."""
        if not self._watched:
            yield
            return
        finished = threading.Event()

        def show() -> None:
            if finished.wait(_PATIENCE):
                return
            from tqdm import tqdm  # slow to import, so short work does without

            tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a signal would leak
            options = {"unit": "B", "unit_scale": True, "leave": False, "smoothing": 0}
            layout = _BAR if total else None
            columns, rows = os.get_terminal_size(sys.stderr.fileno())
            options |= {"ncols": (columns or 80) - 1, "nrows": rows or 24}  # some terminals say 0
            with tqdm(desc=printable(name)[-24:], total=total, bar_format=layout, **options) as bar:
                self._clear_progress = bar.clear
                bar.start_t -= _PATIENCE
                while not finished.is_set():
                    bar.n, ratio = poll()
                    bar.set_postfix_str("" if ratio is None else f"ratio {ratio:.3f}")
                    finished.wait(0.25)
                self._clear_progress = lambda: None

        thread = threading.Thread(target=show, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()


def printable(text: str) -> str:
    """A file's name must not steer the terminal, nor fail to print."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
