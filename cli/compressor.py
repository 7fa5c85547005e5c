"""The `mixcode` command."""

import gc
import os
import sys
from typing import Any, NoReturn

import click

from mixcode.cli.console import ERROR, Console
from mixcode.cli.options import OPTIONS, Options
from mixcode.cli.output import run_interruptibly

_VERSION = "mixcode %(version)s"


@click.command(params=list(OPTIONS))
@click.version_option(None, "-V", "--version", package_name="mixcode", message=_VERSION)
@click.help_option("-h", "--help")
@click.argument("files", nargs=-1, metavar="[FILE]...")
def command(files: tuple[str, ...], keep: bool, quiet: int, verbose: int, **given: Any) -> int:
    """Compress or decompress each FILE, adding or removing the suffix .mix.

    With no FILE, or for -, read standard input and write standard output.
    The exit status is 0 if all went well, 1 after an error and 2 after a warning.
    """
    given["mode"] = given["mode"] or "compress"
    given["stdout"] = given["stdout"] or given["output"] == "-"
    given["output"] = None if given["output"] == "-" else given["output"]
    given["remove"] = given["remove"] and not keep and not given["stdout"]
    options = Options(**given)
    _check(options, files)
    console = Console(verbose - quiet)

    def work() -> None:
        from mixcode.cli.jobs import run  # --help need not wait for NumPy

        gc.freeze()  # what was imported is never garbage
        gc.enable()
        run(files or ("-",), options, console, verbose > 0)

    run_interruptibly(work)
    return console.status


def _check(options: Options, files: tuple[str, ...]) -> None:
    several = len(files) > 1 and options.mode != "train"
    if options.mode == "train" and (options.output is None or not files or options.remove):
        raise click.UsageError("--train takes sample files and -o MODEL, and keeps the samples")
    if options.trained is not None and (options.model is not None or options.bounded):
        raise click.UsageError("-D is a choice of model: omit --model and any error bound")
    if options.output is not None and (options.stdout or several or not options.output):
        raise click.UsageError("-o takes a path for the output of one file, and excludes -c")
    if (options.output or "").endswith(("/", os.sep)) and not any(map(os.path.isdir, files)):
        raise click.UsageError("-o takes the path of a file, not of a directory")
    if not options.suffix or os.sep in options.suffix or "/" in options.suffix:
        raise click.UsageError(f"{options.suffix!r} is not a suffix")
    if options.mode == "precompile" and files:
        raise click.UsageError("--precompile takes no file")
    if options.bounded and options.remove:
        raise click.UsageError("under an error bound the input is the only exact copy: omit --rm")
    if options.bounded and options.model is not None:
        raise click.UsageError("an error bound belongs to the default model: omit --model")
    if options.table and options.remove:
        raise click.UsageError("--table keeps values and not bytes: omit --rm")
    if options.table and (options.bounded or (options.model, options.trained) != (None, None)):
        raise click.UsageError("--table has its own model: omit --model, -D and any error bound")
    if options.given is not None and (options.table or options.mode == "train"):
        raise click.UsageError("--table and --train take no reference: omit --given")
    if options.mode == "recover" and options.remove:
        raise click.UsageError("--recover always keeps the damaged file: omit --rm")


def main() -> NoReturn:
    gc.disable()
    # NumPy's idle threads would spin for the first tenth of a second, on the cores that code.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    status = ERROR  # click's own 2 for a wrong use would read as a warning
    try:
        status = command.main(prog_name="mixcode", standalone_mode=False)
    except click.ClickException as error:
        error.show()
    except OSError as error:  # from printing the help or the version
        Console(0).error(str(error.strerror))
    except click.Abort:
        pass
    if status == ERROR:
        os._exit(status)  # or Python would wait for blocks that were abandoned
    gc.freeze()  # or Python would search it all for cycles as it ends
    sys.exit(status)


if __name__ == "__main__":
    main()
