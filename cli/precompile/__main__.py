"""What setup.py runs, in the copy of the package that becomes the wheel."""

import tempfile
from functools import partial
from pathlib import Path

from mixcode.cli.precompile.pool import run_jobs
from mixcode.compiler.storage.prebuilding import collect_in, link

with tempfile.TemporaryDirectory() as folder:
    for job in run_jobs(partial(collect_in, Path(folder))):
        print(f"compiled: {job}", flush=True)
    link(Path(folder))
