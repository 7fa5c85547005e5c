"""A table as a lazy source for Polars, which DuckDB can query in turn."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from mixcode.extras import needing
from mixcode.tables.reading import TableReader

with needing("polars", "scan_table needs Polars"):
    import polars as pl
    from polars.io.plugins import register_io_source

_MONOTONE = operator.lt, operator.le, operator.gt, operator.ge
_FRAME = 1 << 22  # bytes


def lazy_frame(opened: Callable[..., TableReader]) -> pl.LazyFrame:
    with opened() as table:
        schema = _frame([], table.schema).schema

    def frames(columns: Any, test: Any, rows: int | None, _: Any) -> Iterator[pl.DataFrame]:
        columns = columns or schema.names()
        tested = [] if test is None else test.meta.root_names()
        with opened([*{*columns, *tested}], None if rows is None else slice(rows)) as table:
            table.prune(tested, lambda bounds: _may_match(test, bounds, schema))
            for frame in _frames(table):
                yield (frame if test is None else frame.filter(test))[columns]

    return register_io_source(frames, schema=schema, validate_schema=True)


def _frames(table: TableReader) -> Iterator[Any]:
    """Short batches are joined, since each frame costs Polars as much as many rows."""
    batches = iter(table)
    for first in batches:
        joined, size = [first], first.get_total_buffer_size()
        while size < _FRAME and (batch := next(batches, None)) is not None:
            joined.append(batch)
            size += batch.get_total_buffer_size()
        yield _frame(joined, table.schema)


def _frame(batches: list[Any], schema: Any) -> Any:
    frame: Any = pl.from_arrow(pa.Table.from_batches(batches, schema), rechunk=False)
    frame.columns = schema.names  # Polars has renamed an empty one
    return frame


def _may_match(test: pl.Expr, bounds: dict[str, Any], schema: pl.Schema) -> bool:
    """Polars tests the bounds itself, since its translations for Arrow can change a meaning."""
    try:
        ends = {name: pl.Series(name, bounds[name]) for name in bounds}
        ends |= {n: ends[n].cast(schema[n]) for n in ends if schema[n] == pl.Categorical}
        ends = {n: ends[n] for n in ends if ends[n].dtype == schema[n]}  # an Enum has its own order
        return not ends or bool(pl.DataFrame(ends).select(_possible(test, ends)).item())
    except pl.exceptions.PolarsError:
        return True


def _possible(test: pl.Expr, bounds: dict[str, pl.Series]) -> pl.Expr:
    """False only if no row can pass."""
    names, inputs = test.meta.root_names(), test.meta.pop()[::-1]

    def is_made_by(count: int, *functions: Any) -> bool:
        return len(inputs) == count and any(test.meta.eq(each(*inputs)) for each in functions)

    for join in pl.Expr.__and__, pl.Expr.__or__:
        if is_made_by(2, join):
            return join(*(_possible(each, bounds) for each in inputs))
    if len(names) == 1 and names[0] in bounds:
        ends = bounds[names[0]]
        if ends.n_unique() == 1 and not ends.dtype.is_float():  # as -0.0 == 0.0
            return test.any()
        if inputs and inputs[0].meta.is_column():
            if is_made_by(2, *_MONOTONE) or is_made_by(1, pl.Expr.is_null, pl.Expr.is_not_null):
                return test.any()
            if is_made_by(2, operator.eq) or is_made_by(3, pl.Expr.is_between):
                return (inputs[0] >= inputs[1]).any() & (inputs[0] <= inputs[-1]).any()
            if is_made_by(2, pl.Expr.is_in):
                return inputs[1].explode().is_between(inputs[0].min(), inputs[0].max()).any()
    return pl.lit(True)
