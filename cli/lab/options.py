"""Arguments that `mixlab fit` and `mixlab restore` share."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from mixcode.cli.output import check_output

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
decimal_option = click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The table's decimal mark.  [default: the one that its numbers show]",
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    encoding = click.option(
        "--encoding", default="utf-8-sig", metavar="NAME", help="Of the table.  [default: UTF-8]"
    )
    force = click.option("-f", "--force", is_flag=True, help="Replace outputs that exist.")
    return decimal_option(encoding(force(command)))


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path], force: bool) -> None:
    """Refuse now the outputs that would fail after the work, or would replace an input."""
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise click.ClickException(f"{path} is also an input or another output")
        if not path.parent.is_dir():
            raise click.ClickException(f"there is no folder {path.parent}")
        check_output(path, force)
        taken.add(path.resolve())
