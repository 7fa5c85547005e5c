"""A fitted network's sizes, as a table and as a figure."""

from typing import TYPE_CHECKING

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
    _draw_parts(parts, fitted)
    _draw_excess(excess, fitted)
    for axes in parts, excess:
        axes.set_xlabel("hidden units")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)


def _draw_parts(axes: "Axes", fitted: "FittedNetwork") -> None:
    hidden = [size.hidden for size in fitted.sizes]
    data = [size.data_bits for size in fitted.sizes]
    total = [size.expected_bits for size in fitted.sizes]
    axes.plot(hidden, total, "o-", color="black", markersize=4, label="total")
    axes.fill_between(hidden, data, total, color=ORANGE, alpha=0.55, linewidth=0, label="model")
    axes.plot(hidden, data, "o-", color=BLUE, markersize=4, label="data")
    axes.plot(fitted.hidden, fitted.expected_bits, "^", color=_CHOSEN, markersize=9, label="chosen")
    axes.locator_params(axis="y", integer=True, min_n_ticks=1)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(title="Expected length", ylabel="bits")
    axes.legend(frameon=False)


def _draw_excess(axes: "Axes", fitted: "FittedNetwork") -> None:
    excess = [size.expected_bits - fitted.expected_bits for size in fitted.sizes]
    axes.bar([size.hidden for size in fitted.sizes], excess, color="0.6")
    axes.plot(fitted.hidden, 0, "^", color=_CHOSEN, markersize=9, clip_on=False, zorder=3)
    logarithmic = max(excess) > 200
    if logarithmic:
        axes.set_yscale("symlog", linthresh=10)
    else:
        axes.locator_params(axis="y", integer=True, min_n_ticks=1)  # the labels show no decimals
    axes.yaxis.set_major_formatter("{x:,.0f}")
    label = "bits (logarithmic above 10)" if logarithmic else "bits"
    axes.set(title="Extra length over the chosen size", ylabel=label, ylim=(0, None))
