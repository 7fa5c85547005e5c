"""Writes the golden files that are absent: `python tests/goldens.py [SAMPLE ...]`.

A golden file is what some version wrote, and every later one must read it. It is never rewritten.
Beside it, in `digests.json`, stands the SHA-256 of what it decoded to when it was written.
"""

import hashlib
import json
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import byte_samples
import numpy as np
import tiny_llama
from samples import (
    LARGER,
    SAMPLES,
    Sample,
    as_written,
    bell,
    comparable,
    draws,
    named_fields,
    noise,
    patched,
    restore,
    text,
)

import mixcode
from mixcode.models import BayesLinear, BytePredictor, LanguageModel, Learner, Network

FOLDER = Path(__file__).parent / "golden"


def inputs(count):
    return draws(2 * count, 200, "inputs").reshape(count, 2) / 50 - 2


def targets(count):
    """A step in the first input, under noise that grows with the second, and an outlier."""
    step, spread = inputs(count).T
    return (np.clip(step, -0.5, 0.5) * 400 + bell(count) * (spread + 2.2) ** 2).round() / 10


def regression(model):
    return Sample(targets, {"model": model}, golden_count=300)


def quadrants(count):
    return (inputs(count) > 0) @ [1, 2]


def blots(count):
    """Images of 9 by 18 pixels, each with a blot where the inputs say."""
    down, across = (inputs(count).T[:, :, None, None] + 2) * 2
    distance = abs(np.arange(9)[:, None] - down) + abs(np.arange(18) / 2 - across)
    return (3 - distance).clip(0)


def by_tokens(data, **options):
    with tiny_llama.always_tokens():
        return mixcode.compress(data, **options)


def trained():
    """Its file is a golden one too."""
    path = FOLDER / "0.2.0/lines.trained"
    if not path.exists():
        mixcode.train(text(1000).splitlines()).save(path)
    return mixcode.load_trained(path)


# The reader must be given these models again.
SUPPLIED = {
    "language": Sample(
        lambda count: text(count) + b"\xff" + noise(count // 9) + text(count // 9),
        {"model": LanguageModel(tiny_llama.folder())},
        golden_count=9000,
        write=by_tokens,
    ),
    "language-given": patched(
        text, text(1501), {"model": LanguageModel(tiny_llama.folder())}, write=by_tokens
    ),
    "trained": Sample(lambda count: text(2000)[-count:], {"model": trained()}, golden_count=90),
    "trained-predictor": Sample(
        lambda count: text(2000)[-count:], {"model": trained().predictor()}, golden_count=900
    ),
    "network": regression(Network(inputs(300), 0.1)),
    "network-plain": regression(Network(inputs(300), 0.1, heavy_tails=False, varying_noise=False)),
    "learner-values": regression(Learner(inputs(300), 0.1)),
    "learner-labels": Sample(
        quadrants, {"model": Learner(inputs(99), classes=20)}, golden_count=99
    ),
    "learner-images": Sample(quadrants, {"model": Learner(blots(99), classes=4)}, golden_count=99),
    "bayes-linear": regression(BayesLinear(inputs(300), 0.1)),
    "linear-two-part": regression(BayesLinear(inputs(300), 0.1).two_part()),
}
# Each kind of file has its own contexts, and level 9 uses them all.
KINDS = {
    f"bytes-{name}": Sample(make, {"level": 9}, golden_count=20_000)
    for name, make in {
        "markup": byte_samples.markup,
        "table": byte_samples.table,
        "wide-text": lambda size: byte_samples.prose(size // 2).decode().encode("utf-16-le"),
        "genes": byte_samples.genes,
        "records": byte_samples.records,
        "sound": byte_samples.sound,
        "picture": byte_samples.picture,
        "machine-code": byte_samples.machine_code,
    }.items()
}
KINDS |= {
    f"fast-bytes-{name}": Sample(KINDS[f"bytes-{name}"].make, {"level": 0}, golden_count=70_000)
    for name in ("table", "records", "machine-code")
}
KINDS["fast-bytes-series"] = Sample(byte_samples.series, {"level": 0}, golden_count=90_000)
KINDS["fast-bytes-ways"] = Sample(byte_samples.for_each_way, {"level": 0}, golden_count=70_000)
KINDS["fast-bytes-kept"] = Sample(byte_samples.noise, {"model": "fast-file"}, golden_count=8300)
KINDS |= {
    f"byte-predictor-{name}": Sample(
        KINDS[f"bytes-{name}"].make,
        golden_count=9000,
        write=lambda data: mixcode.compress(data, model=BytePredictor(like=data)),
    )
    for name in ("table", "machine-code")
}
TABLES = {
    f"table-{name}-{level}": Sample(
        lambda count, name=name: getattr(import_module("table_samples"), name)(count),
        {"level": level},
        golden_count=count,
        write=lambda table, level: mixcode.compress_table(table, level),
    )
    for name, count in {"orders": 8200, "nested": 200}.items()
    for level in (0, 6)
}
TABLES["table-stacked"] = Sample(
    lambda count: import_module("table_samples").wide(count),
    golden_count=4,
    write=lambda table: mixcode.compress_table(table, 0),
)
TABLES["table-appended"] = Sample(
    TABLES["table-orders-0"].make,
    golden_count=900,
    write=lambda table: import_module("table_samples").appended(table),
)
# Their bytes depend on the version of liblzma, so they cannot be pinned.
SQUEEZED = {"named-fields": Sample(named_fields, golden_count=150)}
GOLDEN = SQUEEZED | SAMPLES | LARGER | KINDS | SUPPLIED | TABLES


def read(name, blob):
    return restore(blob, **SUPPLIED[name].options) if name in SUPPLIED else restore(blob)


def digest(restored):
    if not isinstance(restored, bytes):
        dtype, shape, data = restored
        restored = f"{dtype.str} {dtype.names} {shape} ".encode() + data
    return hashlib.sha256(restored).hexdigest()


def digests(folder):
    path = folder / "digests.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def write_absent(names):
    folder = FOLDER / version("mixcode")
    folder.mkdir(parents=True, exist_ok=True)
    known = digests(folder)
    for name in names:
        path, sample = folder / f"{name}.mix", GOLDEN[name]
        if not any(FOLDER.glob(f"*/{path.name}")):
            blob = sample.compress(sample.golden_count)
            known[name] = digest(read(name, blob))
            if not {"max_error", "relative_error"} & sample.options.keys():
                original = as_written(sample.make(sample.golden_count))
                assert known[name] == digest(comparable(original))
            path.write_bytes(blob)
            (folder / "digests.json").write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
            print(f"wrote {path}: {len(blob):,} bytes")


if __name__ == "__main__":
    write_absent(sys.argv[1:] or GOLDEN)
