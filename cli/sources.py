"""The command's inputs: which are admitted, what their outputs are called, and their deletion."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from mixcode.cli.options import Options
from mixcode.cli.pipes import named_descriptor, open_stdin
from mixcode.errors import ArgumentError, MixcodeError


class Skipped(MixcodeError):
    """An input is passed over with a warning."""


class Source(NamedTuple):
    path: str | None  # None for standard input
    file: BinaryIO
    status: os.stat_result
    size: int | None  # None unless it is a regular file


@contextmanager
def open_source(name: str, options: Options) -> Iterator[Source]:
    if name != "-":
        _admit(name, options)
    with open_stdin() if name == "-" else open(name, "rb") as file:
        if options.mode != "compress" and file.isatty():
            raise ArgumentError("compressed data are not read from a terminal; try --help")
        status = os.fstat(file.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        yield Source(None if name == "-" else name, file, status, size)


def _admit(path: str, options: Options) -> None:
    status = os.stat(path)  # before opening, which for a named pipe waits for a writer
    if stat.S_ISDIR(status.st_mode):
        raise Skipped("is a directory" + ", which needs -o FOLDER" * options.table)
    if options.mode in ("test", "list") or options.stdout:
        return
    regular = stat.S_ISREG(status.st_mode) and not named_descriptor(path)
    if not regular and (options.remove or options.output is None):
        raise Skipped("is not a regular file")
    if options.remove and not options.force:
        if os.path.islink(path):
            raise Skipped("is a symbolic link, which --rm takes only with -f")
        if status.st_nlink > 1:
            raise Skipped("has other hard links, so --rm takes it only with -f")
        if status.st_mode & (stat.S_ISUID | stat.S_ISGID | stat.S_ISVTX):
            raise Skipped("is setuid, setgid or sticky, so --rm takes it only with -f")


def output_path(source: Source, options: Options) -> str | None:
    """Where the result goes; None for standard output."""
    if options.output is not None:
        # Follow a link to a file, so that -f replaces the file and not the link.
        linked = os.path.islink(options.output) and os.path.isfile(options.output)
        follow = linked and not named_descriptor(options.output)
        return os.path.realpath(options.output) if follow else options.output
    if options.stdout or source.path is None:
        return None
    name = os.path.basename(source.path)
    suffixes = [s for s in (options.suffix, ".mix") if name.endswith(s) and name != s]
    if options.mode == "compress":
        if suffixes:
            raise Skipped(f"already has the suffix {suffixes[0]}")
        return source.path + options.suffix
    if not suffixes:
        raise Skipped(f"does not end in {options.suffix}, so its output needs -o or -c")
    return source.path.removesuffix(suffixes[0])


def check_distinct(source: Source, output: str | int) -> None:
    regular = source.size is not None
    if regular and os.path.exists(output) and os.path.samestat(source.status, os.stat(output)):
        raise ArgumentError("the output is the input itself")


def remove_source(path: str, opened: os.stat_result) -> None:
    """Delete an input, unless it was changed or swapped after it was opened."""
    now = os.stat(path)
    untouched = (now.st_size, now.st_mtime_ns) == (opened.st_size, opened.st_mtime_ns)
    if not (untouched and os.path.samestat(now, opened)):
        raise MixcodeError("changed while it was being read, so it is not deleted")
    os.unlink(path)
