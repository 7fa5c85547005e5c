"""Model selection by description length."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mixcode.container.naming.notation import load_model
from mixcode.display import Displayed, Rows, draw_bars, short
from mixcode.errors import ArgumentError, ArgumentTypeError, MixcodeError, SymbolError
from mixcode.fenv import default_fenv
from mixcode.runtime.inputs.symbols import as_symbols
from mixcode.runtime.messages.ledger import Ledger, measure
from mixcode.runtime.started import Running, start


class Comparison(Displayed):
    """Each name's ledger, or None if it rules the symbols out, and its posterior share.

    The ideal lengths of the two-part code, which names the `best` (the first of equals), and of
    the mixture differ by `saving_bits`.
    """

    @default_fenv
    def __init__(self, ledgers: Mapping[Any, Ledger | None], prior: Any = None) -> None:
        self.ledgers, costs = dict(ledgers), _prior_bits(prior, list(ledgers))
        for name, ledger in ledgers.items():
            costs[name] += ledger.ideal_bits if ledger else math.inf
        self.best = min(costs, key=costs.__getitem__)
        self.two_part_bits = costs[self.best]
        if self.two_part_bits == math.inf:
            raise SymbolError("every model with a prior above 0 rules the symbols out")
        odds = {name: 2.0 ** (self.two_part_bits - bits) for name, bits in costs.items()}
        # From the odds, as the two lengths can agree to every digit of a float.
        others = math.fsum([*odds.values(), -1])
        self.shares = {name: each / (1 + others) for name, each in odds.items()}
        self.saving_bits = math.log1p(others) / math.log(2)
        self.mixture_bits = self.two_part_bits - self.saving_bits

    def _table(self) -> tuple[Rows, str]:
        rows = [("", "ideal bits", "real bits", "share", "")]
        for name, ledger in self.ledgers.items():
            bits = (f"{ledger.ideal_bits:z,.6f}", f"{ledger.coded_bits:,}") if ledger else ("", "")
            mark = "best" if name == self.best else "" if ledger else "ruled out"
            rows.append((str(name), *bits, f"{self.shares[name]:.6f}", mark))
        saving = f"{self.saving_bits:{'.2g' if self.saving_bits < 1e-4 else '.6f'}}"
        below = [("", ""), ("two-part code", f"{self.two_part_bits:z,.6f}")]
        below += [("mixture of all", f"{self.mixture_bits:z,.6f}"), ("its saving", saving)]
        return [*rows, *((*pair, "", "", "") for pair in below)], "<>>><"

    def _draw(self, figure: Any) -> None:
        axes, kept = figure.subplots(), self.shares[self.best]
        draw_bars(axes, self.shares, ".1%", self.best, "share of the mixture's probability")
        axes.xaxis.set_major_formatter("{x:.0%}")
        title = f"Two-part code {self.two_part_bits:z,.2f} bits; the mixture saves "
        title += f"{self.saving_bits:.3g}\nThe two-part code keeps {kept:.1%} ({short(self.best)})"
        figure.suptitle(title, size=10, parse_math=False, usetex=False)


def compare(symbols: Any, models: Mapping[Any, Any], prior: Any = None) -> Comparison:
    """Measure the symbols under each named predictor, code or model string.

    `prior` has a weight for each, by name or in order. By default they are equal.
    """
    if not isinstance(models, Mapping) or not models:
        raise ArgumentTypeError('models must be a dict of at least one, as in {"name": model}')
    _prior_bits(prior, list(models))  # so that a mistake does not wait for the coding
    array, ledgers, reasons = as_symbols(symbols), dict[Any, Ledger | None](), []
    for name, model in models.items():
        try:
            model = load_model(model) if isinstance(model, str) else model
            if getattr(model, "lossy", False) is True:
                raise ArgumentError("a lossy model codes other symbols; round them beforehand")
            ledgers[name] = measure(array, start(model) if isinstance(model, Running) else model)
        except SymbolError as error:
            ledgers[name] = None
            reasons.append(f"{name!r}: {error}")
        except MixcodeError as error:
            raise type(error)(f"{name!r}: {error}") from error
    if len(reasons) == len(models):
        raise SymbolError(f"every model rules the symbols out, such as {reasons[0]}")
    return Comparison(ledgers, prior)


@default_fenv
def _prior_bits(prior: Any, names: list[Any]) -> dict[Any, float]:
    """What it costs to send each name."""
    if hasattr(prior, "keys"):
        if set(prior.keys()) != set(names):
            raise ArgumentError(f"prior must have the models' names, {names!r:.200}, and no other")
        prior = [prior[name] for name in names]
    weights = np.ones(len(names)) if prior is None else as_symbols(prior)
    if weights.shape != (len(names),) or weights.dtype.kind not in "biuf":
        raise ArgumentError(f"prior must have one number for each of the {len(names)} models")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ArgumentError("prior must be finite, not negative and not all zero")
    with np.errstate(divide="ignore"):
        logs = np.log2(weights.astype(np.float64))
    return dict(zip(names, (np.logaddexp2.reduce(logs) - logs).tolist(), strict=True))
