"""An autoregressive codec: each reading's distribution depends on the readings before it."""

import numpy as np

import mixcode
from mixcode.models import Laplace

ACCURACY = 0.01


@mixcode.native  # remove this line to call anything from `predict`, such as a neural network
class Trend:
    """Carries on in a straight line, and tracks how wrong that has lately been."""

    def __init__(self):
        self.last, self.slope, self.error = 0.0, 0.0, 1.0

    def predict(self):
        return Laplace(self.last + self.slope, self.error, ACCURACY)

    def update(self, reading):
        miss = reading - (self.last + self.slope)
        self.error += (abs(miss) + ACCURACY / 10 - self.error) / 16
        self.last, self.slope = reading, self.slope + miss / 2


if __name__ == "__main__":
    time = np.arange(100_000)
    noise = np.random.default_rng(0).normal(0, 0.02, len(time))
    readings = mixcode.round_to_grid(20 + 5 * np.sin(time / 50) + noise, ACCURACY)

    bits = mixcode.encode(readings, Trend())
    assert np.array_equal(mixcode.decode(bits, Trend(), len(readings)), readings)
    assert len(bits) < 4.5 * len(readings)
    print(f"{len(bits) / len(readings):.2f} bits a reading")
