"""The long golden cases that are bare bits, of the range coder and of the stack."""

import long_samples as long
import numpy as np
from long_samples import Case, grainy, rare
from plugins import Counts, Frequencies, PlainCounts, Says
from samples import bell, draws, letters, text, walk

import mixcode
from mixcode import models


def bare(calls, checked=False):
    """A message of several calls. `calls` gives the symbols and the model of each."""

    def write(_):
        encoder = mixcode.Encoder(checked=checked)
        for symbols, model in calls():
            encoder.write(symbols, model)
        return encoder.finish().tobytes()

    def read(blob):
        decoder = mixcode.Decoder(blob, checked=checked)
        return [decoder.read(model, like.shape, like.dtype) for like, model in calls()]

    return Case(lambda: [symbols for symbols, _ in calls()], write, read, ".bits")


def distributions(count, narrowness):
    """Every distribution, with parameters for each symbol, and symbols far out in the tails."""
    means, scales = walk(count), (1 + draws(count, 8, "scale")) / narrowness
    values, labels = means + bell(count) // narrowness * rare(count, narrowness), letters(count)
    values[[1, -1]] = 2**40, -(10**6)
    rows = np.eye(5)[labels] * narrowness**2 + draws(5 * count, 3, "rows").reshape(count, 5)
    parts = [models.Gaussian(means, scales), models.Logistic(means, 9 * scales)]
    table = np.eye(5) * narrowness**2 + 1
    return [
        (values, parts[0]),
        (values, models.Laplace(means, scales)),
        (values, models.Logistic(means, scales)),
        (values, models.StudentT(1 + labels * 9, means, scales)),
        (values / 4, models.Gaussian(means / 4, scales / 4, accuracy=0.25)),
        (values, models.Blend(parts, [narrowness**2, 1])),
        (values[:99], models.FromCDF(algebraic_cdf, means[:99], scales[:99])),  # it is slow
        (labels, models.Categorical(rows)),
        (labels, models.Categorical(logits=np.sqrt(rows).astype("<f4"))),
        (2 * labels, models.Categorical(table, index=labels, offset=np.arange(5))),
        (rare(count, narrowness**2), models.Coin(scales / 8 / narrowness)),
    ]


def algebraic_cdf(x, mean, scale):
    return 0.5 + 0.5 * (x - mean) / (abs(x - mean) + scale)


def wide_alphabets():
    weights = draws(70_000, 1000, "weights") + 1
    return [
        (draws(100, 70_000, 0), models.Categorical(weights)),
        (draws(100, 70_000, 1), models.Categorical(logits=weights / -8)),
        *((draws(20, 2**32, 2) % size, models.Uniform(size)) for size in (1, 65537, 2**32 + 1)),
        (draws(20, 2**32, 3) << 31, models.Uniform(2**63)),
        (bell(50) << 30, models.Gaussian(0, 2.0**33)),
        (np.array([1, 0, 1]), models.Coin(1e-300)),
    ]


def long_runs():
    """Counts and weights drift far, and then the flips turn over."""
    run = np.concatenate([rare(70_000, 2000), 1 - rare(300, 9)])
    names = "kt nml ctw:depth=12 best-tree:depth=12 two-part:models=(kt)+(coin:theta=0.5)"
    coins = [models.Coin(0.001), models.Coin(0.9)]
    others = models.Mixture(coins), models.Switching(coins), models.Restart(models.KT(), 33_000)
    return [(run, model) for model in (*map(mixcode.load_model, names.split()), *others)]


def comebacks():
    """A model falls far behind, and then takes the lead."""
    coins = np.concatenate([rare(700, 10), 1 - rare(1500, 10)])
    periods = np.concatenate([np.resize([0, 1], 700), np.resize([0, 0, 1], 4000)]) ^ rare(4700, 40)
    return [
        (coins, models.Mixture(models.nine_coins())),
        (periods, models.Programs(max_bits=16)),
        (np.concatenate([rare(1500, 200), 1 - rare(4000, 200)]), models.Programs(max_bits=16)),
    ]


def short_calls():
    """Calls on both sides of the length that ends a stretch, and calls that share one."""
    counts = [63, 64, 1, 2048, 2049, *[50] * 45]
    running = mixcode.start(models.KT())
    return [(rare(count, 9), running) for count in counts]


def codes():
    return [
        (np.frombuffer(text(5000), "u1"), models.ByteModel(1)),
        (grainy(50, 50), models.ArrayModel()),
        (rare(5000, 30), models.TwoPart(models.nine_coins())),
        (rare(5000, 30), models.Mixture(models.nine_coins())),
    ]


