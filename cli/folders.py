"""A folder of tables into another. It keeps every name, and so the partitions as they are."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from mixcode.cli.options import Options
from mixcode.cli.output import unfinished_beside
from mixcode.cli.tables import WRITERS
from mixcode.errors import ArgumentError
from mixcode.tables.files import naming
from mixcode.tables.folders import files_in


def convert(source: str, options: Options, process: Callable[[str, Options], None]) -> list[Path]:
    """The output appears whole or not at all. Gives what was left out."""
    folder, target = Path(source), Path(options.output or "").resolve()
    if options.remove or target.is_relative_to(folder.resolve()):
        raise ArgumentError("is a folder, which takes no --rm and no output within itself")
    if target.exists() and (os.listdir(target) or target == Path.cwd() or os.path.ismount(target)):
        raise ArgumentError(f"{options.output} is in use, and not even -f replaces a folder")
    hidden: list[Path] = []
    if not (paths := [path.relative_to(folder) for path in files_in(folder, hidden)]):
        raise ArgumentError("holds no file")
    with unfinished_beside(str(target)) as temporary:
        for path in paths:
            for each in reversed(path.parents):
                (temporary / each).mkdir((folder / each).stat().st_mode | 0o700, exist_ok=True)
            name = path.name + options.suffix
            if options.mode == "decompress":
                name = path.name.removesuffix(options.suffix)
                name += "" if Path(name).suffix.lower() in WRITERS else ".parquet"
            own = options._replace(output=str(temporary / path.with_name(name)), force=False)
            with naming(path.as_posix):
                process(str(folder / path), own._replace(in_set=True))
        if target.exists():
            shutil.copymode(target, temporary)
        os.rename(temporary, target)  # which fails if that is no longer empty
    return hidden
