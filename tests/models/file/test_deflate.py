"""Deflate streams cost what their plain bytes do, wherever they lie, and always come back."""

import gc
import gzip
import io
import random
import tarfile
import weakref
import zipfile
import zlib
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from byte_samples import prose
from hypothesis import given
from hypothesis import strategies as st
from samples import noise, npy
from zlib_ng import zlib_ng

import mixcode
from mixcode.models import FileModel
from mixcode.models.file.planning import scanning
from mixcode.models.file.v2 import tree

TEXT = prose(200_000)


def packed(data, **options):
    blob = mixcode.compress(data, **options)
    assert mixcode.decompress(blob) == data
    return blob


def size(data, **options):
    return len(packed(data, **options))


def found(blob, kind="deflate"):
    return sum(each.number for each in mixcode.describe(blob).contents if each.kind == kind)


def deflated(data, level=6, window=15, memory=8, strategy=0, library=zlib):
    packer = library.compressobj(level, zlib.DEFLATED, window, memory, strategy)
    return packer.compress(data) + packer.flush()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for number, member in enumerate(members):
            archive.writestr(zipfile.ZipInfo(f"member-{number}"), member, method)
    return file.getvalue()


def in_blocks(block_size):
    model = FileModel()
    model.block_size = block_size
    return model


needs_zlib = pytest.mark.skipif("ng" in zlib.ZLIB_RUNTIME_VERSION, reason="zlib is zlib-ng here")


@needs_zlib
@pytest.mark.parametrize(
    "options",
    [*({"level": level} for level in range(1, 10)), {"memory": 9}, {"strategy": zlib.Z_FILTERED},
     {"strategy": zlib.Z_FIXED}, {"window": 31}],
    ids=str,
)  # fmt: skip
def test_zlibs_streams_cost_almost_nothing(options):
    assert size(deflated(TEXT, **options)) < size(TEXT) + 90


@pytest.mark.parametrize(
    "options",
    [*({"library": zlib_ng, "level": level} for level in (1, 2, 6, 9)), {"level": 0}, {"memory": 1},
     {"strategy": zlib.Z_RLE}, {"strategy": zlib.Z_HUFFMAN_ONLY}],
    ids=str,
)  # fmt: skip
def test_other_encoders_streams_cost_little(options):
    assert size(deflated(TEXT, **options)) < 1.15 * size(TEXT)


@pytest.mark.parametrize("level", range(10))
def test_unwrapping_begins_at_level_4(level):
    assert found(packed(gzip.compress(TEXT[:20_000]), level=level)) == (level >= 4)


def test_the_members_of_an_archive_share_one_model():
    members = [TEXT[start : start + 2000] for start in range(0, len(TEXT), 2000)]
    assert found(blob := packed(zipped(members))) == len(members)
    assert len(blob) < size(zipped(members, zipfile.ZIP_STORED)) + 8 * len(members)


def test_streams_are_found_in_a_tar_a_pdf_and_each_other():
    pdf = b"%PDF-1.4\n<<>>\nstream\r\n" + deflated(TEXT[:50_000], window=12) + b"\nendstream\n"
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for member in pdf, zipped([gzip.compress(TEXT[50_000:])]):
            (entry := tarfile.TarInfo("member")).size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    assert found(blob := packed(gzip.compress(file.getvalue()))) == 4
    assert len(blob) < 1.04 * size(TEXT)


def test_a_short_stream_may_hold_many():
    data = gzip.compress(500 * gzip.compress(TEXT[:200]))
    assert found(packed(data, model="file")) == 501 > len(data) / 8


def test_a_blocks_model_plans_each_call_afresh():
    model = FileModel().for_block(b"", 0)
    for start in 0, 999:
        data = np.frombuffer(gzip.compress(TEXT[start:9999]), np.uint8)
        assert np.array_equal(mixcode.decode(mixcode.encode(data, model), model, len(data)), data)


@pytest.mark.parametrize("limit", ["MAX_UNWRAPPED", "_MAX_MEMORY"])
def test_no_tree_is_written_that_a_default_reader_would_refuse(monkeypatch, limit):
    monkeypatch.setattr(tree, limit, 9000)
    assert not found(packed(gzip.compress(TEXT[:9999])))


def test_a_long_stream_crosses_blocks_however_it_is_handed_over():
    plain, model = prose(900_000), in_blocks(150_000)
    data = gzip.compress(plain, 1)
    blob, compressor = packed(data, model=model), mixcode.Compressor(model=model, threads=1)
    pieces = [compressor.compress(data[at : at + 9999]) for at in range(0, len(data), 9999)]
    assert b"".join(pieces) + compressor.flush() == blob
    assert found(blob) == len(mixcode.describe(blob).blocks) >= 4
    assert len(blob) < 1.2 * size(plain, model=model)
    with mixcode.open(io.BytesIO(blob)) as file:
        assert file.seek(-99, io.SEEK_END) and file.read() == data[-99:]
    with ProcessPoolExecutor(1) as pool:
        assert mixcode.compress(data, model=model, executor=pool) == blob


