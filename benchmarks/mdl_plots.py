"""The plots of docs/benchmarks.md, which mdl.py calls with its measurements."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from PIL import Image

from mixcode.cli.lab.flips.command import compare_coins
from mixcode.display import ORANGE, new_figure


def save(figure: Figure, path: Path) -> None:
    """With a palette, which takes a third of the space."""
    figure.savefig(full := io.BytesIO(), format="png")
    Image.open(full).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )


def against_flips(axes: Axes, title: str, label: str) -> None:
    axes.set(xscale="log", xlabel="flips, n", ylabel=label)
    axes.set_title(title, loc="left")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")


def shares(path: Path) -> None:
    save(compare_coins(np.array([1, 1, 0, 1, 1, 1, 1, 0, 1, 1], np.uint8)).plot(), path)


def excess(path: Path, counts: Sequence[int], found: dict[str, list[float]]) -> None:
    figure = new_figure(7.2, 3.8)
    axes = figure.subplots()
    axes.axvspan(0, 2, color="0.94")
    for column, count in enumerate(counts):
        shade = str(0.75 * (1 - column / (len(counts) - 1)))
        bits = [row[column] for row in found.values()]
        axes.plot(bits, list(found), "o", color=shade, label=f"{count:,}")
    axes.set(xlabel="real length − ideal length (bits)", xlim=(-0.2, 2.2))
    axes.set_title("Real messages end within 2 bits of the ideal", loc="left")
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.85")
    axes.legend(title="flips", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    save(figure, path)


def gaps(path: Path, counts: Sequence[int], found: dict[float, list[float]]) -> None:
    figure = new_figure(7.2, 3.6)
    axes = figure.subplots()
    for share, row in found.items():
        axes.plot(counts, row, ".-", label=f"{share:.0%} ones")
    against_flips(
        axes, "The gap lasts while the best coin is in doubt", "two-part − mixture (bits)"
    )
    axes.legend(frameon=False)
    save(figure, path)


def saving(path: Path, theory: dict[int, float], measured: dict[int, float]) -> None:
    figure = new_figure(7.2, 3.6)
    axes = figure.subplots()
    axes.plot(list(theory), list(theory.values()), color=ORANGE, label="theory")
    axes.plot(list(measured), list(measured.values()), "o", label="real files")
    for count, bits in measured.items():
        axes.annotate(f"{bits:.3f}", (count, bits), (4, 6), textcoords="offset points")
    against_flips(axes, "What the mixture saves over the two-part code", "bits a sequence")
    axes.margins(0.08)
    axes.legend(frameon=False)
    save(figure, path)


def regrets(path: Path, counts: Sequence[int], panels: dict[float, dict[str, Any]]) -> None:
    figure = new_figure(8.4, 4.2)
    titles = {0.8: "80% ones: one of the nine coins fits", 0.75: "75% ones: none fits"}
    for axes, (share, panel) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        axes.plot(counts, [math.log2(n) / 2 for n in counts], "k:", label="½ log₂ n", zorder=3)
        for name, found in panel.items():
            style = "--" if name in ("Mixture()", "NML()") else "-"
            axes.plot(counts, found, style, label=name)
        against_flips(axes, titles[share], "regret (bits)" if share == 0.8 else "")
        axes.set(ylim=(0, 16), xticks=[100, 10**4, 10**6])
    nine = panel["Mixture()"][-1]
    axes.text(2200, 14, f"nine coins: {nine:,.0f} bits\nat n = {counts[-1]:,}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    save(figure, path)
