"""`mixlab restore`: decode a column that `mixlab fit` coded."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import click

import mixcode
from mixcode.cli.lab import options

_FORMULA = re.compile(r"[=@]|[-+](?![\d.,]*\Z)")  # a sign alone, or a number, is safe


@click.command()
@click.argument("file", type=options.EXISTING_FILE)
@click.argument("table", type=options.EXISTING_FILE)
@click.option("-o", "--output", type=options.NEW_FILE, help="Write here, not to standard output.")
@options.decimal_option
@options.encoding_option
@options.force_option
def restore(file: Path, table: Path, output: Path | None, force: bool, **dialect: Any) -> None:
    """Give back the column that `mixlab fit` coded in FILE, as CSV.

    TABLE must hold the same input columns, with the same rows in the same order.
    """
    from mixcode.cli.lab.regression.codes import decompress
    from mixcode.cli.lab.regression.data import Recipe, read_inputs

    outputs = options.Outputs([output], [file, table], force)
    blob = file.read_bytes()
    description = mixcode.describe(blob)
    recipe = Recipe.from_note(description.note, file)
    inputs = read_inputs(table, recipe, **dialect)
    if description.shape and description.shape[0] != len(inputs):
        raise click.ClickException(
            f"{file} was coded with {description.shape[0]:,} rows, but {table} has {len(inputs):,}"
        )
    try:
        steps = decompress(blob, inputs, recipe)
    except mixcode.MissingModelError:
        raise click.ClickException(
            f"the inputs in {table} differ from those that {file} was coded with: "
            f"a value or the order of rows has changed in {', '.join(map(repr, recipe.inputs))}"
        ) from None
    # A spreadsheet would run a name or a label that starts like a formula.
    name = f"'{recipe.target}" if recipe.target.startswith(tuple("=+-@")) else recipe.target
    cells = (f"'{c}" if _FORMULA.match(c) else c for c in map(recipe.spell, steps.tolist()))
    text = io.StringIO()
    has_return = any("\r" in label for label in recipe.labels)  # which csv would leave bare
    quoting: Any = csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    csv.writer(text, lineterminator="\n", quoting=quoting).writerows(zip([name, *cells]))
    if output:
        outputs.write(output, [text.getvalue().encode()])
    else:
        click.echo(text.getvalue().encode(), nl=False)
