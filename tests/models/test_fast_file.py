"""Level 0 for bytes."""

import lzma
import os
import zlib

import byte_samples
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import archive, draws, noise, npy, text, wav
from toys import split

import mixcode
from mixcode.models import FastFileModel
from mixcode.models.fast_bytes.planning.planner import WayPlanner
from mixcode.models.fast_bytes.v1.columns import Dialect, dealt
from mixcode.models.fast_bytes.v2.code import code_matches
from mixcode.models.file.fast import FastFileModelV1


class Matched:
    dtype, alphabet = np.uint8, 256

    def code(self, channel, symbols):
        code_matches(channel, symbols, None if channel.reading else WayPlanner())


def size_of(data):
    blob = mixcode.compress(data, 0)
    assert mixcode.decompress(blob) == data
    return len(blob)


@pytest.mark.parametrize("kind", ["prose", "markup", "table", "genes", "records", "machine_code"])
def test_it_is_about_as_small_as_xz(kind):
    data = getattr(byte_samples, kind)(300_000)
    assert size_of(data) < 1.05 * len(lzma.compress(data))


@pytest.mark.parametrize("make", [npy, wav])
def test_samples_go_to_the_array_code(make):
    data = make(50_000)
    assert size_of(data) < 0.85 * len(lzma.compress(data))


def test_independent_columns_are_transformed_apart():
    data = byte_samples.series(300_000)
    assert size_of(data) < 0.85 * len(lzma.compress(data))


@given(st.lists(st.sampled_from([b",", b"\n", b'"', b"\0", b"a" * 31, b"b"])), st.integers(1, 4))
def test_any_lines_are_dealt_and_gathered(pieces, count):
    data = np.frombuffer(b"".join(pieces), np.uint8)
    for delimiter in b',\n"\0':
        dealt(data, Dialect(delimiter, count)).gather(gathered := np.zeros_like(data))
        assert np.array_equal(gathered, data)


def test_noise_is_stored_and_its_repeats_are_copied():
    assert size_of(noise(100_000)) <= 100_020
    assert size_of(noise(100_000) * 3) < 100_100
    assert size_of(bytes(1_000_000)) < 50


def lines(pattern, count):
    return "".join(pattern.format(number) for number in range(count)).encode()


# Each limit is below the size of `zstd -3`.
@pytest.mark.parametrize(
    ("pattern", "count", "most"),
    [
        ("{}\n", 100_000, 25_000),
        ("INSERT INTO t VALUES ({0}, 'user{0}', 'user{0}@example.com');\n", 30_000, 35_000),
        ("/data/images/frame_{:06}.png\n", 60_000, 8000),
        ("{0},{0}0,x\n", 100_000, 60_000),
    ],
)
def test_counters_are_matched(pattern, count, most):
    assert size_of(lines(pattern, count)) < most


def test_noise_with_short_repeats_is_matched():
    assert size_of(byte_samples.hashes(300_000)) < 0.45 * 300_000
    spotted = np.tile(np.frombuffer(noise(1000), np.uint8), 300)
    spotted[draws(3000, len(spotted), 0)] = 0
    assert size_of(spotted.tobytes()) < 0.04 * len(spotted)


@pytest.mark.parametrize("period", [1000, 20_001])
@pytest.mark.parametrize("spots", [300, 1000, 5000])
@pytest.mark.parametrize("make", [noise, byte_samples.prose])
def test_a_long_period_with_spots_costs_one_period_and_the_spots(make, period, spots):
    data = np.resize(np.frombuffer(make(period), np.uint8), 1_000_000)
    data[draws(spots, len(data), 0)] = draws(spots, 256, 1)
    assert size_of(data.tobytes()) < 1.3 * size_of(make(period)) + 4 * spots + 700


def test_text_that_repeats_or_comes_before_a_period_is_still_sorted():
    noted = b"".join(byte_samples.prose(8000, seed) + noise(300) for seed in range(30))
    spotted = np.resize(np.frombuffer(byte_samples.noise(4000, 1), np.uint8), 600_000)
    spotted[draws(200, len(spotted), 0)] = 0
    assert size_of(noted * 3) < 1.01 * size_of(noted)
    assert size_of(noted + spotted.tobytes()) < 1.02 * size_of(noted) + 10_000


def test_bytes_without_memory_cost_their_entropy():
    data = (draws(300_000, 256, 0) & draws(300_000, 256, 1)).astype(np.uint8)
    assert size_of(data.tobytes()) < 1.015 * 0.8113 * len(data)


def test_sparse_bytes_cost_their_places():
    data = np.zeros(1_000_000, np.uint8)
    data[draws(2000, len(data), 0)] = draws(2000, 256, 1)
    assert size_of(data.tobytes()) < 3.3 * 2000


@pytest.mark.parametrize("size", [200, 600, 5000])
def test_a_small_file_pays_for_no_tables(size):
    for data in byte_samples.markup(size), bytes(size):
        assert size_of(data) < len(zlib.compress(data)) + 25


@given(st.lists(st.tuples(st.binary(min_size=1, max_size=40), st.integers(1, 300)), min_size=1))
def test_any_bytes_are_matched(runs):
    data = b"".join(piece * count for piece, count in runs)
    assert mixcode.decode(mixcode.encode(data, Matched()), Matched(), len(data)).tobytes() == data


def test_a_block_names_the_version_that_reads_it():
    data = lines("{}\n", 3000)
    assert split(mixcode.compress(data, 0))[0][0].record.version == 2
    old = mixcode.encode(data, FastFileModelV1())
    assert mixcode.decode(old, FastFileModel(), len(data)).tobytes() == data
    with pytest.raises(mixcode.DamagedError):
        mixcode.decode(mixcode.encode(data, FastFileModel()), FastFileModelV1(), len(data))


def test_kinds_are_transformed_apart():
    parts = [byte_samples.prose(200_000), byte_samples.machine_code(200_000), noise(100_000)]
    assert size_of(b"".join(parts)) < 1.03 * sum(map(size_of, parts))


def test_small_programs_are_transformed_by_section():
    apart = sum(map(size_of, byte_samples.sections(1 << 20)))
    assert size_of(byte_samples.programs(1 << 20)) < 1.03 * apart


@pytest.mark.parametrize("size", [255, 256, 257, 16_447, 16_448, 16_449, 32_896, 1_052_672])
def test_sizes_at_the_ends_of_chains(size):
    data = draws(size, 3, size).astype(np.uint8).tobytes()
    assert mixcode.decompress(mixcode.compress(data, model=FastFileModelV1())) == data


def test_a_part_of_the_largest_size_is_cut_in_groups():
    data = (draws(1 << 24, 40, 0) == 0).astype(np.uint8).tobytes()
    assert size_of(data) < 0.03 * len(data)


@given(st.lists(st.tuples(st.binary(min_size=1, max_size=40), st.integers(1, 300)), max_size=12))
def test_any_bytes_come_back(runs):
    data = text(300) + b"".join(piece * count for piece, count in runs)
    bits = mixcode.encode(data, FastFileModel())
    assert mixcode.decode(bits, FastFileModel(), len(data)).tobytes() == data


def test_the_ledger_has_both_parts():
    parts = mixcode.measure(archive(100_000), FastFileModel()).parts
    assert 0 < parts["settings"] < parts["data"] / 10


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads as Linux does")
def test_the_suffix_sort_starts_no_threads():
    before = len(os.listdir("/proc/self/task"))
    mixcode.compress(byte_samples.prose(300_000), 0, threads=1)
    assert len(os.listdir("/proc/self/task")) <= before
