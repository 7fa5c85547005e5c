"""Results as text, as HTML and as figures. A name is never taken for markup."""

import functools
import html
import io
from collections.abc import Sequence
from typing import Any

from mixcode.extras import needing

BLUE, ORANGE = "#1f6fb2", "#e8963a"
MOST_BARS = 40
Rows = Sequence[Sequence[str]]


class Displayed:
    """Prints as a table, shows as one in a notebook, and plots."""

    def _table(self) -> tuple[Rows, str]:
        """The arguments of `table`, headings first."""
        raise NotImplementedError

    def _draw(self, figure: Any) -> None:
        raise NotImplementedError

    def plot(self, figure: Any = None) -> Any:
        """Draw on an empty Matplotlib figure or subfigure, by default a new one, and return it."""
        if figure is None:
            figure = new_figure(7.2, 2 + 0.2 * min(max(len(self._table()[0]), 8), MOST_BARS))
        self._draw(figure)
        return figure

    def __str__(self) -> str:
        return table(*self._table())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        rows, sides = self._table()
        page = '<table class="tex2jax_ignore mathjax_ignore">'  # or a notebook would typeset $…$
        for tag, row in zip(["th"] + ["td"] * (len(rows) - 1), rows, strict=True):
            page += "<tr>"
            for cell, side in zip(row, sides, strict=True):
                style = f"text-align: {'left' if side == '<' else 'right'}"
                page += f'<{tag} style="{style}">{html.escape(_visible(cell))}</{tag}>'
            page += "</tr>"
        return page + "</table>"


def table(rows: Rows, sides: str) -> str:
    """Columns of text, each set to the side given by its "<" or ">"."""
    rows = [list(map(_visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (zip(row, sides, widths, strict=True) for row in rows)
    return "\n".join("  ".join(f"{c:{s}{w}}" for c, s, w in row).rstrip() for row in cells)


def _visible(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


def short(name: object) -> str:
    text = _visible(str(name))
    return text if len(text) <= 40 else f"{text[:39]}…"


def new_figure(width: float, height: float) -> Any:
    """An empty figure of that size in inches, tied to no window."""
    with needing("lab", "plots need matplotlib"):
        from matplotlib.figure import Figure
    figure: Any = Figure(figsize=(width, height), dpi=120, layout="constrained")
    figure._repr_png_ = functools.partial(_png, figure)  # a notebook shows it without pyplot
    return figure


def _png(figure: Any) -> bytes:
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()


def draw_bars(axes: Any, values: dict[Any, float], number: str, marked: Any, label: str) -> None:
    """A bar for each name, or for those of the largest values, in their order."""
    largest = set(sorted(values, key=lambda name: -abs(values[name]))[:MOST_BARS])
    names = [name for name in values if name in largest]
    colours = [BLUE if name == marked else ORANGE for name in names]
    bars = axes.barh(range(len(names)), [values[name] for name in names], color=colours)
    axes.bar_label(bars, fmt=f"{{:{number}}}", padding=2)
    axes.set_yticks(range(len(names)), list(map(short, names)), parse_math=False, usetex=False)
    some = f" (the largest {len(names)} of {len(values):,})" * (len(names) < len(values))
    axes.set(xlabel=label + some, xmargin=0.15, ylim=(len(names) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
