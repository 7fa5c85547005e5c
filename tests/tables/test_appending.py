"""Appending: whole or not at all, and one writer at a time."""

import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from table_samples import counting_blocks, orders, run

import mixcode
from mixcode.tables import appending, batches

TABLE = pa.table({"x": range(900)})


def append(file, table):
    with mixcode.open_table(file, "a", schema=pa.table(table).schema, level=0) as writer:
        writer.write(table)


def test_it_makes_a_file_and_adds_to_it(tmp_path):
    for start in 0, 300, 600:
        append(path := tmp_path / "t.mix", TABLE[start : start + 300])
    assert mixcode.decompress_table(path).equals(TABLE)
    assert mixcode.decompress_table(path, rows=slice(-1, 5, -7)) == TABLE[6:][::-7]
    with counting_blocks() as decoded:
        assert mixcode.decompress_table(path, filter=pc.field("x") > 700).equals(TABLE[701:])
    assert len(decoded) == 1
    assert pa.ipc.open_stream(run(tmp_path, "-dc", "t.mix").stdout).read_all().equals(TABLE)


def test_a_file_of_0_2_is_filtered_and_appended_to():
    old = (Path(__file__).parents[1] / "golden/0.2.0/table-orders-0.mix").read_bytes()
    append(file := io.BytesIO(old), orders(300))
    whole, test = pa.concat_tables([orders(8200), orders(300)]), pc.field("net") < 9
    assert file.getvalue().startswith(old)
    assert mixcode.decompress_table(file.getvalue(), filter=test).equals(whole.filter(test))


def test_joined_files_are_one_table_if_nothing_changes():
    def joined(*tables):
        return mixcode.decompress_table(b"\0".join(mixcode.compress_table(t, 0) for t in tables))

    assert joined(TABLE[:5], TABLE[5:].cast(pa.schema({"x": "int16"})), TABLE[:0]).equals(TABLE)
    for other, cause in ({"x": [0.5]}, "does not fit"), ({"y": [1]}, "has the columns"):
        with pytest.raises(mixcode.ArgumentError, match=cause):
            joined(TABLE, pa.table(other))


class Watched(io.BytesIO):
    """Keeps what it holds after every byte."""

    def __init__(self, start):
        super().__init__(start)
        self.states = []

    def write(self, data):
        written = super().write(data[:1])
        self.states.append(self.getvalue())
        return written


@pytest.mark.parametrize("old", [0, 4])
def test_a_crash_at_any_byte_loses_nothing_and_the_next_append_works(monkeypatch, old):
    monkeypatch.setattr(batches, "MAX_ROWS", 3)
    start = mixcode.compress_table(TABLE[:old], 0) if old else b""
    append(file := Watched(start), TABLE[old:9])
    *crashed, whole = dict.fromkeys(file.states)
    assert mixcode.decompress_table(whole).equals(TABLE[:9]) and len(crashed) >= len(
        whole[len(start) :]
    )
    for state in crashed:
        if state.startswith(b"\x89"):  # or else not even the schema was there
            assert mixcode.decompress_table(state).equals(TABLE[:old])
            assert mixcode.describe(state).rows == old
        append(again := io.BytesIO(state), TABLE[old:9])
        assert again.getvalue() == whole


def test_all_is_on_the_disk_before_it_counts(tmp_path, monkeypatch):
    append(path := tmp_path / "t.mix", TABLE)
    size, synced = path.stat().st_size, []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.read_bytes()[size:]))
    append(path, TABLE)
    added = path.read_bytes()[size:]
    assert synced == [b"\xf6", b"\xf6" + added[1:], added]


def test_what_no_crash_leaves_is_refused_and_kept():
    append(file := Watched(old := mixcode.compress_table(TABLE[:4], 0)), TABLE[:4])
    whole, joined = file.getvalue(), [state + old for state in file.states[:-1:9]]
    cut = [whole[:size] for size in range(1, len(whole), 5) if size != len(old)]
    for blob in [*cut, *joined, b"\xf6MIX" + old, b"x,y\n", mixcode.compress(b"a", 0)]:
        for source in blob, SimpleNamespace(read=io.BytesIO(blob).read):
            with pytest.raises(mixcode.MixcodeError):
                mixcode.decompress_table(source)
        with pytest.raises(mixcode.MixcodeError, match="cannot append"):
            append(file := io.BytesIO(blob), TABLE)
        assert file.getvalue() == blob


