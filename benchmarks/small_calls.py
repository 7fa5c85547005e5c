"""What a call of a few symbols costs beside constriction's, and a step of many streams.

    python benchmarks/small_calls.py

Every time includes building the model, and is of a verified round trip. constriction is given its
fastest way to build each model. It has no logits, so it gets NumPy's `exp` of them.
"""

import functools

import numpy as np
from constriction import stream
from distributions import SUPPORT, print_head, print_row, seconds

import mixcode
from mixcode.models import Categorical, Coin, Gaussian, Laplace, Uniform

CALLS, STREAMS = 2000, 64
peer, random = stream.model, np.random.default_rng(0)


def cases(count):
    """Names, symbols, and functions that build our model and theirs; `count` 0 is a scalar."""
    shape = (count,) if count else ()
    means, scales = random.uniform(-2, 2, shape), random.uniform(1, 4, shape)
    thetas = random.uniform(0.1, 0.9, shape)
    rows = random.dirichlet(np.ones(256), shape).astype(np.float32)
    row, logits = rows.reshape(-1, 256)[0], np.log(rows)
    gaussian, laplace, choice = peer.QuantizedGaussian, peer.QuantizedLaplace, peer.Categorical
    low, high = -SUPPORT, SUPPORT
    if count:
        theirs = [
            lambda: (peer.Bernoulli(perfect=False), thetas),
            lambda: (gaussian(low, high), means, scales),
            lambda: (laplace(low, high), means, scales),
            lambda: (choice(lazy=True), rows),
            lambda: (choice(lazy=True), np.exp(logits)),
        ]
    else:
        means, scales, thetas = float(means), float(scales), float(thetas)
        theirs = [
            lambda: (peer.Bernoulli(thetas, perfect=False),),
            lambda: (gaussian(low, high, means, scales),),
            lambda: (laplace(low, high, means, scales),),
            lambda: (choice(rows, lazy=True),),
            lambda: (choice(np.exp(logits), lazy=True),),
        ]
    ours = {
        "Coin": lambda: (Coin(thetas),),
        "Gaussian": lambda: (Gaussian(means, scales),),
        "Laplace": lambda: (Laplace(means, scales),),
        "256 weights a symbol": lambda: (Categorical(rows),),
        "256 logits a symbol": lambda: (Categorical(logits=logits),),
        "One row of 256": lambda: (Categorical(row),),
        "Uniform": lambda: (Uniform(256),),
    }
    theirs += [lambda: (choice(row, lazy=True),), lambda: (peer.Uniform(256),)]
    for (name, build), other in zip(ours.items(), theirs, strict=True):
        top = 2 if name == "Coin" else 5 if name in ("Gaussian", "Laplace") else 256
        symbols = random.integers(top, size=(CALLS, *shape), dtype=np.int32)
        yield name, list(symbols) if count else symbols.tolist(), build, other


def our_times(calls, build, streams=None):
    """Microseconds for a call, each way."""
    count = np.shape(calls[0])

    def encode():
        encoder = mixcode.Encoder(streams=streams)
        for symbols in calls:
            encoder.write(symbols, *build())
        return encoder.finish()

    def decode(bits):
        decoder, size = mixcode.Decoder(bits), count[0] if count else ()
        return [decoder.read(*build(), size) for _ in calls]

    return timed(calls, encode, decode)


def their_times(calls, build):
    counted = np.shape(calls[0]) if len(build()) == 1 else ()

    def encode():
        encoder = stream.queue.RangeEncoder()
        for symbols in calls:
            encoder.encode(symbols, *build())
        return encoder.get_compressed()

    def decode(words):
        decoder = stream.queue.RangeDecoder(words)
        if counted:
            return [decoder.decode(*build(), counted[0]) for _ in calls]
        return [decoder.decode(*build()) for _ in calls]

    return timed(calls, encode, decode)


def timed(calls, encode, decode):
    decode = functools.partial(decode, encode())
    assert np.array_equal(decode(), calls)
    return [seconds(run, 0.05) / len(calls) * 1e6 for run in (encode, decode)]


def cells(ours, theirs):
    return [f"{a:.2f} / {b:.2f} ({a / b:.2f}×)" for a, b in zip(ours, theirs, strict=True)]


def main():
    for count in 0, 1, 10:
        title = f"Arrays of {count}" if count else "Scalars"
        print_head(f"{title}, µs a call: mixcode / constriction", "Model", "Write", "Read")
        for name, calls, ours, theirs in cases(count):
            print_row(name, *cells(our_times(calls, ours), their_times(calls, theirs)))
    print_head(f"{STREAMS} symbols, µs: one a stream / all in one", "Model", "Write", "Read")
    for name, calls, ours, _ in cases(STREAMS):
        print_row(name, *cells(our_times(calls, ours, STREAMS), our_times(calls, ours)))


if __name__ == "__main__":
    main()
