"""A folder or a list of files as one table, with Hive's partitions as columns."""

import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from mixcode.errors import ArgumentError

_KEY_TYPES = pa.int64(), pa.uint64(), pa.date32(), pa.bool_(), pa.timestamp("us")
_HIDDEN = re.compile(r"\.|_[^=]*$")  # as the marks and unfinished files of Hadoop's jobs are


def files_in(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """In the order of their names, with 2 before 10. A circle of links ends in an error."""
    if not stat.S_ISDIR(path.stat().st_mode):
        yield path
        return
    listed = sorted(path.iterdir())
    for each in sorted(listed, key=lambda p: re.sub("[0-9]+", lambda n: n[0].zfill(20), p.name)):
        if _HIDDEN.match(each.name):
            hidden.append(each)
        else:
            yield from files_in(each, hidden)


def partitions(folders: list[Path], schema: Any) -> dict[str, Any]:
    """A column for each key that the files' `schema` lacks, with a row for each folder."""
    with ArgumentError.instead_of(UnicodeError, why="a partition's name is not UTF-8"):
        pairs = [(part.split("=", 1) for part in each.parts if "=" in part[1:]) for each in folders]
        rows = [{_unescaped(name): _unescaped(text) for name, text in each} for each in pairs]
    names = dict.fromkeys(name for row in rows for name in row if name not in schema.names)
    return {name: _typed([row.get(name) for row in rows], name, schema) for name in names}


def _unescaped(text: str) -> Any:
    return None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text.encode(), errors="strict")


def _typed(values: list[str | None], name: str, schema: Any) -> Any:
    """A type must spell all values as they are, so 007 stays a string, as what pandas had so."""
    texts, known = pa.array(values, pa.string()), (schema.pandas_metadata or {}).get("columns", [])
    if not any(c["name"] == name and c["pandas_type"] in ("unicode", "object") for c in known):
        for kind in _KEY_TYPES:
            with suppress(pa.ArrowInvalid):
                if texts.cast(kind).cast(pa.string()).equals(texts):
                    return texts.cast(kind)
    return texts
