"""The model of the text so far, which corrects the network's probabilities.

Each token's is multiplied by how much more often it has come than was expected. Then the tokens
that last followed the recent ones are raised, by as much as that has proved right.
"""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, exact, lanes, native
from mixcode.models.bytes.v1.basics import at, scramble, top_bits
from mixcode.models.language.v1.matrices import LOG2_E, LOWEST, WIDTH, padded, power_of_two

_ORDERS = np.array([1, 2, 3, 5, 10])
_STATES = 8  # how often in a row it followed, and whether that was in another stretch
_PRIOR_COUNT = 1.5
_RATE, _SLOPE_RATE = 0.03, 0.005
_FIRST_SLOPE = 0.2  # for what the network cannot have seen
_UNKNOWN_BYTE = 2.0**-24  # beside the likeliest token
_GROUP = 256  # tokens whose shares are summed together
_SPAN = 2.0**31 - 2.0**22


@native(boundscheck=False)
class Adaptive:
    def __init__(self, lengths: Any, vocabulary: int, count: int) -> None:
        """For `count` tokens. `lengths` has the bytes of each, past the `vocabulary` too."""
        size = padded(len(lengths), _GROUP)
        self.vocabulary, self.lengths = vocabulary, lengths
        self.seen, self.expected, self.plain, self.odds = lanes.aligned((4, size), np.float32)
        self.seen[: len(lengths)] = _PRIOR_COUNT * (lengths > 0)
        self.expected += _PRIOR_COUNT
        self.shares, self.sums = lanes.aligned(size, np.int32), np.zeros(size // _GROUP, np.int64)
        self.bits = min(count.bit_length() + 4, 24)
        self.followers = np.zeros(1 << self.bits, np.int64)  # a check, a stretch, a run, a token
        self.places, self.checks, self.states, self.guesses = np.zeros((4, len(_ORDERS)), np.int64)
        self.surprisals = np.zeros(len(_ORDERS))
        self.boosts = np.zeros((len(_ORDERS) * _STATES, 2))
        self.boosts[1::2, 1] = _FIRST_SLOPE

    def code(self, channel: Channel, logits: Any, tokens: Any, index: int, stretch: int) -> None:
        """Code `tokens[index]`, given those before it in its stretch."""
        total = self._correct(logits)
        self._find_guesses(tokens, index, stretch)
        total = self._raise_guesses(total)
        token = self._code_token(channel, total, at(tokens, index))
        tokens[index] = token
        self._learn(token, total, stretch)
        for _ in range(self.lengths[token]):
            channel.advance()

    def _correct(self, logits: Any) -> float:
        """Fill in the odds, and give their sum."""
        network, highest = logits[: self.vocabulary], lanes.splat(LOWEST, WIDTH)
        for first in range(0, len(network), WIDTH):
            highest = lanes.maximum(lanes.load_padded(network, first, WIDTH, LOWEST), highest)
        top, total = lanes.largest(highest), lanes.splat(np.float32(0), WIDTH)
        for first in range(0, len(self.plain), WIDTH):
            plain = lanes.splat(np.float32(_UNKNOWN_BYTE), WIDTH)
            if first < len(network):
                given = (lanes.load_padded(network, first, WIDTH, top - 17) - top) * LOG2_E
                plain = power_of_two(lanes.minimum(lanes.maximum(given, -40.0), 0.0))
            lanes.store(self.plain, first, plain)
            total += plain
        scale, total = np.float32(1) / lanes.total(total), lanes.splat(np.float32(0), WIDTH)
        for first in range(0, len(self.plain), WIDTH):
            plain = lanes.load(self.plain, first, WIDTH) * scale
            expected = lanes.load(self.expected, first, WIDTH)
            odds = plain * lanes.load(self.seen, first, WIDTH) / expected
            lanes.store(self.expected, first, expected + plain)
            lanes.store(self.odds, first, odds)
            total += odds
        return float(lanes.total(total))

    def _find_guesses(self, tokens: Any, index: int, stretch: int) -> None:
        context, back = np.uint64(0), 0
        for order in range(len(_ORDERS)):
            while back < _ORDERS[order]:
                back += 1
                earlier = at(tokens, index - back) + 1 if back <= index else 0
                context = scramble(context + np.uint64(earlier))
                context ^= context >> np.uint64(29)
            self.places[order] = top_bits(scramble(context), self.bits)
            self.checks[order] = np.int64(context) & 0x7FFF
            entry = self.followers[self.places[order]]
            found = entry != 0 and entry >> 48 == self.checks[order]
            self.guesses[order] = entry & 0xFFFFFF if found else -1
            apart = entry >> 32 & 0xFFFF != stretch & 0xFFFF
            self.states[order] = order * _STATES + 2 * min((entry >> 24 & 255) - 1, 3) + apart

    def _raise_guesses(self, total: float) -> float:
        """A boost grows with the guess's surprisal, in bits."""
        for order in range(len(_ORDERS)):
            if self.guesses[order] >= 0:
                chance = max(self.odds[self.guesses[order]] / total, 2.0**-40)
                self.surprisals[order] = -exact.log2(chance)
        for order in range(len(_ORDERS)):
            if self.guesses[order] >= 0:
                boost, odds = self.boosts[self.states[order]], self.odds[self.guesses[order]]
                bits = min(max(boost[0] + boost[1] * self.surprisals[order], -3.0), 20.0)
                raised = np.float32(min(odds * exact.exp2(bits), 2.0**20))
                self.odds[self.guesses[order]] = raised
                total += float(raised) - float(odds)
        return total

    def _code_token(self, channel: Channel, total: float, token: int) -> int:
        scale, whole = np.float32(_SPAN / max(total, 1e-20)), 0
        for group in range(len(self.sums)):
            sums = lanes.splat(np.int64(0), WIDTH)
            for first in range(group * _GROUP, (group + 1) * _GROUP, WIDTH):
                scaled = lanes.minimum(lanes.load(self.odds, first, WIDTH) * scale, _SPAN)
                shares = lanes.convert(scaled, np.int32) + 1
                lanes.store(self.shares, first, shares)
                sums += lanes.convert(shares, np.int64)
            self.sums[group] = lanes.total(sums)
            whole += self.sums[group]
        return self._code_share(channel, whole, token)

    def _code_share(self, channel: Channel, whole: int, token: int) -> int:
        """The shares are stretched to fill the range."""
        shares, sums, half = self.shares, self.sums, whole + 1 >> 1
        point = ((channel.target() + 1) * half - 1 >> 31) if channel.reading else 0
        low = found = 0
        while found + _GROUP < len(shares) and (
            low + sums[found // _GROUP] <= point if channel.reading else found + _GROUP <= token
        ):
            low, found = low + sums[found // _GROUP], found + _GROUP
        while found + 1 < len(shares) and (
            low + shares[found] <= point if channel.reading else found < token
        ):
            low, found = low + shares[found], found + 1
        if found >= len(self.lengths):
            raise DamagedError("a token lies outside the vocabulary")
        channel.narrow((low << 31) // half, (low + shares[found] << 31) // half)
        return found

    def _learn(self, token: int, total: float, stretch: int) -> None:
        self.seen[token] += np.float32(1)
        for order in range(len(_ORDERS)):
            guess, run = self.guesses[order], 0
            if guess >= 0:
                error = (guess == token) - self.odds[guess] / total
                boost = self.boosts[self.states[order]]
                boost[0] += _RATE * error
                boost[1] += _SLOPE_RATE * error * self.surprisals[order]
                run = self.followers[self.places[order]] >> 24 & 255 if guess == token else 0
            entry = (self.checks[order] << 16 | stretch & 0xFFFF) << 8 | min(run + 1, 255)
            self.followers[self.places[order]] = entry << 24 | token
