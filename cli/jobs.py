"""What the command does with each file, from opening it to reporting on it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import mixcode
from mixcode.cli import sources
from mixcode.cli.console import ERROR, Console
from mixcode.cli.listing import Listing
from mixcode.cli.options import Options
from mixcode.cli.output import is_sink, safe_output
from mixcode.cli.pipes import open_stdout
from mixcode.cli.sources import Skipped, Source, check_distinct, open_source
from mixcode.cli.transfers import Transfer
from mixcode.container.given import as_reference
from mixcode.container.naming.coding import Coding, array_coding, byte_coding
from mixcode.errors import ArgumentError, MixcodeError

_LONGEST_SAMPLE = 1 << 23  # all that training takes


def run(names: tuple[str, ...], options: Options, console: Console, verbose: bool) -> None:
    """Process every file. A failure costs that file alone."""
    with _reporting(console, None):
        if options.mode == "precompile":
            from mixcode.cli.precompile.pool import fill_cache

            fill_cache(options.threads, console)
            return
        if options.mode == "train":
            _train(names, options, console)
            return
        if options.trained is not None:
            with _reporting(console, options.trained):
                options = options._replace(model=mixcode.load_trained(options.trained), level=None)
            if options.model is None:
                return
        if options.mode != "list":
            options = options._replace(given=as_reference(options.given))
        coding = _coding(options) if options.mode == "compress" else None
        listing = Listing(verbose)
        tabular = options.mode == "decompress" or (options.mode == "compress" and options.table)

        def process(name: str, options: Options) -> None:
            with open_source(name, options) as source:
                if options.mode == "list":
                    listing.add(_label(name), source.file)
                else:
                    _process(source, _label(name), options, Transfer(options, coding), console)
            if options.remove and source.path and options.mode in ("compress", "decompress"):
                sources.remove_source(source.path, source.status)

        for name in names:
            with _reporting(console, _label(name)):
                if tabular and options.output and name != "-" and os.path.isdir(name):
                    from mixcode.cli import folders

                    if hidden := folders.convert(name, options, process):
                        console.say(f"hidden names left out: {len(hidden)}, such as {min(hidden)}")
                else:
                    process(name, options)
        listing.finish()


def _label(name: str) -> str:
    return "(stdin)" if name == "-" else name


def _train(names: tuple[str, ...], options: Options, console: Console) -> None:
    """Each file is one sample."""
    assert options.output is not None
    samples = []
    for name in names:
        with _reporting(console, name), open_source(name, options) as source:
            check_distinct(source, options.output)
            samples.append(source.file.read(_LONGEST_SAMPLE))
    if console.status != ERROR:
        with safe_output(options.output, options.force, private=True) as output:  # holds samples
            output.write(mixcode.train(samples).to_bytes())


def _coding(options: Options) -> Coding:
    if options.bounded:
        coding = array_coding(None, options.max_error, (), options.relative_error, options.level)
        return coding._replace(given=options.given)
    return byte_coding(options.level, options.model, options.independent, options.given)


@contextmanager
def _reporting(console: Console, label: str | None) -> Iterator[None]:
    about = f"{label}: " if label else ""
    try:
        yield
    except BrokenPipeError:
        raise
    except Skipped as reason:
        console.warn(f"{about}{reason}; skipped")
    except MixcodeError as error:
        console.error(f"{about}{error}")
    except OSError as error:
        about = about if error.filename is None else f"{error.filename2 or error.filename}: "
        console.error(f"{about}{error.strerror or error}")
    except MemoryError:
        console.error(f"{about}out of memory; try fewer threads (-T) or a lower level")
    except Exception as error:  # most likely a plug-in's own
        console.error(f"{about}{type(error).__name__}: {error}")


def _process(
    source: Source, label: str, options: Options, transfer: Transfer, console: Console
) -> None:
    began = time.monotonic()
    working = console.progress(label, source.size, transfer.poll)
    if options.mode == "test":
        with working:
            transfer.decompress(source.file, None, None)
    else:
        name, about = sources.output_path(source, options), f"{label}: "
        with _open_output(source, name, options) as output:
            with working:
                transfer.convert(source.file, output, name, lambda m: console.warn(about + m, -1))
            if options.remove and source.path:
                with console.progress("verifying", source.size, transfer.poll):
                    transfer.verify(source.file, output)
    console.say(f"{label}: {transfer.summary()}, {time.monotonic() - began:.1f} s", 1)


@contextmanager
def _open_output(source: Source, path: str | None, options: Options) -> Iterator[BinaryIO]:
    target = 1 if path is None else path
    if options.given:
        options.given.check_distinct(target)
        if options.remove or source.size is None:  # a pipe can be read only once
            options.given.check_distinct(source.file.fileno())
    check_distinct(source, target)
    if path is None:
        with open_stdout() as stdout:
            if options.mode == "compress" and stdout.isatty() and not options.force:
                raise ArgumentError("compressed data are not written to a terminal; try --help")
            yield stdout
        return
    if is_sink(path) and (options.remove or options.output is None):
        raise ArgumentError(f"{path} is not a regular file, and would not keep the data")
    like = source.status if source.size is not None or source.path else None
    with safe_output(path, options.force, like=like, sync=options.remove) as output:
        yield output