def test_no_flipped_bit_hides_an_append():
    append(file := io.BytesIO(old := mixcode.compress_table(TABLE[:4], 0)), TABLE[4:6])
    for bit in range(8 * len(old), 8 * len(old) + 8 * 20):  # of its first header
        damaged = bytearray(file.getvalue())
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(mixcode.MixcodeError):
            mixcode.decompress_table(damaged)


def test_an_error_or_another_schema_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "MAX_ROWS", 100)
    append(path := tmp_path / "t.mix", TABLE)
    before = path.read_bytes()
    with pytest.raises(KeyError), mixcode.open_table(path, "a", schema=TABLE.schema) as writer:
        writer.write(TABLE)
        assert mixcode.decompress_table(path).equals(TABLE)
        raise KeyError
    for other in {"x": [0.5]}, {"y": [1]}, {"x": [1], "y": [1]}:
        with pytest.raises(mixcode.ArgumentError, match="x: int64"):
            append(path, pa.table(other))
    for mode in "ab", "a+b":
        with open(path, mode) as file, pytest.raises(mixcode.ArgumentError, match=r"r\+b"):
            append(file, TABLE)
    assert path.read_bytes() == before


@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_living_writer_keeps_appenders_away(tmp_path, mode):
    with mixcode.open_table(path := tmp_path / "t", mode, schema=TABLE.schema, level=0) as writer:
        writer.write(TABLE[:5])
        with pytest.raises(mixcode.ArgumentError, match="another writer"):
            append(path, TABLE)
    append(path, TABLE[5:])
    assert mixcode.decompress_table(path).equals(TABLE)


@pytest.mark.parametrize("order", [1, -1])
def test_without_locks_one_of_two_appenders_fails(tmp_path, monkeypatch, order):
    monkeypatch.setattr(appending, "hold", lambda *_, **__: True)
    append(path := tmp_path / "t.mix", TABLE[:5])
    writers = [mixcode.open_table(path, "a", schema=TABLE.schema, level=0) for _ in range(2)]
    first, second = writers[::order]
    first.write(TABLE[5:])
    first.close()
    with pytest.raises(mixcode.ArgumentError, match="another writer"), second:
        second.write(TABLE)
    assert mixcode.decompress_table(path).equals(TABLE)


RACE = """
import itertools, os, signal, mixcode, pyarrow as pa
def opened(number):
    while True:
        try: writer = mixcode.open_table("t", "a", schema=pa.schema({"x": "int64"}), level=0)
        except mixcode.ArgumentError: continue
        writer.write(pa.table({"x": [number] * 9}))
        return writer
with opened(0):
    if not os.fork(): raise SystemExit
    os.wait()
for child in 1, 2, 3:
    if not os.fork():
        for _ in range(20): opened(child).close()
        writer = opened(-1)
        os.kill(os.getpid(), signal.SIGKILL)
for _ in range(100): assert len(mixcode.decompress_table("t", threads=1)) % 9 == 0
for _ in range(3): os.wait()
opened(4).close()
"""


def test_processes_race_and_are_killed(tmp_path):
    subprocess.run([sys.executable, "-c", RACE], cwd=tmp_path, timeout=300, check=True)
    found = sorted(mixcode.decompress_table(tmp_path / "t")["x"].to_pylist())
    assert found == sorted([0, 4] * 9 + [1, 2, 3] * 180)


def test_no_pandas_index_is_lost():
    frame, file = pd.DataFrame({"x": range(9)}), io.BytesIO()
    for part in frame[:3], frame[3:6], frame[6:].reset_index(drop=True):
        append(file, part)
    assert mixcode.decompress_table(file.getvalue()).to_pandas().equals(frame)
    with pytest.raises(mixcode.ArgumentError, match="preserve_index"):
        append(file, frame[4:])
    with pytest.raises(mixcode.ArgumentError, match="index"):
        append(io.BytesIO(mixcode.compress_table(frame[4:])), frame)


def test_closing_tells_of_rows_that_a_failed_write_has_cost():
    append(file := io.BytesIO(), old := pa.table({"x": pa.array([0], "int8")}))
    writer = mixcode.open_table(file, "a", schema=old.schema)
    writer.write(pa.table({"x": [1, 2]}))
    with pytest.raises(mixcode.ArgumentError, match="does not fit"):
        writer.write(pa.table({"x": pa.chunked_array([[3], [999]])}))
    with pytest.raises(mixcode.ArgumentError, match="no rows at all"):
        writer.close()
    assert mixcode.decompress_table(file.getvalue()).equals(old)
