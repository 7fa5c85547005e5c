"""The chance of a binary decision, from log-odds that are learnt for each of its contexts."""

import math
from typing import Any

import numpy as np

from mixcode import Channel, exact, kernel, lanes, native
from mixcode.lanes import Lanes

CONTEXTS = 8
HASH_FACTOR = 0x2545F4914F6CDD1D  # odd, so multiplying by it loses nothing
LARGEST_ODDS = 24  # in bits, like all log-odds here
STEPS = 32  # to a bit
FIRST_WEIGHT, LEARNING_RATE = 0.6, np.float32(0.01)
MAX_EVIDENCE = 24.0  # so that a slot never stops learning
_SALTS = np.arange(1, CONTEXTS + 1) * 0x0B3C_5D7E_9F21_4365
_ODDS, _EVIDENCE = tuple(range(0, 16, 2)), tuple(range(1, 16, 2))
_PAIRS = tuple(lane + half for lane in range(8) for half in (0, 8))


@kernel
def hash_contexts(contexts: Lanes) -> Lanes:
    """Hashes whose top bits name slots, and differ from lane to lane."""
    return (contexts + lanes.load(_SALTS, 0, CONTEXTS)) * HASH_FACTOR


@kernel
def rough_log2(x: Any) -> Any:
    """Within 0.01, for a positive normal float."""
    bits = exact.float_bits(x)
    fraction = lanes.convert(bits & ((1 << 52) - 1), np.float64) * 2.0**-52
    exponent = lanes.convert((bits >> 52) - 1023, np.float64)
    return exponent + fraction * (1.34375 - 0.34375 * fraction)


def _chances() -> Any:
    """Chances out of 2**32 for steps of log-odds, by square roots, which all CPUs agree on."""
    factor = 2.0
    for _ in range(STEPS.bit_length() - 1):
        factor = math.sqrt(factor)
    odds = np.cumprod(np.full(2 * LARGEST_ODDS * STEPS, factor)) / 2.0**LARGEST_ODDS
    odds /= math.sqrt(factor)
    return (odds / (1 + odds) * 2.0**32).astype(np.uint32)


CHANCES = _chances()


@native(boundscheck=False)
class Mixer:
    """A slot holds its log-odds and the evidence for them; each context's weight is learnt."""

    def __init__(self, bits: int, sets: int, prior_evidence: float) -> None:
        """There are 2**bits slots, and a new one has `prior_evidence` for even odds."""
        self.slots = lanes.aligned(1 << bits, np.int64)  # two float32 each
        self.shift = 64 - bits
        self.weights = lanes.aligned((sets, CONTEXTS), np.float32)
        self.weights[:] = FIRST_WEIGHT
        self.prior_weights = np.ones(sets)
        self.prior_evidence = np.float32(prior_evidence)

    def decide(
        self, channel: Channel, hashes: Lanes, paths: Lanes, chosen: int, prior: float, bit: int
    ) -> int:
        """Code a bit and learn from it.

        `paths` pick slots in the hashes' cache lines, `chosen` a set of weights.
        `prior` is log-odds.
        """
        places = lanes.convert(lanes.convert(hashes, np.uint64) >> self.shift, np.int64) ^ paths
        slots = lanes.reinterpret(lanes.gather(self.slots, places), np.float32)
        odds, evidence = lanes.shuffle(slots, slots, _ODDS), lanes.shuffle(slots, slots, _EVIDENCE)
        weights = lanes.load(self.weights, chosen * CONTEXTS, CONTEXTS)
        prior_weight = lanes.load(self.prior_weights, chosen, 0)
        bias = (prior * prior_weight + LARGEST_ODDS) * STEPS
        total = lanes.total(odds * (weights * STEPS)) + bias
        step = lanes.minimum(lanes.maximum(total, 0.0), len(CHANCES) - 1.0)
        ones = np.int64(lanes.load(CHANCES, int(step), 0))
        bit = channel.decide(ones, bit)

        chance = np.float32(ones) * np.float32(2.0**-32)
        error = np.float32(bit) - chance
        weights = lanes.maximum(weights + odds * (error * LEARNING_RATE), 0.0)
        lanes.store(self.weights, chosen * CONTEXTS, weights)
        lanes.store(self.prior_weights, chosen, prior_weight + prior * error * LEARNING_RATE)
        evidence = lanes.minimum(evidence + chance * (np.float32(1) - chance), MAX_EVIDENCE)
        odds += error * (1.0 / (evidence + self.prior_evidence))
        pairs = lanes.shuffle(odds, evidence, _PAIRS)
        lanes.scatter(self.slots, places, lanes.reinterpret(pairs, np.int64))
        return int(bit)


@native(boundscheck=False)
class BitCounter:
    """The chance of a decision from its own counts alone, each starting at a half."""

    def __init__(self, nodes: int) -> None:
        self.counts = np.full((nodes, 2), 0.5)

    def decide(self, channel: Channel, node: int, bit: int) -> int:
        zeros, ones = lanes.load(self.counts, 2 * node, 0), lanes.load(self.counts, 2 * node + 1, 0)
        bit = channel.decide(int(ones / (zeros + ones) * 2.0**32), bit)
        lanes.store(self.counts, 2 * node + bit, lanes.select(bit, ones, zeros) + 1.0)
        return int(bit)
