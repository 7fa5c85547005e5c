"""`mixlab table`: what each column of a table costs, and what explains it."""

import csv
import io
import json
from collections import Counter
from pathlib import Path
from typing import Any

import click

import mixcode
from mixcode import display
from mixcode.cli.console import printable
from mixcode.cli.lab import options
from mixcode.cli.lab.reading.numerals import numeric_columns
from mixcode.cli.lab.reading.table import read_table
from mixcode.cli.lab.tables.plot import Cost, draw


@click.command()
@click.argument("file", type=options.EXISTING_FILE)
@click.option("--level", type=click.IntRange(0, 9), default=6, show_default=True)
@options.decimal_option
@options.encoding_option
@options.json_option
@options.plot_option
@options.force_option
def table(file: Path, as_json: bool, plot: Path | None, force: bool, **reading: Any) -> None:
    """Show each column's bits, and what it was predicted from.

    FILE is CSV, Parquet, Arrow IPC, or a table that mixcode wrote.
    """
    outputs = options.Outputs([plot], [file], force)
    blob = _compressed(file, **reading)
    rows, costs = sum(batch.num_rows for batch in mixcode.open_table(blob)), _costs(blob)
    if plot:
        outputs.save_figure(plot, draw(costs, rows))
    named = [(cost.name, cost.bits, [costs[n].name for n in cost.parents]) for cost in costs]
    if as_json:
        columns = [dict(zip(Cost._fields, each, strict=True)) for each in named]
        found = {"rows": rows, "file_bytes": len(blob), "columns": columns}
        click.echo(json.dumps(found, indent=1))
        return
    rest = 8 * len(blob) - sum(cost.bits for cost in costs)
    lines = [(name, bits, ", ".join(parents)) for name, bits, parents in named]
    lines += [("(schema and index)", rest, ""), ("(file)", 8 * len(blob), "")]
    cells = [(printable(a), f"{b:,}", f"{b / max(rows, 1):.3f}", printable(c)) for a, b, c in lines]
    click.echo(display.table([("column", "bits", "a row", "predicted from"), *cells], "<>><"))


def _compressed(path: Path, level: int, mark: str | None, encoding: str) -> bytes:
    from mixcode.cli import tables
    from mixcode.container.format.header import MAGIC

    with path.open("rb") as file:
        start = file.read(len(MAGIC))
        file.seek(0)
        if start == MAGIC:
            return file.read()
        with tables.arrows_errors(why=f"{path} cannot be read as a table"):
            if tables.is_arrow(start):
                return mixcode.compress_table(tables.read_batches(file), level)
            return mixcode.compress_table(_read_csv(path, mark, encoding), level)


def _read_csv(path: Path, mark: str | None, encoding: str) -> Any:
    """Arrow chooses the types, once the cells are clean."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    found, clean = read_table(path, None, encoding), io.StringIO()
    numbers = numeric_columns(found, mark)
    for note in found.notes:
        click.echo(f"note: {printable(note)}", err=True)
    cells = (numbers.get(column.position, column.cells) for column in found.columns)
    csv.writer(clean).writerows(zip(*cells, strict=True))
    names = [column.name or str(column) for column in found.columns]
    return arrow_csv.read_csv(
        pa.py_buffer(clean.getvalue().encode()),
        arrow_csv.ReadOptions(column_names=names, block_size=1 << 30),
        arrow_csv.ParseOptions(newlines_in_values=True),
    )


def _costs(blob: bytes) -> list[Cost]:
    reader = mixcode.open_table(blob)
    bits, parents = Counter[int](), [dict[int, None]() for _ in reader.schema]
    for block in reader.blocks():
        owners = [stack.columns for stack in block.stacks for _ in stack.leaves]
        for own, entry in zip(owners, block.index()[0], strict=True):
            for owner in own:  # a stack's columns share its bits
                bits[owner] += 8 * entry.size // len(own)
                parents[owner] |= {owners[n][0]: None for n in entry.parents if owners[n] != own}
    return [Cost(name, bits[n], list(parents[n])) for n, name in enumerate(reader.schema.names)]
