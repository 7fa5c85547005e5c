"""Imports that need one of the optional extras."""

from collections.abc import Iterator
from contextlib import contextmanager

from mixcode.errors import MissingExtraError


@contextmanager
def needing(extra: str, reason: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f"{reason}: pip install 'mixcode[{extra}]'") from error
