"""What the codecs for Zarr and numcodecs share."""

import cmath
import sys
import traceback
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np

from mixcode.container.arrays.writing import compress_array
from mixcode.container.naming.coding import DEFAULT_LEVEL, array_coding
from mixcode.errors import VersionError
from mixcode.fenv import default_fenv
from mixcode.runtime.inputs.symbols import as_symbols

_DEFAULTS = {"relative_error": None, "level": DEFAULT_LEVEL, "cautious": True}


class Settings:
    """Checked, and as JSON can hold them."""

    @default_fenv
    def __init__(
        self,
        max_error: float | None = None,
        exact: Any = (),
        cautious: bool = True,
        *,
        relative_error: float | None = None,
        level: int | None = DEFAULT_LEVEL,
    ) -> None:
        array_coding(None, max_error, exact, relative_error, level=level)
        self.max_error = None if max_error is None else float(max_error)
        self.exact, self.cautious = _plain_numbers(exact), bool(cautious)
        self.relative_error = float(relative_error) if relative_error else None
        self.level = DEFAULT_LEVEL if level is None else int(level)


def _plain_numbers(exact: Any) -> tuple[float, ...]:
    """NaN and infinities are exact in any case."""
    listed = exact if isinstance(exact, list | tuple | set | frozenset) else np.ravel(exact)
    values = (np.asarray(value).item() for value in listed if value is not ...)
    parts = (part for value in values for part in (value.real, value.imag)[: 1 + bool(value.imag)])
    finite = filter(cmath.isfinite, parts)
    return tuple(sorted({part if isinstance(part, int) else float(part) for part in finite}))


def stored_settings(codec: Any) -> dict[str, Any]:
    """Defaults are left out, so that releases without such a setting can read the store."""
    later = {key: getattr(codec, key) for key in _DEFAULTS if getattr(codec, key) != _DEFAULTS[key]}
    return {"max_error": codec.max_error, "exact": list(codec.exact), **later}


def known_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """A codec's stored configuration, unless it has a key that this release lacks."""
    if unknown := sorted(set(stored) - {"max_error", "exact", *_DEFAULTS}):
        raise VersionError(f"this version of mixcode has no codec setting {unknown[0]!r}")
    return stored


def encode_chunk(chunk: np.ndarray, codec: Any, rounds: bool, exact: tuple[Any, ...]) -> bytes:
    return compress_array(
        as_symbols(chunk),  # refuses a mask, which no store would give back
        max_error=codec.max_error if rounds else None,
        exact=(*exact, ...) if codec.cautious else exact,
        relative_error=codec.relative_error if rounds else None,
        level=codec.level,
        threads=1,
    )


def numbers_in(fill_value: Any) -> Iterator[Any]:
    """A fill value or its fields, without zeros: those are Zarr's default, and on every grid."""
    fill = np.asarray(fill_value)
    for name in fill.dtype.names or ():
        yield from numbers_in(fill[name])
    if fill.dtype.kind in "iufc":
        yield from fill[np.isfinite(fill) & (fill != 0)]


def caller_locals(function: str) -> Mapping[str, Any]:
    """The variables of the nearest caller with this qualified name, if there is one.

    Zarr tells a codec nothing of the filters before it, nor in format 2 of the fill value, and a
    chunk need show no sign of either. Only the metadata that calls the codec has them.
    """
    frames = (frame for frame in _callers() if frame.f_code.co_qualname == function)
    return next((frame.f_locals for frame in frames), {})


def zarr_callers() -> list[FrameType]:
    return [f for f in _callers() if f.f_globals.get("__name__", "").startswith("zarr.")]


def is_copied(codec: Any) -> bool:
    """Whether Zarr's `from_array`, `zeros_like` or the like has taken the codec from an array."""
    return any(
        codec is held
        for frame in zarr_callers()
        if frame.f_code.co_name.endswith(("from_array", "_like"))
        for source in frame.f_locals.values()
        if hasattr(type(source), "serializer")
        for held in (source.serializer, *source.filters, *source.compressors)
    )


def _callers() -> Iterator[FrameType]:
    return (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
