"""Runs the jobs on all cores. Compiling holds the GIL, so that takes processes."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed

from mixcode.cli.console import Console
from mixcode.cli.precompile.jobs import JOBS
from mixcode.compiler.storage import cache
from mixcode.errors import MixcodeError
from mixcode.runtime.machine import core_count, memory_budget

_PROCESS_MEMORY = 1 << 29


def fill_cache(processes: int, console: Console) -> None:
    """`mixcode --precompile`."""
    if (folder := cache.write("writable", b"")) is None:
        raise MixcodeError("there is no private, writable folder to cache in; set NUMBA_CACHE_DIR")
    console.say(f"compiling into {folder}; this takes minutes")
    for done, job in enumerate(run_jobs(processes=processes), 1):
        console.say(f"{done}/{len(JOBS)} {job}", 1)


def run_jobs(prepare: Callable[[], None] | None = None, processes: int = 0) -> Iterator[str]:
    """Yields each job's name as it ends. Every process calls `prepare` first."""
    count = min(processes or core_count(), len(JOBS), max(memory_budget() // _PROCESS_MEMORY, 1))
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _begin, (prepare,))
    try:
        names = {pool.submit(job): name for name, job in JOBS.items()}
        for future in as_completed(names):
            future.result()
            yield names[future]
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(prepare: Callable[[], None] | None) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if prepare:
        prepare()


def _end_with_parent() -> None:
    """A pool's processes would wait for ever if a signal ended the command."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
