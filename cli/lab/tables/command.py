"""`mixlab table`: what each column of a table costs, and what explains it."""

import csv
import io
import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import click

import mixcode
from mixcode import display
from mixcode.cli.console import printable
from mixcode.cli.lab import options
from mixcode.cli.lab.plotting import save_figure
from mixcode.cli.lab.reading.numerals import numeric_columns
from mixcode.cli.lab.reading.table import read_table


class Cost(NamedTuple):
    name: str
    bits: int
    parents: list[int]


@click.command()
@click.argument("file", type=options.EXISTING_FILE)
@click.option("--level", type=click.IntRange(0, 9), default=6, show_default=True)
@options.decimal_option
@options.encoding_option
@options.json_option
@options.plot_option
@options.force_option
def table(
    file: Path,
    level: int,
    decimal: str | None,
    encoding: str,
    as_json: bool,
    plot: Path | None,
    force: bool,
) -> None:
    """Show each column's bits, and what it was predicted from.

    FILE is CSV, Parquet, Arrow IPC, or a table that mixcode wrote.
    """
    options.check_outputs([plot], [file], force)
    blob = _compressed(file, level, decimal, encoding)
    rows, costs = sum(batch.num_rows for batch in mixcode.open_table(blob)), _costs(blob)
    if plot:
        from mixcode.cli.lab.tables.plot import draw

        figure = display.new_figure(9, min(1.2 + 0.24 * len(costs), 40))
        draw(figure, costs, rows)
        save_figure(figure, plot, force, [file])
    named = [(cost, [costs[parent].name for parent in cost.parents]) for cost in costs]
    if as_json:
        columns = [
            {"name": cost.name, "bits": cost.bits, "parents": names} for cost, names in named
        ]
        click.echo(
            json.dumps({"rows": rows, "file_bytes": len(blob), "columns": columns}, indent=1)
        )
        return
    rest = 8 * len(blob) - sum(cost.bits for cost in costs)
    lines = [(cost.name, cost.bits, ", ".join(names)) for cost, names in named]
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
        with tables.arrows_errors(f"{path} cannot be read as a table"):
            source = (
                tables.read_batches(file)
                if tables.is_arrow(start)
                else _read_csv(path, mark, encoding)
            )
            return mixcode.compress_table(source, level)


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
    return arrow_csv.read_csv(
        pa.py_buffer(clean.getvalue().encode()),
        arrow_csv.ReadOptions(
            column_names=[column.name or str(column) for column in found.columns],
            block_size=1 << 30,
        ),
        arrow_csv.ParseOptions(newlines_in_values=True),
    )


def _costs(blob: bytes) -> list[Cost]:
    from mixcode.tables.batches import leaves_of

    reader = mixcode.open_table(blob)
    owners = [column for column, leaves in enumerate(leaves_of(reader.schema)) for _ in leaves]
    bits, parents = Counter[int](), [dict[int, None]() for _ in reader.schema]
    for block in reader.blocks():
        for owner, entry in zip(owners, reader.index(block)[0], strict=True):
            bits[owner] += 8 * entry.size
            parents[owner] |= {
                owners[each]: None for each in entry.parents if owners[each] != owner
            }
    return [Cost(name, bits[n], list(parents[n])) for n, name in enumerate(reader.schema.names)]
