"""Repeats across blocks: taking them out of a block, and putting them back."""

import io
from typing import Any, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import compress, crc32

from mixcode.container.format import wire
from mixcode.container.format.header import Copying, Header
from mixcode.container.format.magic import unmask
from mixcode.container.pipeline.history import MAX_ANCESTORS, MAX_KEPT, REACH, History, Key
from mixcode.entropy.reader import new_reader
from mixcode.entropy.writer import message, new_writer
from mixcode.errors import DamagedError, TruncatedError
from mixcode.repeats.alignment import Aligner
from mixcode.repeats.copies import LONGEST_DATA, OFFSET, SOURCE, START, STOP, Bytes, Copies
from mixcode.repeats.edits import code_copies, code_edits
from mixcode.runtime.messages.coders import as_bits

_WORTH_A_LIST = 1024  # bytes that are copied
_WORTH_KEEPING = 256  # bytes of a list that the next version would have to repeat


class CopyList(NamedTuple):
    """The block itself is the source after those that are named."""

    sources: list[Key]
    copies: Copies
    edits: list[bytes]  # a message for each source, so that the loss of one spares the others

    def restore(self, header: Header, literals: bytes, found: dict[Key, Any]) -> bytes:
        """The block's bytes. Where a source is not found they are zeros, and go unchecked."""
        data = np.zeros(header.size, np.uint8)
        self.copies.spread(np.frombuffer(literals, np.uint8), data)
        for number, key in enumerate(self.sources):
            if key in found:
                self._paste(self._fetched(found[key], number), data, number)
        if found.keys() >= set(self.sources):
            self._paste(data, data, len(self.sources))
            if crc32(data.data) != header.checksum:
                raise header.damage("fails its checksum")
        return data.tobytes()

    def _paste(self, source: Bytes, data: Bytes, number: int) -> None:
        if self.edits:
            code_edits(_reader(self.edits[number]), self.copies, data, source, number)
        else:
            self.copies.paste(source, data, number)

    def _fetched(self, kept: Any, number: int) -> Any:
        if isinstance(kept, np.ndarray):
            return kept
        rows = self.copies.rows[self.copies.rows[:, SOURCE] == number]
        stops = rows[:, OFFSET] + rows[:, STOP] - rows[:, START] + 4  # edits look ahead
        return kept.read(zip(rows[:, OFFSET].tolist(), stops.tolist(), strict=True))

    def gaps(self, found: dict[Key, Any]) -> list[list[int]]:
        """The start and stop of each copy whose source is not found."""
        lost, rows = [key not in found for key in self.sources], self.copies.rows
        return list(rows[np.array([*lost, any(lost)])[rows[:, SOURCE]]][:, [START, STOP]].tolist())


def read_copy_list(header: Header, payload: bytes | memoryview) -> CopyList:
    packed = payload[: header.list_size]
    source = io.BytesIO(packed := unmask(packed) if header.masked else packed)
    try:
        checksum, count = wire.read_checksum(source), wire.read_number(source)
        if checksum != crc32(packed[4:]) or count > MAX_KEPT:
            raise DamagedError("it fails its checksum")
        sources = [
            (header.offset - wire.read_number(source), wire.read_checksum(source))
            for _ in range(count)
        ]
        if header.copying and header.copying.edited:
            edits = [wire.read_string(source) for _ in range(count + 1)]
            copies = code_copies(_reader(source.read()), Copies(), header.size, count + 1)
        else:
            edits, copies = [], Copies().code(_reader(source.read()), header.size, count)
        inside = all(0 <= offset < header.offset for offset, _ in sources)
        if not inside or copies.copied() != header.size - header.literals:
            raise DamagedError("they do not fit")
    except (DamagedError, TruncatedError) as error:
        raise header.damage(f"has no list of copies ({error})") from error
    return CopyList(sources, copies, edits)


def _reader(packed: bytes) -> Any:
    return new_reader(as_bits(packed), None)


def _pack_list(header: Header, copies: Copies, data: Bytes, sources: dict[Key, Bytes]) -> bytes:
    parts, data = [wire.pack_number(len(sources))], data.copy()  # edits are coded in place
    for offset, checksum in sources:
        parts += [wire.pack_number(header.offset - offset), wire.pack_checksum(checksum)]
    for number, source in enumerate([*sources.values(), data]):
        code_edits(channel := new_writer(), copies, data, source, number)
        parts.append(wire.pack_string(message(channel).tobytes()))
    code_copies(channel := new_writer(), copies, header.size, len(sources) + 1)
    packed = b"".join(parts) + message(channel).tobytes()
    return wire.pack_checksum(crc32(packed)) + packed


def _local_cost(copies: Copies, data: Bytes) -> float:
    """A low guess at what a model would spend on the copied bytes."""
    sample = data[copies.rows[len(copies.rows) // 2, START] :][: 1 << 16]
    return 0.4 * len(compress(sample.data)) / len(sample) * copies.copied()


class Deduplicator:
    """A writer's side, for one stream."""

    def __init__(self, memory_limit: int | None, lone: bool) -> None:
        self._history, self._index = History(memory_limit), Aligner(0 if lone else REACH, False)
        self._needs: dict[Key, dict[Key, int]] = {}  # to restore a source: blocks, and their sizes

    def take_out(
        self, header: Header, data: bytes | memoryview, model: Any
    ) -> tuple[bytes, bytes | memoryview]:
        """Gives the list of copies and the literals, and describes both in the header."""
        if header.size > LONGEST_DATA:
            return b"", data
        packed, whole, kept = b"", np.frombuffer(data, np.uint8), self._history.blocks
        spacing = getattr(model, "closest_edits", 8)
        copies = self._index.align(whole, list(kept.values()), spacing, model.shortest_copy)
        aligned = copies = copies if copies.copied() >= _WORTH_A_LIST else Copies()
        if len(copies.rows) and hasattr(type(model), "around"):
            copies = model.around(copies)
        needs: dict[Key, int] = {}
        if len(copies.rows):
            used = np.union1d(copies.rows[:, SOURCE], len(kept))  # a list names only these
            copies.rows[:, SOURCE] = used.searchsorted(copies.rows[:, SOURCE])
            sources = dict(map(list(kept.items()).__getitem__, used[:-1].tolist()))
            packed = _pack_list(header, copies, whole, sources)
            if copies is aligned and len(packed) > _WORTH_A_LIST + _local_cost(copies, whole):
                packed = b""  # as for a short period with noise, which both sides would have
        if packed:
            header.checksum, data = crc32(data), copies.literals(whole).tobytes()
            header.copying = Copying(len(packed), len(data), crc32(data))
            needs = {block: size for key in sources for block, size in self._needs[key].items()}
            is_version = len(packed) >= _WORTH_KEEPING and 4 * copies.copied() > header.size
            shallow = len(needs) < MAX_ANCESTORS and sum(needs.values()) + header.size <= REACH
            header.whole = is_version and shallow and not header.last
        header.kept = header.whole or (bool(data) and not header.last)
        if header.kept:
            header.checksum = header.checksum if header.copying else crc32(data)
            self._index.add(self._history.keep(header, whole.data if header.whole else data))
            self._needs[header.key] = {header.key: header.size} | (needs if header.whole else {})
            self._needs = {key: self._needs[key] for key in kept}
        return packed, data
