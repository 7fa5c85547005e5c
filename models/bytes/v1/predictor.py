"""The byte engine as a predictor: every byte's probability, from a walk over the whole tree."""

from typing import Any

import numpy as np
from bitarray import bitarray

from mixcode import DamagedError, TruncatedError, lanes, native
from mixcode.entropy.reader import new_reader
from mixcode.entropy.writer import message, new_writer
from mixcode.models.bytes.v1.basics import LANES, at
from mixcode.models.bytes.v1.contexts import byte_context
from mixcode.models.bytes.v1.contexts.model import ContextModel
from mixcode.models.bytes.v1.mixing.mixer import Mixer
from mixcode.models.bytes.v1.mixing.tree import INNER_NODE
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables, TableSizes
from mixcode.models.bytes.v1.x86 import CallFilter
from mixcode.plugin import up_to

WINDOW = 1 << 22  # bytes, after which the window is written from its start again

_NEGLIGIBLE = 2.0**-11  # a less likely node is split evenly, which saves most of the time
_FLOOR = 2.0**-20  # of each lane, as when a lane is coded

# For data of any kind. A level takes the first few.
_COUNTED = "o2 o3 word shape8 skip1 abovecolumn word2 fieldfirst o4 o1 o6 match2 coarser"
_DIRECT = "o1 shape2 column second"
_EFFORTS = (2, 1), (3, 1), (4, 2), (5, 2), (6, 2), (8, 3), (10, 3), (11, 4), (13, 4)


def fixed_plan(level: int) -> Plan:
    counted, direct = _EFFORTS[level - 1]
    return Plan(
        counted=tuple(_COUNTED.split()[:counted]),
        direct=tuple(_DIRECT.split()[:direct]),
        selectors=min(direct, 3),
        expected_bytes=2,
        error_threshold=2,
        x86=1,
        delimiter=ord(","),
        weight_rate=9 - counted // 4,
        bias_rate=11 - (direct + 1) // 2,
    )


def table_sizes(level: int) -> TableSizes:
    return TableSizes(15 + level // 2, 17 + level // 2, 12 + level // 2)


def window_size(learnt: int) -> int:
    """A match that is found in the last round's bytes may run on for a whole round."""
    return learnt + 2 * WINDOW


def pack_plan(plan: Plan) -> bytes:
    plan.code(writer := new_writer())
    return message(writer).tobytes()


def read_plan(packed: bytes) -> Plan:
    plan = Plan().code(reader := new_reader(bitarray(buffer=packed, endian="big"), None))
    if reader.ran_out():
        raise TruncatedError("it is cut short")
    if plan.flag_range or not all(plan.depths):
        raise DamagedError("a predictor has no match flag, and leaves out no byte")
    return plan


@native(boundscheck=False)
class TreeWalker:
    """Its bytes follow the first `learnt` of the window."""

    def __init__(self, plan: Plan, tables: Tables, learnt: int = 0) -> None:
        self.contexts = ContextModel(plan, tables)  # with no constants, so all plans share code
        self.blank = ContextModel(plan, tables).features
        self.mixer = Mixer(plan, tables)
        self.ctx = lanes.aligned(byte_context.WIDTH, np.int64)
        self.contexts.position = self.first = learnt
        self.calls, self.x86 = CallFilter(), bool(plan.x86)
        self.prepared = False

        tree = self.mixer.tree
        used = np.flatnonzero(~tree.unused)
        places = used[np.argsort(tree.children[used])]  # of the lane that leads to each child
        self.byte_places, self.node_places = places[:INNER_NODE], places[INNER_NODE:]
        self.masses = lanes.aligned(len(tree.children), np.float32)
        self.weights = np.zeros(256, np.float32)

    def predict(self) -> Any:
        self._prepare()
        lanes.store(self.masses, 0, self._split(0))
        for index in range(len(self.node_places)):
            if self._mass(index) >= _NEGLIGIBLE:
                self.mixer.prefetch(self.ctx, index + 1)
        for index in range(len(self.node_places)):  # a node comes after its parent
            mass, shares = self._mass(index), lanes.splat(np.float32(1 / LANES), LANES)
            if mass >= _NEGLIGIBLE:
                shares = self._split(index + 1)
            lanes.store(self.masses, (index + 1) * LANES, shares * mass)
        for byte in range(256):
            place = at(self.byte_places, self.calls.convert(byte))
            lanes.store(self.weights, byte, lanes.load(self.masses, place, 0))
        return self.weights

    def update(self, symbol: Any) -> None:
        self._prepare()
        given = int(up_to(symbol, 255))
        byte, child, tree = self.calls.convert(given), INNER_NODE, self.mixer.tree
        if self.x86:
            self.calls.update(given, self.contexts.position)
        while child >= INNER_NODE:
            node = child - INNER_NODE
            self._split(node)
            self.mixer.learn(tree.lane(node, byte))
            child = tree.child(node, tree.lane(node, byte))
        self.contexts.update(byte)
        if lanes.rarely(self.contexts.position == self.first + WINDOW):
            self.contexts.begin(self.blank, self.first)
        self.prepared = False

    def _prepare(self) -> None:
        """Only once for a byte: it moves the matches on."""
        if not self.prepared:
            self.contexts.prepare_contexts(self.ctx)
            self.mixer.prefetch(self.ctx, 0)
            self.prepared = True

    def _mass(self, index: int) -> Any:
        return lanes.load(self.masses, at(self.node_places, index), 0)

    def _split(self, node: int) -> lanes.Lanes:
        """The probabilities of a node's lanes. It claims no slot."""
        self.mixer.softmax.normalize(self.mixer.predict(self.ctx, node))
        return lanes.load(self.mixer.softmax.probabilities, 0, LANES) + _FLOOR
