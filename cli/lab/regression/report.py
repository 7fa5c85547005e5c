"""What `mixlab fit` prints."""

import math
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
from tqdm import tqdm

from mixcode import Ledger
from mixcode.cli.lab.regression.data import Regression
from mixcode.display import table
from mixcode.models.regression.network import FittedNetwork
from mixcode.models.regression.planning.objective.lengths import real_parts

_PARTS = ("structure", "hyperparameters", "accuracies", "weights", "data")


def subject(data: Regression) -> str:
    recipe = data.recipe
    inputs = textwrap.shorten(", ".join(map(repr, recipe.inputs)), 400)
    labels = textwrap.shorten(", ".join(map(repr, recipe.labels)), 200)
    kind = f"{len(recipe.labels)} labels: {labels}" if labels else f"accuracy {recipe.accuracy:f}"
    return f"Target: {recipe.target!r}, {len(data.steps):,} rows, {kind}\nInputs: {inputs}"


@contextmanager
def progress_bar() -> Iterator[Callable[[float, int], None]]:
    """On a terminal, and after a second. The search may end well before its allowance does."""
    layout = "Searching {bar} {percentage:3.0f}% of the allowed work, {elapsed}{postfix}"
    with tqdm(total=1.0, bar_format=layout, delay=1, leave=False, disable=None, miniters=0) as bar:

        def show(share: float, hidden: int) -> None:
            bar.set_postfix_str(f"best so far: {hidden} hidden", refresh=False)
            bar.update(share - bar.n)

        yield show


def network(fitted: FittedNetwork, measured: Ledger, rows: int) -> str:
    """Its sizes, and then its ledger."""
    sizes = str(fitted)
    if fitted.sampled:
        sizes += "\nLengths are means of real messages: the column is coarse or has outliers."
    if not fitted.complete:
        sizes += "\nThe search stopped while units still paid: --effort 4 may find a shorter one."
    parts = real_parts(measured)
    entries = [(part, parts[part]) for part in _PARTS]
    entries.append(("termination", max(measured.coded_bits - sum(parts.values()), 0)))
    entries.append(("message", measured.coded_bits))
    lines = [(n, f"{b:,.1f}", f"{b * math.log(2):,.1f}", f"{b / rows:.3f}") for n, b in entries]
    return sizes + "\n\n" + table([("", "bits", "nats", "bits a row"), *lines], "<>>>")


def comparison(data: Regression, two_part: Ledger, seeing: Ledger, blind: Ledger) -> str:
    model_bits = sum(bits for part, bits in two_part.parts.items() if part != "data")
    rows, sent = len(data.steps), "a linear classifier" if data.recipe.labels else "the network"
    codes = [("Code", "bits", "bits a row", "")]
    for name, bits, remark in (
        ("two-part", two_part.coded_bits, f"of which {model_bits:,.0f} send {sent}"),
        ("prequential", seeing.coded_bits, "sends no weights"),
        ("no inputs", blind.coded_bits, "prequential, from the column alone"),
    ):
        codes.append((name, f"{bits:,}", f"{bits / rows:.3f}", remark))
    curve = [["Rows seen", "bits a row", "with no inputs"]]
    for start, stop in pairwise([0, *(1 << n for n in range(4, (rows // 2).bit_length())), rows]):
        means = (np.asarray(each.symbol_bits)[start:stop].mean() for each in (seeing, blind))
        curve.append([f"{start:,} to {stop - 1:,}", *(f"{mean:.3f}" for mean in means)])
    saved = blind.coded_bits - seeing.coded_bits
    verdict = f"{saved:,} bits, or {saved / rows:.3f} a row" if saved > 0 else "nothing"
    return f"{table(codes, '<>><')}\n\n{table(curve, '<>>')}\n\nThe inputs save {verdict}."
