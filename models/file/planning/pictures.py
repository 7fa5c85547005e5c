"""Whether a picture does best as planes, as their differences, as whole pixels or as bytes."""

from typing import Any

import numpy as np

from mixcode.models.file.planning.arrays import ProposedArray
from mixcode.models.file.planning.choosing import Chooser
from mixcode.models.file.v1.embedded import INT24, Bytes
from mixcode.models.file.v2.picture import LESS_GREEN, PLAIN, Picture
from mixcode.models.tensors.planning import WRITERS

_WHOLE_PIXELS: dict[int, Any] = {2: np.dtype("<u2"), 3: INT24, 4: np.dtype("<u4")}
_BANDS, _SHARE, _LEAST, _MOST = 3, 8, 1 << 16, 1 << 19  # of an excerpt; the last two in bytes


def picture(start: int, shape: Any, depth: int, kind: str = ">u", align: int = 1) -> Any:
    """Rows, columns and channels of `depth` bits. A row has a multiple of `align` bytes."""
    row = -(-shape[1] * shape[2] * depth // 8)
    dtype = np.dtype(f"{kind}{-(-depth // 8)}", metadata={"depth": depth})  # so pieces keep it
    shape = (shape[0], row) if depth < 8 else shape[: 2 + (shape[2] > 1)]
    return ProposedPicture(start, dtype, shape, -row % align)


class ProposedPicture(ProposedArray, Picture):
    def beats_bytes(self, chooser: Chooser, data: Bytes) -> bool:
        depth, self.dtype = dict(self.dtype.metadata or ())["depth"], np.dtype(self.dtype.str)
        self.write = lambda channel, values: WRITERS[self.method](channel, self.formed(values))
        dtype, shape, lengths = self.dtype, self.shape, {}
        rows = _busy_rows(data.reshape(shape[0], -1))
        channels = shape[2] if len(shape) == 3 and dtype == np.uint8 else 1
        # The limits on the size keep a reader within its default memory.
        ways = [(1.0, dtype, shape, depth if depth < 8 and self.size < depth << 25 else PLAIN)]
        ways += [(1.01, dtype, shape, LESS_GREEN)] * (channels > 2 and self.size < 1 << 27)
        if channels in _WHOLE_PIXELS:
            ways += [(1.0, _WHOLE_PIXELS[channels], shape[:2], PLAIN)]
        for weight, dtype, shape, self.form in ways:
            values = ProposedArray(0, dtype, (len(rows), *shape[1:]), self.gap).split(rows)[0]
            lengths[weight * chooser.length(values, self.write)] = dtype, shape, self.form
        self.dtype, self.shape, self.form = lengths[min(lengths)]
        return min(lengths) < 1.03 * chooser.length(rows.reshape(-1))


def _busy_rows(rows: Bytes) -> Bytes:
    """Bands from where rows differ from those above, since flat ones cost nothing."""
    height = -(-min(max(rows.size // _SHARE, _LEAST), _MOST) // (_BANDS * rows.shape[1]))
    if 2 * _BANDS * height >= len(rows):
        return rows
    changes = np.count_nonzero(rows[1:, ::5] != rows[:-1, ::5], axis=1).cumsum()
    middles = np.searchsorted(changes, changes[-1] * (np.arange(_BANDS) + 0.5) / _BANDS)
    tops = np.clip(middles - height // 2, 0, len(rows) - height)
    return rows.take(np.unique(tops[:, None] + np.arange(height)), 0)
