"""The arguments that the `mixlab` commands share, and the files that those name."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from mixcode.cli.output import check_output, watched_output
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


class Outputs:
    def __init__(self, paths: Sequence[Path | None], inputs: Sequence[Path], force: bool) -> None:
        """Refuses now those that would fail after the work, or would replace an input."""
        self._inputs, self._force = inputs, force
        taken = {path.resolve() for path in inputs}
        for path in filter(None, paths):
            if path.resolve() in taken:
                raise click.ClickException(f"{path} is also an input or another output")
            if not path.parent.is_dir():
                raise click.ClickException(f"there is no folder {path.parent}")
            check_output(path, force)
            taken.add(path.resolve())

    def write(self, path: Path, parts: Iterable[bytes]) -> None:
        with watched_output(path, self._force, self._inputs) as file:
            file.writelines(parts)

    def save_figure(self, path: Path, figure: Any) -> None:
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        with watched_output(path, self._force, self._inputs) as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # in a name; it shows as a box
            figure.savefig(file, format=path.suffix[1:].lower())
