"""Writers that fail or fork, what is saved of their files, and the reader's limits."""

import io
import os
import subprocess
import sys
import tempfile
from decimal import Decimal

import pyarrow as pa
import pytest
from table_samples import run

import mixcode
from mixcode.cli.recovering import recover
from mixcode.container.format.header import MAGIC
from mixcode.container.pipeline.reader import Reader
from mixcode.tables import batches, blocks, writing

TABLE = pa.table({"x": range(1000)})
START = """
import os, sys, threading, mixcode, pyarrow as pa
table = pa.table({"x": range(1000)})
def opened(rows=1000):
    writer = mixcode.open_table("t.mix", "w", schema=table.schema, level=0)
    writer.write(table[:rows])
    return writer
def job(error):
    writer = opened()
    raise error
"""


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(batches, "MAX_ROWS", 300)


def script(folder, text):
    subprocess.run([sys.executable, "-c", START + text], cwd=folder, timeout=300, check=False)
    return folder / "t.mix"


def assert_unfinished(source, rows):
    with pytest.raises(mixcode.TruncatedError, match=rf"rows=slice\({rows}\)"):
        mixcode.decompress_table(source)
    assert mixcode.decompress_table(source, rows=slice(rows)).equals(TABLE[:rows])


@pytest.mark.parametrize(
    "text",
    [
        "writer = opened(); raise KeyboardInterrupt",
        "job(ValueError)",
        "job(SystemExit(1))",
        "threading.Thread(target=job, args=[ValueError]).start()",
        "try: job(ValueError)\nexcept ValueError as error: pass",
        "with opened(): raise KeyboardInterrupt",
    ],
)
def test_an_exception_leaves_all_rows_and_no_end(tmp_path, text):
    assert_unfinished(script(tmp_path, text), 1000)


@pytest.mark.parametrize(
    "text",
    [
        "writer = opened()\ntry: 1 / 0\nexcept ZeroDivisionError: sys.exit()",
        "sys.last_value = ValueError(); threading.Thread(target=opened).start()",
        *(
            f"writer = opened(400)\nif not os.fork(): {child}\nos.wait(); writer.write(table[400:])"
            for child in ("sys.exit()", "del writer; sys.exit()", "1 / 0")
        ),
        "with opened() as writer:\n if not os.fork(): sys.exit()\n os.wait()",
        "with opened() as writer:\n if os.fork(): os.wait()",
    ],
)
def test_neglect_and_forks_leave_a_whole_table(tmp_path, text):
    assert mixcode.decompress_table(script(tmp_path, text)).equals(TABLE)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_within_a_write_loses_no_earlier_rows(monkeypatch, threads):
    def interrupted(rows, flats, level, *bounds):
        if level and flats[0][0].as_py() == 300:
            raise KeyboardInterrupt
        return blocks.encode_rows(rows, flats, 0)

    monkeypatch.setattr(writing, "encode_rows", interrupted)
    file, accepted = io.BytesIO(), 0
    writer = mixcode.open_table(file, "w", schema=TABLE.schema, threads=threads)
    with pytest.raises(KeyboardInterrupt):
        for batch in TABLE.to_batches(100):
            writer.write(batch)
            accepted += 100
        writer.close()
    assert accepted >= 600
    assert_unfinished(file.getvalue(), accepted)


def test_rows_that_depend_on_the_missing_end_are_refused():
    blob = mixcode.compress_table(TABLE, 0)
    cut = blob[: blob.rindex(MAGIC) - 1]
    for rows in slice(None), slice(901), slice(-1, None), slice(-1), slice(None, 5, -1):
        with pytest.raises(mixcode.TruncatedError):
            mixcode.decompress_table(cut, rows=rows)
    found = mixcode.decompress_table(cut, rows=slice(899, None, -400))
    assert found["x"].to_pylist() == [899, 499, 99]


def recovered(path, blob):
    path.write_bytes(blob)
    output, warnings = io.BytesIO(), []
    with path.open("rb") as file:
        recover(file, output, None, Reader(None, 1, None, None, None), warnings.append)
    return pa.ipc.open_stream(output.getvalue()).read_all()["x"].to_pylist(), warnings


