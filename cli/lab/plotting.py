"""Saving the figures of `mixlab`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mixcode.cli.signals import watched_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(figure: "Figure", path: Path, force: bool, inputs: Sequence[Path]) -> None:
    with watched_output(path, force, inputs) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in a file's name; it shows as a box
        figure.savefig(file, format=path.suffix[1:].lower())
