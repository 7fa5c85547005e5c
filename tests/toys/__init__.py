"""Small plain-Python plug-ins, installed as a stranger's would be, for tests of the container."""

import io
import random
from dataclasses import replace
from pathlib import Path

import pytest

from mixcode.container import registry
from mixcode.container.format.header import pack_header
from mixcode.container.pipeline.limits import Limits
from mixcode.container.pipeline.walk import Walk

SITE = Path(__file__).parent / "site"


@pytest.fixture
def toys(monkeypatch):
    """The module of toy models, with its entry points installed."""
    monkeypatch.syspath_prepend(SITE)
    registry.installed.cache_clear()
    import toy_models

    toy_models.decoded.clear()
    yield toy_models
    registry.installed.cache_clear()


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def split(blob):
    """A file's blocks, as (header, payload)."""
    return list(Walk().blocks(io.BytesIO(blob), Limits()))


def join(blocks):
    return b"".join(pack_header(header) + payload for header, payload in blocks)


def forge(blob, **fields):
    """A one-block file with other header fields, and a header checksum that passes."""
    ((header, payload),) = split(blob)
    return join([(replace(header, **fields), payload)])
