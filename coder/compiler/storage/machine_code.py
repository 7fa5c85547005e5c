"""A compiled function, and its form in a file: a line of JSON, then the object code."""

import json
import sys
from typing import Any, NamedTuple

from mixcode.compiler.objects.layout import Layout, from_json, to_json

ENTRY_NAME = "mixcode_entry"

Raised = tuple[type[BaseException], list[Any]]  # an exception's class and arguments


class MachineCode(NamedTuple):
    object_file: bytes
    result: Layout
    exceptions: list[Raised]  # the code raises one by its number
    needs_numba: bool  # it calls Numba's runtime, to allocate for instance
    portable: bool = True  # another process can use it: it holds no address, and no local class

    def to_bytes(self) -> bytes:
        exceptions = [(cls.__module__, cls.__qualname__, given) for cls, given in self.exceptions]
        header = json.dumps([to_json(self.result), exceptions, self.needs_numba])
        return header.encode() + b"\n" + self.object_file

    @classmethod
    def from_bytes(cls, content: bytes) -> "MachineCode | None":
        """None if it names an exception that this process does not have."""
        header, _, object_file = content.partition(b"\n")
        result, named, needs_numba = json.loads(header)
        exceptions: list[Any] = [(exception_named(*name), given) for *name, given in named]
        if not all(found for found, _ in exceptions):
            return None
        return cls(object_file, from_json(result), exceptions, needs_numba)


def exception_named(module: str, qualified_name: str) -> type[BaseException] | None:
    """Nothing is imported to find it."""
    found: Any = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    return found if isinstance(found, type) and issubclass(found, BaseException) else None
