"""A flush keeps what the model has learnt, and what was flushed can be read."""

import io
import os
import zlib
from concurrent.futures import ProcessPoolExecutor

import byte_samples
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import draws, noise, npy, text

import mixcode

LOG = [
    f"2027-01-02 10:{n // 60 % 60:02}:{n % 60:02} INFO GET /item/{item} {took} ms\n".encode()
    for n, (item, took) in enumerate(zip(draws(2000, 999, 0), draws(2000, 50, 1), strict=True))
]
WHOLE = b"".join(LOG)


def frames(pieces, **options):
    compressor = mixcode.Compressor(**options)
    flushed = [compressor.compress(piece) + compressor.flush(end=False) for piece in pieces]
    return [*flushed, compressor.flush()]


@pytest.mark.parametrize("level", [0, 1, 6])
def test_a_flushed_log_is_far_smaller_than_zlibs(level):
    peer = zlib.compressobj()
    size = sum(len(peer.compress(line) + peer.flush(zlib.Z_SYNC_FLUSH)) for line in LOG)
    blob = b"".join(frames(LOG, level=level))
    assert mixcode.decompress(blob) == WHOLE
    assert len(blob) < 0.7 * size


def test_a_flush_costs_a_few_bytes():
    prose = byte_samples.prose(600_000)
    pieces = [prose[start : start + 50_000] for start in range(0, len(prose), 50_000)]
    blob = b"".join(frames(pieces))
    assert mixcode.decompress(blob) == prose
    assert len(blob) < 1.02 * len(mixcode.compress(prose))


def test_a_predictor_carries_on():
    flips = bytes(1000)
    blob = b"".join(frames([flips] * 10, model="kt"))
    assert mixcode.decompress(blob) == flips * 10
    assert sum(block.payload_bytes for block in mixcode.describe(blob).blocks[1:]) <= 9


def test_each_flush_is_read_as_it_arrives():
    decompressor = mixcode.Decompressor()
    for line, frame in zip([*LOG[:50], b""], frames(LOG[:50]), strict=True):
        assert b"".join(decompressor.decompress(bytes([byte])) for byte in frame) == line
    assert decompressor.eof


def test_what_was_flushed_survives_a_crash():
    written = frames(LOG[:40])
    for count in 1, 2, 39:
        for tail in b"", written[count][:3], bytes(100):
            torn, lines = b"".join(written[:count]) + tail, b"".join(LOG[:count])
            *saved, loss = mixcode.recover(torn)
            assert (b"".join(saved), loss) == (lines, mixcode.Loss(len(lines), None))
            with mixcode.open(io.BytesIO(torn)) as file:
                assert [file.readline() for _ in range(count)] == LOG[:count]
                with pytest.raises(mixcode.FormatError):
                    file.read()


@pytest.mark.parametrize("size", [1, 100, 4096, 10**6])
@pytest.mark.parametrize("mode", ["rb", "rt"])
def test_a_sized_read_gives_what_a_torn_file_has_and_the_next_raises(mode, size):
    pieces = []
    torn = io.BytesIO(b"".join(frames(LOG[:200])[:-1])[:-1])
    with mixcode.open(torn, mode) as file, pytest.raises(mixcode.TruncatedError):
        while piece := file.read(size):
            pieces.append(piece.encode() if mode == "rt" else piece)
    assert b"".join(pieces) == b"".join(LOG[:199])


@pytest.mark.parametrize("options", [{"level": 0}, {}, {"model": "kt"}, {"model": "two-part"}])
def test_a_killed_logger_starts_again(tmp_path, options):
    path = tmp_path / "log.mix"
    for start in range(0, 30, 10):
        with mixcode.open(path, "ab", **options) as file:
            for line in LOG[start : start + 10]:
                file.write(line)
                file.flush()
            killed = path.read_bytes()
        path.write_bytes(killed)
    with open(path, "ab") as opened, mixcode.open(opened, "ab") as file:
        file.write(LOG[30])
    assert mixcode.decompress(path.read_bytes()) == b"".join(LOG[:31])


