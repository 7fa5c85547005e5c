"""How much memory and output a reader allows, and how much the machine has."""

import operator
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mixcode.container.format.header import MIB, Header
from mixcode.errors import ArgumentError, ArgumentTypeError, LimitError

DEFAULT_MEMORY_LIMIT = 2048 * MIB  # twice what level 9 may take
BYTES_PER_SYMBOL = 9  # where a model takes an int64 for each
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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
    if header.record and (header.bits or not header.memory):
        need += header.count * BYTES_PER_SYMBOL
    return need


def stated_memory(model: Any, count: int) -> int:
    return int(model.memory(count)) if callable(getattr(type(model), "memory", None)) else 0


def check_memory(need: int, limit: int) -> None:
    if need > limit:
        raise LimitError(
            f"a block needs {-(-need // MIB):,} MiB of memory and the limit is "
            f"{limit // MIB:,} MiB; raise it with -M or memory_limit="
        )


class Limits:
    """A reader's limits, checked on each header before its block is read."""

    def __init__(self, memory_limit: int | None = None, max_output: int | None = None) -> None:
        self.given_memory = whole_number("memory_limit", memory_limit)
        self.memory = DEFAULT_MEMORY_LIMIT if self.given_memory is None else self.given_memory
        self.max_output = whole_number("max_output", max_output)

    def check(self, header: Header, start: int) -> None:
        """`start` is the block's place in the whole output."""
        stop = start - header.offset + header.layout.size if header.layout else start + header.size
        if self.max_output is not None and stop > self.max_output:
            raise LimitError(
                f"the output takes {stop:,} bytes or more and the limit is {self.max_output:,}; "
                "raise it with --max-output or max_output="
            )
        check_memory(memory_need(header), self.memory)


def core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_budget() -> int:
    """What the blocks in flight may take together: half of what this process may have."""
    if sys.platform == "win32":
        return DEFAULT_MEMORY_LIMIT
    import resource

    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    sizes += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            sizes.append(int(Path(path).read_bytes()))
    return min(size for size in sizes if size > 0) // 2