def plug_ins():
    """Each form that a prediction can take, from plain Python and from compiled code."""
    return [
        (rare(200, 5), PlainCounts()),
        (rare(200, 5), Counts()),
        (letters(200), Frequencies(5)),
        (letters(200), Says([9, 7, 5, 3, 1], np.arange(1.0, 40))),
        (bell(200), Says(models.Gaussian(0, 5), models.Laplace(1, 9))),
    ]


def broadcasts():
    """Parameters that several symbols share, and grids that are whole or hold float32."""
    rows = draws(15, 9, "rows").reshape(3, 5) + 1
    parts, weights = [models.Gaussian(0, 5), models.Laplace(0, 99)], [1 + letters(90), 1]
    return [
        (letters(90).reshape(30, 3), models.Categorical(rows)),
        (letters(90).reshape(30, 3), models.Categorical(logits=rows.astype("<f2"))),
        (bell(90).reshape(30, 3), models.Gaussian([0, 1, 2], 1 + letters(30)[:, None])),
        (bell(90), models.Blend(parts, weights)),
        (bell(90) * 5, models.Logistic(1, 20, accuracy=5)),
        ((bell(90) / 10).astype("<f4"), models.Laplace(0, 0.5, accuracy=np.float32(0.1))),
    ]


def one_by_one():
    """A single symbol takes a shorter way through the coder."""
    each = [models.Coin(0.3), models.Categorical([5.0, 3, 1]), models.Gaussian(0, 1)] * 20

    def write(symbols):
        encoder = mixcode.Encoder()
        for symbol, model in zip(symbols.tolist(), each, strict=True):
            encoder.write(symbol, model)
        return encoder.finish().tobytes()

    def read(blob):
        return np.array(list(map(mixcode.Decoder(blob).read, each)))

    return Case(lambda: draws(len(each), 2, 0), write, read, ".bits")


def stacked(calls):
    def write(_):
        stack = mixcode.Stack()
        for symbols, model in reversed(calls()):
            stack.push(symbols, model)
        return stack.finish().tobytes()

    def read(blob):
        stack = mixcode.Stack(blob)
        return [stack.pop(model, like.shape, like.dtype) for like, model in calls()]

    return Case(lambda: [symbols for symbols, _ in calls()], write, read, ".bits")


def finite_blends():
    rows = models.Categorical(draws(450, 3, "rows").reshape(90, 5) + np.eye(5)[0])
    return [
        (letters(90), models.Blend([rows, models.Uniform(7)], [9, 1])),
        (bell(90), models.Blend([rows, models.Uniform(7), models.Laplace(0, 5)], [1, 2, 3])),
    ]


def bits_back():
    normal = models.Gaussian
    coins = models.BitsBack(
        models.Uniform(3),
        lambda coin: models.Coin((1 + coin) / 4),
        lambda flips: models.Categorical([10 - flips.sum(), 4, 1 + flips.sum()]),
    )
    upper = models.BitsBack(normal(0, 3), lambda z: normal(z, 3), lambda z: normal(z / 2, 2))
    nested = models.BitsBack(upper, lambda z: normal(z, 3), lambda x: normal(x / 2, 2))
    return [(rare(400, 3).reshape(40, 10), coins), (bell(40), nested)]


BARE = {
    "bare-finite-blends": bare(finite_blends),
    "stack-distributions": stacked(lambda: distributions(200, 1) + finite_blends()),
    "stack-long-distributions": stacked(lambda: distributions(9000, 200)),
    "stack-wide-alphabets": stacked(lambda: wide_alphabets() + broadcasts()),
    "stack-bits-back": stacked(bits_back),
    "bare-plug-ins": bare(plug_ins),
    "bare-broadcasts": bare(broadcasts),
    "bare-one-by-one": one_by_one(),
    "bare-distributions": bare(lambda: distributions(200, 1)),
    "bare-long-distributions": bare(lambda: distributions(34_000, 200)),
    "bare-wide-alphabets": bare(wide_alphabets),
    "bare-long-runs": bare(long_runs),
    "bare-comebacks": bare(comebacks),
    "bare-byte-blocks": bare(
        lambda: [(np.frombuffer(long.far_apart(), "u1"), models.ByteModel(6))]
    ),
    "checked-distributions": bare(lambda: distributions(4200, 20), checked=True),
    "checked-plug-ins": bare(plug_ins, checked=True),
    "checked-broadcasts": bare(broadcasts, checked=True),
    "checked-calls": bare(short_calls, checked=True),
    "checked-codes": bare(codes, checked=True),
}
