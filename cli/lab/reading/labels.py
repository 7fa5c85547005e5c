"""Turning a table's cells into numbered labels."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from mixcode.cli.lab.reading.table import Column, TableError

MAX_LABELS = 1000
_MAX_CHARACTERS = 10_000  # in all the names, which the file's note must hold


def numbered(column: Column, keep_apart: bool) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The distinct labels in order, and each row's place among them."""
    if "" in column.cells:
        raise column.error(column.cells.index(""), "the label is missing; mend or delete the row")
    names = tuple(sorted(set(column.cells)))
    if len(names) > MAX_LABELS or sum(map(len, names)) > _MAX_CHARACTERS:
        raise TableError(
            f"{column} holds {len(names):,} different texts; the limits for labels are "
            f"{MAX_LABELS:,}, and {_MAX_CHARACTERS:,} characters in all"
        )
    spellings: dict[str, str] = {}
    for name in () if keep_apart else names:
        plain = "".join(unicodedata.normalize("NFKC", name).casefold().split())
        if (other := spellings.setdefault(plain, name)) != name:
            rarer = min(name, other, key=column.cells.count)
            raise column.error(
                column.cells.index(rarer),
                f"{name[:40]!r} and {other[:40]!r} differ only in case, spacing or encoding: "
                "spell them alike, or give --labels to keep them apart",
            )
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[cell] for cell in column.cells], np.int64)
