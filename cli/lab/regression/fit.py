"""`mixlab fit`: a table's column in a two-part code and a prequential one."""

from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from mixcode.cli.lab import options
from mixcode.cli.lab.messages import decoded_ledger


def _accuracy(text: str) -> Decimal:
    with suppress(ValueError):
        if 1e-300 < float(text) < 1e300:
            return Decimal(text)
    raise click.BadParameter(f"{text!r} is not a positive number such as 0.01")


@click.command()
@click.argument("table", type=options.EXISTING_FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The column to code.")
@click.option("-o", "--output", type=options.NEW_FILE, help="Write the coded column to this file.")
@click.option(
    "--accuracy",
    metavar="STEP",
    type=_accuracy,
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
    from mixcode.cli.lab.regression import codes, report
    from mixcode.cli.lab.regression.classifier import Classifier
    from mixcode.cli.lab.regression.data import read_regression
    from mixcode.models import Network

    outputs = options.Outputs([output, plot], [table], force)
    learnt, ignored = reading.pop("learnt"), reading.pop("ignore")
    data = read_regression(table, ignored=ignored, **reading)
    for note in data.notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(report.subject(data))
    if classes := len(data.recipe.labels):
        fitted, classifier = None, Classifier(data.inputs, data.steps, classes)
        ledger = decoded_ledger(data.steps, classifier)
    else:
        with report.progress_bar() as progress:
            fitted = Network(data.inputs, effort=effort).fit(data.steps, progress)
        ledger = decoded_ledger(data.steps, fitted)
        click.echo(f"\n{report.network(fitted, ledger, len(data.steps))}")
    ledgers = ledger, codes.learn(data, blind=False), codes.learn(data, blind=True)
    click.echo(f"\n{report.comparison(data, *ledgers)}")
    if output:
        blob = codes.compress(data, None if learnt else fitted)
        outputs.write(output, [blob])
        code = "two-part" if fitted and not learnt else "prequential"
        click.echo(f"\nWrote and checked the {code} code: {len(blob):,} bytes, with its header.")
    if plot:
        from mixcode.cli.lab.regression.plot import draw

        outputs.save_figure(plot, draw(fitted, data, *ledgers))
