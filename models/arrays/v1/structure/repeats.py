"""Strings and rows that occur more than once are coded once, in order of first use."""

import numpy as np

from mixcode import Channel, DamagedError, LimitError
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.planner import Planner
from mixcode.models.arrays.v1.structure.integers import code_integers
from mixcode.models.arrays.v1.types import Array, Keys
from mixcode.plugin import DEFAULT_MEMORY_LIMIT

# The memory to read strings, which are never cut: for each byte of their room, and each letter.
_PER_BYTE, _PER_LETTER = 16, 48


def as_items(array: Array) -> Array:
    """Each row as one opaque value."""
    return np.ascontiguousarray(array).reshape(len(array), -1).view(f"V{array[0].nbytes}")[:, 0]


def code_uses(
    channel: Channel, items: Array, domain: Domain, planner: Planner
) -> tuple[Keys, Keys]:
    """Code for each item 0 if it is new, or else which new one it repeats, from 1. Gives the places
    of the new ones, and each item's number among them."""
    uses = np.zeros(len(items), np.int64)
    if not channel.reading:
        _, firsts, ranks = np.unique(items, return_index=True, return_inverse=True)
        uses = np.argsort(np.argsort(firsts))[ranks] + 1
        uses[firsts] = 0
    uses = code_integers(channel, uses, domain, planner)
    firsts, numbers = np.flatnonzero(uses == 0), np.where(uses, uses, np.cumsum(uses == 0)) - 1
    if not 0 <= numbers.min() <= numbers.max() < len(firsts):
        raise DamagedError("an array repeats a string or a row that it does not have")
    return firsts, numbers


def code_strings(
    channel: Channel, strings: Array, domain: Domain, planner: Planner
) -> tuple[Array, Keys]:
    """The new strings are sent as lengths, then as one run of letters with a zero after each. Gives
    the strings, and a key for each."""
    _reserve(channel, _PER_BYTE * strings.nbytes)
    firsts, numbers = code_uses(channel, strings, domain, planner)
    words = strings[firsts]
    letters = words[:, None].view(np.uint8 if strings.dtype.kind == "S" else np.uint32)
    columns = np.arange(letters.shape[1], dtype=np.int32)
    lengths = ((letters != 0) * (columns + 1)).max(axis=1).astype(np.int64)
    used = columns <= code_integers(channel, lengths, Domain(lengths.shape), planner)[:, None]
    count = int(np.count_nonzero(used))
    _reserve(channel, _PER_BYTE * strings.nbytes + _PER_LETTER * count)
    run = letters[used].astype(np.int64)
    letters[used] = code_integers(channel, run, Domain(run.shape), planner)
    return words[numbers], numbers


def _reserve(channel: Channel, size: int) -> None:
    if size > DEFAULT_MEMORY_LIMIT and not channel.reading:
        raise LimitError(
            "a string is too long to be read back within the default memory limit; "
            "pass its letters as an array of integers, or its bytes to mixcode.compress"
        )
    channel.reserve(size)