def test_recovery_costs_one_block_for_any_flipped_byte(tmp_path):
    blob, path = mixcode.compress_table(TABLE, 0), tmp_path / "t"
    starts = [n for n in range(len(blob)) if blob.startswith(MAGIC, n)]
    assert recovered(path, blob) == (list(range(1000)), [])
    assert recovered(path, blob * 2) == (list(range(1000)) * 2, [])
    for place in range(len(blob)):
        block = sum(start <= place for start in starts) - 2
        damaged = blob[:place] + bytes([blob[place] ^ 0x90]) + blob[place + 1 :]
        if block < 0:
            try:  # some bits of a payload decide nothing
                assert recovered(path, damaged) == (list(range(1000)), [])
            except mixcode.DamagedError as error:
                assert "schema is lost" in str(error)
            continue
        rows, warnings = recovered(path, damaged)
        assert rows == [n for n in range(1000) if n // 300 != block] and len(warnings) == 1
        if block:
            assert recovered(path, blob[:place])[0] == list(range(1000))[: 300 * block]


def test_the_command_recovers_an_unfinished_table(tmp_path):
    blob = mixcode.compress_table(TABLE, 0)
    result = run(tmp_path, "--recover", "-o", "t.arrow", input=blob[: blob.rindex(MAGIC)])
    assert result.returncode == 2 and b"unfinished" in result.stderr
    assert pa.ipc.open_file(tmp_path / "t.arrow").read_all().equals(TABLE)


def test_recovery_keeps_a_pipe_off_the_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    reading, sending = os.pipe()
    os.write(sending, mixcode.compress(b"secret", 0))
    os.close(sending)
    with open(reading, "rb") as file:
        recover(file, output := io.BytesIO(), None, Reader(None, 1, None, None, None), print)
    assert output.getvalue() == b"secret"


WIDE = pa.binary(10_000)


@pytest.mark.parametrize(
    "columns",
    [
        [pa.nulls(300, WIDE)],
        [pa.array([bytes(10_000)] + [None] * 299, WIDE)],
        [pa.array([[None] * 300], pa.list_(WIDE))],
        [pa.nulls(300, pa.struct({"a": WIDE}))],
        [pa.nulls(30, pa.list_(WIDE, 10))],
        [pa.DictionaryArray.from_arrays([0], pa.nulls(300, WIDE))],
        [pa.array([Decimal(1)] * 300, pa.decimal256(50, 0))],
        [pa.nulls(300, pa.month_day_nano_interval())],
        [pa.array([""] * 300, pa.string_view())],
        [pa.array([[]] * 300, pa.large_list_view(pa.int8()))],
        [pa.nulls(300, WIDE), pa.array(["a" * 10_000] * 300)],
    ],
    ids=lambda columns: str(columns[-1].type),
)
def test_max_output_counts_what_arrow_holds(columns):
    table = pa.table(columns, list("ab")[: len(columns)])
    blob = mixcode.compress_table(table, 0)
    size = mixcode.decompress_table(blob).nbytes
    with pytest.raises(mixcode.LimitError, match="max_output"):
        mixcode.decompress_table(blob, max_output=size - 1)
    assert mixcode.decompress_table(blob, max_output=size + 9000).equals(table)


def test_wide_nulls_are_refused_before_they_are_made(monkeypatch):
    table = pa.table({"a": pa.nulls(300, pa.binary(100_000)), "b": range(300)})
    blob = mixcode.compress_table(table, 0)
    assert mixcode.decompress_table(blob, ["b"], max_output=20_000).num_rows == 300
    monkeypatch.setattr(blocks, "DEFAULT_MEMORY_LIMIT", 20 << 20)
    with pytest.raises(mixcode.LimitError):
        mixcode.compress_table(table, 0)
    monkeypatch.delattr(pa, "nulls")
    for limit in {"max_output": 20_000}, {"memory_limit": 20 << 20}:
        with pytest.raises(mixcode.LimitError, match=next(iter(limit))):
            mixcode.decompress_table(blob, **limit)
