"""mixcode against constriction, and the speed of the coin codes, on one thread.

    python benchmarks/distributions.py [--counts 10 1000 1000000 100000000]

Every time includes building the model, is the best of several runs, and is of a verified round
trip. constriction is given its fastest coder and table construction in each case, and its size is
the smallest of them.
"""

import argparse
import functools
import itertools
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from constriction import stream
from measuring import print_head, print_row

import mixcode
from mixcode import models

SUPPORT = 400  # declared to constriction; as tight as the data allows
MAX_ROWS = 10**6  # a row for each of more symbols would not fit in memory


class Work(NamedTuple):
    name: str
    symbols: Any
    inputs: tuple[Any, ...]
    ours: Callable[[], Any]
    theirs: list[Callable[[], tuple[Any, ...]]]  # each gives a model and its parameters


def seconds(run: Callable[[], Any], budget: float = 0.15) -> float:
    began = time.perf_counter()
    run()
    once = time.perf_counter() - began
    repeats, best = max(int(1e-3 / once), 1), once
    for _ in range(max(int(budget / (once * repeats)), 2 if once < 1 else 0)):
        began = time.perf_counter()
        for _ in range(repeats):
            run()
        best = min(best, (time.perf_counter() - began) / repeats)
    return best


def workloads(count: int) -> Iterator[Work]:
    random, peer = np.random.default_rng(count), stream.model
    ways = {"perfect": False}, {"lazy": True}

    row = random.dirichlet(np.ones(256)).astype(np.float32)
    symbols = random.choice(256, count, p=row / row.sum(dtype=float)).astype(np.int32)
    theirs = [lambda: (peer.Categorical(row, perfect=False),)]
    if count <= 1000:
        theirs.append(lambda: (peer.Categorical(row, lazy=True),))
    yield Work("one 256-symbol row", symbols, (row,), lambda: models.Categorical(row), theirs)

    if count <= MAX_ROWS:
        rows = random.standard_exponential((count, 256), np.float32)
        rows /= rows.sum(axis=1, keepdims=True)
        below = rows.cumsum(axis=1) < random.random((count, 1), np.float32)
        symbols = np.minimum(below.sum(axis=1), 255).astype(np.int32)
        theirs = [lambda way=way: (peer.Categorical(**way), rows) for way in ways]
        yield Work("a row per symbol", symbols, (rows,), lambda: models.Categorical(rows), theirs)

    thetas = random.uniform(0.001, 0.999, count)
    symbols = (random.random(count) < thetas).astype(np.int32)
    theirs = [lambda: (peer.Bernoulli(perfect=False), thetas)]
    yield Work("a coin per symbol", symbols, (thetas,), lambda: models.Coin(thetas), theirs)

    moments = random.uniform(-20, 20, count), np.exp(random.uniform(-1, 3, count))
    for name, draw in ("Gaussian", random.normal), ("Laplace", random.laplace):
        symbols = np.clip(np.rint(draw(*moments)), -SUPPORT, SUPPORT).astype(np.int32)
        family = getattr(peer, f"Quantized{name}")
        theirs = [lambda family=family: (family(-SUPPORT, SUPPORT), *moments)]
        ours = functools.partial(getattr(models, name), *moments)
        yield Work(f"a {name} per symbol", symbols, moments, ours, theirs)


def peer_encode(stack: bool, symbols: Any, build: Callable[[], Any]) -> Any:
    coder = stream.stack.AnsCoder() if stack else stream.queue.RangeEncoder()
    (coder.encode_reverse if stack else coder.encode)(symbols, *build())
    return coder.get_compressed()


def peer_decode(stack: bool, words: Any, build: Callable[[], Any], count: int) -> Any:
    coder = (stream.stack.AnsCoder if stack else stream.queue.RangeDecoder)(words)
    model, *parameters = build()
    return coder.decode(model, *(parameters or [count]))


def peer_results(work: Work, stacks: Any = (False, True)) -> list[float]:
    """The best encoding time, decoding time and size in bits."""
    results = []
    for stack, build in itertools.product(stacks, work.theirs):
        encode = functools.partial(peer_encode, stack, work.symbols, build)
        words = encode()
        decode = functools.partial(peer_decode, stack, words, build, len(work.symbols))
        assert np.array_equal(decode(), work.symbols)
        results.append((seconds(encode), seconds(decode), 32 * len(words)))
    return list(map(min, zip(*results, strict=True)))


def our_results(symbols: Any, build: Callable[[], Any]) -> tuple[float, float, int]:
    bits = mixcode.encode(symbols, build())
    assert np.array_equal(mixcode.decode(bits, build(), len(symbols)), symbols)
    return (
        seconds(lambda: mixcode.encode(symbols, build())),
        seconds(lambda: mixcode.decode(bits, build(), len(symbols))),
        len(bits),
    )


def extra_memory(work: Work) -> float:
    """The peak of a round trip beyond the decoded array, as a share of the inputs."""
    tracemalloc.start()
    bits = mixcode.encode(work.symbols, work.ours())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    decoded = mixcode.decode(bits, work.ours(), len(work.symbols))
    peak = max(peak, tracemalloc.get_traced_memory()[1] - decoded.nbytes)
    tracemalloc.stop()
    return peak / sum(array.nbytes for array in (work.symbols, *work.inputs))


def print_titled(title: str, *names: str) -> None:
    print(f"\n{title}")
    print_head(*names)


