"""A JPEG whose every scan is parsed, and rebuilt byte for byte."""

import re
from typing import Any

import numpy as np

from mixcode import DamagedError, compiled
from mixcode.models.file.planning.scanning import Incomplete, Scanner
from mixcode.models.file.v2.jpeg.bits import Parser
from mixcode.models.file.v2.jpeg.markers import MARKER, Frame, Scan
from mixcode.models.file.v2.jpeg.node import Jpeg
from mixcode.models.file.v2.jpeg.scans import Walk, emit, note_count
from mixcode.models.file.v2.node import Node

_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_BLOCKS_PER_BYTE = 128  # of the first scan, which has a bit for each block of a component
_GREATEST_EFFORT = 8  # the level from which it is made


def in_jpeg(scanner: Scanner, place: int) -> list[Node]:
    frame, node, segments, done = Frame(scanner.data[place:].data), Jpeg(place), [], 0
    node.notes, node.effort = [], int(scanner.allowance.level >= _GREATEST_EFFORT)
    try:
        for scan in frame.scans():
            if not (end := MARKER.search(frame.data, frame.place)):
                break
            bits = bytes(frame.data[frame.place : end.start()])
            if not node.blocks:
                if frame.blocks > min(_BLOCKS_PER_BYTE * len(bits), scanner.allowance.left() // 64):
                    return []
                node.blocks, node.coefficients = frame.blocks, np.zeros(64 * frame.blocks, np.int16)
                scanner.allowance.spend(64 * frame.blocks)
            segments.append((scan, frame.data[done : frame.place], bits))
            node.notes.append(_parsed(scan, bits, node.coefficients))
            done = frame.place = end.start()
    except DamagedError:
        return []
    if not frame.ended:
        raise Incomplete(place)
    return [node] if segments and _is_rebuilt(node, segments, scanner) else []


def _parsed(scan: Scan, bits: bytes, coefficients: Any) -> Any:
    """Adds to the coefficients, and gives the notes."""
    notes = np.zeros(note_count(scan), np.int32)
    parser = compiled(Parser(_RESTART.sub(b"", bits).replace(b"\xff\0", b"\xff"), scan.tables))
    if not compiled(Walk(scan, coefficients, notes, True)).run(parser):
        raise DamagedError("the scan does not parse")
    return notes


def _is_rebuilt(node: Jpeg, segments: list[tuple[Scan, Any, bytes]], scanner: Scanner) -> bool:
    """Whatever follows a scan's last unit joins the segments."""
    content, stray = bytearray(), b""
    for (scan, before, bits), notes in zip(segments, node.notes, strict=True):
        rebuilt = emit(scan, node.coefficients, notes, len(bits), True)
        if rebuilt is None or not bits.startswith(rebuilt):
            return False
        content += stray + before
        node.size += len(stray) + len(before) + len(rebuilt)
        stray = bits[len(rebuilt) :]
    node.content = np.frombuffer(content, np.uint8)
    node.children = scanner.inner().scan(node.content, 2)[0]
    return True
