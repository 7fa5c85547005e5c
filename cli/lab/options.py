"""The arguments that the `mixlab` commands share."""

from collections.abc import Sequence
from pathlib import Path

import click

from mixcode.cli.output import check_output

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
decimal_option = click.option(
    "--decimal",
    "mark",
    type=click.Choice([".", ","]),
    help="The table's decimal mark.  [default: the one that its numbers show]",
)
encoding_option = click.option(
    "--encoding", default="utf-8-sig", metavar="NAME", help="Of the table.  [default: UTF-8]"
)
force_option = click.option("-f", "--force", is_flag=True, help="Replace outputs that exist.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
_PLOT_FORMATS = (".png", ".svg", ".pdf")


def _plot_path(context: click.Context, parameter: object, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _PLOT_FORMATS:
        raise click.BadParameter(f"must end in {', '.join(_PLOT_FORMATS)}")
    return path


plot_option = click.option(
    "--plot", type=NEW_FILE, callback=_plot_path, help="Draw in a .png, .svg or .pdf file."
)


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
