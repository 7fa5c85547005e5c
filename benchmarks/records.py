"""Flushed logs beside zlib, and small records beside zstd with a dictionary.

    python benchmarks/records.py FILE... [--only flushes records]

A file's records are its lines, joined until they have --least bytes. They are shuffled; up to 1 MB
of them are the samples, and the next 2,000 are measured. Every round trip is verified.
"""

import argparse
import io
import itertools
import random
import tempfile
import zlib
from pathlib import Path

import zstandard
from measuring import both_ways, print_head, print_row, timed, trip

import mixcode

DICTIONARY, SAMPLES, LINES = 112_640, 10**6, 20_000
SECTIONS = "flushes", "records"


def flushed(lines):
    with tempfile.TemporaryFile() as output:
        with mixcode.open(output, "wb") as file:
            for line in lines:
                file.write(line)
                file.flush()
        output.seek(0)
        return output.read()


def flushed_by_zlib(lines):
    peer = zlib.compressobj()
    return b"".join(peer.compress(line) + peer.flush(zlib.Z_SYNC_FLUSH) for line in lines)


def measure_flushes(data):
    def same(restored, lines):
        return restored == b"".join(lines)

    lines = io.BytesIO(data).readlines()[:LINES]
    flushed(lines[:2000])
    ours = trip(lines, flushed, mixcode.decompress, same=same)
    theirs = trip(lines, flushed_by_zlib, lambda b: zlib.decompressobj().decompress(b), same=same)
    return {
        "Flushed: size / zlib": f"{ours.size / theirs.size:.3f}",
        "Lines a second": f"{len(lines) / ours.writing:,.0f}",
    }


def split(data, least):
    records = [b""]
    for line in io.BytesIO(data):
        records += [b""] * (len(records[-1]) >= least)
        records[-1] += line
    random.Random(0).shuffle(records)
    most = min(SAMPLES, 0.8 * len(data))
    count = sum(total <= most for total in itertools.accumulate(map(len, records)))
    return records[:count], records[count:][:2000]


def one_by_one(records, write, read):
    """The total size, and records a second each way."""
    read(write(records[0]))
    writing, blobs = timed(lambda: list(map(write, records)))
    reading, restored = timed(lambda: list(map(read, blobs)))
    if restored != records:
        raise SystemExit("the records did not come back")
    return sum(map(len, blobs)), both_ways(len(records) / writing, len(records) / reading)


def with_zstd(level, samples, unseen):
    """Also the size of the dictionary."""
    dictionary = zstandard.train_dictionary(DICTIONARY, samples, level=level)
    write = zstandard.ZstdCompressor(level, dictionary, write_checksum=True).compress
    read = zstandard.ZstdDecompressor(dictionary).decompress
    return *one_by_one(unseen, write, read), len(dictionary)


def measure_records(samples, unseen):
    training, trained = timed(lambda: mixcode.train(samples), 2)
    with tempfile.TemporaryDirectory() as folder:
        trained.save(path := Path(folder, "model"))
        loading, model = timed(lambda: mixcode.load_trained(path))
        model_size = path.stat().st_size
    size, speed = one_by_one(
        unseen,
        lambda record: mixcode.compress(record, model=model),
        lambda blob: mixcode.decompress(blob, model),
    )
    usual_size, usual_speed, _ = with_zstd(3, samples, unseen)
    best_size, _, dictionary_size = with_zstd(19, samples, unseen)
    return {
        "A record, bytes": f"{sum(map(len, unseen)) / len(unseen):.0f}",
        "Records: size / zstd 19": f"{size / best_size:.3f}",
        "Size / zstd 3": f"{size / usual_size:.3f}",
        "Records a second": speed,
        "The same for zstd 3": usual_speed,
        "Model/dictionary, kB": both_ways(model_size / 1000, dictionary_size / 1000),
        "Training/loading, s": f"{training:.1f}/{loading:.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--least", type=int, default=80, help="bytes in a record")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    options, columns = parser.parse_args(), []
    for data in map(Path.read_bytes, options.files):
        columns.append(measure_flushes(data) if "flushes" in options.only else {})
        if "records" in options.only:
            columns[-1] |= measure_records(*split(data, options.least))
    print_head("", *(path.name for path in options.files))
    for title in columns[0]:
        print_row(title, *(column[title] for column in columns))


if __name__ == "__main__":
    main()