def test_a_flush_that_does_not_verify_is_not_appended_to(tmp_path):
    written, path = frames(LOG[:9])[:-1], tmp_path / "log.mix"
    whole = b"".join(written)
    for torn in whole[:-1], whole[:-3] + bytes(3), whole.replace(written[4][-3:], bytes(3)):
        path.write_bytes(torn)
        with pytest.raises(mixcode.FormatError, match="cannot append"):
            mixcode.open(path, "ab")
        assert path.read_bytes() == torn


@pytest.mark.skipif(os.name != "posix", reason="uses flock")
def test_a_living_loggers_stream_is_not_ended_for_it(tmp_path):
    with mixcode.open(path := tmp_path / "log.mix", "ab") as file:
        file.write(LOG[0])
        file.flush()
        with open(path, "ab") as opened:
            for target in path, opened:
                with pytest.raises(mixcode.ArgumentError, match="another writer"):
                    mixcode.open(target, "ab")
        file.write(LOG[1])
    assert mixcode.decompress(path.read_bytes()) == LOG[0] + LOG[1]


def test_damage_costs_the_rest_of_its_run_and_no_other_stream():
    written = frames(LOG[:40])
    written[10] = written[10][:1] + b"\x7f" + written[10][2:]
    pieces = list(mixcode.recover(b"".join(written) + mixcode.compress(b"more")))
    loss = mixcode.Loss(len(b"".join(LOG[:10])), len(b"".join(LOG[:40])))
    assert [piece for piece in pieces if piece] == [*LOG[:10], loss, b"more"]


def test_frames_cannot_be_dropped_or_swapped():
    first, second, third, end = frames([b"a", b"b", b"c"], model="coin:theta=0.5")
    for blob in first + third, first + third + second + end:
        with pytest.raises(mixcode.DamagedError):
            mixcode.Decompressor().decompress(blob)


def test_seeking_and_appending(tmp_path):
    path = tmp_path / "log.mix"
    for half in LOG[:300], LOG[300:600]:
        with mixcode.open(path, "ab") as file:
            for line in half:
                file.write(line)
                file.flush()
    size = len(b"".join(LOG[:600]))
    with mixcode.open(path) as file:
        for place in size - 50, 7, size // 2 - 20, size // 3, size:
            assert (file.seek(place), file.read(50)) == (place, WHOLE[:size][place : place + 50])


def test_a_run_is_no_longer_than_a_block():
    model = mixcode.models.ByteModel(1)
    model.block_size = 1000
    blob = b"".join(frames(LOG[:100], model=model))
    assert mixcode.decompress(blob) == b"".join(LOG[:100])
    carried = [block.header.carried or 0 for block in mixcode.describe(blob).blocks]
    assert 900 < max(carried) < 1000


def test_an_executor_changes_nothing():
    with ProcessPoolExecutor(1) as pool:
        blob = b"".join(frames(LOG[:20], executor=pool))
        assert mixcode.decompress(blob, executor=pool) == b"".join(LOG[:20])
    assert blob == b"".join(frames(LOG[:20]))


def test_a_flushed_npy_file_is_still_an_array():
    data = npy(20_000)
    blob = b"".join(frames([data[:30_000], data[30_000:]]))
    assert len(blob) < 1.05 * len(mixcode.compress(data))
    rows = mixcode.decompress_array(blob, rows=slice(-9, None))
    assert np.array_equal(rows, np.load(io.BytesIO(data))[-9:])


def test_a_started_stream_model_carries_on():
    writing, reading = (mixcode.start(mixcode.models.ByteStreamModel()) for _ in range(2))
    messages = [mixcode.encode(noise(200), writing) for _ in range(2)]
    assert [bytes(mixcode.decode(bits, reading, 200)) for bits in messages] == [noise(200)] * 2
    assert len(messages[1]) < len(messages[0]) / 2


PIECES = st.one_of(
    st.binary(max_size=20),
    st.integers(0, 9000).map(text),
    st.integers(0, 9000).map(noise),
    st.just(mixcode.compress(b"a file within") * 400),
)


@given(st.lists(PIECES, max_size=6), st.sampled_from([0, 6]))
def test_any_pieces_come_back(pieces, level):
    blob = b"".join(frames(pieces, level=level))
    assert mixcode.decompress(blob) == b"".join(mixcode.recover(blob)) == b"".join(pieces)
