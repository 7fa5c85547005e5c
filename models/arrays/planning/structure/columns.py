"""Finds an array's repeated rows and strings, and its unlike columns."""

import numpy as np

from mixcode.models.arrays.planning.methods.search import SHORT
from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.engine.match_model import MULTIPLIERS
from mixcode.models.arrays.v1.planner import Split
from mixcode.models.arrays.v1.structure.columns import MAX_COLUMNS, MAX_INTERLEAVED
from mixcode.models.arrays.v1.structure.repeats import as_items
from mixcode.models.arrays.v1.types import Array
from mixcode.models.survey.estimates import mean_length
from mixcode.models.survey.grids import find_grid
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sampling import places_in

CHANNELS = 4  # a last axis this short is always taken apart
NARROW = 16  # and so is that of a long table
SHORTEST = 64  # of the columns that are worth a description of their own
LONG_ROW = 16  # values; shorter rows may be equal by chance, and cost less than their number would


def has_repeated_rows(array: Array) -> bool:
    """Whether a quarter of the rows are copies."""
    if array[0].size < LONG_ROW:
        return False
    rows = array.view(f"i{array.itemsize}").reshape(len(array), -1)
    picked = rows[:, places_in(rows.shape[1], len(MULTIPLIERS))]
    if (picked == picked[0, 0]).all():
        return False
    hashes = ((picked ^ picked >> 4 * array.itemsize) * MULTIPLIERS).sum(axis=1)
    most = 0.75 * len(rows)
    return len(Histogram.of(hashes)) <= most and len(np.unique(as_items(array))) <= most


def _unlike(table: Array) -> bool:
    """Whether the columns are better off with a description and a predictor each."""
    rows, columns = table.shape
    if columns <= NARROW and rows >= 16 * max(columns, NARROW):
        return True
    if columns > MAX_COLUMNS or rows < max(SHORTEST, 2 * columns):
        return False
    picks = places_in(rows, 2048 // columns + 8, 1)
    here, north = (np.nan_to_num(table[at].astype(np.float64)) for at in (picks, picks - 1))
    down = here - north
    unit = median(np.abs(down[down != 0])) / 64 if down.any() else 1.0
    steps = down, np.diff(here), np.diff(down)
    own, west, both = (mean_length(np.fmin(np.abs(step / unit), 2**16)) for step in steps)
    return own + 0.25 < min(west - 1, both)


def _share_values(array: Array) -> bool:
    """Whether long values recur from column to column, as the corners of a mesh's cells do."""
    if array.dtype.kind != "f" or array.size < SHORT or array.shape[-1] > NARROW:
        return False
    rows = array.reshape(-1, array.shape[-1])
    rows = rows[len(rows) // 2 :][:256]
    distinct = np.unique(rows[np.isfinite(rows)]).astype(rows.dtype.newbyteorder("="))
    if not SHORTEST <= len(distinct) <= 0.6 * sum(len(np.unique(each)) for each in rows.T):
        return False
    wasted_bits = np.finfo(distinct.dtype).nmant - 52  # so for float32 any grid will do
    grid = find_grid(distinct, wasted_bits)  # short decimals recur by chance
    return not grid or int(np.ptp(grid.indices(distinct))) > len(distinct) ** 2


def choose_split(array: Array) -> Split:
    if _share_values(array):
        return Split.WHOLE
    if array.shape[-1] <= CHANNELS and array.size >= SHORTEST * array.shape[-1]:
        return Split.COLUMNS
    if array.ndim > 2 or array.size < SHORT:
        return Split.WHOLE
    return Split.COLUMNS if _unlike(array) else Split.ROWS if _unlike(array.T) else Split.WHOLE


def find_interleaving(series: Array) -> int:
    """How many unlike series take turns in this one, or 1."""
    if len(series) < SHORT:
        return 1
    places = places_in(len(series), 256, MAX_INTERLEAVED + 1)
    window = series[places - np.arange(MAX_INTERLEAVED + 2)[:, None]]
    window = np.nan_to_num(window.astype(np.float64))
    steps = np.abs(window[1:] - window[0])
    unit = np.sort(steps[steps > 0])[np.count_nonzero(steps) // 64] if steps.any() else 1.0
    lengths = [mean_length(np.fmin(step / unit, 2**40)) for step in steps]
    for period in range(2, MAX_INTERLEAVED + 1):
        if lengths[period - 1] + 2 < min(*lengths[: period - 1], lengths[period]):
            return period
    return 1
