"""The start of a block's payload: where each leaf's message lies, and which others it needs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mixcode.container.format import wire
from mixcode.errors import DamagedError

MAX_PARENTS = 16


class Entry(NamedTuple):
    length: int  # in rows
    parents: Sequence[int]
    size: int
    checksum: int
    start: int = 0  # from the end of the index


def pack_index(entries: Sequence[Entry], rows: int) -> bytes:
    parts = []
    for number, entry in enumerate(entries):
        parts.append(wire.pack_number(2 * len(entry.parents) + (entry.length != rows)))
        if entry.length != rows:
            parts.append(wire.pack_number(entry.length))
        parts += (wire.pack_signed(parent - number) for parent in entry.parents)
        parts += [wire.pack_number(entry.size), wire.pack_checksum(entry.checksum)]
    return b"".join(parts)


def read_index(source: wire.Source, leaves: int, rows: int) -> list[Entry]:
    entries, start = [], 0
    for number in range(leaves):
        count, other_length = divmod(wire.read_number(source), 2)
        length = wire.read_number(source) if other_length else rows
        parents = [number + wire.read_signed(source) for _ in range(min(count, MAX_PARENTS))]
        if count > MAX_PARENTS or not all(0 <= parent < leaves for parent in parents):
            raise DamagedError("a column's parent is missing")
        size, checksum = wire.read_number(source), wire.read_checksum(source)
        entries.append(Entry(length, parents, size, checksum, start))
        start += size
    if any(entries[parent].length != each.length for each in entries for parent in each.parents):
        raise DamagedError("a column's parent has another length")
    return entries


def in_order(entries: Sequence[Entry], wanted: Iterable[int]) -> list[int]:
    """The wanted leaves and all that they need, each after its parents."""
    done: dict[int, None] = {}
    for leaf in wanted:
        path = [leaf]
        while path:
            entry = entries[path[-1]]
            waiting = next((parent for parent in entry.parents if parent not in done), None)
            if waiting is None:
                done[path.pop()] = None
            elif len(path) > len(entries):
                raise DamagedError("a column's parents are impossible")
            else:
                path.append(waiting)
    return list(done)
