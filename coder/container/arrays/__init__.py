"""Arrays to checked files and back."""

from mixcode.container.arrays.reading import decompress_array
from mixcode.container.arrays.writing import compress_array

__all__ = ["compress_array", "decompress_array"]
