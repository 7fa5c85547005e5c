"""The language model beside level 9, the same network in float32, and llama.cpp.

    python benchmarks/language.py FILE... [--size BYTES] [--llama-bench PROGRAM] [--floats]

It takes the first bytes of each file, on one thread, and verifies every round trip.
"""

import argparse
import json
import resource
import sys
import time
from pathlib import Path

import numpy as np

import mixcode
from mixcode.models.language import model, sources
from mixcode.models.language.planning.recording import layout_for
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
    parser.add_argument("--llama-bench", help="llama.cpp's program of that name")
    parser.add_argument("--floats", action="store_true")
    options, began = parser.parse_args(), time.perf_counter()
    mixcode.decompress(mixcode.compress(b"The first token of all.", model="language"))
    print(f"loading and a first sentence each way take {time.perf_counter() - began:.1f} s")
    folder = sources.download(model.DEFAULT_SOURCE, model.DEFAULT_REVISION)
    llama = sources.load(model.DEFAULT_SOURCE, folder)
    for path in options.files:
        data = path.read_bytes()[: options.size]
        tokens, began = tokenizer_of(llama)(data), time.perf_counter()
        blob, middle = mixcode.compress(data, model="language", threads=1), time.perf_counter()
        if mixcode.decompress(blob, threads=1) != data:
            raise SystemExit(f"{path} did not come back")
        rates = len(tokens) / (middle - began), len(tokens) / (time.perf_counter() - middle)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
        print(
            f"{path.name}: {8 * len(blob) / len(data):.3f} bits a byte,",
            f"{len(blob) / len(mixcode.compress(data, 9)):.3f}× level 9;",
            "{:.0f} and {:.0f} tokens a second;".format(*rates),
            f"the peak so far is {peak} MB",
            flush=True,
        )
        if options.llama_bench:
            from llama_peer import tokens_a_second

            depth = layout_for(llama, len(tokens)).length // 2
            print(f"  llama.cpp: {tokens_a_second(options.llama_bench, folder, 1, depth):.0f}")
        if options.floats:
            floats, ours = beside_floats(folder, llama, tokens)
            print(
                f"  over float32: {ours / floats:.4f} unmixed, {8 * len(blob) / floats:.4f} mixed"
            )


if __name__ == "__main__":
    main()
