"""`mixlab fit`: a table's column in a two-part code and a prequential one."""

from decimal import Decimal, InvalidOperation
from pathlib import Path

import click

from mixcode.cli.lab import options
from mixcode.cli.lab.plotting import save_figure
from mixcode.cli.signals import watched_output
from mixcode.display import new_figure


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
    table: Path,
    target: str,
    output: Path | None,
    accuracy: Decimal | None,
    ignore: tuple[str, ...],
    labels: bool,
    learnt: bool,
    plot: Path | None,
    effort: float,
    decimal: str | None,
    encoding: str,
    force: bool,
) -> None:
    """Code a CSV table's column of numbers or labels with neural networks.

    The other numeric columns are the inputs. The two-part code sends the model whose message is
    shortest; the prequential one sends none, and learns as it goes. `mixlab restore` gives the
    column back from the file and the inputs.
    """
    import mixcode
    from mixcode.cli.lab.regression import plot as fit_plot
    from mixcode.cli.lab.regression import prequential
    from mixcode.cli.lab.regression import report as fit_report
    from mixcode.cli.lab.regression.classifier import two_part_bits
    from mixcode.cli.lab.regression.data import read_regression
    from mixcode.cli.lab.regression.restore import decoded
    from mixcode.models import Network

    options.check_outputs([output, plot], [table], force)
    figure = new_figure(10, 7.4) if plot else None
    data = read_regression(table, target, ignore, accuracy, decimal, encoding, labels)
    for note in data.notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(fit_report.subject(data))
    if data.recipe.labels:
        fitted, two_part = None, two_part_bits(data.inputs, data.steps, len(data.recipe.labels))
    else:
        with fit_report.progress_bar() as progress:
            fitted = Network(data.inputs, effort=effort).fit(data.steps, progress)
        ledger = mixcode.measure(data.steps, fitted)
        click.echo(f"\n{fit_report.sizes(fitted)}\n\n{fit_report.ledger(ledger, len(data.steps))}")
        two_part = ledger.ideal_bits - ledger.parts["data"], ledger.coded_bits
    curves = prequential.learn(data, blind=False), prequential.learn(data, blind=True)
    click.echo(f"\n{fit_report.comparison(data, *two_part, *curves)}")
    if output:
        if fitted and not learnt:
            blob = mixcode.compress_array(data.steps, fitted, note=data.recipe.to_note())
        else:
            blob = prequential.compress(data)
        if (decoded(blob, data.inputs, data.recipe) != data.steps).any():
            raise click.ClickException("the file did not decode to the column, and was not written")
        with watched_output(output, force, [table]) as file:
            file.write(blob)
        code = "two-part" if fitted and not learnt else "prequential"
        click.echo(f"\nWrote and checked the {code} code: {len(blob):,} bytes, with its header.")
    if plot and figure:
        fit_plot.draw(figure, fitted, data, two_part[1], *curves)
        save_figure(figure, plot, force, [table])
