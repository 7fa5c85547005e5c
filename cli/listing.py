"""The table that `mixcode -l` prints."""

from typing import BinaryIO

import click

import mixcode
from mixcode.cli.console import printable


class Listing:
    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._counts: list[list[int]] = []  # of each file

    def add(self, label: str, file: BinaryIO) -> None:
        found = mixcode.describe(file)
        if not self._counts:
            _print("Streams", "Blocks", "Compressed", "Original", "Ratio", "Model", "Name")
        self._counts.append([found.streams, len(found.blocks), found.compressed_size, found.size])
        _row(self._counts[-1], found.model, label)
        if found.given:
            click.echo(f"  needs a reference (--given) of {found.given}")
        if self._verbose:
            _details(found)

    def finish(self) -> None:
        if (files := len(self._counts)) > 1:
            _row([sum(each) for each in zip(*self._counts, strict=True)], "", f"{files} files")


def _details(found: "mixcode.Description") -> None:
    if found.shape is not None:
        kind = "masked array" if found.masked else "array"
        layout = f"{found.dtype}, shape {found.shape}, order {found.order}"
        click.echo(printable(f"  {kind} of {layout}"))
    if found.rows is not None:
        click.echo(f"  table of {found.rows} rows")
    for kind, number, size, cost in found.contents:
        click.echo(printable(f"  {kind}{f' × {number}' * bool(number)}: {size} bytes in {cost}"))
    for block in found.blocks:
        sizes = f"{block.container_bytes} of header + {block.payload_bytes} of payload"
        click.echo(f"  at {block.start}: {block.size} bytes in {sizes}, {block.model or 'stored'}")


def _row(counts: list[int], model: str, name: str) -> None:
    packed, plain = counts[2:]
    _print(*map(str, counts), f"{packed / plain:.3f}" if plain else "-", model, name)


def _print(*cells: str) -> None:
    click.echo(printable("{:>7} {:>6} {:>12} {:>12} {:>6}  {:<18} {}".format(*cells)))
