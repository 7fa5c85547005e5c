"""A table's graph: an arc from each column to those that it explains, beside their costs."""

from typing import Any, NamedTuple

import numpy as np

from mixcode.display import BLUE, new_figure, short

FREE = "#d9730d"
_NEARLY_FREE = 0.1  # bits a row
_MAX_COLUMNS = 160


class Cost(NamedTuple):
    name: str
    bits: int
    parents: list[int]


def draw(costs: list[Cost], rows: int) -> Any:
    figure, shown = new_figure(9, min(1.2 + 0.24 * len(costs), 40)), costs[:_MAX_COLUMNS]
    arcs, bars = figure.subplots(1, 2, sharey=True, width_ratios=[2, 3])
    some = f" (the first {len(shown)} of {len(costs):,})" if len(shown) < len(costs) else ""
    figure.suptitle(f"What explains each column{some}; nearly free ones are orange", weight="bold")
    bits = [cost.bits / max(rows, 1) for cost in shown]
    colours = [FREE if each < _NEARLY_FREE else BLUE for each in bits]
    bars.bar_label(bars.barh(range(len(shown)), bits, color=colours), fmt="%.2f", padding=2, size=8)
    bars.set_yticks(range(len(shown)), [short(c.name) for c in shown], parse_math=False, size=9)
    bars.tick_params(labelleft=True, left=False)
    for label, colour in zip(bars.get_yticklabels(), colours, strict=True):
        label.set_color(FREE if colour == FREE else "black")
    bars.set(xlabel="bits a row", ylim=(len(shown) - 0.4, -0.6), xmargin=0.1)
    turn = np.linspace(0, np.pi, 60)
    for child, cost in enumerate(shown):
        for parent in (each for each in cost.parents if each < len(shown)):
            radius = (child - parent) / 2
            across, down = -np.sqrt(abs(radius)) * np.sin(turn), radius * (1 - np.cos(turn))
            arcs.plot(across, parent + down, color=colours[child], linewidth=0.9, alpha=0.7)
            arcs.plot(0, child, ">", color=colours[child], markersize=5, clip_on=False)
    arcs.set_axis_off()
    return figure
