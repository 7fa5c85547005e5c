"""Four choices by description length: the hypothesis that gives the shortest message wins."""

import itertools

import numpy as np

import mixcode
from mixcode.models import KT, BayesLinear, Blend, Gaussian, Markov, TwoPart, Uniform

ACCURACY = 0.01
random = np.random.default_rng(0)


class Clusters:
    """Sends `count` centres from 0 to 25.5, then points that scatter about them by 1."""

    accuracy = ACCURACY

    def __init__(self, count):
        self.count = count

    def code(self, channel, points):
        tenths = np.zeros(self.count, int) if channel.reading else self.centres(points)
        tenths = Uniform(256).code(channel, tenths, "centres")
        bells = [Gaussian(tenth / 10, 1, ACCURACY) for tenth in tenths]
        Blend(bells, np.ones(self.count)).code(channel, points)

    def centres(self, points):
        """By k-means, in tenths."""
        centres = np.quantile(points, (np.arange(self.count) + 0.5) / self.count)
        for _ in range(20):
            nearest = np.abs(points[:, None] - centres).argmin(axis=1)
            centres = np.array([points[nearest == each].mean() for each in range(self.count)])
        return np.round(10 * centres).astype(int)


class Changes:
    """Sends `count` places where the coin changes, then each stretch of flips by KT."""

    alphabet = 2

    def __init__(self, count):
        self.count = count

    def code(self, channel, flips):
        places = np.zeros(self.count, int) if channel.reading else self.places(flips)
        for stretch in np.split(flips, Uniform(len(flips)).code(channel, places, "places")):
            KT().code(channel, stretch)

    def places(self, flips):
        """The best among multiples of 50."""

        def length(places):
            return sum(mixcode.measure(each, KT()).ideal_bits for each in np.split(flips, places))

        choices = itertools.combinations(range(50, len(flips), 50), self.count)
        return np.array(min(choices, key=length), int)


def choose(title, symbols, models):
    comparison = mixcode.compare(symbols, models)
    code = TwoPart(models.values())  # the file names the winner, so its reader need not know it
    blob = mixcode.compress_array(symbols, code)
    assert np.array_equal(mixcode.decompress_array(blob, model=code), symbols)
    print(f"{title}: {comparison.best}, in a file of {len(blob)} bytes\n\n{comparison}\n")
    return comparison.best


if __name__ == "__main__":
    x = np.linspace(-1, 1, 200)
    y = mixcode.round_to_grid(2 * x**3 - x + random.normal(0, 0.1, len(x)), ACCURACY)
    curves = {d: BayesLinear(np.vander(x, d + 1)[:, :-1], ACCURACY) for d in range(1, 8)}
    assert choose("A polynomial's degree", y, curves) == 3

    points = mixcode.round_to_grid(random.normal(np.tile([5, 11, 18], 100), 1), ACCURACY)
    assert choose("Clusters", points, {k: Clusters(k) for k in range(1, 7)}) == 3

    flips = [0, 1]
    for noise in random.random(2000) < 0.1:
        flips.append(flips[-1] ^ flips[-2] ^ int(noise))
    assert choose("A Markov order", flips, {k: Markov(k) for k in range(7)}) == 2

    flips = (random.random(600) < np.repeat([0.2, 0.8, 0.4], [150, 250, 200])).astype(int)
    assert choose("Change points", flips, {k: Changes(k) for k in range(4)}) == 2
