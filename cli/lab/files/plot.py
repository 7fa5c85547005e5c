"""Cost along a file, and the weights of its mixtures."""

from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes

from mixcode.cli.lab.files.accounts import Account, WeightPath, weight_path
from mixcode.display import new_figure, short

_STEPS = 100
_MAX_MIXTURES = 3
_MAX_MEMBERS = 10  # as many as there are colours
_DASHES = ("-", "--")  # neighbours in the list often cost the same, and must not hide each other
_BESIDE: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 8}


@rc_context({"text.parse_math": False})  # a name is no formula
def draw(title: str, data: bytes, accounts: list[Account], stretch: int) -> Any:
    paths = [(each.name, path) for each in accounts if (path := weight_path(data, each.choice))]
    del paths[_MAX_MIXTURES:]
    figure, heights = new_figure(9, 3.8 + 2.4 * len(paths)), [3, *[2] * len(paths)]
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    panels[0].set_title(f"Cost along the file {short(title)}", loc="left")
    _draw_costs(panels[0], accounts, len(data), stretch)
    for axes, (name, path) in zip(panels[1:], paths, strict=True):
        axes.set_title(f"Weights in {short(name)}", loc="left")
        _draw_weights(axes, path)
    panels[-1].set(xlabel="place in the file (bytes)", xlim=(0, max(len(data), 1)))
    panels[-1].xaxis.set_major_formatter("{x:,.10g}")
    return figure


def _draw_costs(axes: Axes, accounts: list[Account], size: int, stretch: int) -> None:
    firsts = np.arange(0, -(-size // stretch), max(-(-size // (stretch * _STEPS)), 1))
    edges = np.append(firsts * stretch, size)
    for index, each in enumerate(accounts if size else ()):
        rates = np.add.reduceat(each.stretch_bits, firsts) / np.diff(edges)
        label = f"{short(each.name)}: {each.file_bytes:,} bytes"
        label += "" if each.marked else "\n(each block's average)"
        style = _DASHES[index % len(_DASHES)]
        axes.stairs(rates, edges, baseline=None, linestyle=style, linewidth=1.3, label=label)
    axes.set(ylabel="bits a byte", ylim=(0, None))
    axes.legend(axes.patches, [str(line.get_label()) for line in axes.patches], **_BESIDE)


def _draw_weights(axes: Axes, path: WeightPath) -> None:
    layers, labels = list(path.weights.T), [_member_name(member) for member in path.members]
    if len(layers) > _MAX_MEMBERS:
        shown = np.sort(np.argsort(-path.weights.sum(axis=0))[: _MAX_MEMBERS - 1])
        layers = [*(layers[i] for i in shown), np.delete(path.weights, shown, 1).sum(axis=1)]
        labels = [*(labels[i] for i in shown), "the others"]
    areas = axes.stackplot(path.places, layers, linewidth=0)
    axes.set(ylabel="weight", ylim=(0, 1))
    axes.legend(areas[::-1], labels[::-1], **_BESIDE)


def _member_name(member: Any) -> str:
    return short(type(member).__name__ if repr(member) == object.__repr__(member) else repr(member))
