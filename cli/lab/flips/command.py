"""`mixlab coins`: the two-part code against the mixture and bits back, on nine coins."""

import json
import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import click
import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

import mixcode
from mixcode import models
from mixcode.cli.lab import options
from mixcode.cli.lab.flips.bits_back import Growth, bits_back
from mixcode.cli.lab.outputs import table
from mixcode.cli.lab.plotting import new_figure, save_figure
from mixcode.cli.lab.reading.flips import MAX_FLIPS, read_flips

_SHOWN_BITS = 96
_BAR = 40


@dataclass(frozen=True)
class Message:
    ideal_bits: float
    parts: dict[str, float]
    coded_bits: int
    bits: str


@dataclass(frozen=True)
class Comparison:
    flips: int
    ones: int
    coins: list[float]
    shares: list[float]
    best_coin: float
    kept_share: float
    two_part: Message
    mixture: Message
    bits_back: Growth
    gap_bits: float


@click.command()
@click.argument("words", nargs=-1, metavar="[FLIPS | FILE]")
@click.option("--ones", type=click.IntRange(0), metavar="K", help="In place of a list: K ones...")
@click.option("--flips", type=click.IntRange(0, MAX_FLIPS), metavar="N", help="...in N flips.")
@click.option("--encoding", default="UTF-8", metavar="NAME", help="Of FILE.  [default: UTF-8]")
@options.json_option
@options.plot_option
@options.force_option
def coins(
    words: tuple[str, ...],
    ones: int | None,
    flips: int | None,
    encoding: str,
    as_json: bool,
    plot: Path | None,
    force: bool,
) -> None:
    """Code flips by the best of nine coins, by their mixture, and with bits back.

    Flips are 0 and 1, or H and T, as in `mixlab coins 1101111011`. A FILE of - is standard input.
    """
    inputs = [Path(word) for word in words if word == "-" or os.path.exists(word)]
    options.check_outputs([plot], inputs, force)
    figure = new_figure(7.2, 4.6) if plot else None
    comparison = compare(_chosen_flips(words, ones, flips, encoding))
    if plot and figure:
        from mixcode.cli.lab.flips.plot import draw

        draw(figure, comparison)
        save_figure(figure, plot, force, inputs)
    click.echo(json.dumps(asdict(comparison), indent=2) if as_json else _report(comparison))


def _chosen_flips(
    words: tuple[str, ...], ones: int | None, flips: int | None, encoding: str
) -> NDArray[np.uint8]:
    if words and ones is None and flips is None:
        return read_flips(words, encoding)
    if words or ones is None or flips is None:
        raise click.UsageError("give either a list or file of flips, or both --ones and --flips")
    if ones > flips:
        raise click.UsageError(f"--ones {ones} is more than --flips {flips}")
    sequence = np.repeat(np.array([1, 0], np.uint8), [ones, flips - ones])
    np.random.RandomState(0).shuffle(sequence)  # NumPy never changes this generator
    return sequence


def compare(flips: NDArray[np.uint8]) -> Comparison:
    thetas = [coin.theta for coin in models.nine_coins()]
    two_part, chooser = _message(flips, models.TwoPart())
    mixture, mixer = _message(flips, models.Mixture())
    posterior = np.empty(len(thetas))
    mixer.weights.write_probabilities(posterior)
    shares, best = posterior.tolist(), int(chooser.chosen)
    # From the shares, as the two lengths can agree to every digit of a float.
    others = math.fsum(shares[:best] + shares[best + 1 :])
    return Comparison(
        flips=len(flips),
        ones=int(np.count_nonzero(flips)),
        coins=thetas,
        shares=shares,
        best_coin=thetas[best],
        kept_share=shares[best],
        two_part=two_part,
        mixture=mixture,
        bits_back=bits_back(flips, thetas, shares),
        gap_bits=math.log1p(others / shares[best]) / math.log(2),
    )


def _message(flips: NDArray[np.uint8], model: object) -> tuple[Message, Any]:
    """Also gives the model as the flips left it."""
    running = mixcode.start(model)
    ledger = mixcode.measure(flips, running)
    bits = cast(bitarray, ledger.message)
    if not np.array_equal(mixcode.decode(bits, model, len(flips), np.uint8), flips):
        raise click.ClickException("the message did not decode to the flips")
    return Message(ledger.ideal_bits, ledger.parts, len(bits), bits.to01()), running


def _report(found: Comparison) -> str:
    shares = [("coin", "share", "")]
    for theta, share in zip(found.coins, found.shares, strict=True):
        mark = " best" if theta == found.best_coin else ""
        shares.append((f"{theta}", f"{share:.6f}", "#" * round(_BAR * share) + mark))
    codes = [("", "ideal bits", "real bits", "message")]
    for name, code in ("two-part", found.two_part), ("mixture", found.mixture):
        shown = code.bits[:_SHOWN_BITS] + "..." * (code.coded_bits > _SHOWN_BITS)
        codes.append((name, f"{code.ideal_bits:z.6f}", f"{code.coded_bits}", shown))
    back = found.bits_back
    codes.append(("bits back", f"{back.ideal_bits:z.6f}", f"{back.coded_bits}", "(on a stack)"))
    gap = f"{found.gap_bits:.6f}" if found.gap_bits >= 1e-4 else f"{found.gap_bits:.2g}"
    codes.append(("gap", gap, f"{found.two_part.coded_bits - found.mixture.coded_bits}", ""))
    return (
        f"flips: {found.flips:,}, ones: {found.ones:,}\n\n"
        f"{table(shares, '<><')}\n\n{table(codes, '<>><')}\n\n"
        f"The two-part code names coin {found.best_coin} in "
        f"{found.two_part.parts['index']:.6f} bits. It keeps {found.kept_share:.1%} of the\n"
        "probability that the mixture gives these flips, and the gap is -log2 of that share.\n"
        "Bits back lets earlier bits on a stack choose the coin. It pays "
        f"{back.ideal_bits - back.parts['refund']:.6f} bits for that\n"
        f"coin and the flips, and is refunded {-back.parts['refund']:z.6f}."
    )
