"""Every bit of a real compressed file, by what it pays for and by where it is spent."""

import collections
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import mixcode
from mixcode import models
from mixcode.container.format.header import Header
from mixcode.container.naming.coding import byte_coding
from mixcode.container.pipeline.writer import ByteWriter

# Multiples of this add exactly in a float, in any order, up to files of 2**33 bits.
_GRAIN = 2.0**-20
_WEIGHT_SAMPLES = 400

Choice = int | str  # a level or a model string


def arguments(choice: Choice) -> tuple[int | None, str | None]:
    """The `level` and `model` of `compress`."""
    return (choice, None) if isinstance(choice, int) else (None, choice)


class Account:
    """Compresses, decodes and itemises. Costs are summed over every `stretch` bytes. Unless it is
    `marked`, no symbol's own cost is known, and a block's is spread evenly."""

    def __init__(self, data: bytes, choice: Choice, stretch: int) -> None:
        blob = mixcode.compress(data, *arguments(choice))
        if mixcode.decompress(blob, arguments(choice)[1], memory_limit=1 << 62) != data:
            raise mixcode.ModelError("the file did not decode to the original")
        file = mixcode.describe(blob)
        self.choice, self.file_bytes, self.blocks = choice, len(blob), len(file.blocks)
        self.name = f"level {choice}" if isinstance(choice, int) else choice
        self.stretch_bits, self.marked = np.zeros(-(-len(data) // stretch)), True
        parts: dict[str, float] = collections.defaultdict(float)
        overheads = {"rounding": 0.0, "termination": 0.0, "padding": 0.0}
        for block, ledger in _ledgers(data, file, choice):
            for label, bits in ledger.parts.items():
                parts[f"{label} (model)" if label in ("container", *overheads) else label] += bits
            overheads["rounding"] += ledger.rounding_bits
            overheads["termination"] += ledger.termination_bits
            overheads["padding"] += -ledger.coded_bits % 8
            self._spread(ledger, np.arange(block.start, block.start + block.size) // stretch)
        self.ideal_bits = math.fsum(parts.values())
        self.ledger = rounded({"container": 8 * file.container_bytes, **parts, **overheads}, _GRAIN)
        self.message = mixcode.Ledger({"data": self.ideal_bits}, 0, 8 * len(blob), None)

    def _spread(self, ledger: mixcode.Ledger, stretches: NDArray[np.int64]) -> None:
        if ledger.symbol_bits is None:
            bits, self.marked = np.full(len(stretches), ledger.ideal_bits / len(stretches)), False
        else:
            bits = ledger.symbol_bits.reshape(len(stretches), -1).sum(axis=1)
        self.stretch_bits += np.bincount(stretches, bits, len(self.stretch_bits))


class WeightPath(NamedTuple):
    members: list[Any]
    places: NDArray[np.float64]  # in bytes
    weights: NDArray[np.float64]  # a row for each place


def _ledgers(data: bytes, file: Any, choice: Choice) -> Iterator[tuple[Header, mixcode.Ledger]]:
    """Each block's ledger, which must account for the payload that is really there."""
    coded: list[tuple[Any, bytes]] = []
    writer = ByteWriter(lambda _: None, byte_coding(*arguments(choice)))
    writer.blocks.observe = lambda coding, literals: coded.append((coding.model, literals))
    writer.write(data)
    writer.finish()
    blocks = (block.header for block in file.blocks if block.size)
    for block, (model, literals) in zip(blocks, coded, strict=False):
        if block.record and literals:
            ledger = mixcode.measure(mixcode.file_symbols(literals, model), model)
        else:
            bits = 8 * len(literals)
            ledger = mixcode.Ledger({"stored": bits}, 0.0, bits, np.full(len(literals), 8.0))
        if bits := 8 * block.list_size:
            parts = {**ledger.parts, "copies": bits}
            ledger = mixcode.Ledger(parts, ledger.termination_bits, ledger.coded_bits + bits, None)
        if -(-ledger.coded_bits // 8) != block.payload_size:
            raise mixcode.ModelError("the model coded the same block in two different lengths")
        yield block, ledger


def rounded(lines: dict[str, float], grain: float) -> dict[str, float]:
    """Lines in multiples of `grain`. The running total is rounded, so no error builds up."""
    values = list(lines.values())
    totals = (round(math.fsum(values[:stop]) / grain) for stop in range(len(values) + 1))
    steps = (after - before for before, after in itertools.pairwise(totals))
    return {label: step * grain for label, step in zip(lines, steps, strict=True)}


def weight_path(data: bytes, choice: Choice) -> WeightPath | None:
    """A mixture's weights along the file, or None for another model. Blocks start afresh."""
    coding = byte_coding(*arguments(choice))
    model = coding.model
    if not (data and isinstance(model, models.Mixture)):
        return None
    per_byte = len(mixcode.file_symbols(b"\0", model))
    block_size, every = coding.block_size(1 / per_byte), -(-len(data) * per_byte // _WEIGHT_SAMPLES)
    places, weights = [], []
    for start in range(0, len(data), block_size):
        symbols = mixcode.file_symbols(data[start : start + block_size], model)
        weights.append(model.posterior(symbols, every))
        seen = np.minimum(every * np.arange(len(weights[-1])), len(symbols))
        places.append(start + seen / per_byte)
    return WeightPath(model.models, np.concatenate(places), np.concatenate(weights))
