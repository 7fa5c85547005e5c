"""Where a long match has proved reliable, one flag stands for the whole byte."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.engine.basics import at, scramble, top_bits
from mixcode.models.bytes.engine.matches import STRENGTHS

_SHORTEST_MATCH = 8
_SURE = 0xFFFF
_FIRST_RECORD = 50000
_RECORD_SHIFT = 4
_GRADE_SHIFT = 6  # from a record to its row of risks
_FIRST_RISK, _LEAST_RISK, _MOST_RISK = 1 << 25, 1 << 12, 0xFFFF0000
_RISK_SHIFT = 8


@native(boundscheck=False)
class Gate:
    """A record is a running hit rate in one situation. The first of each table is a spare."""

    def __init__(self, bits: int, boldness: int) -> None:
        self.bits = bits
        self.threshold = max(_SURE - (16 << boldness), 0) if boldness else _SURE
        self.records = np.full(1 + (1 << bits), _FIRST_RECORD, np.uint16)
        grades = (_SURE - self.threshold >> _GRADE_SHIFT) + 1
        self.risks = np.full(1 + grades * STRENGTHS, _FIRST_RISK, np.uint32)
        self.record = self.grade = self.guess = 0

    def risk(self, match: Any, recent: Any) -> Any:
        """That the match's guess is wrong, of 2**32; or 0 if a flag is not worth while."""
        self.record, self.grade, self.guess = 0, 0, match.guess
        if match.length < _SHORTEST_MATCH:
            return 0
        situation = (np.int64(recent) & 0xFFFFFF) << 8 | match.guess
        self.record = 1 + top_bits(scramble(situation * 4 + (match.strength() + 1) // 4), self.bits)
        record = at(self.records, self.record)
        if record <= self.threshold:
            return 0
        self.grade = 1 + (_SURE - record >> _GRADE_SHIFT) * STRENGTHS + match.strength()
        return at(self.risks, self.grade) + _LEAST_RISK

    def learn(self, byte: int) -> None:
        if self.record:
            hit, record = byte == self.guess, at(self.records, self.record)
            record += lanes.select(hit, _SURE, 0) - record >> _RECORD_SHIFT
            lanes.store(self.records, self.record, record)
            risk = at(self.risks, self.grade)
            risk += lanes.select(hit, 0, _MOST_RISK) - risk >> _RISK_SHIFT
            lanes.store(self.risks, self.grade, risk)
