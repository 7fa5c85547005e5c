import lzma
import os
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import byte_samples as samples
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import ByteModel

SIZE = 100_000


def size_of(data, level=6):
    """Of a stream that was decoded again."""
    bits = mixcode.encode(np.frombuffer(data, np.uint8), ByteModel(level))
    assert mixcode.decode(bits, ByteModel(), len(data)).tobytes() == data
    return bits.nbytes


stretches = st.one_of(
    st.binary(max_size=300),
    st.builds(samples.noise, st.integers(0, 5000), st.integers(0, 2)),
    st.builds(samples.prose, st.integers(0, 5000), st.integers(0, 2)),
    st.builds(samples.machine_code, st.integers(1, 3000)),
    st.builds(bytes.__mul__, st.binary(max_size=5), st.integers(0, 3000)),
)


@given(st.lists(stretches, max_size=6).map(b"".join), st.integers(1, 9))
def test_any_bytes_come_back_and_hardly_grow(data, level):
    assert size_of(data, level) <= 1.05 * len(data) + 40


def test_each_level_is_smaller_than_the_last():
    data = samples.prose(SIZE) + samples.table(SIZE) + samples.markup(SIZE)
    sizes = [size_of(data, level) for level in (1, 3, 6, 9)]
    assert sizes == sorted(set(sizes), reverse=True)
    assert sizes[0] < len(lzma.compress(data))


@pytest.mark.parametrize(
    ("kind", "ceilings"),
    [
        (samples.prose, (16300, 15200, 15200)),
        (samples.markup, (7700, 6700, 5100)),
        (samples.table, (12400, 7500, 6700)),
        (samples.genes, (25700, 25700, 25600)),
        (samples.records, (6800, 3800, 3500)),
        (samples.sound, (32900, 30500, 30100)),
        (samples.machine_code, (12700, 12300, 12400)),
    ],
)
def test_size_ceilings(kind, ceilings):
    """A mixer that learns nothing still makes the round trip."""
    for level, ceiling in zip((1, 6, 9), ceilings, strict=True):
        assert size_of(kind(SIZE), level) <= ceiling


def test_an_archive_costs_about_the_sum_of_its_members():
    members = [kind(4 * SIZE) for kind in (samples.prose, samples.noise, samples.records)]
    assert size_of(b"".join(members)) < 1.02 * sum(map(size_of, members))


@pytest.mark.parametrize("level", [1, 6, 9])
def test_compressed_data_grows_by_a_few_bytes(level):
    for data in samples.noise(SIZE + 1), zlib.compress(samples.prose(4 * SIZE)):
        assert size_of(data, level) <= len(data) + 2


def test_a_second_copy_of_compressed_data_is_nearly_free():
    member = samples.noise(SIZE)
    assert size_of(member + samples.noise(777, 1) + member) < SIZE + 777 + 20


@pytest.mark.parametrize("period", [b"\0", b"ab", b"seven..", bytes(range(256))])
def test_long_runs_cost_next_to_nothing(period):
    assert size_of(period * (4_000_000 // len(period))) < 400


def test_input_longer_than_a_part_starts_afresh(monkeypatch):
    data = samples.prose(3000)
    whole = size_of(data * 3)
    monkeypatch.setattr("mixcode.models.bytes.v1.parts.PART_SIZE", len(data))
    assert 2.5 * whole < size_of(data * 3) <= 3 * size_of(data)


def test_the_ledger_books_every_byte_and_the_settings_apart():
    parts = samples.prose(4096), samples.noise(4096), bytes(9000)
    ledger = mixcode.measure(np.frombuffer(b"".join(parts), np.uint8), ByteModel())
    assert 0 < ledger.parts["settings"] < 600
    assert ledger.symbol_bits.sum() == pytest.approx(ledger.parts["data"])
    assert 0 < ledger.symbol_bits[:4096].mean() < 5
    assert ledger.symbol_bits[4096:8192].mean() == 8
    assert not ledger.symbol_bits[-3000:].any()


@pytest.mark.parametrize("level", [0, 10, 6.0, "6", True, None])
def test_a_level_outside_1_to_9_is_refused(level):
    with pytest.raises(mixcode.ArgumentError, match="from 1 to 9"):
        ByteModel(level)


@pytest.mark.parametrize(("level", "limit"), [(6, 200e6), (9, 900e6)])
def test_memory_of_a_full_block_is_bounded(level, limit):
    assert ByteModel(level).memory(ByteModel(level).block_size) < limit


@pytest.mark.parametrize("size", [100, 100_000])
def test_stated_memory_covers_what_is_allocated(size):
    data = np.frombuffer(samples.archive(size), np.uint8)
    mixcode.encode(data[:5000], ByteModel(9))
    mixcode.encode(data, ByteModel(9))
    tracemalloc.start()
    mixcode.encode(data, ByteModel(9))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ByteModel(9).memory(len(data))


def test_the_decoder_keeps_to_its_memory_limit():
    bits = mixcode.encode(np.frombuffer(samples.prose(SIZE), np.uint8), ByteModel(9))
    with pytest.raises(mixcode.LimitError):
        mixcode.decode(bits, ByteModel(), SIZE, memory_limit=4 * SIZE)


def test_damage_gives_a_named_error_or_wrong_bytes():
    data = np.frombuffer(samples.archive(600), np.uint8)
    bits, errors = mixcode.encode(data, ByteModel(9)), set()
    for place in [*range(200), *range(200, len(bits) - 64, 199)]:
        damaged = bits.copy()
        damaged.invert(place)
        try:
            mixcode.decode(damaged, ByteModel(), len(data))
        except mixcode.FormatError as error:
            errors.add(type(error))
    assert errors == {mixcode.DamagedError, mixcode.TruncatedError}


def test_a_cpu_without_extensions_writes_the_same_bytes():
    script = (
        "import sys, byte_samples, mixcode.models, numpy\n"
        "data = numpy.frombuffer(byte_samples.archive(70_000), numpy.uint8)\n"
        "sys.stdout.buffer.write(mixcode.encode(data, mixcode.models.ByteModel(9)).tobytes())"
    )
    theirs = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_CPU_NAME": "generic"},
        cwd=Path(samples.__file__).parent,
        capture_output=True,
        check=True,
    )
    data = np.frombuffer(samples.archive(70_000), np.uint8)
    assert theirs.stdout == mixcode.encode(data, ByteModel(9)).tobytes()
