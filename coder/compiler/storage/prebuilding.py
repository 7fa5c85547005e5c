"""Makes what `prebuilt` reads. Processes compile into a shared folder, which is then linked."""

import json
import os
import platform
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mixcode.compiler.backend.entry import build
from mixcode.compiler.fingerprint import fingerprint
from mixcode.compiler.labels import known_labels, label_number
from mixcode.compiler.marks import Marked
from mixcode.compiler.objects.layout import Layout
from mixcode.compiler.storage import loader, prebuilt, store
from mixcode.compiler.storage.cache import write_whole
from mixcode.compiler.storage.machine_code import MachineCode
from mixcode.errors import ModelError


def _levels() -> list[str]:
    return list(prebuilt.LEVELS[platform.machine()])


def collect_in(folder: Path) -> None:
    """From now on, compile whatever this process calls for every level. It runs the baseline."""

    def built(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any]:
        symbol = prebuilt.symbol(target, layouts)
        if not (path := folder / f"{symbol}.code").exists():
            _compile(target, layouts, path)
        for label in json.loads(path.with_suffix(".labels").read_bytes()):
            label_number(label)  # another process may have compiled it
        code = MachineCode.from_bytes(path.read_bytes())
        assert code
        return loader.load(code, symbol)

    store.fallback = built


def _compile(target: Marked, layouts: tuple[Layout, ...], path: Path) -> None:
    codes = build(target, layouts, path.stem, _levels())
    if any(code.needs_numba or not code.portable for code in codes):
        raise ModelError(f"{fingerprint(target)} needs Numba, or an address, at run time")
    for level, code in zip(_levels(), codes, strict=True):
        write_whole(path.with_suffix(f".{level}.o"), code.object_file)
    write_whole(path.with_suffix(".labels"), json.dumps(known_labels()).encode())
    write_whole(path, codes[0].to_bytes())


def link(folder: Path) -> None:
    """Put all that was collected into this copy of the package."""
    output = Path(prebuilt.FOLDER)
    output.mkdir(exist_ok=True)
    for level in _levels():
        objects = sorted(folder.glob(f"*.{level}.o"))
        command = [os.environ.get("CC", "cc"), "-shared", "-s", "-o", output / f"{level}.so"]
        subprocess.run([*map(str, command + objects), "-lm"], check=True)
    labels = {label for path in folder.glob("*.labels") for label in json.loads(path.read_bytes())}
    lines = [prebuilt.sources_digest(), json.dumps(sorted(labels))]
    for path in sorted(folder.glob("*.code")):
        header = path.read_bytes().partition(b"\n")[0]
        lines.append(f"{path.stem} {header.decode()}")
    (output / prebuilt.INDEX).write_text("\n".join(lines), "ascii")
