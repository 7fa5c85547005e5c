"""An Arrow expression as a filter: the columns that it needs, and the blocks and rows it keeps."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import dataset, fs

from mixcode.errors import ArgumentError, ArgumentTypeError
from mixcode.tables.bounds import plain_type


class Filter:
    def __init__(self, expression: Any, schema: Any) -> None:
        if not isinstance(expression, dataset.Expression):
            raise ArgumentTypeError("filter must be an expression of pyarrow.compute.field(…)")
        try:
            text = str(expression)  # Arrow shows what is in an expression only in print
        except UnicodeDecodeError as error:
            text = error.object.decode(errors="replace")
        # A column too many costs only time. One that is given by its place needs all others.
        words = {n: rf"(?<!\w){re.escape(n)}(?!\w)" for n in schema.names if n in text}
        self.names = [n for n in words if re.search(words[n], text)]
        self.names = schema.names if "FieldPath(" in text else self.names
        named = (field for field in schema if field.name in self.names)
        self._schema = pa.schema((field.name, plain_type(field.type)) for field in named)
        # With bounds, Arrow takes NaN for the greatest number, and any cast to a float for exact.
        self._expression, self._takes_ranges = expression, not re.search(r"\bnan\b|\bcast\(", text)
        with ArgumentError.instead_of(pa.ArrowException, why="the filter does not fit the table"):
            self.kept([pa.nulls(0, kind) for kind in self._schema.types], 0)

    def may_match(self, bounds: dict[str, Any]) -> bool:
        guarantee = dataset.scalar(True)
        for name, ends in bounds.items():
            field = dataset.field(name)
            if not ends[0].is_valid:
                guarantee &= field.is_null()
            elif len(ends.unique()) == 1 and not pa.types.is_floating(ends.type):  # as -0.0 == 0.0
                guarantee &= field == ends[0]
            elif self._takes_ranges:
                for side in field >= ends[0], field <= ends[1]:
                    guarantee &= side | field.is_null() if ends.null_count else side
        unused = dataset.IpcFileFormat(), fs.LocalFileSystem()
        block = dataset.FileSystemDataset.from_paths(["-"], self._schema, *unused, [guarantee])
        try:
            return any(block.get_fragments(self._expression))
        except pa.ArrowException:
            return True

    def kept(self, columns: list[Any], rows: int) -> Any:
        """The numbers of the rows that match."""
        arrays = [*map(_plain, columns), np.arange(rows)]
        return pa.table(arrays, [*self._schema.names, "\0"]).filter(self._expression)[-1].to_numpy()


def _plain(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        return _plain(column.dictionary).take(column.indices)
    return column if (kind := plain_type(column.type)) == column.type else column.cast(kind)
