"""The model behind levels 1 to 9: a tree of what is wrapped in a block, and its other bytes."""

import copy
from collections import Counter
from typing import Any, Self

import numpy as np

from mixcode import ArgumentError, Channel, DamagedError
from mixcode.models.bytes.model import ByteModel, Levelled
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.v1.block import MAX_ARRAYS, code_block

_TREE = MAX_ARRAYS + 1  # in place of version 1's count of arrays
_BUFFERS = 5  # of a block's size, that the container may need beside the model


class _Plan:
    """One block's tree. Copies of the model share it, and so the writer learns the outcome.
    Unless a survey made it, it is only a record of the last call."""

    def __init__(self, nodes: list[Any] | None = None) -> None:
        self.nodes, self.surveyed = nodes or [], nodes is not None
        self.chosen, self.costs = False, Counter[str]()
        self.aligned: Any = None  # copies from a reference, if the block's bytes are coded whole

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class FileModel(Levelled):
    """Unwraps what a block holds, such as deflate streams, pictures and arrays, and codes the
    other bytes with `ByteModel`."""

    # Planning and all but the byte model are imported only when needed, to keep start-up short.
    version = 2
    also_reads = (1,)
    shortest_copy = 512
    _plan: _Plan | None = None
    _reference: Bytes | None = None
    _patches: Any = None
    _most = 1 << 62  # unwrapped bytes

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        self._bytes: Any = ByteModel(level)
        self.level, self.block_size = self._bytes.level, self._bytes.block_size

    def survey(self, memory_limit: int | None = None) -> Any:
        """Gives a function from a stream's next bytes, and whether more follow, to the size of the
        next block and its model. A size of 0 asks for more bytes."""
        from mixcode.models.file.planning.scanning import Allowance, Scanner, next_block

        level = self.level if self.version > 1 else 0
        scanner = Scanner(Allowance(level, self.block_size, self._reference))

        def cut(data: bytes, more: bool, may_cut: bool = True) -> tuple[int, Any]:
            model = copy.copy(self)
            nodes, size = next_block(scanner, np.frombuffer(data, np.uint8), more, may_cut)
            model._plan = _Plan(nodes)
            if self._patches and size:
                model._align(np.frombuffer(data, np.uint8, size), model._plan)
            if memory_limit is not None and model.memory(size) + _BUFFERS * size > memory_limit:
                model._plan = _Plan([])
            return size, model

        return cut

    def _align(self, block: Bytes, plan: _Plan) -> None:
        """What the reference has is neither unwrapped, nor kept for far repeats."""
        from mixcode.models.file.planning.copying import is_revised, uncopied

        copies = self._patches.align(block)
        kept = set(plan.nodes and uncopied(plan.nodes, copies))
        plan.nodes = [node for node in plan.nodes if node in kept or is_revised(node, block)]
        if 2 * copies.copied() > len(block):
            self.shortest_copy, plan.aligned = 0, None if plan.nodes else copies

    def around(self, copies: Any) -> Any:
        """Of a surveyed block's far repeats, those that are to be taken out."""
        if self._plan and self._plan.nodes:
            from mixcode.models.file.planning.copying import around

            self._plan.nodes, copies = around(self._plan.nodes, copies)
        return copies

    def given(self, reference: Bytes) -> Self:
        if self.version == 1:
            raise ArgumentError("version 1 of the file model takes no reference")
        from mixcode.models.patch.planning import PatchPlanner

        if reference.dtype != np.uint8 and not np.isin(reference, range(256)).all():
            raise ArgumentError("the reference has symbols that are not bytes")
        model = copy.copy(self)
        if reference is not self._reference:
            flat = np.ascontiguousarray(reference, np.uint8)
            model._reference = flat if flat.ndim == 1 else flat.ravel()
            model._patches = PatchPlanner(model._reference, self.level, self._bytes.code)
        return model

    def for_block(self, head: bytes, offset: int) -> Self:
        model = copy.copy(self)
        model._plan = _Plan()
        return model

    def within(self, unwrapped: int) -> Self:
        """A reader that refuses a block which unwraps to more."""
        model = copy.copy(self)
        model._most = unwrapped
        return model

    def contents(self, size: int) -> tuple[int, list[tuple[str, int, int, int]]]:
        """Of the block that was coded: its unwrapped size, and each kind's count, bytes and cost.
        Version 1 reads a block that has none."""
        if not (self._plan and self._plan.nodes and self.version > 1):
            return size, []
        from mixcode.models.file.v2.tree import descendants, unwrapped_size

        counts, sizes = Counter[str](), Counter({"bytes": size})
        for node in descendants(self._plan.nodes):
            counts[node.kind] += 1
            sizes.update({node.kind: node.size, "bytes": len(node.content) - node.size})
        kinds = [(kind, counts[kind], sizes[kind], self._plan.costs[kind]) for kind in sizes]
        return unwrapped_size(self._plan.nodes, size), kinds

    def for_flush(self, size: int) -> Any:
        return None if self._plan and self._plan.nodes else self._bytes.for_flush(size)

    def memory(self, count: int) -> int:
        if not (self._plan and self._plan.nodes):
            return self._rest_memory(count)
        from mixcode.models.file.v2.tree import memory

        return memory(self._plan.nodes, count, self._rest_memory)

    def _rest_memory(self, count: int) -> int:
        return max(self._bytes.memory(count), self._patches.memory(count) if self._patches else 0)

    def code(self, channel: Channel, symbols: Bytes) -> None:
        plan = _Plan([]) if channel.reading else self._plan or _Plan()
        nodes = plan.nodes if plan.surveyed and plan.chosen else self._chosen(plan, symbols)
        plan.nodes, plan.chosen = nodes, True
        outer = channel.label("settings")
        count = channel.count(_TREE if nodes and self.version > 1 else len(nodes))
        channel.label(outer)
        if count < _TREE:
            code_block(channel, symbols, count, nodes, self._code_array, self._code_rest)
        elif count == _TREE and self.version > 1:
            from mixcode.models.file.v2.tree import code_tree

            options = self._code_rest, self._most, self._reference
            plan.costs = code_tree(channel, symbols, nodes, *options)
        else:
            raise DamagedError("the directory of a block's arrays is impossible")

    def _code_rest(self, channel: Channel, data: Bytes) -> None:
        if self._reference is None:
            self._bytes.code(channel, data)
            return
        from mixcode.models.patch.v1 import Patch, code_patch

        aligned = self._plan and self._plan.aligned
        patch = Patch() if channel.reading else self._patches.plan(data, aligned)
        code_patch(channel, data, self._reference, patch, self._bytes.code)

    def _chosen(self, plan: _Plan, symbols: Bytes) -> list[Any]:
        nodes = plan.nodes if plan.surveyed else self.survey()(symbols, False, False)[1]._plan.nodes
        if not nodes:
            return []
        from mixcode.models.file.planning.choosing import Chooser
        from mixcode.models.file.v2.tree import is_readable

        if self.version == 1:  # it has one dtype
            dtype = getattr(nodes[0], "dtype", "V0")
            nodes = [n for n in nodes if n.kind == "array" and not n.gap and n.dtype == dtype]
            del nodes[MAX_ARRAYS:]
        nodes = Chooser(self.level, self._bytes.code).choose(nodes, symbols)
        fits = self.version == 1 or is_readable(nodes, len(symbols), self._rest_memory)
        return nodes if fits else []

    def _code_array(self, channel: Channel, values: np.ndarray) -> None:
        """In a block of version 1."""
        from mixcode.models.arrays.model import ArrayModelV1

        ArrayModelV1().code(channel, values)


class FileModelV1(FileModel):
    """It knows only arrays."""

    version = 1
