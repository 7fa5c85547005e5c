"""Ledger labels. In compiled code a string passed as a parameter named `label` is a number."""

import zlib

_TEXTS: dict[int, str] = {}


def label_number(text: str) -> int:
    """The number for a label; the empty label is 0."""
    number = zlib.crc32(text.encode(errors="surrogatepass"))
    _TEXTS[number] = text
    return number


def label_text(number: int) -> str:
    """The label behind a number. Hashing the source, or a wheel's index, has told them all."""
    return _TEXTS[number]


def known_labels() -> list[str]:
    return list(_TEXTS.values())
