"""`mixlab fit`: code a table's column with the network that makes it shortest."""

from decimal import Decimal, InvalidOperation
from pathlib import Path

import click

from mixcode.cli.lab.options import EXISTING_FILE, NEW_FILE, check_outputs, table_options
from mixcode.cli.lab.outputs import plot_option, save_figure
from mixcode.cli.signals import watched_output


def _accuracy(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> Decimal | None:
    if text is None:
        return None
    try:
        if 1e-300 < float(accuracy := Decimal(text)) < 1e300:
            return accuracy
    except (InvalidOperation, ValueError):
        pass
    raise click.BadParameter(f"{text!r} is not a positive number such as 0.01")


@click.command()
@click.argument("table", type=EXISTING_FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The column to code.")
@click.option("-o", "--output", type=NEW_FILE, help="Write the coded column to this file.")
@click.option(
    "--accuracy",
    metavar="STEP",
    callback=_accuracy,
    help="Round the column to multiples of STEP.  [default: its last decimal, which loses nothing]",
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out of the inputs.")
@plot_option
@click.option(
    "--effort",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=1.0,
    metavar="FACTOR",
    help="Let the search work this many times as long.",
)
@table_options
def fit(
    table: Path,
    target: str,
    output: Path | None,
    accuracy: Decimal | None,
    ignore: tuple[str, ...],
    plot: Path | None,
    effort: float,
    decimal: str | None,
    encoding: str,
    force: bool,
) -> None:
    """Code a column of a CSV table with a neural network.

    The other numeric columns are the inputs. The network's size is the one with the shortest
    expected message. `mixlab restore` gives the column back from the file and the inputs.
    """
    import mixcode
    from mixcode.cli.lab import fit_plot, fit_report
    from mixcode.cli.lab.regression_data import read_regression
    from mixcode.models import Network

    check_outputs([output, plot], [table], force)
    figure = fit_plot.blank() if plot else None
    data = read_regression(table, target, ignore, accuracy, decimal, encoding)
    for note in data.notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(fit_report.subject(data))
    with fit_report.progress_bar() as progress:
        fitted = Network(data.inputs, effort=effort).fit(data.steps, progress)
    click.echo(f"\n{fit_report.sizes(fitted)}")
    click.echo(f"\n{fit_report.ledger(mixcode.measure(data.steps, fitted), len(data.steps))}")
    if output:
        blob = mixcode.compress_array(data.steps, fitted, note=data.recipe.to_note())
        restored = mixcode.decompress_array(blob, model=Network(data.inputs))
        if (restored != data.steps).any():
            raise click.ClickException("the file did not decode to the column, and was not written")
        with watched_output(output, force) as file:
            file.write(blob)
        click.echo(f"\nWrote and checked {len(blob):,} bytes, with the header and column names.")
    if plot and figure:
        fit_plot.draw(figure, fitted, data)
        save_figure(figure, plot, force)
