"""A fitted network's sizes, as a table and as a figure."""

from typing import TYPE_CHECKING

import numpy as np

from mixcode.display import BLUE, ORANGE, Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mixcode.models.regression.network import FittedNetwork

_CHOSEN = "#b2182b"


def size_table(fitted: "FittedNetwork") -> tuple[Rows, str]:
    rows = [["hidden", "weights", "model", "data", "expected bits", "noise"]]
    for size in fitted.sizes:
        bits = (f"{each:,.1f}" for each in (size.model_bits, size.data_bits, size.expected_bits))
        noise = size.noise + "  <- chosen" * (size.hidden == fitted.hidden)
        rows.append([str(size.hidden), str(size.weights), *bits, noise])
    return rows, ">>>>><"


def draw_sizes(fitted: "FittedNetwork", parts: "Axes", excess: "Axes") -> None:
    hidden, _, _, model, data = zip(*fitted.sizes, strict=True)
    total, least = np.add(model, data), fitted.expected_bits
    parts.plot(hidden, total, "o-", color="black", markersize=4, label="total")
    parts.fill_between(hidden, data, total, color=ORANGE, alpha=0.55, linewidth=0, label="model")
    parts.plot(hidden, data, "o-", color=BLUE, markersize=4, label="data")
    excess.bar(hidden, total - least, color="0.6")
    for axes, bits in (parts, least), (excess, 0):
        axes.plot(fitted.hidden, bits, "^", color=_CHOSEN, ms=9, clip_on=False, label="chosen")
        axes.locator_params(integer=True, min_n_ticks=1)  # the labels show no decimals
        axes.set(xlabel="hidden units", ylabel="bits")
    if total.max() > least + 200:
        excess.set_yscale("symlog", linthresh=10)
        excess.set_ylabel("bits (logarithmic above 10)")
    for axes in parts, excess:
        axes.yaxis.set_major_formatter("{x:,.0f}")
    excess.set(title="Extra length over the chosen size", ylim=(0, None))
    parts.set_title("Expected length")
    parts.legend(frameon=False)
