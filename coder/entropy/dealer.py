"""Many messages behind one channel, which deals the symbols out to them in equal runs."""

from typing import Any

import numpy as np

from mixcode.compiler.marks import Constant, native
from mixcode.entropy.base import DATA
from mixcode.errors import TruncatedError


@native(boundscheck=False)
class Dealer:
    """It takes only whole symbols, through `code`. Those of a stream that is not active are
    passed over."""

    def __init__(self, channels: list[Any]) -> None:
        self.channels, self.active = channels, np.ones(len(channels), np.bool_)
        self.reading = Constant(channels[0].reading)
        self.run = 1  # symbols for each stream
        self.stream = self.dealt = 0
        self.position, self.part = 0, DATA

    def code(self, distribution: Any, value: Any) -> Any:
        stream, coded = np.uint64(self.stream), value
        self.dealt += 1
        if self.active[stream]:
            channel = self.channels[stream]
            coded = channel.code(distribution, value)
            if self.dealt == self.run and channel.ran_out():
                raise TruncatedError("the bits run out")
        if self.dealt == self.run:
            self.stream = self.stream + 1 if self.stream + 1 < len(self.active) else 0
            self.dealt = 0
        self.position += 1
        return coded

    def ran_out(self) -> bool:
        return False
