"""The nine coins' shares: what the two-part code keeps, against what it wastes."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

if TYPE_CHECKING:
    from mixcode.cli.lab.flips.command import Comparison

KEPT, WASTED = "#1f6fb2", "#e8963a"


def draw(figure: Figure, found: "Comparison") -> None:
    each, together = figure.subplots(2, height_ratios=[5, 1])
    figure.suptitle(
        f"{found.ones:,} ones in {found.flips:,} flips: "
        f"the mixture saves {found.gap_bits:.3g} bits",
        fontweight="bold",
    )
    each.set_title(
        f"two-part code {found.two_part.ideal_bits:,.2f} bits, "
        f"mixture {found.mixture.ideal_bits:z,.2f} bits, "
        f"bits back {found.bits_back.ideal_bits:z,.2f} bits",
        fontsize="medium",
    )
    _draw_shares(each, found)
    _draw_split(together, found)


def _draw_shares(axes: Axes, found: "Comparison") -> None:
    colours = [KEPT if theta == found.best_coin else WASTED for theta in found.coins]
    bars = axes.bar(list(map(str, found.coins)), found.shares, color=colours)
    axes.bar_label(bars, [f"{s:.1%}" if s >= 0.0005 else "<0.1%" for s in found.shares], padding=2)
    axes.set(xlabel="coin (chance of a one)", ylabel="share of the mixture's probability")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.margins(y=0.1)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_split(axes: Axes, found: "Comparison") -> None:
    pairs = zip(found.coins, found.shares, strict=True)
    others = sorted((share for theta, share in pairs if theta != found.best_coin), reverse=True)
    left = 0.0
    for share, colour in [(found.kept_share, KEPT), *((share, WASTED) for share in others)]:
        axes.barh(0, share, left=left, color=colour, edgecolor="white", linewidth=0.8)
        left += share
    kept = f"the two-part code keeps {found.kept_share:.1%} (coin {found.best_coin})"
    wasted = f"and wastes {sum(others):.1%} on the other eight"
    axes.set_title(kept, loc="left", color=KEPT, fontsize="medium")
    axes.set_title(wasted, loc="right", color="#b3650c", fontsize="medium")
    axes.set_xlim(0, 1)
    axes.set_axis_off()
