"""An object's fields as 8-byte cells that machine code can address, and Python's view of them."""
