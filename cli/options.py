"""The options of the `mixcode` command, as a value and as click declares them."""

import re
from functools import partial
from typing import Any, NamedTuple

import click


class Options(NamedTuple):
    mode: str
    level: int | None
    model: Any  # a string, or what -D names
    trained: str | None
    given: Any  # a path, and then its `Reference`
    table: bool
    independent: bool
    stdout: bool
    output: str | None
    force: bool
    remove: bool
    suffix: str
    threads: int
    memory_limit: int | None
    max_output: int | None
    max_error: float | None
    relative_error: float | None
    in_set: bool = False  # the file is one of a folder's

    @property
    def bounded(self) -> bool:
        """Whether the input is to be compressed as an array, within an error bound."""
        return self.mode == "compress" and (self.max_error, self.relative_error) != (None, None)


def size(text: str) -> int:
    """Bytes, with xz's suffixes: k, M, G and T are powers of 1024, and 0 or "max" is no limit."""
    match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgt])i?)?b?|max", text.lower())
    if not match:
        raise click.BadParameter(f"{text!r} is not a size such as 500M or 2GiB")
    number = float(match[1] or 0)
    return int(number * 1024 ** " kmgt".index(match[2] or " ")) if number else 1 << 62


def _option(names: str, text: str = "", metavar: str | None = None, **more: Any) -> click.Option:
    """One without a help text is hidden."""
    return click.Option(names.split(), help=text, hidden=not text, metavar=metavar, **more)


def _choice(key: str, value: Any, names: str, text: str = "") -> click.Option:
    """One of several flags for the same thing; as in xz, the last one given wins."""
    return _option(f"{names} {key}", text, flag_value=value)


_flag = partial(_option, is_flag=True)
_count = partial(_option, type=click.IntRange(min=0), default=0)
_MEMORY = "Memory limit, such as 500M; 2G a block when decoding unless given."
OPTIONS = (
    _choice("mode", "compress", "-z --compress", "Compress (the default)."),
    _choice("mode", "decompress", "-d --decompress", "Decompress."),
    _choice("mode", "decompress", "--uncompress"),
    _choice("mode", "test", "-t --test", "Decode and check, writing nothing."),
    _choice("mode", "list", "-l --list", "List sizes and models, decoding nothing."),
    _choice("mode", "recover", "--recover", "Save the intact blocks of a damaged file."),
    _choice("mode", "precompile", "--precompile", "Compile every built-in model now."),
    _choice("mode", "train", "--train", "Learn a model for small files, and write it to -o."),
    _choice("level", 0, "-0", "The fastest level, by far when decoding."),
    _choice("level", 1, "-1 --fast", "The fastest of the adaptive levels, -1 to -9."),
    _choice("level", 6, "-6", "The default level."),
    _choice("level", 9, "-9 --best", "The level with the smallest output."),
    *(_choice("level", n, f"-{n}") for n in (2, 3, 4, 5, 7, 8)),
    _flag("-e --extreme", expose_value=False),
    _option("--model", "Use this model in place of a level.", "NAME[:KEY=VALUE,...]"),
    _option("-D trained", "Use the model that --train wrote.", "MODEL"),
    _option("--given --patch-from", "Code against this older version.", "FILE"),
    _flag("--table", "Keep a Parquet or Arrow file's values, not its bytes."),
    _flag("--independent", "Copy nothing between blocks, so damage costs only one."),
    _option("--max-error", "Move each number of a .npy file by at most E.", "E", type=float),
    _option("--relative-error", "The same, by R times the number's size.", "R", type=float),
    _flag("-c --stdout", "Write to standard output; keep the input."),
    _flag("--to-stdout stdout"),
    _option("-o --output", "Write to this file.", "PATH"),
    _flag("-f --force", "Replace an existing output."),
    _flag("-k --keep", "Keep the input (the default)."),
    _flag("--rm remove", "Delete the input once the output is verified."),
    _option("-S --suffix", "In place of .mix.", ".SUF", default=".mix"),
    _count("-T --threads", "At most N threads; 0, the default, is one a core.", "N"),
    _option("-M --memlimit --memory memory_limit", _MEMORY, type=size),
    _option("--max-output", "Refuse to decode more than this.", type=size),
    _option("-q --quiet", "No warnings; twice, no errors either.", count=True),
    _option("-v --verbose", "Report each file; with -l, each block.", count=True),
)
