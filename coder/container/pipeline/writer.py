"""Writing a stream: bytes are cut into blocks, coded side by side and put out in order."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from mixcode.container.format.brief import LONGEST_BRIEF, pack_briefly
from mixcode.container.format.header import Header
from mixcode.container.naming.coding import Coding
from mixcode.container.pipeline.blocks import Bytes, encode_block, takes_bits
from mixcode.container.pipeline.limits import check_memory, memory_need
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.walk import Block
from mixcode.container.pipeline.workers import Task, Workers

HEAD_SIZE = 1 << 16  # what a model's `for_block` sees of the start of the stream
_WORTH_A_SEARCH = LONGEST_BRIEF  # bytes in a flush, for repeats across blocks
_MAY_HOLD_VERSIONS = 1 << 22  # bytes in a lone block


class BlockWriter:
    """Takes whole blocks, and gives the stream's bytes to `sink`. The options are for `Workers`."""

    def __init__(self, sink: Callable[[bytes], object], coding: Coding, *options: Any) -> None:
        self.coding: Coding | None = coding  # None stores the blocks
        self.progress = Progress()
        self.sink = sink
        self.observe: Callable[[Coding, Any], object] = lambda coding, literals: None
        self._given = coding.given
        if self._given and options:  # an executor would copy it for each block
            options = options[0], None, *options[2:]
        self.workers: Workers[Block] = Workers(*options)
        self._head = b""
        self._offset = self._link = 0
        self._far: Any = None
        self._run: Coding | None = None  # with its model started
        self._carried = self._longest_run = 0

    @property
    def in_run(self) -> bool:
        return self._run is not None

    def joins_run(self, size: int) -> bool:
        """Whether a flush of this size goes on under the run's model, with no look at its bytes."""
        return self.in_run and size < _WORTH_A_SEARCH

    def add(self, data: Bytes, header: Header, model: Any = None) -> None:
        """Add a block, with its own model if a survey chose one. The header is filled in here."""
        data = data if self.workers.shares_memory else bytes(data)
        header.offset, header.payload_size = self._offset, len(data)
        self._offset += len(data)
        coding = self.coding if data or not header.offset else None  # a bare end names no model
        copies, header.given = b"", self._given.of(header).mark if self._given else None
        try:
            if coding:
                coding, copies, data = self._prepare(coding, header, data, model)
                self.observe(coding, data)
                coding.label(header)
            need = memory_need(header) + (coding.planning_memory(header) if coding else 0)
            if self.workers.memory_limit is not None:
                check_memory(need, self.workers.memory_limit)
            run = partial(encode_block, header, data, coding, self.progress, copies)
            local = header.carried is not None
            self._put(self.workers.add(Task(run, need, header.last or header.flushed, local)))
        except BaseException:
            self.workers.close()
            raise
        if header.last:
            self._far = self._run = None

    def restart_stored(self) -> None:
        """After the end of a stream, begin another, whose blocks are stored."""
        self.coding, self._offset, self._link = None, 0, 0

    def _prepare(
        self, coding: Coding, header: Header, data: Bytes, model: Any
    ) -> tuple[Coding, bytes, Bytes]:
        """The block's own coding, its list of copies and its literals."""
        copies = b""
        if not (header.flushed and self.joins_run(header.size)):
            chosen = model and coding._replace(model=model)
            own = chosen or self._for_block(coding, data, header.offset)
            copies, data = self._take_out_repeats(own, header, data)
            coding = coding.for_block(b"", header.offset) if copies and not model else own
            if not (header.flushed and data and own.for_flush(len(data))):
                self._run = None
                return coding, copies, data
        return self._carry_on(coding, header), copies, data

    def _for_block(self, coding: Coding, data: Bytes, offset: int) -> Coding:
        if not hasattr(type(coding.model), "for_block"):
            return coding
        if offset == len(self._head):
            self._head += data[: HEAD_SIZE - offset]
        return coding.for_block(self._head, offset)

    def _take_out_repeats(self, coding: Coding, header: Header, data: Bytes) -> tuple[bytes, Bytes]:
        shortest = getattr(coding.model, "shortest_copy", None)
        worth = not header.flushed or header.size >= _WORTH_A_SEARCH
        worth = (self._far or header.size >= _MAY_HOLD_VERSIONS) if header.last else worth
        if not (shortest and worth and data) or header.layout or coding.independent:
            return b"", data
        from mixcode.container.pipeline.far import Deduplicator  # one block starts sooner without

        self._far = self._far or Deduplicator(self.workers.memory_limit, header.last)
        copies, literals = self._far.take_out(header, data, coding.model)
        return copies, literals

    def _carry_on(self, coding: Coding, header: Header) -> Coding:
        """A run is no longer than a block, so that a seek or a fault costs no more."""
        if self._run is None or self._carried + header.literals > self._longest_run:
            self._longest_run = coding.block_size(1 / 8 if header.bits else 1)
            first = coding.for_block(b"", header.offset).for_flush(header.literals)
            assert first
            self._run, self._carried = first.started(), 0
        header.carried = self._carried
        self._carried += header.literals
        return self._run

    def _put(self, blocks: Iterable[Block]) -> None:
        for header, payload in blocks:
            if header.last and self._given:
                self._given.of(header).check_unchanged()
            header.link = self._link
            self._link = header.next_link
            packed = pack_briefly(header)
            self.progress.add(0, len(packed))
            # One write, so that a kill cannot tear a flush between header and payload.
            for piece in [packed + payload] if header.flushed else [packed, payload]:
                self.sink(piece)


