"""Deflated pictures, whose rows may be filtered: PNG, and a PDF's images."""

import re
import struct
from typing import Any

import numpy as np

from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.planning.arrays import picture
from mixcode.models.file.planning.formats.wrappers import in_zlib, zlib_hint
from mixcode.models.file.planning.scanning import LONGEST_ITEM, Incomplete, Scanner
from mixcode.models.file.v2.node import Node
from mixcode.models.file.v2.png import CRC, HEAD, Chunks, Rows, filtered_size, passes, sealed

_CHANNELS, _DEPTHS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}, (1, 2, 4, 8, 16)
_ICON = 1 << 16  # bytes of pixels, below which the byte model that pictures share does better
_TINY, _DICTIONARY = 1 << 11, 1 << 12  # bytes


def in_png(scanner: Scanner, place: int) -> list[Node]:
    width, height, depth, colour, laced = struct.unpack(">4xIIBB2xB", scanner.peek(place, 17))
    shape, alone = (height, width, _CHANNELS.get(colour, 1)), place == 12 and not scanner.depth
    fits = depth in _DEPTHS and 0 < picture(0, shape, depth).size < scanner.allowance.left()
    if not fits or place < 4 or (alone and len(scanner.data) < _TINY):
        return []
    node = _image_data(scanner, place - 4, max(place - 12, 0))
    if not (stream := _inflated(scanner, node.content, HEAD * node.count)[0]):
        return []
    node.children = [stream]
    stream.children = _unfiltered(stream.content, shape, depth, laced, _TINY if alone else _ICON)
    return [*scanner.inner().scan(scanner.data[: node.start], place + 1)[0], node]


def _image_data(scanner: Scanner, place: int, origin: int) -> Chunks:
    """The first run of sound IDAT chunks."""
    chunks: list[bytes] = []
    while scanner.allowance.left():
        length, tag = struct.unpack(">I4s", scanner.peek(place, HEAD).ljust(HEAD))
        stop = place + HEAD + length + CRC if tag.isalpha() and tag != b"IEND" else place
        if scanner.more and len(scanner.data) < stop + HEAD < origin + LONGEST_ITEM:
            raise Incomplete(origin)
        chunk = scanner.peek(place, stop - place) if tag == b"IDAT" else b""
        scanner.allowance.credit -= 256 + len(chunk)  # as false starts may share their chunks
        if chunk and stop <= len(scanner.data) and sealed(chunk[:-CRC]) == chunk:
            chunks.append(chunk)
        elif chunks or chunk or stop == place:
            break
        place = stop
    content = b"".join([each[:HEAD] for each in chunks] + [each[HEAD:-CRC] for each in chunks])
    node = Chunks(place - (size := sum(map(len, chunks))), size, np.frombuffer(content, np.uint8))
    node.count = len(chunks)
    return node


def in_pdf(scanner: Scanner, place: int) -> list[Node]:
    """The keyword `stream` also shows those with a small window, as Acrobat writes them."""
    found = re.match(rb"stream\r?\n?", scanner.peek(place - 3, 8))
    if not (found and zlib_hint(scanner.peek(start := place - 3 + found.end(), 2))):
        return []
    words = scanner.peek(place - _DICTIONARY, _DICTIONARY).rpartition(b"obj")[2]
    entries = {key: int(value) for key, value in re.findall(rb"/(\w+)\s+(\d{1,9})", words)}
    height, width, depth = (entries.get(k, 1) for k in (b"Height", b"Width", b"BitsPerComponent"))
    if depth not in _DEPTHS or not _ICON < 4 * width * height < scanner.allowance.left():
        return in_zlib(scanner, start)
    stream, ran_out = _inflated(scanner, scanner.data, start)
    if ran_out and scanner.more:
        raise Incomplete(max(place - len(words), 0))
    if not stream:
        return []
    content, filtered = stream.content, entries.get(b"Predictor", 1) >= 10
    row = len(content) // height - filtered
    shape = height, width, max(8 * row // (width * depth), 1)  # the colour space may lie anywhere
    if (pixels := picture(0, shape, depth)).size + filtered * height != len(content):
        stream.children = scanner.inner().scan(content)[0]
    else:
        stream.children = _unfiltered(content, shape, depth, 0, _TINY) if filtered else [pixels]
    return [stream]


def _inflated(scanner: Scanner, data: Bytes, start: int) -> tuple[Any, bool]:
    """A whole zlib stream or None, and whether the data end within it."""
    from mixcode.models.file.planning.inflating import RAN_OUT, Stream

    hint = zlib_hint(data[start : start + 2].tobytes()) or (6, 0)
    node, outcome = Stream(scanner, hint).inflate(scanner, data, start + 2, 1 << 30)
    return node, outcome == RAN_OUT


def _unfiltered(data: Bytes, shape: Any, depth: int, laced: int, smallest: int) -> list[Node]:
    """Pixels that share bytes stay in their passes."""
    nodes, start, step = list[Node](), 0, -(-shape[2] * depth // 8)
    for _, rows, columns in passes(shape, laced and depth < 8):
        pixels, node = picture(0, (rows, columns, shape[2]), depth), Rows(start)
        node.shape, node.interlaced = (rows, pixels.size // rows // step, step), laced * (depth > 4)
        node.size = filtered_size(node.shape, node.interlaced)
        if node.start < (start := node.stop) <= len(data):
            node.content = np.zeros(node.size, np.uint8)
            node.convert(data[node.start : start], undo=True)
            node.children = [pixels] * (smallest <= pixels.size <= node.size)
            nodes.append(node)
    return nodes
