"""Repeats across blocks: taking them out of a block, and putting them back."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from mixcode.container.format import wire
from mixcode.container.format.header import Copying, Header
from mixcode.container.format.magic import unmask
from mixcode.container.pipeline.history import MAX_KEPT, REACH, History, Key
from mixcode.entropy.reader import new_reader
from mixcode.entropy.writer import message, new_writer
from mixcode.errors import DamagedError, TruncatedError
from mixcode.repeats.copies import LONGEST_DATA, OFFSET, SOURCE, START, STOP, Copies
from mixcode.repeats.search import FarIndex
from mixcode.runtime.messages.coders import as_bits

_WORTH_A_LIST = 1024  # bytes that are copied


class CopyList(NamedTuple):
    sources: list[Key]
    copies: Copies

    def pack(self, header: Header) -> bytes:
        parts = [wire.pack_number(len(self.sources))]
        for offset, checksum in self.sources:
            parts += [wire.pack_number(header.offset - offset), wire.pack_checksum(checksum)]
        channel = new_writer()
        self.copies.code(channel, header.size, len(self.sources))
        packed = b"".join(parts) + message(channel).tobytes()
        return wire.pack_checksum(crc32(packed)) + packed

    def restore(self, header: Header, literals: bytes, found: Mapping[Key, Any]) -> bytes:
        """The block's bytes. Where a source is not found they are zeros, and go unchecked."""
        data = np.zeros(header.size, np.uint8)
        self.copies.spread(np.frombuffer(literals, np.uint8), data)
        for number, key in enumerate(self.sources):
            if key in found:
                self.copies.paste(self._fetched(found[key], number), data, number)
        if found.keys() >= set(self.sources) and crc32(data.data) != header.checksum:
            raise header.damage("fails its checksum")
        return data.tobytes()

    def _fetched(self, kept: Any, number: int) -> Any:
        if isinstance(kept, np.ndarray):
            return kept
        rows = self.copies.rows[self.copies.rows[:, SOURCE] == number]
        stops = rows[:, OFFSET] + rows[:, STOP] - rows[:, START]
        return kept.read(zip(rows[:, OFFSET].tolist(), stops.tolist(), strict=True))

    def gaps(self, found: Mapping[Key, Any]) -> list[list[int]]:
        """The start and stop of each copy whose source is not found."""
        lost, rows = np.array([key not in found for key in self.sources]), self.copies.rows
        return list(rows[lost[rows[:, SOURCE]]][:, [START, STOP]].tolist())


def read_copy_list(header: Header, payload: bytes | memoryview) -> CopyList:
    packed = payload[: header.list_size]
    source = io.BytesIO(packed := unmask(packed) if header.masked else packed)
    try:
        checksum, count = wire.read_checksum(source), wire.read_number(source)
        if checksum != crc32(packed[4:]) or not 0 < count <= MAX_KEPT:
            raise DamagedError("it fails its checksum")
        sources = [
            (header.offset - wire.read_number(source), wire.read_checksum(source))
            for _ in range(count)
        ]
        copies = Copies().code(new_reader(as_bits(source.read()), None), header.size, count)
        inside = all(0 <= offset < header.offset for offset, _ in sources)
        if not inside or copies.copied() != header.size - header.literals:
            raise DamagedError("they do not fit")
    except (DamagedError, TruncatedError) as error:
        raise header.damage(f"has no list of copies ({error})") from error
    return CopyList(sources, copies)


class Deduplicator:
    """A writer's side, for one stream."""

    def __init__(self, memory_limit: int | None) -> None:
        self._history, self._index = History(memory_limit), FarIndex(REACH)

    def take_out(
        self, header: Header, data: bytes | memoryview, model: Any
    ) -> tuple[bytes, bytes | memoryview]:
        """Gives the list of copies and the literals, and describes both in the header."""
        if header.size > LONGEST_DATA:
            return b"", data
        packed, whole, kept = b"", np.frombuffer(data, np.uint8), self._history.blocks
        shortest = model.shortest_copy
        copies = self._index.find(whole, list(kept.values()), shortest) if kept else Copies()
        copies = copies if copies.copied() >= _WORTH_A_LIST else Copies()
        if len(copies.rows) and hasattr(type(model), "around"):
            copies = model.around(copies)
        if len(copies.rows):
            packed = _with_own_numbers(copies, list(kept)).pack(header)
            header.checksum, data = crc32(data), copies.literals(whole).tobytes()
            header.copying = Copying(len(packed), len(data), crc32(data))
        header.kept = bool(data) and not header.last
        if header.kept:
            header.checksum = header.checksum if header.copying else crc32(data)
            self._index.add(self._history.keep(header, data))
        return packed, data


def _with_own_numbers(copies: Copies, keys: list[Key]) -> CopyList:
    """A list names only the sources that it uses."""
    rows: NDArray[np.int64] = copies.rows
    used, rows[:, SOURCE] = np.unique(rows[:, SOURCE], return_inverse=True)
    return CopyList([keys[number] for number in used.tolist()], copies)
