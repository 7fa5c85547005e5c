"""What a model's kernel codes with. Each method takes and gives `TABLE_LANES` lanes of int32."""

import numpy as np

from mixcode import lanes
from mixcode.compiler.marks import kernel
from mixcode.entropy.rans.description import WORD_BITS
from mixcode.entropy.rans.workspace import Workspace
from mixcode.lanes import Lanes

TABLE_LANES, MAX_STATES = 32, 64
GROUP = 8  # lanes that take or give their words together
LEAST_STATE = 1 << WORD_BITS


@kernel
def _at_most_a_word(widths: Lanes) -> Lanes:
    limited = lanes.minimum(lanes.reinterpret(widths, np.uint32), WORD_BITS)
    return lanes.reinterpret(limited, np.int32)


class LaneCoder(Workspace):
    """As on a channel, each method writes its values and returns them, or returns those read."""

    reading = False

    def __init__(self) -> None:
        Workspace.__init__(self)
        self.contexts = self.bank = self.choosing = self.other = 0

    def open(self, message: int) -> None:
        """Start to code a message. A reader's must have been read from the channel."""
        raise NotImplementedError

    def close(self, message: int) -> None:
        """A writer completes the message, and a reader checks that it has come to its end."""
        raise NotImplementedError

    def choose(self, contexts: Lanes) -> None:
        """Pick each lane's table for a call of `code`. A lane whose context is out of range is
        idle: it costs nothing, and gives 0."""
        raise NotImplementedError

    def code(self, symbols: Lanes) -> Lanes:
        raise NotImplementedError

    def low_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        """Each lane's lowest bits, from 0 to 32 of them, as equally likely."""
        lower = _at_most_a_word(widths)
        result = self._word_bits(values, lower)
        if lanes.mask_bits(widths > WORD_BITS):
            upper = self._word_bits(values >> WORD_BITS, _at_most_a_word(widths - lower))
            result |= upper << WORD_BITS
        return result

    def _word_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        raise NotImplementedError
