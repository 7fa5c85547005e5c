"""Repeats across blocks."""

import io
import itertools
import random
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import fuzz
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import join, noise, split
from zlib_ng.zlib_ng import crc32

import mixcode
from mixcode import Loss
from mixcode.container.pipeline import history

BLOCK = 20_000
A, B, C = (noise(BLOCK, seed) for seed in range(3))
DATA = A + B + C + B[5000:15_000] + noise(2000, 9) + A[:8000] + C + b"end"


def compress(data, **options):
    model = mixcode.models.FileModel(1)
    model.block_size = BLOCK
    return mixcode.compress(data, model=model, **options)


class Pipe:
    def __init__(self, data):
        self.read = io.BytesIO(data).read


@pytest.mark.parametrize("level", [0, 1])
def test_a_level_finds_a_repeat_in_another_block(level):
    data = noise(17 << 20) * 2
    blob = mixcode.compress(data, level)
    assert len(blob) < len(data) // 2 + 1000
    assert mixcode.decompress(blob) == data


def test_every_reader_gives_the_same():
    blob = compress(DATA, threads=1)
    assert len(blob) < 3 * BLOCK + 2400
    with ThreadPoolExecutor(2) as pool:
        assert blob == compress(DATA, threads=3) == compress(DATA, executor=pool)
        assert mixcode.decompress(blob + blob, executor=pool) == DATA * 2
    assert mixcode.open(Pipe(blob)).read() == b"".join(mixcode.recover(blob)) == DATA
    decompressor = mixcode.Decompressor()
    pieces = (decompressor.decompress(blob[at : at + 999]) for at in range(0, len(blob), 999))
    assert b"".join(pieces) == DATA


def test_a_seek_decodes_only_its_block_and_the_sources_of_that():
    blocks = split(compress(DATA))
    blocks[2] = blocks[2][0], bytes(len(blocks[2][1]))
    with mixcode.open(io.BytesIO(mixcode.compress(b"before") + join(blocks))) as file:
        file.seek(6 + 3 * BLOCK)
        assert file.read(BLOCK - 1) == DATA[3 * BLOCK : 4 * BLOCK - 1]
        with pytest.raises(mixcode.DamagedError):
            file.read()


def test_a_seek_reaches_a_source_in_a_run():
    pieces = [b"first", noise(300_000), b"line", noise(300_000, 1), noise(300_000) * 60]
    compressor = mixcode.Compressor(1)
    blob = b"".join(compressor.compress(piece) + compressor.flush(end=False) for piece in pieces)
    blob += compressor.flush()
    assert len(blob) < 610_000
    with mixcode.open(io.BytesIO(blob)) as file:
        file.seek(-1000, io.SEEK_END)
        assert file.read() == pieces[-1][-1000:]


def test_recovery_names_what_a_lost_block_takes_with_it():
    blob = bytearray(compress(DATA))
    blob[BLOCK + 999] ^= 1
    assert list(mixcode.recover(bytes(blob))) == [
        A,
        Loss(BLOCK, 2 * BLOCK),
        C,
        Loss(3 * BLOCK, 3 * BLOCK + 10_000),
        DATA[3 * BLOCK + 10_000 : 4 * BLOCK],
        C,
        b"end",
    ]


def test_appending_after_copies(tmp_path):
    (path := tmp_path / "a.mix").write_bytes(compress(A + A))
    with mixcode.open(path, "ab") as file:
        file.write(b"more")
    assert mixcode.decompress(path.read_bytes()) == A + A + b"more"


@pytest.mark.parametrize("source", [bytes, Pipe])
def test_rows_of_a_npy_file_with_copies(source):
    file = io.BytesIO()
    np.save(file, array := np.frombuffer(A * 6, np.uint8))
    model = mixcode.models.FileModel(1)
    model.block_size = BLOCK + 1000
    blob = mixcode.compress(file.getvalue(), model=model)
    assert len(blob) < 3 * BLOCK
    for rows in slice(-9000, None), slice(50_000, 70_000):
        assert np.array_equal(mixcode.decompress_array(source(blob), rows=rows), array[rows])


