"""What a model's kernel codes with. Each method takes and gives `TABLE_LANES` lanes of int32."""

import numpy as np

from mixcode import lanes
from mixcode.entropy.tables.description import WORD_BITS
from mixcode.lanes import Lanes


class LaneCoder:
    """As on a channel, each method writes its values and returns them, or returns those read."""

    reading = False

    def code(self, contexts: Lanes, symbols: Lanes) -> Lanes:
        """A lane whose context is out of range is idle: it costs nothing, and gives 0."""
        raise NotImplementedError

    def low_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        """Each lane's lowest bits, from 0 to 32 of them, as equally likely."""
        widths = lanes.minimum(lanes.reinterpret(widths, np.uint32), 2 * WORD_BITS)
        widths = lanes.reinterpret(widths, np.int32)
        if not lanes.mask_bits(widths > 0):
            return widths
        lower = lanes.minimum(widths, WORD_BITS)
        result = self._word_bits(values, lower)
        if lanes.mask_bits(widths > WORD_BITS):
            result |= self._word_bits(values >> WORD_BITS, widths - lower) << WORD_BITS
        return result

    def _word_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        raise NotImplementedError
