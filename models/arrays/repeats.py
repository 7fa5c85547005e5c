"""Strings and rows that occur more than once are coded once, in order of first use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.container.pipeline.limits import DEFAULT_MEMORY_LIMIT
from mixcode.errors import DamagedError, LimitError
from mixcode.models.arrays.engine.recall import MULTIPLIERS, Keys
from mixcode.models.arrays.frame import Frame
from mixcode.models.arrays.integers import code_integers
from mixcode.models.arrays.survey import Census

LONG_ROW = 16  # values; shorter rows may be equal by chance, and cost less than their number would
# The memory to read strings, which are never cut: for each byte of their room, and each letter.
_PER_BYTE, _PER_LETTER = 16, 48


def has_repeated_rows(array: NDArray[Any]) -> bool:
    """Whether a quarter of the rows are copies."""
    if array[0].size < LONG_ROW:
        return False
    rows = array.view(f"i{array.itemsize}").reshape(len(array), -1)
    picked = rows[:, Frame(rows.shape[1:]).sample(len(MULTIPLIERS))]
    if (picked == picked[0, 0]).all():
        return False
    hashes = ((picked ^ picked >> 4 * array.itemsize) * MULTIPLIERS).sum(axis=1)
    most = 0.75 * len(rows)
    return len(Census.of(hashes)) <= most and len(np.unique(as_items(array))) <= most


def as_items(array: NDArray[Any]) -> NDArray[Any]:
    """Each row as one opaque value."""
    return np.ascontiguousarray(array).reshape(len(array), -1).view(f"V{array[0].nbytes}")[:, 0]


def code_uses(channel: Channel, items: NDArray[Any], frame: Frame) -> tuple[Keys, Keys]:
    """Code for each item 0 if it is new, or else which new one it repeats, from 1.

    Gives the places of the new ones, and each item's number among them.
    """
    uses = np.zeros(len(items), np.int64)
    if not channel.reading:
        _, firsts, ranks = np.unique(items, return_index=True, return_inverse=True)
        uses = np.argsort(np.argsort(firsts))[ranks] + 1
        uses[firsts] = 0
    uses = code_integers(channel, uses, frame)
    firsts, numbers = np.flatnonzero(uses == 0), np.where(uses, uses, np.cumsum(uses == 0)) - 1
    if not 0 <= numbers.min() <= numbers.max() < len(firsts):
        raise DamagedError("an array repeats a string or a row that it does not have")
    return firsts, numbers


def _reserve(channel: Channel, size: int) -> None:
    if size > DEFAULT_MEMORY_LIMIT and not channel.reading:
        raise LimitError(
            "a string is too long to be read back within the default memory limit; "
            "pass its letters as an array of integers, or its bytes to mixcode.compress"
        )
    channel.reserve(size)


def code_strings(
    channel: Channel, strings: NDArray[Any], frame: Frame
) -> tuple[NDArray[Any], Keys]:
    """The new strings are sent as lengths, then as one run of letters with a zero after each.

    Gives the strings, and a key for each.
    """
    _reserve(channel, _PER_BYTE * strings.nbytes)
    firsts, numbers = code_uses(channel, strings, frame)
    words = strings[firsts]
    letters = words[:, None].view(np.uint8 if strings.dtype.kind == "S" else np.uint32)
    columns = np.arange(letters.shape[1], dtype=np.int32)
    lengths = ((letters != 0) * (columns + 1)).max(axis=1).astype(np.int64)
    used = columns <= code_integers(channel, lengths, Frame(lengths.shape))[:, None]
    _reserve(channel, _PER_BYTE * strings.nbytes + _PER_LETTER * int(np.count_nonzero(used)))
    run = letters[used].astype(np.int64)
    letters[used] = code_integers(channel, run, Frame(run.shape))
    return words[numbers], numbers
