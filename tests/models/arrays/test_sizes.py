"""Each kind of structure, against the entropy of the process that made it."""

import numpy as np
import pytest

import mixcode
from mixcode.models import ArrayModel

N = 20_000
NORMAL = np.log2(np.sqrt(2 * np.pi * np.e))  # the entropy of a standard normal, in bits


def noise(shape=N, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def integers(top, shape=N):
    return np.random.default_rng(1).integers(0, top, shape)


def steps(scale, shape=N, seed=0):
    """Each has NORMAL + log2(scale) bits."""
    return np.rint(scale * noise(shape, seed)).astype(np.int64)


def sheet(shape=(100, 200)):
    return steps(8, shape).cumsum(0).cumsum(1)


def with_land(array, fill):
    rows, columns = np.indices(array.shape)
    return np.where(np.hypot(rows - 50, columns - 100) < 45, fill, array)  # 32% of it


def resonance():
    series = 64 * noise()
    for at in range(2, N):
        series[at] = np.rint(series[at] + 1.8 * series[at - 1] - 0.95 * series[at - 2])
    return series.astype(np.int16)


def chain():
    """Each of 16 arbitrary codes is followed by one of two others."""
    state, states = 0, []
    for bit in integers(2):
        states.append(state := (5 * state + 3 + 6 * bit) % 16)
    return integers(2**40, 16)[states]


def numbered():
    """Nine in ten are new, and take the next number."""
    new = (noise() < 1.28) | (np.arange(N) == 0)
    return np.where(new, new.cumsum() - 1, integers(new.cumsum()))


def in_feet():
    """Two regions of multiples of 20 and of 25 feet, in metres; one value in 32 is on neither."""
    lattices = np.where(np.arange(300) < 140, 20, 25) * 0.3048
    heights = np.sin(np.indices((300, 300)) / 30).sum(axis=0) * 200 + 6 * noise((300, 300))
    on_lattices = (heights / lattices).round() * lattices
    return np.where(integers(32, heights.shape), on_lattices, heights).round()


def enlarged():
    knots = 4 * steps(64, (51, 101))
    rows = (np.repeat(knots, 2, 0)[1:-1] + np.repeat(knots, 2, 0)[2:]) // 2
    return (np.repeat(rows, 2, 1)[:, :-2] + np.repeat(rows, 2, 1)[:, 1:-1]) // 2


def single(seed=0):
    """Float32 of every size in float64, each of NORMAL + 24.5 bits."""
    return np.float64(np.float32(noise(seed=seed)))


def thirds():
    """The same sum comes out a little differently from different terms."""
    return sum((steps(4096, seed=seed) + 10**7) / 3 for seed in range(3))


KINDS = {
    "lattices": (in_feet, 2.9),
    "interpolated": (enlarged, (NORMAL + 6.3) / 4),
    "other units": (lambda: single() * 1.943844, NORMAL + 24.5),
    "hundredths": (lambda: single() / 100, NORMAL + 24.5),
    "means": (thirds, NORMAL + 12.8 + 1.3),
    "packed by slices": (
        lambda: np.float32(sheet() * 2 + 1e5 + integers(32, (100, 1)) / 16), NORMAL + 3.3
    ),
    "corners": (lambda: noise()[np.arange(N)[:, None] // 4 + integers(8, (N, 3))], 55 / 12 + 4.2),
    "noise": (lambda: steps(1000), NORMAL + 9.97),
    "resonance": (resonance, NORMAL + 6),
    "sheet": (sheet, NORMAL + 3),
    "sheet as a series": (lambda: sheet().ravel(), NORMAL + 3.1),
    "volume": (lambda: steps(8, (20, 30, 40)).cumsum(0).cumsum(1).cumsum(2), NORMAL + 3.7),
    "changing scale": (lambda: steps(2.0 ** (3 + np.arange(N) // 1000 % 2 * 6)), NORMAL + 6.1),
    "growth": (lambda: np.exp(12 + noise((400, 1)) * 2 + noise(50) + noise((400, 50)) / 500)
               .astype(np.int64), NORMAL + 10.2),
    "prices": (lambda: (steps(8).cumsum() + 10**5) / 100, NORMAL + 3),
    "packed": (lambda: np.float32(sheet() * 0.0173 + 273.15), NORMAL + 3.7),
    "widened": (lambda: np.float64(np.float32(1.5 + noise() / 16)), NORMAL + 19),
    "unit interval": (lambda: np.random.default_rng(0).random(N, np.float32), 24),
    "fill values": (lambda: with_land(np.float32(sheet()), 1e20), 0.68 * (NORMAL + 3.5)),
    "NaN": (lambda: with_land(sheet() / 4, np.nan), 0.68 * (NORMAL + 3.5)),
    "minutes": (lambda: (integers(4).cumsum() * 60 * 10**9).astype("M8[ns]"), 2),
    "mostly hundreds": (lambda: steps(64).cumsum() * 100 + (noise(seed=2) > 2) * 50, NORMAL + 6.16),
    "codes": (lambda: integers(2**60, 64)[integers(64)], 6.2),
    "chain": (chain, 1.1),
    "coin": (lambda: noise() > 0.8416, 0.722),
    "mostly zero": (lambda: (noise((100, 200)) > 2.326) * integers(4096, (100, 200)), 0.21),
    "long repeat": (lambda: np.resize(steps(1000, 5003), N), (NORMAL + 9.97) / 4),
    "enlarged": (lambda: np.kron(steps(1000, (50, 100)), [[1, 1], [1, 1]]), (NORMAL + 10.5) / 4),
    "unrelated columns": (
        lambda: np.stack([np.arange(N), steps(8) / 10, integers(4) * 1e9], 1), (NORMAL + 5) / 3
    ),
    "related columns": (
        lambda: np.stack([steps(1024), steps(1024) * 3 + steps(4, seed=2)], 1), NORMAL + 6
    ),
    "clusters": (lambda: integers(2**40, 16)[integers(16)] + steps(1024), NORMAL + 14),
    "spikes": (lambda: np.where(noise(seed=2) > 2, integers(2**32), steps(8).cumsum()), 5.85),
    "staircase": (lambda: np.repeat(integers(2**48, 400), 50), 400 * (48 + 7) / N),
    "recent values": (lambda: integers(2**48)[np.arange(N) // 4 + integers(16) * 977 % 16], 17.2),
    "repeated rows": (lambda: steps(64, (100, 50))[integers(100, 1000)], (NORMAL + 6) / 10 + 0.13),
    "interleaved": (lambda: np.stack([np.arange(N), integers(4)], 1).ravel(), 1),
    "both signs": (lambda: np.outer([1, -1], 1.5 + noise(N // 2) / 16).ravel(), (NORMAL + 48) / 2),
    "numbered codes": (lambda: numbered(), 0.47 + 0.1 * 13),
    "names": (lambda: np.array(["north", "east", "south", "west"])[integers(4)], 2),
    "counter": (lambda: np.arange(N) * 7 + 3, 0),
    "linspace": (lambda: np.linspace(0, 17, N), 0),
    "constant": (lambda: np.full(N, np.nan), 0),
}  # fmt: skip


@pytest.mark.parametrize("kind", KINDS)
def test_the_length_is_near_the_entropy(kind):
    make, entropy = KINDS[kind]
    array = make()
    bits = mixcode.encode(array, ArrayModel())
    assert len(bits) < 1.03 * entropy * array.size + 200
    assert mixcode.decode(bits, ArrayModel(), array.shape, array.dtype).tobytes() == array.tobytes()


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_message_ends_in_an_array_or_a_named_error(kind):
    array = KINDS[kind][0]()
    array = array[: max(len(array) // 40, 2)]
    bits = mixcode.encode(array, ArrayModel(1.5 if len(kind) % 3 == 0 else None))
    intact = mixcode.decode(bits, ArrayModel(), array.shape, array.dtype).tobytes()
    places, noticed = range(0, min(len(bits), 300), 5), 0
    for place in places:
        damaged = bits + mixcode.encode(integers(2, 3000), mixcode.models.Coin(0.5))
        damaged.invert(place)
        try:
            back = mixcode.decode(damaged, ArrayModel(), array.shape, array.dtype)
            noticed += back.tobytes() != intact
        except mixcode.FormatError:
            noticed += 1
    assert noticed >= 0.75 * len(places)  # a bit that changes nothing is wasted
