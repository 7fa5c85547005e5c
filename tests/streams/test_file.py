import io
import os
import random
import tarfile

import numpy as np
import pytest
from toys import SITE, noise

import mixcode
from mixcode.errors import DamagedError, FormatError

DATA = noise(950)


@pytest.fixture
def path(toys, tmp_path):
    path = tmp_path / "data.mix"
    path.write_bytes(mixcode.compress(DATA, model="toy"))
    return path


def test_small_writes_give_the_one_shot_bytes_and_leave_a_file_object_open(path):
    target = io.BytesIO()
    with mixcode.open(target, "w", model="toy") as file:
        for start in range(0, len(DATA), 10):
            assert file.write(np.frombuffer(DATA, "u2", 5, start)) == 10
        assert file.tell() == len(DATA) and not file.readable()
    assert target.getvalue() == path.read_bytes()
    with pytest.raises(ValueError):
        file.write(b"late")


def test_a_file_that_takes_part_of_each_write(path):
    class Stingy(io.BytesIO):
        def write(self, data):
            return super().write(data[:7])

    with mixcode.open(target := Stingy(), "w", model="toy") as file:
        file.write(DATA)
    assert target.getvalue() == path.read_bytes()


def test_text_and_append_modes(toys, tmp_path):
    path = tmp_path / "log.mix"
    with mixcode.open(path, "at", model="toy", encoding="utf-8", newline="\r\n") as file:
        file.write("één\n")
    assert path.read_bytes() == mixcode.compress("één\r\n".encode(), model="toy")
    with mixcode.open(path, "at", model="toy", encoding="utf-8") as file:
        print("two", file=file)
    with mixcode.open(os.fsencode(path), "rt", encoding="utf-8") as file:
        assert list(file) == ["één\n", "two\n"]
    with pytest.raises(FileExistsError):
        mixcode.open(path, "x", model="toy")


@pytest.mark.parametrize(
    "options",
    [{"mode": "r+"}, {"mode": "wtb"}, {"mode": "w", "encoding": "ascii"}, {"mode": "r", "level": 1},
     {"mode": "w", "level": 11}, {"mode": "w", "model": "absent"}, {"mode": "w", "threads": -1},
     {"mode": "wt", "encoding": "absent"}],
)  # fmt: skip
def test_bad_options_leave_the_file_alone(path, options):
    with pytest.raises((ValueError, LookupError)):
        mixcode.open(path, **options)
    assert mixcode.decompress(path.read_bytes()) == DATA


def test_reads_and_seeks_agree_with_a_plain_file(path):
    source = io.BytesIO(b"prefix" + path.read_bytes() + mixcode.compress(b"", model="toy") * 2)
    source.seek(0, os.SEEK_END)
    source.write(path.read_bytes())
    source.seek(6)
    plain, chance = io.BytesIO(DATA * 2), random.Random(0)
    with mixcode.open(source) as file:
        for _ in range(150):
            place, whence = chance.randint(0, 1900), chance.randrange(3)
            offset = place - (0, plain.tell(), 1900)[whence]
            assert file.seek(offset, whence) == plain.seek(offset, whence)
            for size in chance.choices([0, 1, 30, 250], k=chance.randrange(3)):
                assert file.read(size) == plain.read(size)
            assert file.readline() == plain.readline() and file.tell() == plain.tell()
        assert file.seek(5000) == 1900 and file.read() == b""
        assert file.seek(0) == 0 and file.read() == DATA * 2


def test_a_seek_decodes_only_the_block_that_it_lands_in(toys, path):
    with mixcode.open(path, threads=4) as file:
        assert file.seek(0, os.SEEK_END) == len(DATA) and not toys.decoded
        file.seek(520)
        assert file.read(30) == DATA[520:550]
        file.seek(505)
        assert file.read(5) == DATA[505:510]
    assert len(toys.decoded) == 1


@pytest.mark.parametrize("seekable", [True, False])
def test_a_truncated_file_gives_its_whole_blocks_and_then_keeps_failing(path, seekable):
    class Source(io.BytesIO):
        def seekable(self):
            return seekable

    with mixcode.open(Source(path.read_bytes()[:-10])) as file:
        assert file.read(900) == DATA[:900]
        for _ in range(2):
            with pytest.raises(EOFError):
                file.read()


def test_a_seek_passes_a_damaged_block(path):
    blob = bytearray(path.read_bytes())
    blob[60] ^= 1
    with mixcode.open(io.BytesIO(blob)) as file:
        with pytest.raises(DamagedError):
            file.read(1)
        file.seek(100)
        assert file.read() == DATA[100:]


def test_a_flush_reaches_the_reader_of_a_pipe(toys):
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb") as sink:
        writer, reader = mixcode.open(sink, "wb", model="toy"), mixcode.open(source)
        for size in (250, 100, 1):
            writer.write(DATA[:size])
            writer.flush()
            assert reader.read(size) == DATA[:size]
        writer.close()
        sink.close()
        assert reader.read() == b""


