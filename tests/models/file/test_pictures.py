"""Pictures cost what their pixels do as an array, wherever they lie, and always come back."""

import gzip
import io
import struct
import tarfile
import tracemalloc
import zipfile
import zlib
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from byte_samples import prose
from hypothesis import given
from hypothesis import strategies as st
from picture_samples import bmp, chunk, drawing, pdf, photo, png
from PIL import Image
from samples import LARGER, draws, noise

import mixcode
from mixcode.models import FileModel
from mixcode.models.file.model import _Plan
from mixcode.models.file.v2.tree import descendants

PHOTO = photo(150, 201)
KINDS = [(1, 1), (1, 2), (1, 4), *((count, depth) for count in (1, 2, 3, 4) for depth in (8, 16))]


def packed(data, **options):
    blob = mixcode.compress(data, **options)
    assert mixcode.decompress(blob) == data
    return blob


def found(blob, kind="picture"):
    return sum(each.number for each in mixcode.describe(blob).contents if each.kind == kind)


def as_array(pixels, level=6):
    return len(mixcode.compress_array(pixels.squeeze(), level=level))


def saved(pixels, form, **options):
    Image.fromarray(pixels.squeeze()).save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def in_blocks(block_size):
    model = FileModel()
    model.block_size = block_size
    return model


def proposed(data, kind):
    nodes = FileModel()._chosen(_Plan(), np.frombuffer(data, np.uint8))
    return [node for node in descendants(nodes) if node.kind == kind]


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("channels", "depth"), KINDS)
def test_a_png_costs_what_its_pixels_do(channels, depth, interlaced):
    pixels = photo(250, 301, channels, depth)
    blob = packed(png(pixels, depth, interlaced, cuts=(2, 2, 999)))
    assert found(blob, "rows") == (7 if interlaced and depth < 8 else 1)
    assert len(blob) < (2 if interlaced and depth < 8 else 1.02) * as_array(pixels) + 300


@pytest.mark.parametrize("interlaced", [False, True])
def test_the_rows_hold_the_pixels_that_pillow_sees(interlaced):
    (rows,) = proposed(data := png(PHOTO, interlaced=interlaced), "rows")
    assert rows.content[: PHOTO.size].tobytes() == Image.open(io.BytesIO(data)).tobytes()


def test_a_drawing_is_coded_by_whole_pixels_or_as_bytes():
    pixels = drawing(400, 400)
    assert len(packed(png(pixels))) < 0.9 * as_array(pixels)


def test_a_drawing_from_pillow_costs_its_pixels_and_the_deflate_choices():
    """Some builds of it have zlib-ng, whose choices are not all foretold."""
    blob = packed(saved(pixels := drawing(400, 400), "png"))
    (choices,) = (each.cost for each in mixcode.describe(blob).contents if each.kind == "deflate")
    assert choices < len(saved(pixels, "png")) / 15
    assert len(blob) - choices < 0.9 * as_array(pixels)


def test_a_photo_whose_colours_are_smooth_is_coded_by_differences():
    pixels = photo(150, 201) // 2 + draws(150 * 201, 99, 0).reshape(150, 201, 1).astype("u1")
    assert len(packed(saved(pixels, "png"))) < as_array(pixels)


def test_a_palette_and_a_profile_are_no_obstacle():
    text, file = prose(20_000), io.BytesIO()
    (image := Image.fromarray(PHOTO).quantize(16)).save(file, "png", icc_profile=text)
    assert found(blob := packed(file.getvalue()), "deflate") == 2
    assert len(blob) < as_array(np.array(image)) + len(mixcode.compress(text)) + 400


@pytest.mark.parametrize("level", [0, 3, 4, 9])
def test_only_deflated_pictures_wait_for_level_4(level):
    assert found(packed(png(PHOTO) + pdf(PHOTO) + bmp(PHOTO), level=level)) == 1 + 2 * (level > 3)


