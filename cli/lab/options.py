"""The arguments that the `mixlab` commands share."""

from pathlib import Path

import click

from mixcode.display import new_figure

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
decimal_option = click.option(
    "--decimal",
    "mark",
    type=click.Choice([".", ","]),
    help="The table's decimal mark.  [default: the one that its numbers show]",
)
encoding_option = click.option("--encoding", default="UTF-8", metavar="NAME", show_default=True)
force_option = click.option("-f", "--force", is_flag=True, help="Replace outputs that exist.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
_PLOT_FORMATS = (".png", ".svg", ".pdf")


def _plot_path(context: click.Context, parameter: object, path: Path | None) -> Path | None:
    if path:
        if path.suffix.lower() not in _PLOT_FORMATS:
            raise click.BadParameter(f"must end in {', '.join(_PLOT_FORMATS)}")
        new_figure(1, 1)  # to name a missing extra before the work
    return path


plot_option = click.option(
    "--plot", type=NEW_FILE, callback=_plot_path, help="Draw in a .png, .svg or .pdf file."
)
