"""Reading coin flips as people type them: 0 and 1, or H and T, with any usual separator."""

import os
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mixcode.cli.lab.reading import read_text
from mixcode.errors import ArgumentError

MAX_FLIPS = 10**8
MAX_BYTES = 1 << 29

# The longest start of a text that is all flips. A hyphen may join two flips, but is no sign.
_FLIPS = re.compile(
    r"""(?: [01]+ | heads? | tails? | [ht] | [\s,;|/"'“”‘’()\[\]{}\ufeff\u200b]+
          | (?<=[01htdls])-(?=[01ht]) )*+""",
    re.IGNORECASE | re.VERBOSE,
)
# What follows the digit where a program wrote a flip as a float: 1.0, or 1.000e+00.
_FLOAT_TAIL = re.compile(r"(?<=[01])(?<![\w.][01])(?:\.0+|(?:\.0+)?[eE][+-]?0+)(?![\w.])")
_DECIMAL_COMMAS = re.compile(r'[\s\ufeff]*+(?:"?[01],0+"?(?:[\s;]+|$)){2,}+')
_VALUES = bytes.maketrans(b"0tT1hH", bytes([0, 0, 0, 1, 1, 1]))
_NOT_FLIPS = bytes(set(range(256)) - set(b"0tT1hH"))


def read_flips(words: Sequence[str], encoding: str) -> NDArray[np.uint8]:
    """The flips on a command line, or in the one file that it names."""
    text = " ".join(words)
    typed = bool(_FLIPS.fullmatch(text))
    if len(words) > 1 or (typed and not os.path.isfile(text)):
        return parse_flips(text, "the command line")
    if typed:
        raise ArgumentError(f"{text} is both flips and a file: write '{text},' or ./{text}")
    if text == "-" or os.path.exists(text):
        remedy = "give a file of bytes to `mixlab explain`"
        content = read_text(text, MAX_BYTES, "flips", encoding, remedy)
        return parse_flips(content, "the input" if text == "-" else text)
    return parse_flips(text, f"{text[:60]!r} is no file, nor a list of flips")


def parse_flips(text: str, source: str) -> NDArray[np.uint8]:
    """Heads are ones. Messages start with `source`."""
    text = _FLOAT_TAIL.sub(lambda tail: " " * len(tail[0]), text)
    readable = _FLIPS.match(text)
    if readable and readable.end() < len(text):
        raise ArgumentError(
            f"{source}: stray character {_describe(text, readable.end())}; "
            "a list holds only 0 and 1, or H and T, and separators"
        )
    digit, letter = re.search("[01]", text), re.search("[HTht]", text)
    if digit and letter:
        first, second = (_describe(text, at) for at in sorted([digit.start(), letter.start()]))
        raise ArgumentError(f"{source}: {first}, but {second}; use either 0 and 1, or H and T")
    if _DECIMAL_COMMAS.fullmatch(text):
        raise ArgumentError(
            f"{source}: every entry ends in ',0', which may be a decimal comma or a flip; "
            "remove it, or put a space after the comma"
        )
    flips = text.encode().translate(_VALUES, _NOT_FLIPS)
    if not flips:
        raise ArgumentError(f"{source}: the list of flips is empty")
    if len(flips) > MAX_FLIPS:
        raise ArgumentError(f"{source}: {len(flips):,} flips are over the limit of {MAX_FLIPS:,}")
    return np.frombuffer(flips, np.uint8)


def _describe(text: str, index: int) -> str:
    lines = text[: index + 1].splitlines()
    line = f"line {len(lines)}, " if len(lines) > 1 or "\n" in text else ""
    return f"{text[index]!r} at {line}column {len(lines[-1])}"
