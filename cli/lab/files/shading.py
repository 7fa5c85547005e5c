"""A web page that shades each character of a text by the bits it costs."""

import functools
import html
from collections.abc import Iterator

import numpy as np

from mixcode.cli.lab.files.accounts import Account
from mixcode.errors import ArgumentError

MAX_BYTES = 4 << 20  # browsers labour under more elements than this
_DARKEST = 12  # bits
_CONTROLS = {"\n": ("\n", " end"), "\t": ("\t", ""), "\r": ("␍", " escape")}

_HEAD = """<!DOCTYPE html>
<html>
<meta charset="utf-8">
<title>{title}</title>
<style>
body {{ font-family: sans-serif; margin: 2em; color: #111; background: #fff }}
pre {{ white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.4 }}
p span {{ padding: 0.2em 0.5em }}
.end::before {{ content: "¶"; color: #999 }}
.escape {{ font-style: italic; color: #555 }}
{shades}
</style>
<h1>{title}</h1>
<p>Under {model}, these {size:,} bytes cost {bits:,.1f} bits. Point at a character for its cost.</p>
<p>Bits: {key} or more</p>
<pre>
"""


def page(title: str, data: bytes, accounts: list[Account]) -> Iterator[str]:
    """By the model with the smallest file, of those with a cost for every byte."""
    marked = [each for each in accounts if each.marked]
    if not marked:
        raise ArgumentError("--html needs a model that tells what each symbol costs")
    best = min(marked, key=lambda each: (each.file_bytes, each.ideal_bits))
    shades = range(_DARKEST + 1)
    yield _HEAD.format(
        title=html.escape(title),
        shades="\n".join(f".b{n} {{ background: rgb(240 90 20 / {n / 14:.2f}) }}" for n in shades),
        model=html.escape(best.name),
        size=len(data),
        bits=best.stretch_bits.sum(),
        key="".join(f'<span class="b{n}">{n}</span>' for n in shades),
    )
    text = data.decode(errors="surrogateescape")
    sizes = np.array([len(character.encode(errors="surrogateescape")) for character in text], int)
    costs = np.add.reduceat(best.stretch_bits, np.cumsum(sizes) - sizes)
    for character, bits in zip(text, costs.tolist(), strict=True):
        shown, kind = _shown(character)
        yield f'<span class="b{min(round(bits), _DARKEST)}{kind}" title="{bits:.2f}">{shown}</span>'
    yield "</pre>\n</html>\n"


@functools.cache
def _shown(character: str) -> tuple[str, str]:
    """A character as HTML, and its further class. What is not text shows as its bytes."""
    if character in _CONTROLS:
        return _CONTROLS[character]
    if character.isprintable():
        return html.escape(character), ""
    return "".join(f"\\x{b:02x}" for b in character.encode(errors="surrogateescape")), " escape"
