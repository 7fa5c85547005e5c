"""What a call of a few symbols costs beside constriction's, and a step of many streams.

    python benchmarks/small_calls.py

Every time includes building the model, and is of a verified round trip. constriction is given its
fastest way to build each model. It has no logits, so it gets NumPy's `exp` of them.
"""

import timeit

import numpy as np
from constriction import stream
from distributions import print_head, print_row

import mixcode
from mixcode import models

CALLS, STREAMS = 2000, 64
# As source, so that no call of the benchmark's own hides among the costs. For each case: the
# symbols' range, our model, and theirs for a scalar and for an array.
_CONTINUOUS = "Quantized{0}(-400, 400, means, scales)", "Quantized{0}(-400, 400), means, scales"
CASES = {
    "Coin": (
        2,
        "Coin(thetas)",
        "Bernoulli(thetas, perfect=False)",
        "Bernoulli(perfect=False), thetas",
    ),
    **{
        name: (5, f"{name}(means, scales)", *(each.format(name) for each in _CONTINUOUS))
        for name in ("Gaussian", "Laplace")
    },
    "Uniform": (256, *["Uniform(256)"] * 3),
    "One row of 256": (256, "Categorical(row)", *["Categorical(row, lazy=True)"] * 2),
    "256 weights a symbol": (
        256,
        "Categorical(rows)",
        "Categorical(rows, lazy=True)",
        "Categorical(lazy=True), rows",
    ),
    "256 logits a symbol": (
        256,
        "Categorical(logits=logits)",
        "Categorical(exp(logits), lazy=True)",
        "Categorical(lazy=True), exp(logits)",
    ),
}


def inputs(count, top):
    """The parameters, and each call's symbols. A count of 0 stands for a scalar."""
    random, shape = np.random.default_rng(0), (count,) if count else None
    rows = random.dirichlet(np.ones(256), shape).astype(np.float32)
    symbols = random.integers(top, size=(CALLS, count or 1), dtype=np.int32)
    return {
        "means": random.uniform(-2, 2, shape),
        "scales": random.uniform(1, 4, shape),
        "thetas": random.uniform(0.1, 0.9, shape),
        "rows": rows,
        "row": rows.reshape(-1, 256)[0],
        "logits": np.log(rows),
        "exp": np.exp,
        "calls": list(symbols) if count else symbols[:, 0].tolist(),
    }


def round_trip(names, write, read):
    """Microseconds for a call, each way. `write` and `read` are a set-up and a statement."""
    write = write[0], f"for symbols in calls: {write[1]}"
    read = read[0], f"decoded = [{read[1]} for _ in calls]"
    exec("\n".join([*write, *read]), names)
    assert np.array_equal(names["decoded"], names["calls"])
    times = (
        timeit.repeat(work, start, number=1, repeat=15, globals=names)
        for start, work in (write, read)
    )
    return [min(each) / CALLS * 1e6 for each in times]


def ours(count, top, model, streams=None):
    names = {
        name: getattr(models, name)
        for name in ("Coin", "Gaussian", "Laplace", "Uniform", "Categorical")
    }
    return round_trip(
        names | inputs(count, top) | {"Encoder": mixcode.Encoder, "Decoder": mixcode.Decoder},
        (f"coder = Encoder(streams={streams})", f"coder.write(symbols, {model})"),
        ("reader = Decoder(coder.finish())", f"reader.read({model}, {count or ()})"),
    )


def theirs(count, top, model):
    counted = f", {count}" if count and "), " not in model else ""
    return round_trip(
        vars(stream.model) | vars(stream.queue) | inputs(count, top),
        ("coder = RangeEncoder()", f"coder.encode(symbols, {model})"),
        ("reader = RangeDecoder(coder.get_compressed())", f"reader.decode({model}{counted})"),
    )


def cells(times, others):
    return [f"{a:.2f} / {b:.2f} ({a / b:.2f}×)" for a, b in zip(times, others, strict=True)]


def main():
    for count in 0, 1, 10:
        title = f"Arrays of {count}" if count else "Scalars"
        print_head(f"{title}, µs a call: mixcode / constriction", "Model", "Write", "Read")
        for name, (top, model, *peers) in CASES.items():
            print_row(name, *cells(ours(count, top, model), theirs(count, top, peers[count > 0])))
    print_head(f"{STREAMS} symbols, µs: one a stream / all in one", "Model", "Write", "Read")
    for name, (top, model, *_) in CASES.items():
        print_row(name, *cells(ours(STREAMS, top, model, STREAMS), ours(STREAMS, top, model)))


if __name__ == "__main__":
    main()
