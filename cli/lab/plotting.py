"""Figures for `mixlab`, which need the `lab` extra."""

from typing import TYPE_CHECKING

from mixcode.errors import MissingExtraError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """An empty figure of that size in inches, tied to no window."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise MissingExtraError("plots need matplotlib: pip install 'mixcode[lab]'") from error
    return Figure(figsize=(width, height), dpi=120, layout="constrained")
