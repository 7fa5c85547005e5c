"""The options of the `mixcode` command, as a value and as click declares them."""

import re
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


def _option(*names: str, **attributes: Any) -> click.Option:
    return click.Option(names, **attributes)


def _flag(*names: str, **attributes: Any) -> click.Option:
    return click.Option(names, is_flag=True, **attributes)


def _choice(key: str, value: Any, *names: str, **attributes: Any) -> click.Option:
    """One of several flags for the same thing; as in xz, the last one given wins."""
    return _option(*names, key, flag_value=value, **attributes)


OPTIONS = (
    _choice("mode", "compress", "-z", "--compress", help="Compress (the default)."),
    _choice("mode", "decompress", "-d", "--decompress", help="Decompress."),
    _choice("mode", "decompress", "--uncompress", hidden=True),
    _choice("mode", "test", "-t", "--test", help="Decode and check, writing nothing."),
    _choice("mode", "list", "-l", "--list", help="List sizes and models, decoding nothing."),
    _choice("mode", "recover", "--recover", help="Save the intact blocks of a damaged file."),
    _choice("mode", "precompile", "--precompile", help="Compile every built-in model now."),
    _choice("mode", "train", "--train", help="Learn a model for small files, and write it to -o."),
    _choice("level", 0, "-0", help="The fastest level, by far when decoding."),
    _choice("level", 1, "-1", "--fast", help="The fastest of the adaptive levels, -1 to -9."),
    _choice("level", 6, "-6", help="The default level."),
    _choice("level", 9, "-9", "--best", help="The level with the smallest output."),
    *(_choice("level", n, f"-{n}", hidden=True) for n in (2, 3, 4, 5, 7, 8)),
    _flag("-e", "--extreme", hidden=True, expose_value=False),
    _option("--model", metavar="NAME[:KEY=VALUE,...]", help="Use this model in place of a level."),
    _option("-D", "trained", metavar="MODEL", help="Use the model that --train wrote."),
    _option("--given", "--patch-from", metavar="FILE", help="Code against this older version."),
    _flag("--table", help="Keep a Parquet or Arrow file's values, not its bytes."),
    _flag("--independent", help="Copy nothing between blocks, so damage costs only one."),
    _option(
        "--max-error", type=float, metavar="E", help="Move each number of a .npy file by at most E."
    ),
    _option(
        "--relative-error", type=float, metavar="R", help="The same, by R times the number's size."
    ),
    _flag("-c", "--stdout", help="Write to standard output; keep the input."),
    _flag("--to-stdout", hidden=True),
    _option("-o", "--output", metavar="PATH", help="Write to this file."),
    _flag("-f", "--force", help="Replace an existing output."),
    _flag("-k", "--keep", help="Keep the input (the default)."),
    _flag("--rm", "remove", help="Delete the input once the output is verified."),
    _option("-S", "--suffix", default=".mix", metavar=".SUF", help="In place of .mix."),
    _option(
        "-T",
        "--threads",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="At most N threads; 0, the default, is one a core.",
    ),
    _option(
        "-M",
        "--memlimit",
        "--memory",
        "memory_limit",
        type=size,
        help="Memory limit, such as 500M; 2G a block when decoding unless given.",
    ),
    _option("--max-output", type=size, help="Refuse to decode more than this."),
    _option("-q", "--quiet", count=True, help="No warnings; twice, no errors either."),
    _option("-v", "--verbose", count=True, help="Report each file; with -l, each block."),
)
