"""Exact values that are offered, each by a yes or no, before the distribution is used."""

import numpy as np

from mixcode import Channel, exact, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.engine.match_model import MATCH, MULTIPLIERS, NEAR, SHORT, MatchModel
from mixcode.models.arrays.v1.engine.mixer import CONTEXTS, Mixer, hash_contexts, rough_log2

ATTEMPTS = 3
NEAREST = NEAR - 1  # the lane of the key nearest to the centre
STATES = 1 << 10
_LEFT, _RIGHT = (0, 0, 1, 1, 0, 0, 0, 5), (1, 2, 2, 3, 3, 4, 6, 6)  # pairs that are compared
_DIGITS = np.array([5**lane if lane < SHORT else 0 for lane in range(NEAR)])


@native(boundscheck=False)
class Guesses:
    """With a `count` of 0 it takes no memory, and must not be used."""

    def __init__(self, count: int, matcher: MatchModel) -> None:
        self.matcher = matcher
        self.mixer = Mixer(min(count.bit_length() + 2, 17), ATTEMPTS * 16, prior_evidence=1.0)
        rows = ATTEMPTS * STATES if count else 1
        self.rates = lanes.aligned((rows, NEAR), np.float32)  # how often each lane was right
        self.seen = np.zeros(rows, np.float32)
        self.offered = lanes.aligned(NEAR, np.int64)
        self.state = self.pattern = self.history = self.attempts = 0

    def candidates(self, index: int, keys: Lanes, nearest: int) -> Lanes:
        """The match model's seven keys, and the one nearest to the centre."""
        matcher = self.matcher
        left, right = lanes.shuffle(keys, keys, _LEFT), lanes.shuffle(keys, keys, _RIGHT)
        alike, side_flags = lanes.mask_bits(left == right), matcher.side_flags(index)
        confidence = min((matcher.confidence() + 1) // 2, 3)
        self.state = alike & 15 | side_flags << 4 | confidence << 6 | matcher.known << 8
        self.pattern = alike | side_flags << 8
        keys = lanes.with_lane(keys, NEAREST, nearest)
        lanes.store(self.offered, 0, keys)
        return keys

    def best(self, attempt: int, untried: Lanes) -> tuple[int, float]:
        """The untried lane that was most often right in this state, and how often."""
        self.attempts = attempt + 1
        rates = lanes.load(self.rates, (attempt * STATES + self.state) * NEAR, NEAR)
        ranks = lanes.reinterpret(rates, np.int32) & -NEAR | lanes.ramp(np.int32, NEAR)
        top = lanes.largest(lanes.select(untried, ranks, 0))
        return top & (NEAR - 1), lanes.reinterpret(np.int32(top & -NEAR), np.float32)

    def contexts(self, candidates: Lanes, guess: int, votes: int, odds: float) -> Lanes:
        """`votes` has a bit for each candidate that equals the guess."""
        matcher, side_flags = self.matcher, self.pattern >> 8
        steps = lanes.minimum(lanes.maximum(candidates - guess, -2), 2)
        gradients = lanes.total(steps * lanes.load(_DIGITS, 0, NEAR))
        length = exact.bit_length(matcher.length)
        contexts = lanes.splat(votes | matcher.confidence() << 8 | matcher.known << 11, CONTEXTS)
        contexts = lanes.with_lane(contexts, 1, votes | self.pattern << 8)
        voted = votes & 0x83 | side_flags << 8 | int(odds + 21.0) << 10
        contexts = lanes.with_lane(contexts, 2, voted)
        contexts = lanes.with_lane(contexts, 3, gradients)
        contexts = lanes.with_lane(contexts, 4, votes & 0x83 | guess << 8)
        contexts = lanes.with_lane(contexts, 5, votes & 0xC3 | (self.history & 0xFFF) << 8)
        contexts = lanes.with_lane(contexts, 6, guess * MULTIPLIERS[1] + matcher.short_context)
        return lanes.with_lane(contexts, 7, votes >> MATCH & 1 | length << 1)

    def ask(
        self, channel: Channel, attempt: int, candidates: Lanes, guess: int, chance: float, key: int
    ) -> int:
        """Whether the key is the guess, to which the distribution gives `chance`."""
        odds = rough_log2(chance + 2.0**-20) - rough_log2(1.0 + 2.0**-20 - chance)
        votes = lanes.mask_bits(candidates == guess)
        hashes = hash_contexts(self.contexts(candidates, guess, votes, odds) * 4 + attempt)
        chosen = attempt * 16 + (votes & 3 | votes >> MATCH << 2)
        prior = odds if chance > 0.0 else -2.0
        return self.mixer.decide(channel, hashes, 0, chosen, prior, key == guess)

    def settle(self, key: int) -> None:
        """Score the candidates in each attempt that was reached."""
        right = lanes.load(self.offered, 0, NEAR) == key
        scores = lanes.convert(right, np.float32)
        for attempt in range(self.attempts):
            row = attempt * STATES + self.state
            seen = self.seen[row]
            self.seen[row] = min(seen + np.float32(1), np.float32(250))
            rates = lanes.load(self.rates, row * NEAR, NEAR)
            moved = rates + (scores - rates) * (np.float32(1) / (seen + np.float32(2)))
            lanes.store(self.rates, row * NEAR, lanes.maximum(moved, 2.0**-20))
        self.history = self.history << 2 | lanes.mask_bits(right) & 3
