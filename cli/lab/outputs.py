"""Text that the `mixlab` commands print."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]], sides: str) -> str:
    """Columns of text, each set to the side given by its "<" or ">"."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (zip(row, sides, widths, strict=True) for row in rows)
    return "\n".join("  ".join(f"{c:{s}{w}}" for c, s, w in row).rstrip() for row in cells)
