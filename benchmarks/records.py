"""Flushed logs beside zlib, and small records beside zstd with a dictionary.

    python benchmarks/records.py FILE...

A file's records are its lines, joined until they have --least bytes. They are shuffled; up to 1 MB
of them are the samples, and the next 2,000 are measured. Every round trip is verified.
"""

import argparse
import io
import itertools
import random
import tempfile
import time
import zlib
from pathlib import Path

import zstandard

import mixcode

DICTIONARY, SAMPLES, LINES = 112_640, 10**6, 20_000


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def flushed(lines):
    with tempfile.TemporaryFile() as output:
        with mixcode.open(output, "wb") as file:
            for line in lines:
                file.write(line)
                file.flush()
        output.seek(0)
        return output.read()


def measure_flushes(data):
    lines, peer = io.BytesIO(data).readlines()[:LINES], zlib.compressobj()
    theirs = sum(len(peer.compress(line) + peer.flush(zlib.Z_SYNC_FLUSH)) for line in lines)
    flushed(lines[:2000])
    seconds, blob = timed(lambda: flushed(lines))
    if mixcode.decompress(blob) != b"".join(lines):
        raise SystemExit("the flushed lines did not come back")
    return f"{len(blob) / theirs:.3f}", f"{len(lines) / seconds:,.0f}"


def split(data, least):
    records = [b""]
    for line in io.BytesIO(data):
        records += [b""] * (len(records[-1]) >= least)
        records[-1] += line
    random.Random(0).shuffle(records)
    most = min(SAMPLES, 0.8 * len(data))
    count = sum(total <= most for total in itertools.accumulate(map(len, records)))
    return records[:count], records[count:][:2000]


def measure_records(samples, unseen):
    dictionary = zstandard.train_dictionary(DICTIONARY, samples)
    peer = zstandard.ZstdCompressor(19, dictionary, write_checksum=True)
    theirs = sum(len(peer.compress(record)) for record in unseen)
    warm = mixcode.train(samples)
    mixcode.decompress(mixcode.compress(unseen[0], model=warm), warm)
    training, trained = timed(lambda: mixcode.train(samples))
    with tempfile.TemporaryDirectory() as folder:
        trained.save(path := Path(folder, "model"))
        loading, model = timed(lambda: mixcode.load_trained(path))
        megabytes = path.stat().st_size / 1e6
    writing, blobs = timed(lambda: [mixcode.compress(record, model=model) for record in unseen])
    reading, restored = timed(lambda: [mixcode.decompress(blob, model) for blob in blobs])
    if restored != unseen:
        raise SystemExit("the records did not come back")
    return (
        f"{sum(map(len, unseen)) / len(unseen):.0f}",
        f"{sum(map(len, blobs)) / theirs:.3f}",
        f"{len(unseen) / writing:,.0f} / {len(unseen) / reading:,.0f}",
        f"{training:.1f} / {loading:.2f}",
        f"{megabytes:.0f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--least", type=int, default=80, help="bytes in a record")
    options = parser.parse_args()
    titles = "File|Flushed / zlib|Lines/s|Record|Trained / zstd|Writes/s, reads/s|Train, load s|MB"
    print("|", titles.replace("|", " | "), "|\n" + "| --- " * 8 + "|")
    for path in options.files:
        data = path.read_bytes()
        cells = path.name, *measure_flushes(data), *measure_records(*split(data, options.least))
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
