"""A JPEG is coded as its coefficients, and whatever it is, comes back byte for byte."""

import gzip
import random
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photos import photo, zero_padded
from samples import noise, text

import mixcode
from mixcode.models import FileModel

PHOTO = photo(400, 300)
SMALL = [photo(40, 24, progressive=bool(n & 1), restart_marker_blocks=n & 2) for n in range(4)]


def packed(data, **options):
    blob = mixcode.compress(data, **options)
    assert mixcode.decompress(blob) == data
    return blob


def found(blob):
    return sum(each.number for each in mixcode.describe(blob).contents if each.kind == "jpeg")


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "options",
    [*({"subsampling": n} for n in range(3)), {"mode": "L"}, {"mode": "CMYK"}, {"quality": 100},
     {"quality": 5}, {"restart_marker_blocks": 7}],
    ids=str,
)  # fmt: skip
def test_each_kind_is_well_below_its_best_huffman_code(options, progressive):
    data = photo(397, 301, optimize=True, progressive=progressive, **options)
    assert found(blob := packed(data)) == 1
    assert len(blob) < 0.92 * len(data)


def test_the_order_of_the_scans_costs_next_to_nothing():
    assert len(packed(photo(400, 300, progressive=True))) < len(packed(PHOTO)) + 250


def test_levels():
    low, usual, best = (len(packed(PHOTO, level=level)) for level in (3, 4, 9))
    assert best < usual < 0.8 * len(PHOTO) < low


def test_odd_padding_stray_bytes_thumbnails_and_trailers():
    restarted = photo(200, 100, restart_marker_blocks=2)
    thumbnail = b"\xff\xe1" + struct.pack(">H", len(SMALL[0]) + 2) + SMALL[0]
    progressive = SMALL[1].replace(b"\xff\xc4", b"\0\xff\xff\xc4")
    assert zero_padded(restarted) != restarted
    for data, count in [
        (zero_padded(restarted), 1),
        (PHOTO[:2] + thumbnail + PHOTO[2:] + text(999) + SMALL[1], 3),
        (PHOTO[:-2] + b"stray\xff\xd3\xff\xff\xd9", 1),
        (progressive, 1),
    ]:
        assert found(packed(data, model="file")) == count


def test_a_photo_is_found_inside_other_things():
    assert found(packed(b"%PDF\nstream\n" + PHOTO + gzip.compress(noise(99) + PHOTO[:-9]))) == 1
    assert found(packed(gzip.compress(text(512) + PHOTO))) == 1


def test_a_photo_may_be_longer_than_a_block():
    model = FileModel()
    model.block_size = len(PHOTO) // 3
    data = text(999) + PHOTO + text(20_000) + photo(300, 400) + b"end"
    blob, compressor = packed(data, model=model), mixcode.Compressor(model=model)
    pieces = [compressor.compress(data[at : at + 777]) for at in range(0, len(data), 777)]
    assert found(blob) == 2 and b"".join(pieces) + compressor.flush() == blob


def test_far_repeats_take_whole_photos_and_break_none():
    model, notes = FileModel(), b"\xff\xe1" + struct.pack(">H", 3002) + noise(3000)
    model.block_size = 60_000
    first, second = (data[:2] + notes + data[2:] for data in (PHOTO, photo(300, 400)))
    once = packed(first + text(2000) + second, model=model)
    third = photo(120, 160)
    twice = packed(first + text(2000) + second + first + text(2000) + third + second, model=model)
    assert (found(once), found(twice)) == (2, 3) and len(twice) < len(once) + len(third)


def test_a_readers_memory_limit_counts_every_photo_of_a_block():
    data = np.frombuffer(photo(1024, 1024, quality=1) * 12, np.uint8)
    with pytest.raises(mixcode.LimitError):
        mixcode.decode(
            mixcode.encode(data, FileModel()), FileModel(), len(data), memory_limit=1 << 26
        )


def test_a_torn_or_arithmetic_coded_file_is_coded_as_bytes():
    for data in PHOTO[:-999], PHOTO.replace(b"\xff\xc0", b"\xff\xc9"):
        assert packed(data) == packed(data, model="file.v1")


def test_a_header_that_claims_a_huge_picture_allocates_nothing():
    packed(PHOTO)
    data = PHOTO.replace(struct.pack(">HH", 300, 400), struct.pack(">HH", 9000, 9000), 1)
    tracemalloc.start()
    assert not found(packed(data, level=4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 << 20


@given(st.sampled_from(SMALL), st.lists(st.tuples(st.integers(0), st.integers(0, 255))), st.data())
def test_a_damaged_file_comes_back(original, changes, choices):
    data = bytearray(original)
    for place, byte in changes[:3]:
        data[place * 7919 % len(data)] = byte
    packed(bytes(data[: choices.draw(st.none() | st.integers(0, len(data)))]), model="file")


def test_damaged_bits_end_in_bytes_or_a_named_error():
    data = np.frombuffer(SMALL[3], np.uint8)
    bits, chance, refused = mixcode.encode(data, FileModel()), random.Random(0), 0
    for place in [*range(60), *chance.sample(range(len(bits)), 140)]:
        damaged = bits.copy()
        damaged.invert(place)
        try:
            mixcode.decode(damaged, FileModel(), len(data), memory_limit=1 << 28)
        except (mixcode.FormatError, mixcode.LimitError):
            refused += 1
    assert refused > 100


def test_a_writer_with_little_memory_unwraps_less():
    data, limit = photo(1024, 1024, quality=1) * 12, 60 << 20
    blob = mixcode.compress(data, memory_limit=limit)
    assert mixcode.decompress(blob, memory_limit=limit) == data
