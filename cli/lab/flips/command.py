"""`mixlab coins`: the two-part code against the mixture and bits back, on nine coins."""

import hashlib
import json
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

import mixcode
from mixcode import models
from mixcode.cli.lab import options
from mixcode.cli.lab.messages import decoded_ledger
from mixcode.cli.lab.reading.flips import MAX_FLIPS, read_flips
from mixcode.display import new_figure, table

_SHOWN_BITS = 96
_EARLIER = hashlib.shake_128().digest(8) + b"\1"  # what the stack held, for the refund to take


@click.command()
@click.argument("words", nargs=-1, metavar="[FLIPS | FILE]")
@click.option("--ones", type=click.IntRange(0), metavar="K", help="In place of a list: K ones...")
@click.option("--flips", type=click.IntRange(0, MAX_FLIPS), metavar="N", help="...in N flips.")
@options.encoding_option
@options.json_option
@options.plot_option
@options.force_option
def coins(
    words: tuple[str, ...], as_json: bool, plot: Path | None, force: bool, **reading: Any
) -> None:
    """Code flips by the best of nine coins, by their mixture, and with bits back.

    Flips are 0 and 1, or H and T, as in `mixlab coins 1101111011`. A FILE of - is standard input.
    """
    inputs = [Path(word) for word in words if word == "-" or os.path.exists(word)]
    outputs = options.Outputs([plot], inputs, force)
    sequence = _chosen_flips(words, **reading)
    comparison = compare_coins(sequence)
    found = summary(sequence, comparison)
    if plot:
        outputs.save_figure(plot, comparison.plot(new_figure(7.2, 4.6)))
    click.echo(json.dumps(found, indent=2) if as_json else _report(found, comparison))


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


def compare_coins(flips: NDArray[np.uint8]) -> mixcode.Comparison:
    ledgers = {}
    for coin in models.nine_coins():  # each flip's cost is let go, as there may be 10**8 of them
        ledgers[f"coin {coin.theta}"] = replace(mixcode.measure(flips, coin), symbol_bits=None)
    return mixcode.Comparison(ledgers)


def summary(flips: NDArray[np.uint8], comparison: mixcode.Comparison) -> dict[str, Any]:
    thetas, shares = [coin.theta for coin in models.nine_coins()], [*comparison.shares.values()]
    return {
        "flips": len(flips),
        "ones": int(np.count_nonzero(flips)),
        "coins": thetas,
        "shares": shares,
        "best_coin": thetas[list(comparison.shares).index(comparison.best)],
        "kept_share": comparison.shares[comparison.best],
        "two_part": _message(flips, models.TwoPart()),
        "mixture": _message(flips, models.Mixture()),
        "bits_back": _bits_back(flips, thetas, shares),
        "gap_bits": comparison.saving_bits,
    }


def _message(flips: NDArray[np.uint8], model: object) -> dict[str, Any]:
    ledger: Any = decoded_ledger(flips, model)
    fields = {name: getattr(ledger, name) for name in ("ideal_bits", "parts", "coded_bits")}
    return fields | {"bits": ledger.message.to01()}


def _report(found: dict[str, Any], comparison: mixcode.Comparison) -> str:
    codes, back = [("", "real bits", "message")], found["bits_back"]
    for name, code in ("two-part", found["two_part"]), ("mixture", found["mixture"]):
        shown = code["bits"][:_SHOWN_BITS] + "..." * (code["coded_bits"] > _SHOWN_BITS)
        codes.append((name, f"{code['coded_bits']:,}", shown))
    codes.append(("bits back", f"{back['coded_bits']:,}", "(on a stack)"))
    index, refund = found["two_part"]["parts"]["index"], -back["parts"]["refund"]
    return (
        f"flips: {found['flips']:,}, ones: {found['ones']:,}\n\n"
        f"{comparison}\n\n{table(codes, '<><')}\n\n"
        f"The two-part code names {comparison.best} in {index:.6f} bits. "
        f"It keeps {found['kept_share']:.1%} of the\n"
        "probability that the mixture gives these flips, and the saving is -log2 of that share.\n"
        "Bits back lets earlier bits on a stack choose the coin. It pays "
        f"{back['ideal_bits'] + refund:.6f} bits for that\n"
        f"coin and the flips, and is refunded {refund:z.6f}."
    )


def _bits_back(
    flips: NDArray[np.uint8], thetas: list[float], shares: list[float]
) -> dict[str, Any]:
    """What the flips add to a stack that already holds other bits. It takes `BitsBack`'s steps
    with started distributions, whose code compiles in a third of the time."""
    prior, posterior = (
        mixcode.start(models.Categorical(np.ones(len(thetas)))),
        mixcode.start(models.Categorical(shares)),
    )
    stack = mixcode.Stack(_EARLIER)
    choice = stack.pop(posterior)
    stack.push(flips, mixcode.start(models.Coin(thetas[choice])))
    stack.push(choice, prior)
    growth = len(stack) - 8 * len(_EARLIER)

    named = stack.pop(prior)
    popped = stack.pop(mixcode.start(models.Coin(thetas[named])), len(flips), np.uint8)
    stack.push(named, posterior)
    if not np.array_equal(popped, flips) or stack.finish().tobytes() != _EARLIER:
        raise mixcode.ModelError("the stack did not give back the flips and its earlier bits")

    ones, theta = int(np.count_nonzero(flips)), thetas[choice]
    data = -ones * math.log2(theta) - (len(flips) - ones) * math.log2(1 - theta)
    parts = {"refund": math.log2(shares[choice]), "data": data, "prior": math.log2(len(thetas))}
    return {"ideal_bits": math.fsum(parts.values()), "parts": parts, "coded_bits": growth}
