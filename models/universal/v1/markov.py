"""Predicting by counts, kept apart for each context that occurs."""

import os
from typing import Any

import numpy as np

from mixcode import compiled, exact, native
from mixcode.entropy.growable import Growable
from mixcode.models.universal.v1.arguments import Shown, whole_number
from mixcode.plugin import MAX_ALPHABET, PredictorBlueprint, up_to

_CONTEXT, _SEEN, _ENTRIES = range(3)  # the words of a record
_ONCE = MAX_ALPHABET  # an entry is its symbol, plus this for each time that it came
_FIRST_SLOTS = 16
_STIR = np.uint64(0x9E3779B97F4A7C15)


class Markov(Shown, PredictorBlueprint):
    """The Krichevsky–Trofimov estimator in each context of `order` symbols, which must fit in 64
    bits. Symbols before the start count as zeros."""

    def __init__(self, order: int, alphabet: int = 2) -> None:
        self.alphabet = whole_number("alphabet", alphabet, 1, MAX_ALPHABET)
        self._width = max((self.alphabet - 1).bit_length(), 1)
        self.order = whole_number("order", order, 0, 64 // self._width)

    def start(self) -> Any:
        counts = _BitCounts if self.alphabet == 2 else _Counts
        return counts(self.order, self._width, self.alphabet)

    def arguments(self) -> dict[str, Any]:
        return {"order": self.order} | ({} if self.alphabet == 2 else {"alphabet": self.alphabet})

    def memory(self, count: int) -> int:
        """With those outgrown, a context takes 8 words of slots, and an entry 5 of records."""
        contexts = min(count, int(self.alphabet**self.order))
        words = 4 * _FIRST_SLOTS + 8 * contexts + 5 * min(count, contexts * self.alphabet)
        return 12 * words + 8 * self.alphabet


@native(boundscheck=False)
class _Counts:
    """A hash table whose slots point to records, each a context and the symbols seen in it. A table
    or record that is full moves to the end of the heap, at twice the size. Only the current
    context has a whole row of `weights`."""

    def __init__(self, order: int, width: int, alphabet: int) -> None:
        self.context, self.width = np.uint64(0), np.uint64(width)
        self.mask = np.uint64((1 << order * width) - 1)
        self.weights = np.full(alphabet, 0.5)
        self.heap = compiled(Growable(bytes(8 * (1 + _FIRST_SLOTS))))
        self.table, self.slots, self.contexts = 1, _FIRST_SLOTS, 0
        self.salt = np.frombuffer(os.urandom(8), np.uint64)[0]  # so no data can pile up in one slot

    def predict(self) -> Any:
        return self.weights

    def update(self, symbol: Any) -> None:
        known = up_to(symbol, len(self.weights) - 1)
        self._count(known)
        self.context = (self.context << self.width | np.uint64(known)) & self.mask
        heap = self.heap.edit()
        record = heap[self._slot(heap, self.context)]
        for place in self._entries(heap, record):
            self.weights[heap[place] & _ONCE - 1] = heap[place] // _ONCE + 0.5

    def _slot(self, heap: Any, context: Any) -> int:
        """The context's, or else the empty one that it would take."""
        mixed = (context ^ self.salt) * _STIR
        mixed = (mixed ^ mixed >> np.uint64(32)) * _STIR
        index = np.int64(mixed >> np.uint64(65 - exact.bit_length(self.slots)))
        while True:
            slot = self.table + (index & self.slots - 1)
            if not heap[slot] or heap[heap[slot] + _CONTEXT] == np.int64(context):
                return int(slot)
            index += 1

    def _entries(self, heap: Any, record: int) -> range:
        return range(record + _ENTRIES, record + _ENTRIES + (heap[record + _SEEN] if record else 0))

    def _count(self, symbol: int) -> None:
        """Also takes the context's counts off the row."""
        heap, found = self.heap.edit(), 0
        slot = self._slot(heap, self.context)
        for place in self._entries(heap, heap[slot]):
            self.weights[heap[place] & _ONCE - 1] = 0.5
            found = place if heap[place] & _ONCE - 1 == symbol else found
        if found:
            heap[found] += _ONCE
        else:
            self._add_entry(slot, symbol)

    def _add_entry(self, slot: int, symbol: int) -> None:
        heap = self.heap.edit()
        record = old = heap[slot]
        seen = heap[old + _SEEN] if old else 0
        if not seen & seen - 1:
            record = self.heap.extend(_ENTRIES + max(2 * seen, 1))
            heap = self.heap.edit()
            heap[slot], heap[record + _CONTEXT] = record, np.int64(self.context)
            for place in self._entries(heap, old):
                heap[place + record - old] = heap[place]
        heap[record + _SEEN], heap[record + _ENTRIES + seen] = seen + 1, _ONCE + symbol
        self.contexts += not old
        if 2 * self.contexts > self.slots:
            self._double_table()

    def _double_table(self) -> None:
        old = range(self.table, self.table + self.slots)
        self.table, self.slots = self.heap.extend(2 * self.slots), 2 * self.slots
        heap = self.heap.edit()
        for slot in old:
            record = heap[slot]
            if record:
                heap[self._slot(heap, np.uint64(heap[record + _CONTEXT]))] = record


@native(boundscheck=False)
class _BitCounts(_Counts):
    def predict(self) -> Any:
        return self.weights[1] / (self.weights[0] + self.weights[1])
