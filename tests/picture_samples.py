"""Pictures, and writers of their files that share no code with the product."""

import struct
import zlib

import numpy as np
from samples import draws

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2),
         (1, 0, 2, 1)]  # fmt: skip


def photo(height, width, channels=3, depth=8):
    """A rough brightness that the channels share, each with a smooth tint and a little noise."""
    light = (draws(height * width, 3, "light").reshape(height, width, 1) - 1).cumsum(0).cumsum(1)
    rows, columns, tints = np.indices((height, width, channels))
    grain = draws(rows.size, 2 << max(depth - 12, 0), "grain").reshape(rows.shape)
    values = abs((light + (rows + columns) * tints // 9 + 100) % 500 - 250) << 8
    values = (values >> 16 - depth) + grain * (depth > 4)
    return values.astype(">u2" if depth > 8 else "u1")


def drawing(height, width, channels=4):
    """Stamps in a few unrelated colours, on white."""
    stamps = draws(9 * 64, 40, "stamps").reshape(9, 8, 8) * (np.arange(9) > 4)[:, None, None]
    page = stamps[draws(height * width // 64, 9, "page").reshape(height // 8, -1)]
    colours = draws(40 * channels, 256, "colours").reshape(40, -1).astype("u1")
    return colours[page.transpose(0, 2, 1, 3).reshape(height, width)]


def packed_rows(pixels, depth):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view("u1")
    if depth >= 8:
        return rows
    return np.packbits(np.unpackbits(rows[..., None], 2)[..., -depth:].reshape(len(rows), -1), 1)


def filtered(pixels, depth=8):
    """The rows take the five filters in turn."""
    step = max(pixels.shape[2] * depth // 8, 1)
    padded = np.pad(packed_rows(pixels, depth).astype(int), ((1, 0), (step, 0)))
    near = np.stack([padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]])
    paeth = np.choose(abs(near[0] + near[1] - near[2] - near).argmin(0), near)
    filters = np.arange(len(pixels))[:, None] % 5
    predicted = np.choose(filters, [0, near[0], near[1], (near[0] + near[1]) // 2, paeth])
    return np.hstack([filters, padded[1:, step:] - predicted]).astype("u1").tobytes()


def chunk(tag, payload=b""):
    checked = tag + payload
    return struct.pack(">I", len(payload)) + checked + struct.pack(">I", zlib.crc32(checked))


def png(pixels, depth=8, interlaced=False, cuts=(), before=b"", claims=None):
    parts = [pixels[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [pixels]
    stream = zlib.compress(b"".join(filtered(part, depth) for part in parts if part.size))
    height, width = claims or pixels.shape[:2]
    colour = (0, 4, 2, 6)[pixels.shape[2] - 1]
    header = struct.pack(">IIBB2xB", width, height, depth, colour, interlaced)
    ends = zip([0, *cuts], [*cuts, None], strict=True)
    body = b"".join(chunk(b"IDAT", stream[start:stop]) for start, stop in ends)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + before + body + chunk(b"IEND")


def pdf(pixels, depth=8, predictor=False):
    height, width, channels = pixels.shape
    words = (
        f"/Subtype/Image/Width {width}/Height {height}/BitsPerComponent {depth}/ColorSpace 9 0 R"
    )
    words += f"/DecodeParms<</Predictor 15/Colors {channels}/Columns {width}>>" * predictor
    stream = zlib.compress(filtered(pixels, depth) if predictor else packed_rows(pixels, depth))
    return b"1 0 obj\n<<%b/Filter/FlateDecode>>\nstream\n%b\nendstream\n" % (words.encode(), stream)


def bmp(pixels, depth=8):
    height, width, channels = pixels.shape
    rows = packed_rows(pixels[::-1, :, ::-1], depth)
    body = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
    fields = 54 + len(body), 54, 40, width, height, 1, channels * depth
    return b"BM" + struct.pack("<I4xIIiiHH24x", *fields) + body


def small_png():
    """Alone, so small a file would be left as it is."""
    return b"?" + png(photo(5, 3, 1), cuts=[9]) + bytes(20)


def interlaced_png():
    return png(photo(29, 31, 2, 16), 16, True, (1, 999), chunk(b"tEXt"))


def bitmaps():
    """Each form of a picture, with and without a gap."""
    tinted = photo(40, 41) // 2 + photo(41, 40, 1).transpose(1, 0, 2) * 37 % 99
    few = [bmp(photo(70, 131, 1, 1), 1), bmp(photo(50, 61, 1, 4), 4), pdf(photo(130, 131, 1, 2), 2)]
    return b"".join([bmp(tinted), *few, bmp(drawing(32, 32)), pdf(photo(130, 130, 1), 8, True)])
