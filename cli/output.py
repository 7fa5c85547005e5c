"""Output files that appear whole or not at all, whatever signal ends the process, and replace
nothing unless forced."""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from mixcode.cli.pipes import named_descriptor, open_sink

_unfinished: set[str] = set()
_unfinished_lock = threading.RLock()
# All that end a process, but for the faults after which it cannot go on: SIGSEGV and its like.
_FATAL = (
    *("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT", "SIGTRAP", "SIGSYS", "SIGBREAK"),
    *("SIGUSR1", "SIGUSR2", "SIGALRM", "SIGVTALRM", "SIGPROF", "SIGXCPU"),
    *("SIGPOLL", "SIGPWR", "SIGSTKFLT"),
)


def is_sink(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is written to and never replaced: a pipe, a device, or as /dev/stdout is."""
    return Path(path).is_char_device() or Path(path).is_fifo() or bool(named_descriptor(path))


def check_output(path: str | os.PathLike[str], force: bool = False) -> None:
    """Refuse `path` as `safe_output` would, so that long work need not come first."""
    if os.path.isdir(path):
        raise IsADirectoryError(f"{os.fspath(path)} is a directory")
    if Path(path).is_block_device():
        raise FileExistsError(f"{os.fspath(path)} is a block device")
    if os.path.lexists(path) and not force and not is_sink(path):
        raise FileExistsError(f"{os.fspath(path)} already exists; -f replaces it")


@contextmanager
def safe_output(
    path: str | os.PathLike[str],
    force: bool = False,
    *,
    like: os.stat_result | None = None,
    private: bool = False,
    sync: bool = False,
) -> Iterator[BinaryIO]:
    """Give a binary file that takes the name `path` only if the `with` block succeeds.

    It gets the owner, permissions and times of `like`, and is private until then. With `sync`,
    both the data and the name are on the disk when the block ends.
    """
    path = os.fspath(path)
    check_output(path, force)
    if is_sink(path):
        with open_sink(path) as sink:
            yield sink
        return
    with unfinished_beside(path) as temporary:
        with _create(temporary, 0o600 if like or private else 0o666, path) as file:
            yield file
            file.flush()
            if like:
                _copy_metadata(like, file.fileno(), temporary)
            if sync:
                os.fsync(file.fileno())
        _publish(temporary, path, force)
    if sync:
        _sync_directory(os.path.dirname(path) or os.curdir)


@contextmanager
def unfinished_beside(path: str) -> Iterator[str]:
    """A name for a file or a folder, which is removed at the end or on a signal."""
    temporary = os.path.join(os.path.dirname(path), f".mixcode-{os.urandom(6).hex()}.part")
    with _unfinished_lock:
        _unfinished.add(temporary)
    try:
        yield temporary
    finally:
        _remove(temporary)
        _unfinished.discard(temporary)


def _remove(temporary: str) -> None:
    with suppress(OSError):
        shutil.rmtree(temporary) if os.path.isdir(temporary) else os.unlink(temporary)


def _discard_unfinished() -> None:
    """Remove every unfinished output and let no other thread begin one: the process is ending."""
    _unfinished_lock.acquire()
    for temporary in sorted(_unfinished, reverse=True):  # a folder's files come before it
        _remove(temporary)


def _create(temporary: str, mode: int, final: str) -> BinaryIO:
    with _unfinished_lock:
        try:
            return open(temporary, "x+b", opener=lambda name, flags: os.open(name, flags, mode))
        except OSError as error:
            error.filename = final  # the only name that the user knows
            raise


def _copy_metadata(source: os.stat_result, descriptor: int, path: str) -> None:
    if os.name != "posix":
        os.utime(path, ns=(source.st_atime_ns, source.st_mtime_ns))
        return
    mode = source.st_mode & 0o777
    with suppress(OSError):
        os.fchown(descriptor, -1, source.st_gid)
    if os.fstat(descriptor).st_gid != source.st_gid:
        # People move between "group" and "others", so both get only what both had.
        common = mode >> 3 & mode & 0o7
        mode = mode & 0o700 | common << 3 | common
    with suppress(OSError):  # FAT and some network file systems refuse; the file stays private
        os.fchmod(descriptor, mode)
    with suppress(OSError):
        os.utime(descriptor, ns=(source.st_atime_ns, source.st_mtime_ns))
    with suppress(OSError):  # only root may give a file away
        os.fchown(descriptor, source.st_uid, -1)


def _publish(temporary: str, path: str, force: bool) -> None:
    if not force:
        # Unlike a rename, a link fails if the name was taken in the meantime.
        with suppress(OSError):
            os.link(temporary, path)
            return
        check_output(path)  # taken, or a file system without links
    os.replace(temporary, path)


def _sync_directory(directory: str) -> None:
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _die_on_signals() -> dict[int, Any]:
    """Gives the earlier handlers. One that ignores its signal, as under nohup, or that a profiler
    has set, stays."""
    fatal = (signal.SIG_DFL, signal.default_int_handler)
    named = [getattr(signal, name) for name in _FATAL if hasattr(signal, name)]
    real_time = range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1)
    numbers = [number for number in (*named, *real_time) if signal.getsignal(number) in fatal]
    return {number: signal.signal(number, lambda number, frame: _die(number)) for number in numbers}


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
            _die(signal.SIGPIPE)
        os._exit(1)


def _die(number: int) -> NoReturn:
    """End by the signal itself, so that a shell or tar can tell."""
    _discard_unfinished()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)
