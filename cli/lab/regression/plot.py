"""The figure of `mixlab fit --plot`: length against size, the fit, and bits against rows seen."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixcode.cli.lab.regression.codes import Learning
from mixcode.cli.lab.regression.data import Regression
from mixcode.display import BLUE, ORANGE, short
from mixcode.models.regression import FittedNetwork
from mixcode.models.regression.display import draw_sizes

_MAX_POINTS = 5000


def draw(
    figure: Figure, fitted: FittedNetwork | None, data: Regression, bits: int, *curves: Learning
) -> None:
    """`bits` is the two-part code's length."""
    if fitted:
        parts, excess, fit, learning = figure.subplots(2, 2).flat
        draw_sizes(fitted, parts, excess)
        (_draw_curve if data.inputs.shape[1] == 1 else _draw_agreement)(fit, fitted, data)
        units = f"{fitted.hidden} hidden unit{'' if fitted.hidden == 1 else 's'}"
        summary = f"{units}, {fitted.expected_bits:,.0f} bits expected; noise: {fitted.noise}"
    else:
        figure.set_size_inches(7.2, 4.6)
        learning, summary = figure.subplots(), f"{len(data.recipe.labels)} labels"
    _draw_learning(learning, bits, *curves)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"{short(data.recipe.target)}: {summary}", parse_math=False)


def _draw_learning(axes: Axes, two_part_bits: int, seeing: Learning, blind: Learning) -> None:
    rows = len(seeing.row_bits)
    starts = np.unique(np.geomspace(1, rows, 40).astype(int)) - 1
    for each, name, colour in (blind, "with no inputs", "0.6"), (seeing, "prequential", BLUE):
        totals, label = each.row_bits.cumsum(), f"{name}: {each.bits:,} bits"
        axes.plot(starts + 1, totals[starts] / (starts + 1), color=colour, label=label)
    label = f"two-part: {two_part_bits:,} bits"
    axes.plot(rows, two_part_bits / rows, "o", color=ORANGE, label=label)
    axes.set(title="Learning", xlabel="rows seen", ylabel="bits a row so far", xscale="log")
    axes.legend(frameon=False)


def _shown(data: Regression) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and targets of evenly spaced rows, few enough to be seen."""
    stride = -(-len(data.steps) // _MAX_POINTS)
    return data.inputs[::stride], data.steps[::stride] * float(data.recipe.accuracy)


def _draw_curve(axes: Axes, fitted: FittedNetwork, data: Regression) -> None:
    inputs, targets = _shown(data)
    grid = np.linspace(data.inputs.min(), data.inputs.max(), 400)
    mean, std = np.multiply(fitted.predict(grid), float(data.recipe.accuracy))
    axes.fill_between(
        grid, mean - 2 * std, mean + 2 * std, color=ORANGE, alpha=0.3, linewidth=0, label="± 2 sd"
    )
    axes.plot(inputs, targets, ".", color=BLUE, markersize=4, alpha=0.6, label="rows")
    axes.plot(grid, mean, color="black", label="network")
    _label_fit(axes, short(data.recipe.inputs[0]), short(data.recipe.target))


def _draw_agreement(axes: Axes, fitted: FittedNetwork, data: Regression) -> None:
    inputs, targets = _shown(data)
    predicted = fitted.predict(inputs).mean * float(data.recipe.accuracy)
    axes.plot(predicted, targets, ".", color=BLUE, markersize=4, alpha=0.5, label="rows")
    middle = float(np.median(predicted))
    axes.axline((middle, middle), slope=1, color="black", linewidth=1, label="perfect fit")
    name = short(data.recipe.target)
    _label_fit(axes, f"predicted {name}", name)


def _label_fit(axes: Axes, horizontal: str, vertical: str) -> None:
    axes.set_title("The fit")
    axes.set_xlabel(horizontal, parse_math=False)
    axes.set_ylabel(vertical, parse_math=False)
    axes.legend(frameon=False)
