"""Bits and numbers under Bayesian logistic regression, which learns much from a few examples."""

from typing import Any

import numpy as np

from mixcode import exact, lanes
from mixcode.compiler.marks import kernel, native
from mixcode.errors import DamagedError
from mixcode.protocol.interfaces import Channel

CONTEXTS = 8
_PRIOR, _DRIFT = np.float32(1.5), np.float32(0.004)  # of a weight's variance
_SUREST = 14.0
_LONGEST = 46  # bits of a number
_MODELLED = 3  # after the first
_STIR = np.uint64(0x9E3779B97F4A7C15)


@kernel
def stirred(value: Any, bits: int) -> Any:
    return np.int64(np.uint64(value) * _STIR >> np.uint64(64 - bits))


@native(boundscheck=False)
class Logistic:
    """A bit's logit is the sum of a weight for each hashed context. A weight has a variance, which
    is its share of each correction."""

    def __init__(self, decisions: int) -> None:
        self.bits = min(max(decisions.bit_length() + 2, 14), 20)
        self.table = np.zeros(2 << self.bits, np.float32)  # means, and the variance that is gone
        self.contexts = np.zeros(CONTEXTS, np.uint32)

    def set(self, index: int, context: Any) -> None:
        lanes.store(self.contexts, index, stirred(stirred(context, 61) * CONTEXTS + index + 1, 32))

    @kernel(inline=False)
    def bit(self, channel: Channel, node: int, bit: int, shared: int) -> int:
        """The first `shared` contexts hold for all nodes."""
        nodes = lanes.select(lanes.ramp(np.uint32, CONTEXTS) < shared, 0, np.uint32(node))
        hashes = (lanes.load(self.contexts, 0, CONTEXTS) + nodes * 0x2545F491) * 0x2C1B3C6D
        places = lanes.reinterpret(hashes >> np.uint32(32 - self.bits) << 1, np.int32)
        means = lanes.gather(self.table, places)
        variances = _PRIOR - lanes.gather(self.table, places + 1)
        doubt = np.float64(lanes.total(variances))
        logit = np.float64(lanes.total(means)) / lanes.sqrt(1.0 + doubt * 0.2)
        chance = 1.0 / (1.0 + exact.exp(min(max(-logit, -_SUREST), _SUREST)))
        bit = channel.decide(int(chance * 2.0**32), bit)
        spread = chance * (1.0 - chance)
        steps = variances * np.float32(1.0 / (1.0 + doubt * spread))
        lanes.scatter(self.table, places, means + steps * np.float32(bit - chance))
        variances += (_DRIFT - steps * variances) * np.float32(spread)
        lanes.scatter(self.table, places + 1, _PRIOR - variances)
        return bit

    @kernel(inline=False)
    def number(self, channel: Channel, kind: int, value: int, first: int, second: int) -> int:
        """From 0: the bit length of one more, its leading bits, and the rest as they are."""
        for index in range(CONTEXTS):
            context = first * (index & 1) + (second * (index >> 1 & 1) << 24)
            self.set(index, context << 3 | kind)
        number, extra = max(value, 0) + 1, 0
        while self.bit(channel, extra, int(exact.bit_length(number) > extra + 1), 0):
            extra += 1
            if extra > _LONGEST:
                raise DamagedError("a number is too long")
        head, rest = 1, extra - (extra if extra < 6 else _MODELLED)
        for place in range(extra - 1, rest - 1, -1):
            head += head + self.bit(channel, head << 6 | extra, number >> place & 1, 0)
        return int((head << rest) + channel.low_bits(number, rest) - 1)