@pytest.mark.parametrize("predictor", [False, True])
@pytest.mark.parametrize(("channels", "depth"), [(1, 1), (1, 8), (3, 8), (4, 8), (3, 16)])
def test_a_pdfs_image_costs_what_its_pixels_do(channels, depth, predictor):
    pixels = photo(150, 201, channels, depth)
    assert len(packed(pdf(pixels, depth, predictor))) < 1.02 * as_array(pixels) + 350


def test_a_pdfs_stream_of_another_size_is_still_searched():
    data = b"obj<</Width 999/Height 999>>stream\n" + zlib.compress(bmp(PHOTO))
    assert found(packed(data)) == 1


GREY = photo(150, 201, 1)
UNCOMPRESSED = [
    *((form, each) for form in ("bmp", "ppm", "tiff") for each in (PHOTO, GREY)),
    *((form, photo(800, 801, 1, 1) > 0) for form in ("bmp", "ppm", "tiff")),
    *((form, photo(150, 201, 1, 16).astype("<u2")) for form in ("ppm", "tiff")),
    ("tiff", photo(150, 201, 1, 16).astype(">u2")),
    ("tiff", photo(150, 201, 4)),
    ("tiff", GREY.astype("f4") / 3),
    ("tiff", GREY.astype("i4") - 99),
]


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize(("form", "pixels"), UNCOMPRESSED)
def test_an_uncompressed_picture_costs_what_its_pixels_do(form, pixels, level):
    headers = 900 if form == "bmp" and pixels is GREY else 300  # that one has a palette
    assert len(packed(saved(pixels, form), level=level)) < 1.03 * as_array(pixels, level) + headers


def test_each_page_of_a_tiff_is_one_picture_whatever_its_strips():
    more = [Image.fromarray(PHOTO[::-1].copy())]
    data = saved(PHOTO, "tiff", save_all=True, append_images=more, tiffinfo={278: 7})
    assert [node.size for node in proposed(data, "picture")] == [PHOTO.size] * 2


def test_a_tiffs_directory_is_awaited_beyond_the_block():
    entries = (256, 201), (257, 150), (258, 8), (273, 8), (277, 3), (279, PHOTO.size)
    directory = b"\6\0" + b"".join(struct.pack("<HHII", tag, 4, 1, n) for tag, n in entries)
    data = b"II*\0" + struct.pack("<I", 8 + PHOTO.size) + PHOTO.tobytes() + directory + bytes(4)
    assert found(packed(data, model=in_blocks(40_000))) >= 3


def test_a_table_that_looks_like_headers_holds_no_picture():
    rows = b"".join(b"P5 %d %d %d\n" % tuple(row) for row in draws(3000, 99, 0).reshape(-1, 3))
    assert not FileModel().survey()(b"name\n" + rows[:500] + b"BM" * 999, False)[1]._plan.nodes


def test_pictures_are_found_in_a_tar_and_a_zip():
    with zipfile.ZipFile(inner := io.BytesIO(), "w") as archive:
        archive.writestr("stored", png(PHOTO[::-1], cuts=[999]))
        archive.writestr("deflated", png(PHOTO[:, ::-1], cuts=[999]), zipfile.ZIP_DEFLATED)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for member in inner.getvalue(), png(PHOTO), saved(PHOTO, "ppm"), saved(PHOTO, "tiff"):
            (entry := tarfile.TarInfo("member")).size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    assert found(packed(gzip.compress(file.getvalue()))) == 5


@pytest.mark.parametrize("write", [png, pdf, bmp])
def test_a_picture_that_comes_again_costs_little(write):
    assert len(packed(3 * write(PHOTO))) < len(packed(write(PHOTO))) + 200


def test_icons_share_the_byte_model():
    icons = [png(np.roll(PHOTO[:32, :32], shift, 0)) for shift in range(20)]
    assert len(packed(b"".join(icons))) < 3 * len(mixcode.compress(icons[0]))


