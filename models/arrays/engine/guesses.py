"""Exact values that are offered, each by a yes or no, before the distribution is used."""

import numpy as np

from mixcode import Channel, exact, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.engine.mixer import CONTEXTS, Mixer, rough_log2, scramble
from mixcode.models.arrays.engine.recall import MATCH, MULTIPLIERS, NEAR, SHORT, Recall

ATTEMPTS = 3
NEAREST = NEAR - 1  # the lane of the key nearest to the centre
SITUATIONS = 1 << 10
_LEFT, _RIGHT = (0, 0, 1, 1, 0, 0, 0, 5), (1, 2, 2, 3, 3, 4, 6, 6)  # pairs that are compared
_DIGITS = np.array([5**lane if lane < SHORT else 0 for lane in range(NEAR)])


@native(boundscheck=False)
class Guesses:
    """With a `count` of 0 it takes no memory, and must not be used."""

    def __init__(self, count: int, recall: Recall) -> None:
        self.recall = recall
        self.mixer = Mixer(min(count.bit_length() + 2, 17), ATTEMPTS * 16, doubt=1.0)
        rows = ATTEMPTS * SITUATIONS if count else 1
        self.rates = lanes.aligned((rows, NEAR), np.float32)  # how often each lane was right
        self.seen = np.zeros(rows, np.float32)
        self.offered = lanes.aligned(NEAR, np.int64)
        self.situation = self.pattern = self.history = self.attempts = 0

    def candidates(self, index: int, keys: Lanes, nearest: int) -> Lanes:
        """Seven recalled keys, and the one nearest to the centre."""
        recall = self.recall
        left, right = lanes.shuffle(keys, keys, _LEFT), lanes.shuffle(keys, keys, _RIGHT)
        alike, cue = lanes.mask_bits(left == right), recall.cue(index)
        trust = min((recall.confidence() + 1) // 2, 3)
        self.situation = alike & 15 | cue << 4 | trust << 6 | recall.known << 8
        self.pattern = alike | cue << 8
        keys = lanes.with_lane(keys, NEAREST, nearest)
        lanes.store(self.offered, 0, keys)
        return keys

    def best(self, attempt: int, untried: Lanes) -> tuple[int, float]:
        """The untried lane that was most often right in this situation, and how often."""
        self.attempts = attempt + 1
        rates = lanes.load(self.rates, (attempt * SITUATIONS + self.situation) * NEAR, NEAR)
        ranks = lanes.reinterpret(rates, np.int32) & -NEAR | lanes.ramp(np.int32, NEAR)
        top = lanes.largest(lanes.select(untried, ranks, 0))
        return top & (NEAR - 1), lanes.reinterpret(np.int32(top & -NEAR), np.float32)

    def contexts(self, candidates: Lanes, guess: int, votes: int, odds: float) -> Lanes:
        """`votes` has a bit for each candidate that equals the guess."""
        recall, cue = self.recall, self.pattern >> 8
        steps = lanes.minimum(lanes.maximum(candidates - guess, -2), 2)
        relief = lanes.total(steps * lanes.load(_DIGITS, 0, NEAR))
        length = exact.bit_length(recall.length)
        contexts = lanes.splat(votes | recall.confidence() << 8 | recall.known << 11, CONTEXTS)
        contexts = lanes.with_lane(contexts, 1, votes | self.pattern << 8)
        contexts = lanes.with_lane(contexts, 2, votes & 0x83 | cue << 8 | int(odds + 21.0) << 10)
        contexts = lanes.with_lane(contexts, 3, relief)
        contexts = lanes.with_lane(contexts, 4, votes & 0x83 | guess << 8)
        contexts = lanes.with_lane(contexts, 5, votes & 0xC3 | (self.history & 0xFFF) << 8)
        contexts = lanes.with_lane(contexts, 6, guess * MULTIPLIERS[1] + recall.tag)
        return lanes.with_lane(contexts, 7, votes >> MATCH & 1 | length << 1)

    def ask(
        self, channel: Channel, attempt: int, candidates: Lanes, guess: int, chance: float, key: int
    ) -> int:
        """Whether the key is the guess, to which the distribution gives `chance`."""
        odds = rough_log2(chance + 2.0**-20) - rough_log2(1.0 + 2.0**-20 - chance)
        votes = lanes.mask_bits(candidates == guess)
        hashes = scramble(self.contexts(candidates, guess, votes, odds) * 4 + attempt)
        chosen = attempt * 16 + (votes & 3 | votes >> MATCH << 2)
        prior = odds if chance > 0.0 else -2.0
        return self.mixer.decide(channel, hashes, 0, chosen, prior, key == guess)

    def settle(self, key: int) -> None:
        """Score the candidates in each attempt that was reached."""
        right = lanes.load(self.offered, 0, NEAR) == key
        scores = lanes.convert(right, np.float32)
        for attempt in range(self.attempts):
            row = attempt * SITUATIONS + self.situation
            seen = self.seen[row]
            self.seen[row] = min(seen + np.float32(1), np.float32(250))
            rates = lanes.load(self.rates, row * NEAR, NEAR)
            moved = rates + (scores - rates) * (np.float32(1) / (seen + np.float32(2)))
            lanes.store(self.rates, row * NEAR, lanes.maximum(moved, 2.0**-20))
        self.history = self.history << 2 | lanes.mask_bits(right) & 3