def compare_arrays(count: int) -> None:
    names = "Work", "Encode, ns", "Decode, ns", "Bits over ideal", "Extra memory / inputs"
    print_titled(f"{count:,} symbols: mixcode / constriction, per symbol", *names)
    ratios = []
    for work in workloads(count):
        ours, theirs = our_results(work.symbols, work.ours), peer_results(work)
        ideal = mixcode.measure(work.symbols, work.ours()).ideal_bits
        pairs = list(zip(ours[:2], theirs[:2], strict=True))
        ratios += [b / a for a, b in pairs]
        times = [f"{a / count * 1e9:.1f} / {b / count * 1e9:.1f} ({b / a:.2f}×)" for a, b in pairs]
        sizes = f"{ours[2] - ideal:.1f} / {theirs[2] - ideal:.1f}"
        print_row(work.name, *times, sizes, f"{extra_memory(work):.2f}")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}× as fast.")


def pushed(work: Work) -> Any:
    stack = mixcode.Stack()
    stack.push(work.symbols, work.ours())
    return stack.finish()


def stack_results(work: Work) -> tuple[float, float, int]:
    bits = pushed(work)

    def pop() -> Any:
        return mixcode.Stack(bits).pop(work.ours(), len(work.symbols))

    assert np.array_equal(pop(), work.symbols)
    return seconds(lambda: pushed(work)), seconds(pop), len(bits)


def compare_stacks(count: int = 10**6) -> None:
    names = "Work", "Push, ns", "Pop, ns", "Bits over ideal"
    print_titled(f"{count:,} symbols: Stack / constriction's AnsCoder, per symbol", *names)
    ratios = []
    for work in workloads(count):
        ours, theirs = stack_results(work), peer_results(work, stacks=[True])
        ideal = mixcode.measure(work.symbols, work.ours()).ideal_bits
        pairs = list(zip(ours[:2], theirs[:2], strict=True))
        ratios += [b / a for a, b in pairs]
        times = [f"{a / count * 1e9:.1f} / {b / count * 1e9:.1f} ({b / a:.2f}×)" for a, b in pairs]
        print_row(work.name, *times, f"{ours[2] - ideal:.1f} / {theirs[2] - ideal:.1f}")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}× as fast.")


def logits_against_weights(count: int = 10**5) -> None:
    logits = np.random.default_rng(0).normal(size=(count, 256)).astype(np.float32)
    symbols, weights = np.random.default_rng(1).integers(256, size=count), np.exp(logits)
    slow = our_results(symbols, lambda: models.Categorical(logits=logits))[:2]
    fast = our_results(symbols, lambda: models.Categorical(weights))[:2]
    pairs = [(a / count * 1e9, b / count * 1e9) for a, b in zip(slow, fast, strict=True)]
    times = " and ".join(f"{a:.0f} / {b:.0f} ({a / b:.2f}×)" for a, b in pairs)
    print(f"\n256 logits / weights a symbol, ns to encode and decode: {times}.")


def peaked_excess(count: int = 10**6, size: int = 50_000) -> None:
    row = np.full(size, 0.001 / (size - 1))
    row[0] = 0.999
    symbols = np.random.default_rng(0).choice(size, count, p=row).astype(np.int32)
    bits = mixcode.encode(symbols, models.Categorical(row))
    assert np.array_equal(mixcode.decode(bits, models.Categorical(row), count), symbols)
    peer = (stream.model.Categorical(row, perfect=False),)
    words = peer_encode(False, symbols, lambda: peer)
    assert np.array_equal(peer_decode(False, words, lambda: peer, count), symbols)
    ours, theirs = ((n + np.log2(row[symbols]).sum()) / count for n in (len(bits), 32 * len(words)))
    print(f"\n{size:,} symbols, top 0.999: {ours:.1e} / {theirs:.1e} bits a symbol over ideal.")


@mixcode.native
class PlugInCoin:
    def __init__(self, theta: float) -> None:
        self.theta = theta

    def predict(self) -> float:
        return self.theta

    def update(self, symbol: int) -> None:
        pass


class PlainCoin(PlugInCoin):
    pass


def other_models(count: int = 10**6) -> None:
    print_titled("Million symbols a second", "Model", "Encode", "Decode")
    random, nine = np.random.default_rng(0), models.nine_coins
    flips = (random.random(count) < 0.7).astype(np.uint8)
    values = np.rint(random.normal(0, 5, count // 10)).astype(np.int32)
    pair = [models.Gaussian(0, 5), models.Laplace(0, 9)]
    plug_ins = [PlugInCoin(coin.theta) for coin in nine()]
    for name, symbols, model in [
        ("`Mixture` of nine coins", flips, models.Mixture(nine())),
        ("`Mixture` of nine native plug-in coins", flips, models.Mixture(plug_ins)),
        ("`TwoPart` of nine coins", flips, models.TwoPart(nine())),
        ("`Coin`", flips, models.Coin(0.7)),
        ("A native plug-in coin", flips, PlugInCoin(0.7)),
        ("A plain Python coin", flips[:10_000], PlainCoin(0.7)),
        ("`Blend` of two", values, models.Blend(pair, [0.9, 0.1])),
        ("`StudentT`", values, models.StudentT(4, 0, 5)),
    ]:
        times = our_results(symbols, lambda model=model: model)[:2]
        print_row(name, *(f"{len(symbols) / each / 1e6:.3g}" for each in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="*", default=[10, 1000, 10**6])
    for count in parser.parse_args().counts:
        compare_arrays(count)
    compare_stacks()
    logits_against_weights()
    peaked_excess()
    other_models()


if __name__ == "__main__":
    main()
