"""The files that a `mixlab` command writes."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from mixcode.cli.output import check_output, watched_output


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
