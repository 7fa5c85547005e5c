import threading
import time
from pathlib import Path

import numpy as np

decoded = []  # the shape of each block that a reader decoded
_thread = threading.local()


def count_decoding(channel, symbols):
    """A writer decodes each block straight after coding it, which does not count."""
    if channel.reading and not getattr(_thread, "has_written", False):
        decoded.append(symbols.shape)
    _thread.has_written = not channel.reading


def code_bytes(channel, data, key=0):
    for place, value in enumerate(data.tolist()):
        data[place] = channel.low_bits(value ^ key, 8) ^ key


class Toy:
    """Codes each byte in 8 bits, in small blocks."""

    dtype = np.uint8

    def __init__(self, block_size=100, key=0):
        self.block_size = block_size
        self.key = key

    def code(self, channel, symbols):
        count_decoding(channel, symbols)
        code_bytes(channel, symbols, self.key)


class Forgetful(Toy):
    def settings(self):
        return {"block_size": self.block_size}


class Secretive(Toy):
    """Keeps a parameter under another name."""

    def __init__(self, secret=0):
        super().__init__(key=secret)


class Keyed(Toy):
    def settings(self):
        return None

    def side_data(self):
        return bytes([self.key])


class Slabs:
    """Takes arrays as they are."""

    dtype = None

    def __init__(self, block_size=100):
        self.block_size = block_size

    def code(self, channel, symbols):
        count_decoding(channel, symbols)
        code_bytes(channel, symbols.reshape(-1).view(np.uint8))


class Zeros:
    """Codes zeros alone, in no bits."""

    dtype, block_size = None, 1 << 18

    def code(self, channel, symbols):
        symbols[...] = 0


class Slow(Toy):
    """Says that it has begun, and takes its time."""

    def __init__(self, begun, seconds=60):
        super().__init__()
        self.begun, self.seconds = begun, seconds

    def code(self, channel, symbols):
        Path(self.begun).touch()
        time.sleep(self.seconds)
        super().code(channel, symbols)
