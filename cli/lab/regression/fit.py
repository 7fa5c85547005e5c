"""`mixlab fit`: a table's column in a two-part code and a prequential one."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import click

from mixcode.cli.lab import options
from mixcode.cli.lab.plotting import save_figure
from mixcode.cli.signals import watched_output
from mixcode.display import new_figure


def _accuracy(context: click.Context, parameter: object, text: str | None) -> Decimal | None:
    if text is None:
        return None
    with suppress(InvalidOperation, ValueError):
        if 1e-300 < float(accuracy := Decimal(text)) < 1e300:
            return accuracy
    raise click.BadParameter(f"{text!r} is not a positive number such as 0.01")


@click.command()
@click.argument("table", type=options.EXISTING_FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The column to code.")
@click.option("-o", "--output", type=options.NEW_FILE, help="Write the coded column to this file.")
@click.option(
    "--accuracy",
    metavar="STEP",
    callback=_accuracy,
    help="Round the column to multiples of STEP.  [default: its last decimal, which loses nothing]",
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out of the inputs.")
@click.option("--labels", is_flag=True, help="Take the column as labels, however alike or numeric.")
@click.option(
    "--prequential",
    "learnt",
    is_flag=True,
    help="Write the prequential code for numbers, as always for labels.",
)
@options.plot_option
@click.option(
    "--effort",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=1.0,
    metavar="FACTOR",
    help="Let the search work this many times as long.",
)
@options.decimal_option
@options.encoding_option
@options.force_option
def fit(
    table: Path, output: Path | None, plot: Path | None, effort: float, force: bool, **reading: Any
) -> None:
    """Code a CSV table's column of numbers or labels with neural networks.

    The other numeric columns are the inputs. The two-part code sends the model whose message is
    shortest; the prequential one sends none, and learns as it goes. `mixlab restore` gives the
    column back from the file and the inputs.
    """
    import mixcode
    from mixcode.cli.lab.regression import codes, report
    from mixcode.cli.lab.regression.classifier import two_part_bits
    from mixcode.cli.lab.regression.data import read_regression
    from mixcode.models import Network

    options.check_outputs([output, plot], [table], force)
    figure = new_figure(10, 7.4) if plot else None
    learnt, ignored = reading.pop("learnt"), reading.pop("ignore")
    data = read_regression(table, ignored=ignored, **reading)
    for note in data.notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(report.subject(data))
    if data.recipe.labels:
        fitted, two_part = None, two_part_bits(data.inputs, data.steps, len(data.recipe.labels))
    else:
        with report.progress_bar() as progress:
            fitted = Network(data.inputs, effort=effort).fit(data.steps, progress)
        ledger = mixcode.measure(data.steps, fitted)
        click.echo(f"\n{report.sizes(fitted)}\n\n{report.ledger(ledger, len(data.steps))}")
        two_part = ledger.ideal_bits - ledger.parts["data"], ledger.coded_bits
    curves = codes.learn(data, blind=False), codes.learn(data, blind=True)
    click.echo(f"\n{report.comparison(data, *two_part, *curves)}")
    if output:
        blob = codes.compress(data, None if learnt else fitted)
        with watched_output(output, force, [table]) as file:
            file.write(blob)
        code = "two-part" if fitted and not learnt else "prequential"
        click.echo(f"\nWrote and checked the {code} code: {len(blob):,} bytes, with its header.")
    if plot and figure:
        from mixcode.cli.lab.regression.plot import draw

        draw(figure, fitted, data, two_part[1], *curves)
        save_figure(figure, plot, force, [table])
