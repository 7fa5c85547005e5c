"""A whole rANS code in a workspace, on its way between a channel and a coder. So a coder's loop is
compiled once, whatever the channel. A message is known by its address."""

import numpy as np

from mixcode.compiler.marks import kernel
from mixcode.entropy.rans import description
from mixcode.entropy.rans.base import TABLE_LANES
from mixcode.entropy.rans.description import COARSEST, FINEST, SYMBOLS
from mixcode.entropy.rans.workspace import Workspace, held_at
from mixcode.errors import DamagedError
from mixcode.protocol.interfaces import Channel

# Its cells: limits, the precision, how many words there are and where they stop, and addresses.
CONTEXTS, ALPHABET, CAPACITY, PRECISION, COUNT, STOP, ROOTS, STATES, WORDS = range(9)
_SPARE_WORDS = 2 * TABLE_LANES  # after the last, for a call that runs past it
_PRECISION_BITS = 3


@kernel
def new_message(space: Workspace, contexts: int, alphabet: int, calls: int, banks: int) -> int:
    """The arguments are those of `TableCode`, and are not checked."""
    message = space.zeros(8 * (WORDS + 1))
    cells = held_at(message, np.int64)
    cells[CONTEXTS], cells[ALPHABET], cells[CAPACITY] = contexts, alphabet, calls * TABLE_LANES
    cells[ROOTS] = space.zeros(contexts * SYMBOLS)
    cells[STATES] = space.zeros(4 * TABLE_LANES * banks)
    return message


@kernel
def code_message(channel: Channel, space: Workspace, message: int, label: int) -> None:
    """Write a message whose coder is closed, or read one for a coder to open."""
    cells = held_at(message, np.int64)
    sizes = int(channel.count(cells[COUNT] << _PRECISION_BITS | cells[PRECISION] - COARSEST))
    count, precision = sizes >> _PRECISION_BITS, COARSEST + sizes % (1 << _PRECISION_BITS)
    if count > cells[CAPACITY] or precision > FINEST:
        raise DamagedError("an rANS code's size is out of range")
    channel.reserve(2 * count + (4 * cells[CONTEXTS] << precision))
    description.code_roots(channel, held_at(cells[ROOTS], np.uint8), cells[ALPHABET])
    if channel.reading:
        cells[COUNT], cells[PRECISION] = count, precision
        cells[STOP] = count + count % 2
        cells[WORDS] = space.take(2 * (cells[STOP] + _SPARE_WORDS))
    outer = channel.label(label)
    description.code_states(channel, held_at(cells[STATES], np.uint32))
    channel.plain(held_at(cells[WORDS], np.uint32)[(cells[STOP] - count) // 2 : cells[STOP] // 2])
    channel.label(outer)
