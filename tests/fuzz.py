"""Feeds the readers files that are damaged behind recomputed header checksums.

    NUMBA_BOUNDSCHECK=1 python tests/fuzz.py --seconds 3600 [--seed N] [SAMPLE ...]

A finding is an error that is not mixcode's, a fault inside a decoder (such as an index out of
bounds), or a slow run. Its input is saved, as is the last one tried, in case of a crash or a hang.
"""

import argparse
import faulthandler
import io
import random
import sys
import time
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from goldens import FOLDER, GOLDEN, SUPPLIED
from samples import PLUG_INS, SAMPLES, restore
from toys import join, split

import mixcode
from mixcode.container.format.header import seal
from mixcode.container.format.records import Record
from mixcode.container.format.wire import pack_string, read_string
from mixcode.errors import MixcodeError
from mixcode.tables.index import pack_index

LIMITS = {"memory_limit": 1 << 29, "max_output": 1 << 17, "threads": 1}
SLOW_SECONDS = 5
HANG_SECONDS = 300  # beyond any compilation
NUMBERS = [0, 1, 2, 3, -1, 255, 256, 65_536, 2**31, 2**32, 2**63, -(2**63), 2**100]
REALS = [0.0, -0.0, 0.5, 1.0, -1.0, 5e-324, 1e-300, 1e308, float("inf"), float("nan")]
DTYPES = ["?", "i1", "u1", ">i2", "u4", "i8", "u8", "f2", "f4", ">f8", "c8", "M8[s]", "S3", "u1,f4"]


def scramble(data, chance):
    data = bytearray(data)
    # Models send their settings first, so the start gets as much attention as all the rest.
    place = chance.randint(0, min(len(data), chance.choice([12, len(data)])))
    stop = place + chance.choice([1, 1, 2, 8, len(data)])
    match chance.randrange(6):
        case 0 | 1 if place < len(data):
            data[place] ^= 1 << chance.randrange(8)
        case 2:
            data[place:stop] = chance.choice([b"\0", b"\xff"]) * (stop - place)
        case 3:
            del data[place:stop]
        case 4:
            data[place:place] = chance.randbytes(stop - place)
        case _:
            data[place:stop] = chance.randbytes(stop - place)
    return bytes(data)


def with_payload(header, payload, chance):
    payload = scramble(payload, chance)
    # With bits to spare, a decoder goes on past the point where it would have run out.
    payload += chance.choice([b"", bytes(4000), b"\xff" * 4000, chance.randbytes(4000)])
    size = header.size if header.record else len(payload)
    if header.payload_checksum is not None and chance.random() < 0.8:  # or no model would see it
        header = replace(header, payload_checksum=zlib.crc32(payload))
    return join([(replace(header, size=size, payload_size=len(payload)), payload)])


def with_fields(header, payload, chance):
    fields = read_string(io.BytesIO(join([(header, b"")])[5:]))
    return seal(scramble(fields, chance)) + payload


def with_size(header, payload, chance):
    if not header.layout:
        size = chance.choice([1, 2, header.size + 1, chance.randrange(4 * header.size + 1)])
        return with_payload(replace(header, size=size), payload, chance)
    shape = tuple(chance.choice([1, 2, 3, 7, 40]) for _ in range(chance.randrange(5)))
    layout = replace(header.layout, shape=shape)
    return with_payload(replace(header, layout=layout), payload, chance)


def with_dtype(header, payload, chance):
    layout = header.layout and replace(header.layout, dtype=np.dtype(chance.choice(DTYPES)))
    return with_payload(
        replace(header, layout=layout, bits=not (layout or header.bits)), payload, chance
    )


def with_settings(header, payload, chance):
    record = header.record and vary(header.record, chance)
    return join([(replace(header, record=record), payload)])


def vary(value, chance):
    """A value that is wrong in one place."""
    if isinstance(value, Record) and value.settings:
        key = chance.choice(list(value.settings))
        return replace(value, settings={**value.settings, key: vary(value.settings[key], chance)})
    if isinstance(value, Record):
        return replace(value, name=chance.choice(["file", "bytes", "array", "mixture"]))
    if isinstance(value, list | np.ndarray) and len(value) and chance.random() < 0.7:
        items = value.tolist() if isinstance(value, np.ndarray) else list(value)
        place = chance.randrange(len(items))
        items[place] = vary(items[place], chance)
        return items
    return chance.choice([*NUMBERS, *REALS, None, True, "", [], [0.5], np.ones((2, 2))])


def with_column(blob, chance):
    """A table's file, with one leaf changed behind its checksums."""
    blocks, reader = split(blob), mixcode.open_table(blob)
    header, payload = blocks[1]
    entries, base, bounds = next(reader.blocks()).index()
    messages = [payload[base + entry.start :][: entry.size] for entry in entries]
    leaf, other = chance.randrange(len(entries)), chance.randrange(len(entries))
    messages[leaf] = scramble(messages[leaf], chance) + chance.choice([b"", chance.randbytes(999)])
    match chance.randrange(8):
        case 0:
            messages[leaf], entries[leaf] = messages[other], entries[other]
        case 1:
            entries[leaf] = entries[leaf]._replace(parents=[other] * 4)
        case 2:
            entries[leaf] = entries[leaf]._replace(length=chance.choice([0, 1, 299]))
    entries[leaf] = entries[leaf]._replace(
        size=len(messages[leaf]), checksum=zlib.crc32(messages[leaf])
    )
    index = pack_index(entries, header.rows) + (bounds and scramble(bounds, chance))
    payload = b"".join([pack_string(index), *messages])
    header = replace(header, checksum=zlib.crc32(index), payload_size=len(payload))
    return join([blocks[0], (header, payload), (replace(blocks[2][0], link=header.next_link), b"")])


