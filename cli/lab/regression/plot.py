"""The figure of `mixlab fit --plot`: length against size, the fit, and bits against rows seen."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mixcode import Ledger
from mixcode.cli.lab.regression.data import Regression
from mixcode.display import BLUE, ORANGE, new_figure, short
from mixcode.models.regression.network import FittedNetwork

_MAX_POINTS = 5000  # of evenly spaced rows; more could not be seen


def draw(fitted: FittedNetwork | None, data: Regression, *ledgers: Ledger) -> Any:
    figure = new_figure(10, 7.4) if fitted else new_figure(7.2, 4.6)
    if fitted:
        parts, excess, fit, learning = figure.subplots(2, 2).flat
        fitted.draw_sizes(parts, excess)
        _draw_fit(fit, fitted, data)
        units = f"{fitted.hidden} hidden unit{'' if fitted.hidden == 1 else 's'}"
        summary = f"{units}, {fitted.expected_bits:,.0f} bits expected; noise: {fitted.noise}"
    else:
        learning, summary = figure.subplots(), f"{len(data.recipe.labels)} labels"
    _draw_learning(learning, len(data.steps), *ledgers)
    figure.suptitle(f"{short(data.recipe.target)}: {summary}", parse_math=False)
    return figure


def _draw_learning(axes: Axes, rows: int, two_part: Ledger, seeing: Ledger, blind: Ledger) -> None:
    seen = np.unique(np.geomspace(1, rows, 40).astype(int))
    for each, name, colour in (blind, "with no inputs", "0.6"), (seeing, "prequential", BLUE):
        means = np.asarray(each.symbol_bits).cumsum()[seen - 1] / seen
        axes.plot(seen, means, color=colour, label=f"{name}: {each.coded_bits:,} bits")
    label = f"two-part: {two_part.coded_bits:,} bits"
    axes.plot(rows, two_part.coded_bits / rows, "o", color=ORANGE, label=label)
    axes.set(title="Learning", xlabel="rows seen", ylabel="bits a row so far", xscale="log")
    axes.legend(frameon=False)


def _draw_fit(axes: Axes, fitted: FittedNetwork, data: Regression) -> None:
    """The targets against the one input or, if there are several, against the predictions."""
    unit, name = float(data.recipe.accuracy), short(data.recipe.target)
    shown = slice(None, None, -(-len(data.steps) // _MAX_POINTS))
    across: Any
    if data.inputs.shape[1] == 1:
        across, label = data.inputs[shown], short(data.recipe.inputs[0])
        grid = np.linspace(data.inputs.min(), data.inputs.max(), 400)
        mean, std = np.multiply(fitted.predict(grid), unit)
        band = mean - 2 * std, mean + 2 * std
        axes.fill_between(grid, *band, color=ORANGE, alpha=0.3, linewidth=0, label="± 2 sd")
        axes.plot(grid, mean, color="black", label="network")
    else:
        across, label = fitted.predict(data.inputs[shown]).mean * unit, f"predicted {name}"
        middle = float(np.median(across))
        axes.axline((middle, middle), slope=1, color="black", linewidth=1, label="perfect fit")
    axes.scatter(across, data.steps[shown] * unit, 6, BLUE, alpha=0.6, linewidth=0, label="rows")
    axes.set_title("The fit")
    axes.set_xlabel(label, parse_math=False)
    axes.set_ylabel(name, parse_math=False)
    axes.legend(frameon=False)
