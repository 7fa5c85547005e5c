"""Compiling makes millions of objects, and looking for cycles among them takes a tenth of its
time."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def spare_young_collections() -> None:
    """Make every object old at once, after imports whose objects will all survive."""
    if not gc.get_freeze_count():  # or it would thaw what the program froze
        gc.freeze()
        gc.unfreeze()
