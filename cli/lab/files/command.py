"""`mixlab explain`: compare models on a file, and account for every bit."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import click

import mixcode
from mixcode.cli.console import printable
from mixcode.cli.lab import options
from mixcode.cli.lab.files import shading
from mixcode.cli.lab.files.accounts import Account, Choice, rounded
from mixcode.cli.lab.reading import read_bytes
from mixcode.container.naming.coding import DEFAULT_LEVEL
from mixcode.display import table
from mixcode.errors import MixcodeError

MAX_BYTES = 1 << 29
DEFAULT_MODELS = ("two-part", "mixture", "switching", "kt:alphabet=256", "best-tree", "ctw")
_FIELDS = "name", "ideal_bits", "file_bytes", "blocks", "ledger"
_STRETCHES = 1000
_TYPED_FLIPS = re.compile(rb"[01\s,]{8,}|[HThts\s,]{8,}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option(
    "-m",
    "--model",
    "names",
    multiple=True,
    metavar="NAME[:key=value,...]",
    help="A model to compare, as for mixcode; repeat it for more.  "
    f"[default: {', '.join(DEFAULT_MODELS)} and level {DEFAULT_LEVEL}]",
)
@click.option(
    "--level", "levels", multiple=True, type=click.IntRange(0, 9), help="A level to compare."
)
@click.option(
    "--html", type=options.NEW_FILE, help="Shade the text by what it costs under the best model."
)
@options.json_option
@options.plot_option
@options.force_option
def explain(
    file: str,
    names: tuple[str, ...],
    levels: tuple[int, ...],
    html: Path | None,
    as_json: bool,
    plot: Path | None,
    force: bool,
) -> None:
    """Compare models on the bytes of FILE, and show where every bit goes.

    Each model's file is really made and decoded. For flips typed as text, use `mixlab coins`.
    """
    outputs = options.Outputs([plot, html], [Path(file)], force)
    for name in names:
        mixcode.load_model(name)  # so that a misspelling does not wait for the models before it
    limit = (shading.MAX_BYTES, "--html") if html else (MAX_BYTES, "explain")
    data = read_bytes(file, *limit)
    if _TYPED_FLIPS.fullmatch(data[:1000]):
        click.echo("Note: this codes bytes. For typed flips, use `mixlab coins`.", err=True)
    stretch = 1 if html else max(-(-len(data) // _STRETCHES), 1)
    choices: list[Choice] = [*names, *levels] or [*DEFAULT_MODELS, DEFAULT_LEVEL]
    accounts = _accounts(data, list(dict.fromkeys(choices)), stretch)
    title = printable("standard input" if file == "-" else Path(file).name)
    compared = mixcode.Comparison({each.name: each.message for each in accounts})
    if as_json:
        models = [{field: getattr(each, field) for field in _FIELDS} for each in accounts]
        models = [each | {"share": compared.shares[each["name"]]} for each in models]
        found = {"file": title, "bytes": len(data), "best": compared.best, "models": models}
        click.echo(json.dumps(found, indent=2))
    else:
        click.echo(f"{title}: {len(data):,} bytes\n\n{compared}\n")
        click.echo(f"Where the bits go\n\n{_ledgers(accounts, len(data))}")
    if html:
        outputs.write(html, map(str.encode, shading.page(title, data, accounts)))
    if plot:
        from mixcode.cli.lab.files.plot import draw

        outputs.save_figure(plot, draw(title, data, accounts, stretch))


def _accounts(data: bytes, choices: Sequence[Choice], stretch: int) -> list[Account]:
    from tqdm import tqdm  # slow to import, and not needed for --help

    accounts = []
    for choice in tqdm(choices, unit="model", leave=False, disable=None):
        with MixcodeError.instead_of(MixcodeError, why=f"model {choice}"):
            accounts.append(Account(data, choice, stretch))
    return accounts


def _ledgers(accounts: list[Account], size: int) -> str:
    """A column for each model. Lines that only some have go before the data."""
    ledgers = [rounded(each.ledger, 0.001) for each in accounts]
    last = ["data", "stored", "rounding", "termination", "padding"]
    labels = list(dict.fromkeys(label for ledger in ledgers for label in ledger))
    labels.sort(key=lambda label: last.index(label) if label in last else -1)
    rows = [["", *(each.name for each in accounts)]]
    for label in labels:
        rows.append([label, *(f"{one[label]:z,.3f}" if label in one else "" for one in ledgers)])
    rows.append(["file", *(f"{8 * each.file_bytes:,.3f}" for each in accounts)])
    rows.append(["in bytes", *(f"{each.file_bytes:,}" for each in accounts)])
    if size:
        rows.append(["bits a byte", *(f"{8 * each.file_bytes / size:.3f}" for each in accounts)])
    return table(rows, "<" + ">" * len(accounts))