@pytest.mark.parametrize(
    "tear",
    [lambda blob: blob[:-1], lambda blob: blob[:-20] + bytes(20), lambda blob: blob + b"\0\1",
     lambda blob: blob + blob[:30], lambda blob: b"plain text",
     lambda blob: b"text" + blob, lambda blob: blob[:-60] + bytes(999),
     lambda blob: blob[:-40] + mixcode.compress(b"", model="toy")],
)  # fmt: skip
def test_appending_to_a_torn_end_is_refused(path, tear):
    path.write_bytes(torn := tear(path.read_bytes()))
    with open(path, "ab") as opened:
        for target in (path, opened, io.BytesIO(torn)):
            with pytest.raises(FormatError, match="cannot append"):
                mixcode.open(target, "ab", model="toy")
    assert path.read_bytes() == torn


def test_a_failed_write_leaves_a_stream_that_is_seen_to_be_unfinished(toys):
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() > 100:
                raise OSError("no space")
            return super().write(data)

    with pytest.raises(OSError), mixcode.open(target := Full(), "w", model="toy") as file:
        file.write(DATA)
    assert file.closed
    with pytest.raises(EOFError):
        mixcode.decompress(target.getvalue())


def test_the_cost_of_appending_does_not_grow_with_the_file(toys):
    class Counting(io.BytesIO):
        work = 0

        def read(self, size=-1):
            self.work += 100 + len(data := super().read(size))
            return data

    line, work = mixcode.compress(b"line\n", model="toy"), []
    for count in (1000, 10_000):
        with mixcode.open(target := Counting(line * count), "ab", model="toy") as file:
            file.write(b"line\n")
        assert target.getvalue() == line * (count + 1)
        work.append(target.work)
    assert work[0] == work[1]


@pytest.mark.parametrize("zeros", [1, 15, 16, 17, 40_000])
def test_zeros_may_follow_any_stream(path, zeros):
    path.write_bytes(blob := (path.read_bytes() + bytes(zeros)) * 2)
    assert mixcode.decompress(blob) == b"".join(mixcode.recover(blob)) == DATA * 2
    found = mixcode.describe(blob)
    assert (found.streams, found.compressed_size) == (2, len(blob))
    with mixcode.open(path) as file:
        assert file.seek(5000) == file.seek(0, os.SEEK_END) == 1900
        assert file.seek(950) == 950 and file.read() == DATA
    with mixcode.open(path, "ab", model="toy") as file:
        file.write(b"more")
    assert mixcode.decompress(path.read_bytes()) == DATA * 2 + b"more"
    array = mixcode.compress_array(np.arange(3), "slabs") + bytes(zeros)
    assert mixcode.decompress_array(array).tolist() == [0, 1, 2]


def test_zeros_in_place_of_a_streams_end_or_start_are_an_error(toys):
    blob = mixcode.compress(DATA[:250], model="toy")
    ends = [blob[:cut].ljust(1000, b"\0") for cut in range(len(blob) - 1)]
    for torn in [*ends, bytes(4) + blob]:
        with pytest.raises(FormatError):
            mixcode.decompress(torn)
        with pytest.raises(FormatError):
            mixcode.open(io.BytesIO(torn), "ab", model="toy")
        assert any(isinstance(piece, mixcode.Loss) for piece in mixcode.recover(torn))


def test_numpy_and_tarfile(path):
    with mixcode.open(path, "w", model="toy") as file:
        np.save(file, np.arange(9))
    with mixcode.open(path) as file:
        assert np.load(file).tolist() == list(range(9))
    file = mixcode.open(path, "w", model="toy:block_size=4000")
    with file, tarfile.open(fileobj=file, mode="w") as tar:
        tar.add(SITE / "toy_models.py", "toys")
    with mixcode.open(path) as file, tarfile.open(fileobj=file) as tar:
        assert tar.extractfile("toys").read() == (SITE / "toy_models.py").read_bytes()


def test_pandas_directly_and_through_fsspec(tmp_path):
    import fsspec
    import pandas as pd

    table, path = pd.DataFrame({"n": range(50), "word": ["é"] * 50}), tmp_path / "table.csv.mix"
    mixcode.register_fsspec()
    with fsspec.open(path, "wt", compression="infer", encoding="utf-8") as file:
        table.to_csv(file, index=False)
    for mode, options in (("rb", {}), ("rt", {"encoding": "utf-8"})):
        with mixcode.open(path, mode, **options) as file:
            assert pd.read_csv(file).equals(table)
    assert pd.read_csv(f"local://{path}", storage_options={"compression": "infer"}).equals(table)
    with fsspec.open(path, compression="mixcode") as file:
        assert pd.read_csv(file).equals(table)


@pytest.mark.skipif(os.name != "posix", reason="uses non-blocking pipes")
def test_a_non_blocking_file_that_is_not_ready_is_an_error(toys):
    ends = os.pipe()
    for end in ends:
        os.set_blocking(end, False)
    with open(ends[0], "rb", buffering=0) as drain, open(ends[1], "wb", buffering=0) as feed:
        feed.write(mixcode.compress(b"more may follow", model="toy"))
        with pytest.raises(BlockingIOError):
            mixcode.open(drain).read()
        while feed.write(bytes(4096)):
            pass
        with pytest.raises(BlockingIOError):
            mixcode.open(feed, "wb", model="toy").close()
