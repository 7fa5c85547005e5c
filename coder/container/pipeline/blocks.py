"""One block between its original bytes and its payload. The only module here that codes."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from mixcode import errors
from mixcode.container.buffers import as_bytes
from mixcode.container.format.dtypes import without_gaps
from mixcode.container.format.header import Header, read_header
from mixcode.container.format.magic import holds_magic, mask, unmask
from mixcode.container.given import Reference
from mixcode.container.naming.coding import Coding, as_model, stated_memory
from mixcode.container.naming.resolving import Run, decoding_fault, reader_model
from mixcode.container.pipeline.limits import BYTES_PER_SYMBOL, Limits, check_memory
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.walk import Block
from mixcode.container.registry import for_reader
from mixcode.entropy.reader import new_reader
from mixcode.fenv import default_fenv
from mixcode.runtime.messages.bare import Decoder, Encoder
from mixcode.runtime.messages.coders import as_bits, read_into
from mixcode.runtime.modelling.kinds import is_stateless
from mixcode.runtime.modelling.states import alphabet
from mixcode.runtime.started import Running, driver_for, start

Bytes = bytes | memoryview

_BYTE = np.dtype(np.uint8)
_NO_LIMIT = 1 << 62
_MISSING = errors.MissingExtraError, errors.MissingModelError


class Decoding(NamedTuple):
    """What a reader brings to each block."""

    supplied: Any  # its model, or None
    memory_limit: int
    progress: Progress
    given: Reference | None = None


@default_fenv
def encode_block(
    header: Header, data: Bytes, coding: Coding | None, progress: Progress, copies: bytes = b""
) -> Block:
    """Code the literals after their list of copies, and complete the header."""
    payload, restored = _encode(header, data, coding, progress) if coding and data else (b"", data)
    if coding is None or coding.stores(len(data), len(payload)):
        header = replace(header, record=None, digest=None, bits=False, memory=0)
        header.growth, header.contents = 0, ()
        payload = restored = bytes(data)
    payload = copies + payload
    header.masked = holds_magic(payload)
    payload = mask(payload) if header.masked else payload
    if coding and coding.plug_ins and data:
        header.payload_checksum = crc32(payload)
    header.payload_size = len(payload)
    header.checksum = header.checksum if header.copying else crc32(restored)
    progress.add(header.size, len(payload))
    return header, payload


@default_fenv
def decode_block(
    header: Header, payload: Bytes, decoding: Decoding, into: Any = None, run: Run | None = None
) -> bytes:
    """A block's literals, checked. Given `into`, an array of zero bytes, they go there instead."""
    data: Any = unmask(payload) if header.masked else payload
    if len(data) < header.payload_size:
        raise header.damage("is cut short")
    if header.payload_checksum is not None and crc32(payload) != header.payload_checksum:
        raise header.damage("fails its checksum")
    data, supplied = data[header.list_size :], decoding.supplied
    try:
        if header.record and (header.literals or run):
            model = (run.model_for if run else reader_model)(header, header.record, supplied)
            data = _decode(header, data, model, decoding, into)
        elif into is not None:
            into.data[:] = data
        if len(data) != header.literals or crc32(data) != header.literal_checksum:
            raise errors.DamagedError("fails its checksum")
    except errors.DamagedError as error:
        raise decoding_fault(header, supplied, str(error)) from error.__cause__
    if run:
        run.pass_over(header)
    decoding.progress.add(header.size, header.length + header.payload_size)
    return bytes(data) if into is None else b""


@default_fenv
def decode_lone_block(blob: bytes, limits: Limits) -> np.ndarray | None:
    """A short way for a whole file of plain numbers at level 0, such as a store's chunk. None for
    any other file, and after any fault, which a `Reader` is left to name."""
    with suppress(Exception):
        header = read_header(io.BytesIO(blob))
        if not (header and (record := header.record) and (layout := header.layout)):
            return None
        whole = header.size == layout.size and header.length + header.payload_size == len(blob)
        plain = layout.order == "C" and layout.dtype.kind in "biufcmM" and not layout.dtype.names
        more = layout.masking or layout.transposed or header.given or header.masked
        usual = header.last and record.name == "fast-array" and header.payload_checksum is None
        if whole and plain and usual and not more:
            limits.check(header, 0)
            array = np.zeros(layout.shape, layout.dtype)
            channel = new_reader(as_bits(memoryview(blob)[header.length :]), limits.memory)
            reader_model(header, record, None).code(channel, array)
            if crc32(np.ndarray(header.size, _BYTE, array)) == header.checksum:
                return None if channel.ran_out() else array
    return None


def takes_bits(model: Any) -> bool:
    return alphabet(model) == 2


def file_symbols(data: Any, model: Any) -> NDArray[np.uint8]:
    """The symbols that `compress` gives a model: bits, high bit first, if it has two; else bytes.

    `describe` tells where the blocks lie, each of which starts the model afresh.
    """
    data = bytes(as_bytes(data))
    return _symbols(Header(len(data), bits=takes_bits(as_model(model))), data)


def _symbols(header: Header, data: Bytes) -> np.ndarray:
    if header.layout:
        return np.frombuffer(data, without_gaps(header.layout.dtype)).reshape(header.symbol_shape)
    symbols = np.frombuffer(data, np.uint8)
    return np.unpackbits(symbols) if header.bits else symbols


