"""The rows as the networks see them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, lanes, native
from mixcode.models.bytes.v1.basics import scramble
from mixcode.models.regression.v1.base import Standardiser, send_count
from mixcode.models.regression.v1.learning.networks import WIDTH, padded, uniform_draws
from mixcode.models.regression.v1.perceptron import Floats

_FAR = 6.0  # standard deviations
_NOISES = 1 << 14
_SLICE = 4096  # rows that are converted at once
_MAX_RANKED = 256  # columns
_MARGIN = 4 * WIDTH  # floats around the rows, which a warp may read
_WARP = 0.04  # of an image's width, up to a pixel


@dataclass(frozen=True)
class Picture:
    """If the rows are images, the inputs in a line and in a pixel. Otherwise `line` is 0."""

    line: int = 0
    pixel: int = 1

    def sent(self, channel: Channel, columns: int) -> Self:
        line = send_count(channel, self.line, "structure")
        pixel = 1 + send_count(channel, self.pixel - 1, "structure") if line else 1
        if line and (columns % line or 2 * line > columns or pixel > 4):
            raise DamagedError("the images' shape does not fit the inputs")
        return type(self)(line, pixel)


def _ranks(column: Floats) -> Floats:
    """Evenly spread, with a variance of 1 if no two are equal."""
    ordered = np.sort(column)
    middles = np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right")
    return np.asarray((middles / len(column) - 1) * math.sqrt(3))


def _pixel_scaling(standardiser: Standardiser) -> Callable[[Floats], Floats]:
    """All pixels share one scale, so that they can move."""
    spreads, columns = 1 / standardiser.gains[standardiser.gains > 0], len(standardiser.gains)
    top = float(spreads.max(initial=1e-300))
    squares = (spreads / top) * (spreads / top)
    unit = top * math.sqrt(max(math.fsum(squares.tolist()), 1) / columns)
    middle = float(np.sort(standardiser.centres)[columns // 2])
    return lambda values: ((values / 2 - middle / 2) / (unit / 2)).clip(-30, 30)


def rows_of(inputs: Floats, standardiser: Standardiser, picture: Picture) -> "Rows":
    """A table's columns come standardised, and then as ranks, which no wild value can hide."""
    count, columns = inputs.shape
    pixels = _pixel_scaling(standardiser) if picture.line else None
    ranked = 0 if pixels or columns > _MAX_RANKED else columns
    flat = np.zeros(count * padded(columns + ranked) + 2 * _MARGIN, np.float32)
    rows = flat[_MARGIN:-_MARGIN].reshape(count, -1)
    for start in range(0, count, _SLICE):
        some = inputs[start : start + _SLICE]
        some = pixels(some) if pixels else standardiser.design(some)[1:].T.clip(-_FAR, _FAR)
        rows[start : start + _SLICE, :columns] = some
    for index in range(ranked):
        rows[:, columns + index] = _ranks(inputs[:, index])
    centres = pixels(standardiser.centres) if pixels else np.zeros(columns + ranked)
    return Rows(flat, centres, picture)


@native(boundscheck=False)
class Rows:
    """Puts rows into a batch, shaken by noise and, if they are images, warped."""

    def __init__(self, flat: NDArray[np.float32], centres: Floats, picture: Picture) -> None:
        self.flat, self.columns, self.width = flat, len(centres), padded(len(centres))
        self.line, self.pixel = picture.line, picture.pixel
        self.centres, self.real = np.zeros((2, self.width), np.float32)
        self.centres[: self.columns], self.real[: self.columns] = centres, 1
        self.batch = lanes.aligned((WIDTH, self.width), np.float32)
        self.warped = np.zeros(self.width + WIDTH, np.float32)
        self.noises = uniform_draws("noise", _NOISES + self.width).astype(np.float32)
        self.seed = np.uint64(1)

    def draw(self, below: int) -> int:
        self.seed = scramble(self.seed + np.uint64(1))
        return int(np.int64(self.seed >> np.uint64(33)) * below >> 31)

    def load(self, place: int, row: int, noise: float) -> None:
        """With no noise, there is no warp either."""
        source, start = self.flat, _MARGIN + row * self.width
        if self.line and noise:
            self._warp(start)
            source, start = self.warped, 0
        first = self.draw(_NOISES)
        for column in range(0, self.width, WIDTH):
            centres = lanes.load(self.centres, column, WIDTH)
            given = lanes.load(source, start + column, WIDTH) - centres
            shaken = given + lanes.load(self.noises, first + column, WIDTH) * np.float32(noise)
            real = lanes.load(self.real, column, WIDTH)
            lanes.store(self.batch, place * self.width + column, shaken * real)
        self.batch[place, self.columns] = 1

    def _warp(self, start: int) -> None:
        """Shift the image, slant it and stretch its height."""
        lines, first = self.columns // self.line, self.draw(_NOISES)
        reach = min(_WARP * self.line / self.pixel, 1.0)
        for line in range(lines):
            level = (2 * line + 1) / lines - 1
            right = reach * (self.noises[first] + 2 * level * self.noises[first + 1])
            down = reach * (self.noises[first + 2] + level * self.noises[first + 3])
            self._blend_line(start, line, right, min(max(line + down, 0.0), lines - 1.001))

    def _blend_line(self, start: int, line: int, right: float, height: float) -> None:
        """Bilinearly. What leaves by one side comes in by the other."""
        across, above = math.floor(right), int(height)
        corner = start + above * self.line + across * self.pixel
        x, y = np.float32(right - across), np.float32(height - above)
        for column in range(0, self.line, WIDTH):
            upper = self._between(corner + column, x)
            lower = self._between(corner + column + self.line, x)
            lanes.store(self.warped, line * self.line + column, upper + (lower - upper) * y)

    def _between(self, place: int, share: Any) -> Any:
        left = lanes.load(self.flat, place, WIDTH)
        return left + (lanes.load(self.flat, place + self.pixel, WIDTH) - left) * share