def test_a_writer_lets_go_of_earlier_blocks():
    cut, windows = FileModel().survey(), []
    for _ in range(3):
        window = np.frombuffer(gzip.compress(npy(9999)), np.uint8).copy()
        assert "structure" in mixcode.measure(window, cut(window, False)[1]).parts
        windows.append(weakref.ref(window))
    gc.collect()
    assert windows[0]() is None


def test_an_array_in_a_long_stream_is_followed_from_piece_to_piece():
    blob = packed(gzip.compress(npy(200_000)), model=in_blocks(200_000))
    assert found(blob, "array") == found(blob) >= 3


def test_a_block_ends_between_the_members_of_an_archive():
    members = [TEXT[start : start + 20_000] for start in range(0, len(TEXT), 20_000)]
    assert found(packed(zipped(members), model=in_blocks(80_000))) == len(members)


def test_what_is_encrypted_or_no_shorter_stays():
    locked = bytearray(zipped([TEXT]))
    locked[6] |= 1
    assert not found(packed(bytes(locked)))
    assert size(data := gzip.compress(noise(100_000))) <= len(data) + 22


def test_a_bomb_stays_as_it_is_after_bounded_work(monkeypatch):
    spent, spend = [], scanning.Allowance.spend
    monkeypatch.setattr(scanning.Allowance, "spend", lambda s, n: (spent.append(n), spend(s, n)))
    packer = zlib.compressobj(9, wbits=31)
    start, more = (packer.compress(bytes(1 << 22)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    blob = packed(bomb := start + 200 * more + packer.flush())
    unwrapped = sum(block.header.growth for block in mixcode.describe(blob).blocks)
    assert unwrapped < len(bomb) / 20 and len(blob) < len(bomb) / 20
    assert sum(spent) < 150 << 20


def test_a_readers_limits_count_the_unwrapped_bytes():
    blob = packed(gzip.compress(plain := TEXT * 60))
    assert mixcode.decompress(blob, max_output=len(plain) + 99)
    for limit in {"max_output": len(plain) - 1}, {"memory_limit": 2 * len(plain)}:
        with pytest.raises(mixcode.LimitError):
            mixcode.decompress(blob, **limit)


def test_a_block_with_nothing_inside_is_one_of_version_1():
    assert packed(TEXT) == packed(TEXT, model="file.v1")


def test_each_kind_has_its_cost():
    data = deflated(TEXT, library=zlib_ng)
    described, parts = mixcode.describe(packed(data)), mixcode.measure(data, FileModel()).parts
    plain, tokens = described.contents
    assert (plain.kind, plain.size, tokens.size) == ("bytes", len(TEXT) + 6, len(data) - 6)
    assert abs(tokens.cost - parts["deflate"] / 8) < 9
    assert abs(plain.cost + tokens.cost - described.payload_bytes) < 24


PIECES = st.one_of(
    st.binary(max_size=99), st.integers(0, 9000).map(noise), st.integers(0, 70_000).map(bytes),
    st.integers(0, 50_000).map(lambda count: TEXT[:count]),
)  # fmt: skip


@given(st.lists(st.tuples(PIECES, st.sampled_from([0, 1, 2, 3, 5])), max_size=6), st.data())
def test_any_stream_comes_back_whole_cut_or_damaged(pieces, choices):
    pick = lambda *options: choices.draw(st.sampled_from(options))  # noqa: E731
    packer = pick(zlib, zlib_ng).compressobj(pick(0, 1, 6, 9), 8, 31, pick(1, 8), pick(0, 1, 3, 4))
    data = b"".join(packer.compress(piece) + packer.flush(how) for piece, how in pieces)
    data = bytearray(data + packer.flush())
    data[choices.draw(st.integers(0, len(data) - 1))] ^= pick(0, 0, 1, 16)
    packed(bytes(data[: pick(None, None, -9, 99)]) + pick(b"", TEXT[:99]), model=in_blocks(30_000))


def test_damaged_bits_end_in_bytes_or_a_named_error():
    data = np.frombuffer(zipped([TEXT[:900]]) + deflated(TEXT[:3000], library=zlib_ng), np.uint8)
    bits, chance, refused = mixcode.encode(data, FileModel()), random.Random(0), 0
    for place in [*range(150), *(len(bits) - chance.randrange(1, 500) for _ in range(150))]:
        damaged = bits.copy()
        damaged.invert(place)
        try:
            mixcode.decode(damaged, FileModel(), len(data), memory_limit=1 << 28)
        except (mixcode.FormatError, mixcode.LimitError):
            refused += 1
    assert refused > 100