def test_both_sides_forget_at_the_same_reach(monkeypatch):
    monkeypatch.setattr(history, "REACH", 2 * BLOCK)
    near, far = A + B + A, A + B + C + A
    assert len(compress(near)) < 2.1 * BLOCK < 4 * BLOCK < len(compress(far))
    assert [mixcode.decompress(compress(data)) for data in (near, far)] == [near, far]


@pytest.fixture
def spooled(monkeypatch, tmp_path):
    """Short of memory, with temporary files that stay to be looked at."""
    monkeypatch.setattr(history, "memory_budget", lambda: 2 * BLOCK)
    names = (tmp_path / str(number) for number in itertools.count())
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: open(next(names), "w+b", **how))  # noqa: SIM115
    return lambda: b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_a_reader_short_of_memory_puts_nothing_readable_on_disk(request):
    blob = compress(data := DATA + bytes(BLOCK) + A)
    on_disk = request.getfixturevalue("spooled")
    assert mixcode.open(Pipe(blob)).read() == b"".join(mixcode.recover(blob)) == data
    written = on_disk()
    assert len(written) > 4 * BLOCK
    assert not any(part[at : at + 8] in written for part in (B, C) for at in range(0, BLOCK, 999))


def test_a_writer_short_of_memory_forgets(spooled):
    near, far = A + A + B, A + B + C + A
    assert len(compress(near)) < 2.1 * BLOCK < 4 * BLOCK < len(compress(far))
    assert spooled() == b""


def test_an_error_in_the_temporary_folder_names_it(monkeypatch, tmp_path):
    blob = compress(DATA)
    monkeypatch.setattr(history, "memory_budget", lambda: 2 * BLOCK)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(OSError, match="temporary folder") as caught:
        mixcode.decompress(blob)
    assert caught.value.filename == str(tmp_path / "absent")


def test_the_history_of_a_flushed_stream_keeps_to_the_memory_limit():
    compressor, pieces = mixcode.Compressor(0), [noise(1 << 20, seed) for seed in range(40)]
    blob = b"".join(compressor.compress(p) + compressor.flush(end=False) for p in pieces * 2)
    blob += compressor.flush()
    assert len(blob) < 41 << 20
    tracemalloc.start()
    with mixcode.open(Pipe(blob), memory_limit=24 << 20) as file:
        assert all(file.read(1 << 20) == piece for piece in pieces * 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 << 20


def test_level_0_charges_a_reader_only_for_reading():
    blob = mixcode.compress(data := bytes(1 << 24), 0)
    assert mixcode.decompress(blob, memory_limit=150 << 20) == data
    with pytest.raises(mixcode.LimitError):
        mixcode.compress(data, 0, memory_limit=150 << 20)


def test_damage_to_independent_blocks_costs_only_one():
    blob = bytearray(compress(DATA, independent=True))
    blob[BLOCK + 999] ^= 1
    pieces = list(mixcode.recover(bytes(blob)))
    assert pieces[:2] == [A, Loss(BLOCK, 2 * BLOCK)] and b"".join(pieces[2:]) == DATA[2 * BLOCK :]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, BLOCK), st.integers(0, BLOCK))))
def test_any_patchwork_comes_back(patches):
    data = A + B + b"".join([A, B, bytes(BLOCK)][n][at:][:size] for n, at, size in patches[:9])
    blob = compress(data)
    assert mixcode.decompress(blob) == data
    assert len(blob) < 2 * BLOCK + 1100 * (len(patches) + 1)


def test_a_false_list_behind_a_good_checksum_is_refused():
    blocks, chance, outcomes = split(compress(DATA)), random.Random(0), set()
    header, payload = blocks[3]
    for _ in range(300):
        listed = fuzz.scramble(payload[4 : header.list_size], chance) + chance.randbytes(20)
        forged = crc32(listed).to_bytes(4, "little") + listed + payload[header.list_size :]
        copying = replace(header.copying, list_size=4 + len(listed))
        block = replace(header, copying=copying, payload_size=len(forged)), forged
        try:
            assert mixcode.decompress(join([*blocks[:3], block, *blocks[4:]])) == DATA
        except mixcode.DamagedError as error:
            outcomes.add(str(error).partition("60000:80000 ")[2][:15])
    assert {"has no list of ", "copies from a b"} <= outcomes
