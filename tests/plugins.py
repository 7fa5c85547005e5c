"""Small models and one assertion that many tests share, so that each compiles once."""

import numpy as np

import mixcode


class PlainCounts:
    def __init__(self):
        self.seen = np.ones(2)

    def predict(self):
        return self.seen[1] / (self.seen[0] + self.seen[1])

    def update(self, symbol):
        self.seen[symbol] += 1


@mixcode.native
class Counts(PlainCounts):
    pass


@mixcode.native
class Frequencies:
    def __init__(self, size):
        self.seen = np.ones(size)

    def predict(self):
        return self.seen

    def update(self, symbol):
        self.seen[symbol] += 1


class Says:
    """A plain predictor that makes these predictions in turn."""

    def __init__(self, *predictions):
        self.predictions, self.at = predictions, 0

    def predict(self):
        return self.predictions[self.at % len(self.predictions)]

    def update(self, symbol):
        self.at += 1


def round_trip(symbols, model):
    """Check the symbols and the ledger's arithmetic, and give the ledger."""
    bits, ledger = mixcode.encode(symbols, model), mixcode.measure(symbols, model)
    assert np.array_equal(mixcode.decode(bits, model, np.shape(symbols)), symbols)
    assert ledger.coded_bits == len(bits)
    assert 0 <= ledger.termination_bits < 2
    return ledger


def draw_flips(count, theta=0.7, seed=0):
    return (np.random.default_rng(seed).random(count) < theta).astype(np.uint8)
