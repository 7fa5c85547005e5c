"""What a file holds, from its headers alone: no model is loaded and nothing is decoded."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixcode.container.buffers import as_bytes, is_file
from mixcode.container.format.header import Content, Given, Header
from mixcode.container.naming.notation import format_model
from mixcode.container.pipeline.walk import Walk


@dataclass(frozen=True)
class BlockDescription:
    start: int  # of its original bytes, counted over all streams
    size: int  # of its original bytes
    container_bytes: int
    payload_bytes: int
    header: Header = field(repr=False)

    @property
    def model(self) -> str | None:
        """The model as a string; None if the block is stored as it is."""
        record = self.header.record
        return (format_model(record) or "unregistered") if record else None


@dataclass(frozen=True)
class Description:
    size: int  # of the original
    compressed_size: int  # container_bytes + payload_bytes
    container_bytes: int
    payload_bytes: int
    streams: int
    model: str  # every model that a block names, or "stored"
    needs_model: bool  # the reader must pass model=
    given: Given | None  # the size and digest of a reference that the reader must pass
    dtype: np.dtype | None  # this and the next two are None for bytes
    shape: tuple[int, ...] | None
    order: str | None
    masked: bool  # the sizes and streams then count the mask too
    note: bytes
    rows: int | None  # of a table
    blocks: tuple[BlockDescription, ...] = field(repr=False)

    @property
    def contents(self) -> list[Content]:
        """What was found inside, by kind, in the blocks that hold anything wrapped."""
        kinds: dict[str, list[Any]] = {}
        for kind, *numbers in (each for block in self.blocks for each in block.header.contents):
            kinds.setdefault(kind, []).append(numbers)
        return [Content(kind, *map(sum, zip(*rows, strict=True))) for kind, rows in kinds.items()]


def describe(blob: Any) -> Description:
    """Describe a compressed buffer, or a binary file from where it stands to its end."""
    walk, file = Walk(), blob if is_file(blob) else io.BytesIO(as_bytes(blob))
    headers = list(walk.headers(file))
    blocks = tuple(BlockDescription(h.start, h.size, h.length, h.payload_size, h) for h in headers)
    container = sum(block.container_bytes for block in blocks) + walk.padding
    payload = sum(block.payload_bytes for block in blocks)
    first, layout = headers[0], headers[0].layout
    return Description(
        size=sum(block.size for block in blocks),
        compressed_size=container + payload,
        container_bytes=container,
        payload_bytes=payload,
        streams=sum(header.last for header in headers),
        model=" ".join(dict.fromkeys(filter(None, (block.model for block in blocks)))) or "stored",
        needs_model=any(header.digest is not None for header in headers),
        given=next((header.given for header in headers if header.given), None),
        dtype=layout.dtype if layout else None,
        shape=layout.shape if layout else None,
        order=layout.order if layout else None,
        masked=first.masking is not None,
        note=first.note,
        rows=None if first.rows is None else sum(header.rows or 0 for header in headers),
        blocks=blocks,
    )