@pytest.mark.parametrize("write", [lambda each: png(each, cuts=range(0, 30_000, 999)), pdf, bmp])
def test_pictures_cross_blocks_or_end_them_however_they_are_handed_over(write):
    pictures, model = [PHOTO, PHOTO[::-1], 255 - PHOTO], in_blocks(30_000)
    data = prose(9000) + b"".join(map(write, pictures))
    blob, compressor = packed(data, model=model), mixcode.Compressor(model=model, threads=1)
    pieces = [compressor.compress(data[at : at + 9999]) for at in range(0, len(data), 9999)]
    assert b"".join(pieces) + compressor.flush() == blob
    assert len(blob) < 1.1 * sum(map(as_array, pictures)) + 4000


def test_another_process_writes_the_same():
    data = LARGER["tree-bitmaps"].make(0) + png(PHOTO)
    with ProcessPoolExecutor(1) as pool:
        assert mixcode.compress(data, executor=pool) == mixcode.compress(data)


@pytest.mark.parametrize("side", [5000, 2**31 - 1])
def test_a_header_that_claims_a_huge_picture_allocates_nothing(side):
    liars = [
        png(PHOTO[:40], claims=(side, side)),
        pdf(PHOTO[:40]).replace(b"Height 40", b"Height %d" % side),
        bmp(PHOTO[:40]).replace(struct.pack("<ii", 201, 40), struct.pack("<ii", side, side)),
        b"P6\n%d %d\n255\n" % (side // 3, side // 3) + noise(9999),
    ]
    for data in liars:
        packed(data)
        tracemalloc.start()
        FileModel().survey()(data, False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20 << 20


def test_a_chunk_with_a_wrong_crc_stays_as_it_is():
    data = bytearray(png(PHOTO, cuts=[-4]))
    data[-13] ^= 1
    assert [node.count for node in proposed(bytes(data), "chunks")] == [1]
    packed(bytes(data))


@given(st.sampled_from(KINDS), st.integers(1, 70), st.integers(1, 70), st.data())
def test_any_picture_comes_back_whole_cut_or_damaged(kind, height, width, choices):
    pick = lambda *options: choices.draw(st.sampled_from(options))  # noqa: E731
    pixels, depth = photo(height, width, *kind), kind[1]
    claims = pick(None, None, (height + 1, width), (height, width // 2), (1, 1))
    files = [
        png(pixels, depth, pick(0, 1), pick((), (0, 1, 99)), chunk(b"tEXt", noise(2000)), claims),
        pdf(np.tile(pixels, (3, 3, 1)), depth, pick(0, 1)),
        bmp(pixels, depth),
        *(saved(photo(height, width), form) for form in ("tiff", "ppm")),
    ]
    data = bytearray(files[pick(0, 0, 1, 2, 3, 4)])
    for _ in range(pick(0, 1, 3)):
        data[choices.draw(st.integers(0, pick(150, len(data)))) % len(data)] ^= pick(1, 2, 4, 128)
    data = pick(b"", b"?") + data[: pick(None, None, -9, len(data) // 2)]
    packed(data + pick(b"", bytes(99)), model=in_blocks(pick(3000, 1 << 20)))


@pytest.mark.parametrize("name", ["tree-png", "tree-bitmaps"])
def test_damaged_bits_end_in_bytes_or_a_named_error(name):
    data = np.frombuffer(LARGER[name].make(1000), np.uint8)
    bits, refused = mixcode.encode(data, FileModel()), 0
    for place in range(250):
        damaged = bits.copy()
        damaged.invert(place)
        try:
            mixcode.decode(damaged, FileModel(), len(data), memory_limit=1 << 28)
        except (mixcode.FormatError, mixcode.LimitError):
            refused += 1
    assert refused > 100


def test_a_picture_whose_twin_stays_wrapped_comes_back():
    """The PNG shrinks too much to be worth unwrapping, which shows only after its picture won."""
    pixels = np.tile((np.arange(1500) // 6).astype("u1"), (1000, 1))
    first = saved(pixels, "PNG", optimize=True)
    blob = packed(first + bytes(-len(first) % 512) + saved(pixels, "PPM"), independent=True)
    assert (found(blob), found(blob, "deflate")) == (1, 0)