def _encode(header: Header, data: Bytes, coding: Coding, progress: Progress) -> tuple[bytes, Bytes]:
    """The payload, and the bytes that a reader will get from it."""
    # The checksum is of a copy, the model's or this one, as the caller's array may be changing.
    data = data if (stateless := is_stateless(coding.model)) else bytes(data)
    symbols, encoder = _symbols(header, data), Encoder()
    try:
        progress.watch(header, encoder)
        coded = encoder.write(symbols, _afresh(header, coding.model, coding.given))
    except errors.SymbolError as error:
        if not header.offset:
            raise
        first = header.offset * symbols.size // header.size
        raise type(error)(f"{error}, in the block that starts at symbol {first}") from error
    finally:
        progress.forget(header)
    payload = encoder.finish().tobytes()
    coding.report(header)
    if stateless or getattr(coding.model, "lossy", False):
        symbols = np.ascontiguousarray(coded, symbols.dtype)
        data = symbols.reshape(-1).view(np.uint8).data
    converted = getattr(coding.model, "dtype", int) is not None
    if coding.doubted or coding.plug_ins or (converted and _has_other_spellings(symbols)):
        data = _read_back(header, payload, bytes(data), coding)
    return payload, data


def _afresh(header: Header, model: Any, given: Reference | None) -> Any:
    """Outside a run, each block begins with its own copy of a started model."""
    if given and header.given:
        return given.condition(model, header)
    return start(model) if isinstance(model, Running) and header.carried is None else model


def _has_other_spellings(symbols: np.ndarray) -> bool:
    """Whether a model of numbers may give equal values in other bytes, as 0.0 for −0.0."""
    if symbols.dtype.kind == "b":
        return bool(symbols.view(np.uint8).max() > 1)
    if symbols.dtype.kind == "f" and symbols.itemsize <= 8:
        return bool(np.isnan(symbols).any() or np.signbit(symbols[symbols == 0]).any())
    return symbols.dtype.kind not in "iu"


def _read_back(header: Header, payload: bytes, data: bytes, coding: Coding) -> bytes:
    """What a reader will get, which must be the values that were written."""
    model = coding.model if coding.digest is not None else for_reader(coding.record, coding.model)
    decoding = Decoding(model, _NO_LIMIT, Progress(), coding.given)
    fault, cause = "decodes other symbols", None
    try:
        again = _decode(header, payload, model, decoding, None).tobytes()
        if again == data or np.array_equal(_symbols(header, again), _symbols(header, data)):
            return again
    except (errors.DamagedError, errors.LimitError) as error:
        fault, cause = f"fails to decode it ({error.__cause__ or error})", error
    name = " or ".join(coding.plug_ins) or type(coding.model).__name__
    raise errors.ModelError(
        f"a block could not be read back, and was not written: the model {name} {fault}. It reads "
        "differently from how it writes, or its settings() leaves out something that the decoder "
        "needs; mixcode.check_model may tell more"
    ) from cause


def _decode(
    header: Header, payload: Bytes, model: Any, decoding: Decoding, into: NDArray[np.uint8] | None
) -> NDArray[np.uint8]:
    _, memory_limit, progress, given = decoding
    try:
        dtype = without_gaps(header.layout.dtype) if header.layout else _BYTE
        if dtype.kind not in "biuf" and _converts(driver_for(model), dtype):
            raise errors.ArgumentError(f"its model codes real numbers, not {dtype}")
        check_memory(_decoder_memory(header, model, dtype), memory_limit)
        if header.digest is None and hasattr(type(model), "within"):
            model = model.within(header.literals + header.growth)
        decoder = Decoder(payload, memory_limit=memory_limit)
        if into is None:
            into = np.zeros(header.count if header.bits else header.literals, np.uint8)
        progress.watch(header, decoder)
        symbols = np.ndarray(header.symbol_shape, dtype, into)
        read_into(decoder, _afresh(header, model, given), symbols)
        return np.packbits(into) if header.bits else into
    except (*_MISSING, errors.LimitError, errors.ModelError, OSError):
        raise
    except (MemoryError, RecursionError) as error:
        raise errors.LimitError(f"a block needs more memory than there is ({error})") from error
    except Exception as error:  # a plug-in may raise anything at symbols that no encoder wrote
        # Damage can spell an unknown method too, so the model's word needs a checksum behind it.
        if isinstance(error, errors.VersionError) and header.payload_checksum is not None:
            raise
        raise errors.DamagedError(f"does not decode ({error})") from error
    finally:
        progress.forget(header)


def _converts(model: Any, dtype: np.dtype) -> bool:
    taken = getattr(model, "dtype", np.int64)
    return taken is not None and bool(taken != dtype)


def _decoder_memory(header: Header, model: Any, dtype: np.dtype) -> int:
    """The need by the model's own account, since a header may understate it."""
    need = header.count * BYTES_PER_SYMBOL if _converts(model, dtype) else 0
    # A model without settings learns its sizes from the payload, and reserves them then.
    if header.record and header.record.settings:
        count = header.count + (header.carried or 0) * (8 if header.bits else 1)
        need += stated_memory(model.origin() if isinstance(model, Running) else model, count)
    return need
