"""Finding a checkpoint, in a folder or on the Hugging Face Hub."""

import functools
import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mixcode import ArgumentError, MissingModelError
from mixcode.extras import needing
from mixcode.models.language.v1.checkpoint import ANY_WEIGHTS, INDEX, WHOLE, read_index, read_shape
from mixcode.models.language.v1.llama import Llama
from mixcode.plugin import default_fenv

_FILES = ["config.json", "tokenizer.json"]
_loading = threading.Lock()


def download(name: str, revision: str | None, indexed: bool = True) -> Path:
    """The folder, whose name is the commit's. What is in the cache needs no network."""
    with needing("language", "the model needs its extra"):
        import huggingface_hub as hub

    def fetch(patterns: list[str] = _FILES, **options: Any) -> Any:
        return hub.snapshot_download(name, revision=revision, allow_patterns=patterns, **options)

    with suppress(OSError, ValueError):
        folder = Path(fetch(local_files_only=True))
        with _refusing(name):
            if _is_whole(folder, indexed):
                return folder
    try:
        folder = Path(fetch([_FILES[0], INDEX]))
        with _refusing(name):
            read_shape(json.loads((folder / "config.json").read_bytes()))
            shards = read_index(folder).values() if indexed else ()
        wanted = [*_FILES, *({WHOLE, *shards} if shards else [ANY_WEIGHTS])]
        size = sum(file.file_size for file in fetch(wanted, dry_run=True) if file.will_download)
        print(f"mixcode: downloading {name}, {size / 1e6:,.0f} MB", file=sys.stderr)
        return Path(fetch(wanted))
    except ArgumentError:
        raise
    except Exception as error:  # its HTTP library's errors share no base with its own
        cause = str(error).strip().partition("\n")[0]
        message = f"{name} is no folder, and cannot be downloaded: {cause}"
        raise MissingModelError(message) from error


def _is_whole(folder: Path, indexed: bool) -> bool:
    index = read_index(folder)
    if not all((folder / name).exists() for name in {*_FILES, *index.values()}):
        return False
    if index or (folder / WHOLE).exists():
        return indexed or not (folder / INDEX).exists()
    shards = [path.stem.rpartition("-of-")[2] for path in folder.glob(ANY_WEIGHTS)]
    return len(shards) == (int(shards[0]) if shards and shards[0].isdigit() else 1)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        raise ArgumentError(f"{name} cannot serve as a language model: {error}") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        message = f"{name} is no checkpoint in Hugging Face's layout: {error!r}"
        raise ArgumentError(message) from error


def load(name: str, folder: Path, indexed: bool) -> Llama:
    """Blocks, threads and calls share the last one, while its files stay as they are."""
    with _refusing(name), _loading:
        patterns = *_FILES, INDEX, "*.safetensors"
        paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
        stamps = tuple((s.st_ino, s.st_size, s.st_ctime_ns) for s in map(Path.stat, paths))
        return _load(folder.resolve(), indexed and bool(read_index(folder)), stamps)


@functools.lru_cache(1)
@default_fenv
def _load(folder: Path, indexed: bool, stamps: Any) -> Llama:
    return Llama(folder, indexed)
