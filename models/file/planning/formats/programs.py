"""Where ARM64 code lies. No header is read, so it is found in any container and any block."""

from typing import Any

import numpy as np

from mixcode import kernel
from mixcode.models.bytes.v1.basics import word_at
from mixcode.models.file.planning.scanning import Scanner
from mixcode.models.file.v2.arm64 import ADRP, ADRP_MASK, BL, PAGE, Arm64

_SHORTEST = _LONGEST_GAP = 4096  # words; a gap is a table or vector code
_LONGEST_TABLE = 1 << 18  # bytes between two stretches of one program, which no padding parts
_EVIDENCE = np.full(256, -1, np.int8)  # by a word's top byte
_EVIDENCE[list(b"\x91\x94\x97\xa9\xaa\xb9\xd6\xf9")] = 7  # ADD, BL, LDP, MOV, LDR, RET and kin


def in_arm64(scanner: Scanner, place: int) -> list[Arm64]:
    """From a RET on. Where a library lies does not matter, so its copies stay copies."""
    code = scanner.data[place : scanner.allowance.block_size if scanner.may_cut else None]
    if (count := _count_code(code)) < _SHORTEST:
        return []
    node, code = Arm64(place, 4 * count), code[: 4 * count]
    stop, origin = scanner.allowance.tools.get(Arm64, (-_LONGEST_TABLE, 0))
    same = 0 <= place - stop < _LONGEST_TABLE and bytes(64) not in scanner.peek(stop, place - stop)
    node.origin = origin + (place - stop) // 4 if same else _origin(code.view("<u4"))
    scanner.allowance.tools[Arm64] = node.stop, node.origin + count & 0x3FFFFFF
    node.take(code)
    return [node]


@kernel
def _count_code(code: Any) -> int:
    """Up to the greatest evidence. Unlinked code, whose calls have no offset, is left alone."""
    count, best, evidence = 0, 32, 32
    for index in range(len(code) // 4 - 1):
        evidence += _EVIDENCE[code[4 * index + 3]]
        if evidence < max(best - _LONGEST_GAP, 0) or word_at(code, 4 * index) & 0xFFFFFFFF == BL:
            break
        if evidence > best:
            count, best = index + 1, evidence
    return count


def _origin(words: Any) -> int:
    """An ADRP's offset tends to be 1 less than the last one's if a page begins between them."""
    (places,) = np.nonzero(words & ADRP_MASK == ADRP)
    steps = -np.diff((words[places] >> 3 & 0x1FFFFC | words[places] >> 29 & 3).astype(np.int64))
    votes = np.sign(steps) * (abs(steps) <= 2) * (np.diff(places) < PAGE)
    first, last = (np.bincount(ends % PAGE, votes, PAGE) for ends in (places[:-1], places[1:]))
    return PAGE - 1 - int(np.cumsum(first - last).argmax())
