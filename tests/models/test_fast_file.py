"""Level 0 for bytes."""

import lzma
import os

import byte_samples
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import archive, draws, noise, npy, text, wav

import mixcode
from mixcode.models import FastFileModel
from mixcode.models.fast_bytes.v1.columns import Dialect, dealt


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
    assert size_of(bytes(1_000_000)) < 400


def test_kinds_are_transformed_apart():
    parts = [byte_samples.prose(200_000), byte_samples.machine_code(200_000), noise(100_000)]
    assert size_of(b"".join(parts)) < 1.03 * sum(map(size_of, parts))


def test_small_programs_are_transformed_by_section():
    apart = sum(map(size_of, byte_samples.sections(1 << 20)))
    assert size_of(byte_samples.programs(1 << 20)) < 1.03 * apart


@pytest.mark.parametrize("size", [255, 256, 257, 16_447, 16_448, 16_449, 32_896, 1_052_672])
def test_sizes_at_the_ends_of_chains(size):
    size_of(draws(size, 3, size).astype(np.uint8).tobytes())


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