def read_table(blob, **limits):
    limits |= {"max_output": 1 << 24}
    mixcode.decompress_table(blob, [], filter=pc.field(0).is_null(), **limits)  # reads all bounds
    table = mixcode.decompress_table(blob, **limits)
    for column in table.columns:
        column.validate()


# Each changed type of setting or symbol costs a compilation, which the tests cannot afford.
QUICK_MUTATIONS = (with_payload, with_payload, with_size)
ALL_MUTATIONS = (*QUICK_MUTATIONS, with_payload, with_fields, with_dtype, with_settings)


def read_in_pieces(blob, **limits):
    decompressor = mixcode.Decompressor(**limits)
    for start in range(0, len(blob), 37):
        decompressor.decompress(blob[start : start + 37])


def read_after_a_seek(blob, **limits):
    with mixcode.open(io.BytesIO(blob), **limits) as file:
        file.seek(-1, io.SEEK_END)
        file.read()


def recover(blob, **limits):
    list(mixcode.recover(blob, **limits))


def read_rows(blob, **limits):
    mixcode.decompress_array(io.BytesIO(blob), rows=slice(None, None, -3), **limits)


READERS = (*[restore] * 11, read_rows, read_in_pieces, read_after_a_seek, recover)


def outcome(read, blob):
    """The name of what happened. A finding is raised."""
    try:
        read(blob, **LIMITS)
    except MixcodeError as error:
        cause = error.__cause__
        if "does not decode" in str(error) and not isinstance(cause, MixcodeError):
            raise AssertionError(f"a decoder raised {cause!r}") from cause
        return type(error).__name__
    return "accepted"


def intact_files(name, counts):
    if sample := (SAMPLES | PLUG_INS).get(name):
        return [sample.compress(count) for count in counts]
    return [path.read_bytes() for path in sorted(FOLDER.glob(f"*/{name}.mix"))]


def supplying(name):
    def restore_with_model(blob, **limits):
        restore(blob, **(SUPPLIED | PLUG_INS)[name].options, **limits)

    return restore_with_model


def cases(names, seed, mutations, counts=(300,)):
    """Endless (sample's name, reader, damaged file)."""
    chance = random.Random(seed)
    files = [(name, split(blob)) for name in names for blob in intact_files(name, counts)]
    while True:
        name, blocks = chance.choice(files)
        if blocks[0][0].rows is not None:
            start = chance.choice([n for n, (header, _) in enumerate(blocks) if not header.offset])
            yield name, read_table, with_column(join(blocks[start:]), chance)
            continue
        # Of blocks that need each other, one is changed, and the others stay around it.
        first = blocks[0][0]
        blocks = blocks if first.masking or first.kept or first.carried == 0 else blocks[:1]
        place = chance.randrange(len(blocks)) if blocks[1:] else 0
        read = supplying(name) if name in SUPPLIED | PLUG_INS else chance.choice(READERS)
        changed = chance.choice(mutations)(*blocks[place], chance)
        yield name, read, join(blocks[:place]) + changed + join(blocks[place + 1 :])


def seconds_for(read, blob):
    began = time.process_time()
    result = outcome(read, blob)
    return time.process_time() - began, result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="SAMPLE", default=[*GOLDEN, *PLUG_INS])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="change only payloads and sizes")
    parser.add_argument("--findings", type=Path, default=Path("build/fuzz"))
    options = parser.parse_args()
    options.findings.mkdir(parents=True, exist_ok=True)
    faulthandler.enable()
    mutations = QUICK_MUTATIONS if options.quick else ALL_MUTATIONS
    outcomes, findings, deadline = Counter(), Counter(), None
    for name, read, blob in cases(options.names, options.seed, mutations, (40, 300, 5000)):
        deadline = deadline or time.monotonic() + options.seconds
        (options.findings / "last.mix").write_bytes(blob)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            seconds, result = seconds_for(read, blob)
            if seconds > SLOW_SECONDS and seconds_for(read, blob)[0] > SLOW_SECONDS:  # now compiled
                raise TimeoutError(f"took over {SLOW_SECONDS} s")
            outcomes[result] += 1
        except Exception as error:
            findings[kind := f"{name}: {error!r:.200}"] += 1
            if findings[kind] == 1:
                (path := options.findings / f"{len(findings)}.mix").write_bytes(blob)
                print(f"{path} with {read.__name__}: {kind}", flush=True)
        if time.monotonic() > deadline:
            break
    print(f"{outcomes.total() + findings.total():,} files, {findings.total():,} findings")
    print(dict(outcomes.most_common()))
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
