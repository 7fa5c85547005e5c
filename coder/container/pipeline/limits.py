"""How much memory and output a reader allows."""

import operator

from mixcode.container.format.header import MIB, Header
from mixcode.errors import ArgumentError, ArgumentTypeError, LimitError
from mixcode.protocol.interfaces import DEFAULT_MEMORY_LIMIT

BYTES_PER_SYMBOL = 9  # where a model takes an int64 for each


def whole_number(name: str, value: int | None) -> int | None:
    """Check an optional argument that counts something."""
    if value is None:
        return None
    if not hasattr(value, "__index__"):
        raise ArgumentTypeError(f"{name} must be a whole number, not {value!r}")
    if value < 0:
        raise ArgumentError(f"{name} cannot be negative")
    return operator.index(value)


def memory_need(header: Header) -> int:
    """The bytes that coding a block takes, buffers included."""
    need = header.memory * MIB + header.size + 2 * header.payload_size
    if header.copying:
        need += 2 * header.size
    if header.record and (header.bits or not header.memory):
        need += header.count * BYTES_PER_SYMBOL
    return need


def check_memory(need: int, limit: int) -> None:
    if need > limit:
        sizes = f"{-(-need // MIB):,} MiB of memory and the limit is {limit // MIB:,} MiB"
        raise LimitError(f"a block needs {sizes}; raise it with -M or memory_limit=")


class Limits:
    """A reader's limits, checked on each header before its block is read."""

    def __init__(self, memory_limit: int | None = None, max_output: int | None = None) -> None:
        self.given_memory = whole_number("memory_limit", memory_limit)
        self.memory = DEFAULT_MEMORY_LIMIT if self.given_memory is None else self.given_memory
        self.max_output = whole_number("max_output", max_output)

    def check(self, header: Header, start: int) -> None:
        """`start` is the block's place in the whole output."""
        stop = start - header.offset + header.layout.size if header.layout else start + header.size
        self.check_output(stop + header.grown)
        check_memory(memory_need(header), self.memory)

    def check_output(self, size: int) -> None:
        if self.max_output is not None and size > self.max_output:
            sizes = f"{size:,} bytes or more and the limit is {self.max_output:,}"
            raise LimitError(f"the output takes {sizes}; raise it with --max-output or max_output=")
