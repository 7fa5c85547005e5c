"""Numba leaves each exception in machine code as a pickle. Here a number takes its place, so that
nothing read from disk is ever unpickled."""

import pickle
import re
from typing import Any

from mixcode.compiler.storage.machine_code import Raised

_ESCAPE = re.compile(rb"\\(\\|[0-9A-F]{2})")


def pickles_in(module: Any) -> list[bytes]:
    """Those of a module that this process has just built."""
    named = (each for each in module.global_variables if each.name.startswith(".const.pickledata"))
    texts = (str(each).encode().split(b'"')[-2] for each in named if ".sha1" not in each.name)
    return sorted({_ESCAPE.sub(_unescape, text) for text in texts})


def _unescape(match: re.Match[bytes]) -> bytes:
    return match[1] if match[1] == b"\\" else bytes([int(match[1], 16)])


def numbered(object_file: bytes, pickles: list[bytes]) -> tuple[bytes, list[Raised]]:
    for number, content in enumerate(pickles):
        object_file = object_file.replace(content, str(number).encode().ljust(len(content)))
    return object_file, [_raised(*pickle.loads(content)) for content in pickles]


def _raised(cls: Any, arguments: Any, place: Any) -> Raised:
    # Arguments that are computed at run time are only placeholders here.
    known = [value for value in arguments or () if isinstance(value, str | int | float)]
    if arguments and not known:
        known = [f"raised by compiled code, with a message that cannot be shown, in {place}"]
    if isinstance(cls, BaseException):
        return type(cls), list(cls.args)
    return cls or RuntimeError, known
