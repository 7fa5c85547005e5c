"""The language model beside level 9, and the same network in float32.

    python benchmarks/language.py FILE... [--size BYTES] [--floats]

It takes the first bytes of each file, on one thread, and verifies every round trip.
"""

import argparse
import json
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from measuring import both_ways, print_head, print_row, trip

import mixcode
from mixcode.models.language import model, sources
from mixcode.models.language.planning.plans import layout_for
from mixcode.models.language.planning.tokenizing import tokenizer_of
from mixcode.models.language.v1.checkpoint import as_floats, read_tensors
from mixcode.models.language.v1.llama import Runner

sys.path.append(str(Path(__file__).parents[1] / "tests"))


def beside_floats(folder, llama, tokens):
    """Bits under float32, and under the integer network before mixing, in the same stretches."""
    from tiny_llama import reference_logits, surprisal

    config, length = (
        json.loads((folder / "config.json").read_bytes()),
        layout_for(llama, len(tokens)).length,
    )
    tensors = {f"model.{name}": as_floats(each) for name, each in read_tensors(folder).items()}
    floats = ours = 0
    for start in range(0, len(tokens), length):
        inputs = np.append(llama.shape.first_token, (own := tokens[start : start + length])[:-1])
        floats += surprisal(reference_logits(config, tensors, inputs), own)
        ours += surprisal(Runner(llama, 1, len(own), len(own), 1).logits(inputs[None], 0)[0], own)
    return floats, ours


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--floats", action="store_true")
    options, began = parser.parse_args(), time.perf_counter()
    mixcode.decompress(mixcode.compress(b"The first token of all.", model="language"))
    print(f"loading and a first sentence each way take {time.perf_counter() - began:.1f} s")
    folder = sources.download(model.DEFAULT_SOURCE, model.DEFAULT_REVISION)
    llama = sources.load(model.DEFAULT_SOURCE, folder, indexed=True)
    titles = "Text", "Bits a byte", "Size / `-9`", "Tokens a second, writing/reading", "Peak, MB"
    print_head(*titles, *["Over float32, unmixed/mixed"] * options.floats)
    write = partial(mixcode.compress, model="language", threads=1)
    for path in options.files:
        data = path.read_bytes()[: options.size]
        tokens = tokenizer_of(llama)(data)
        size, writing, reading = trip(data, write, partial(mixcode.decompress, threads=1))
        level_9 = trip(data, partial(mixcode.compress, level=9), mixcode.decompress).size
        cells = [
            f"{8 * size / len(data):.3f}",
            f"{size / level_9:.3f}",
            both_ways(len(tokens) / writing, len(tokens) / reading),
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
        ]
        if options.floats:
            floats, ours = beside_floats(folder, llama, tokens)
            cells.append(f"{ours / floats:.4f}/{8 * size / floats:.4f}")
        print_row(path.name, *cells)


if __name__ == "__main__":
    main()
