"""Tables and flips, as people save and type them."""

from pathlib import Path

import click

from mixcode.errors import ArgumentError


def read_bytes(name: str | Path, limit: int, purpose: str) -> bytes:
    """The string "-" names standard input."""
    with click.open_file("-", "rb") if name == "-" else open(name, "rb") as file:
        data: bytes = file.read(limit + 1)
    if len(data) > limit:
        raise ArgumentError(f"{name} is over the limit of {limit >> 20} MiB for {purpose}")
    return data


def read_text(name: str | Path, limit: int, purpose: str, encoding: str, remedy: str) -> str:
    try:
        if "\0" not in (text := read_bytes(name, limit, purpose).decode(encoding)):
            return text.removeprefix("\ufeff")
    except LookupError:
        raise ArgumentError(f"there is no text encoding named {encoding!r}") from None
    except UnicodeError:
        pass
    raise ArgumentError(
        f"{name} is not {encoding} text: name its encoding, as in --encoding utf-16 or cp1252, "
        f"or {remedy}"
    )
