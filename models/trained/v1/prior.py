"""What training leaves, its file, and coding a record from it."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

import mixcode
from mixcode import Channel, compiled, decode, encode
from mixcode.errors import DamagedError, ForeignError, TruncatedError, VersionError
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.bytes.v1.contexts.matches import MARGIN, POSITION_BITS
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.predictor import TreeWalker, window_size
from mixcode.models.bytes.v1.tables import Tables, TableSizes
from mixcode.models.trained.v1.coder import GAP, RecordCoder

MAGIC, VERSION = b"\x89MIXtrained", 1
MAX_LEARNT = 1 << 23  # bytes of samples and gaps
RECORD_SIZE = 1 << 24  # longer input is coded as several records
LARGEST_FILE = 1 << 28

_HEAD_SIZE = 256  # bytes for the settings
_DIGEST_SIZE = 32
_LARGEST_SIZES = TableSizes(21, 22, 18)
_LARGEST_WEIGHT = 1e6
_NEVER = np.float32(2)  # no error is as large


@dataclass
class Settings:
    plan: Plan
    sizes: TableSizes
    learnt: int  # bytes in the window

    dtype = np.uint8

    def code(self, channel: Channel, symbols: Any) -> None:
        self.learnt = channel.count(self.learnt)
        self.sizes, self.plan = self.sizes.code(channel, self.learnt), self.plan.code(channel)

    def new_coder(self) -> Any:
        return compiled(RecordCoder(self.plan, Tables(self.sizes, self.learnt + GAP + RECORD_SIZE)))

    def arrays(self, engine: RecordCoder | TreeWalker) -> list[np.ndarray]:
        """Those that training fills."""
        mixer, contexts = engine.mixer, engine.contexts
        return [
            *(mixer.slots.log_counts, contexts.long.index, contexts.short.index),
            *(rows.table for rows in (mixer.weights, mixer.biases, mixer.history_biases)),
            contexts.window[MARGIN : MARGIN + self.learnt],
        ]

    def content(self, coder: RecordCoder) -> bytes:
        """The settings, and then each array."""
        head = encode(b"", self).tobytes().ljust(_HEAD_SIZE, b"\0")
        return b"".join([head, *(array.data for array in self.arrays(coder))])


class Prior:
    """Each thread codes on its own copy of the tables, and undoes its changes after a record."""

    def __init__(self, content: bytes) -> None:
        self.content, self.digest = content, hashlib.sha256(content).digest()
        decode(content[:_HEAD_SIZE], read := mixcode.start(Settings(Plan(), TableSizes(), 0)), 0)
        self.settings = Settings(plan := read.plan, read.sizes, read.learnt)
        fits = read.learnt <= MAX_LEARNT and np.less_equal(read.sizes, _LARGEST_SIZES).all()
        if not fits or plan.flag_range or plan.x86 or not all(plan.depths):
            raise DamagedError("the trained model is damaged: its settings are impossible")
        coder = self.settings.new_coder()
        self._arrays = _split(content, self.settings.arrays(coder))
        self._idle = [self._primed(coder)]

    def code(self, channel: Channel, symbols: Bytes) -> None:
        for first in range(0, len(symbols), RECORD_SIZE):
            try:
                coder = self._idle.pop()
            except IndexError:
                coder = self._primed(self.settings.new_coder())
            position = self.settings.learnt + GAP
            coder.begin(position)
            record = symbols[first : first + RECORD_SIZE]
            for done in range(0, len(record), 1 << 16):  # with chances for Ctrl-C
                coder.code_record(channel, record[done : done + (1 << 16)])
            coder.forget(position, *self._arrays[:3])
            self._idle.append(coder)  # but not after an error

    def walker(self) -> TreeWalker:
        """A predictor that starts where a record does, and goes on learning."""
        plan, learnt = self.settings.plan, self.settings.learnt
        tables = Tables(self.settings.sizes, window_size(learnt + GAP))
        self._fill(walker := TreeWalker(plan, tables, learnt + GAP))
        walker.mixer.steps = learnt  # so that it learns no faster than training did at its end
        return walker

    def _fill(self, engine: RecordCoder | TreeWalker) -> None:
        for own, learnt in zip(self.settings.arrays(engine), self._arrays, strict=True):
            own[...] = learnt

    def _primed(self, coder: RecordCoder) -> RecordCoder:
        self._fill(coder)
        coder.mixer.error_threshold, coder.mixer.steps = _NEVER, 1
        return coder


def _split(content: bytes, like: list[np.ndarray]) -> list[np.ndarray]:
    """The arrays, checked for whatever would lead a kernel astray."""
    stops = np.cumsum([_HEAD_SIZE, *(array.nbytes for array in like)]).tolist()
    if stops[-1] != len(content):
        raise DamagedError("the trained model is damaged: its tables do not have their sizes")
    arrays = [
        np.frombuffer(content, array.dtype, array.size, start).reshape(array.shape)
        for array, start in zip(like, stops, strict=False)
    ]
    farthest = max((index & (1 << POSITION_BITS) - 1).max() for index in arrays[1:3])
    tame = all((np.abs(rows) < _LARGEST_WEIGHT).all() for rows in arrays[3:6])
    if farthest >= MARGIN + max(len(arrays[-1]), 1) or not tame:
        raise DamagedError("the trained model is damaged: its tables hold impossible values")
    return arrays


def pack_prior(prior: Prior) -> bytes:
    return MAGIC + bytes([VERSION]) + prior.digest + zlib_ng.compress(prior.content, 2)


def read_prior(file: bytes) -> Prior:
    start = len(MAGIC) + 1 + _DIGEST_SIZE
    if not MAGIC.startswith(file[: len(MAGIC)]):
        raise ForeignError("not a trained model of mixcode's")
    if len(file) > len(MAGIC) and file[len(MAGIC)] != VERSION:
        raise VersionError("the trained model needs a newer version of mixcode, or is damaged")
    inflater = zlib_ng.decompressobj()
    try:
        content = inflater.decompress(file[start:], LARGEST_FILE)
    except zlib_ng.error as error:  # type: ignore[misc]
        raise DamagedError(f"the trained model is damaged ({error})") from error
    if not inflater.eof and len(content) < LARGEST_FILE:
        raise TruncatedError("the trained model is truncated")
    if inflater.unused_data or not inflater.eof:
        raise DamagedError("the trained model is damaged: it does not end where it should")
    prior = Prior(content)
    if prior.digest != file[start - _DIGEST_SIZE : start]:
        raise DamagedError("the trained model is damaged: it fails its checksum")
    return prior