def lone_block(header: Header, data: Bytes, coding: Coding) -> bytes:
    """A whole stream of one block. A `BlockWriter` is slow to set up for each chunk of a store."""
    coding.label(header)
    header, payload = encode_block(header, data, coding, Progress())
    return pack_briefly(header) + payload


class ByteWriter:
    """Cuts bytes into blocks at places that do not depend on how they were handed over."""

    def __init__(self, sink: Callable[[bytes], object], coding: Coding, *options: Any) -> None:
        self.blocks = BlockWriter(sink, coding, *options)
        self._bits = takes_bits(coding.model)
        self._block_size = coding.block_size(1 / 8 if self._bits else 1)
        self._window = self._block_size  # a survey may ask to see more
        self._survey = None
        if hasattr(type(model := coding.model), "survey"):
            model = coding.given.condition(model, Header(0)) if coding.given else model
            self._survey = model.survey(self.blocks.workers.memory_limit)
        self.waiting = bytearray()

    def write(self, data: Bytes) -> None:
        # A full block waits for one more byte: until then it may be the last.
        while len(self.waiting) + len(data) > self._window:
            wanted = max(self._window - len(self.waiting), 0)
            data = memoryview(data)
            self.waiting += data[:wanted]
            data = data[wanted:]
            self._cut()
        self.waiting += data

    def flush(self) -> None:
        """Make everything that was written decodable."""
        while self.waiting:
            self._cut(flushed=True)
            self.write(b"")

    def finish(self) -> None:
        if self.blocks.in_run and self.blocks.coding:
            self.flush()
        while not self._cut(last=True):
            self.write(b"")

    def _cut(self, last: bool = False, flushed: bool = False) -> bool:
        """Add a block, and tell whether it took all that waited."""
        data = bytes(memoryview(self.waiting)[: self._window])
        size, model = len(data), None
        if self._survey and data and self.blocks.coding:
            if not (flushed and self.blocks.joins_run(size)):
                size, model = self._survey(data, not (last or flushed))
            if not size:
                self._window *= 2
                return False
        self.waiting, self._window = self.waiting[size:], self._block_size
        rest = bool(self.waiting)
        header = Header(size, last=last and not rest, flushed=flushed and not rest, bits=self._bits)
        self.blocks.add(data[:size], header, model)
        return not rest
