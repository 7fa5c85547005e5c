"""What the `mixlab` commands share: output options, tables and saved figures."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mixcode.cli.lab.options import NEW_FILE
from mixcode.cli.signals import watched_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOT_FORMATS = (".png", ".svg", ".pdf")


def _plot_path(
    context: click.Context, parameter: click.Parameter, path: Path | None
) -> Path | None:
    if path and path.suffix.lower() not in _PLOT_FORMATS:
        raise click.BadParameter(f"must end in {', '.join(_PLOT_FORMATS)}")
    return path


plot_option = click.option(
    "--plot", type=NEW_FILE, callback=_plot_path, help="Draw in a .png, .svg or .pdf file."
)


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
    force = click.option("-f", "--force", is_flag=True, help="Replace outputs that exist.")
    return as_json(plot_option(force(command)))


def save_figure(figure: "Figure", path: Path, force: bool, inputs: Sequence[Path]) -> None:
    with watched_output(path, force, inputs) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in a file's name; it shows as a box
        figure.savefig(file, format=path.suffix[1:].lower())


def table(rows: Sequence[Sequence[str]], sides: str) -> str:
    """Columns of text, each set to the side given by its "<" or ">"."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (zip(row, sides, widths, strict=True) for row in rows)
    return "\n".join("  ".join(f"{c:{s}{w}}" for c, s, w in row).rstrip() for row in cells)
