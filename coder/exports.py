"""A package's public names, each imported when it is first used, to keep start-up short."""

import ast
import importlib
import os
import sys
from collections.abc import Sequence


def export_lazily(package: str, modules: Sequence[str] = (), optional: Sequence[str] = ()) -> None:
    """Give a package the names that its `__init__.pyi` imports, and these of its modules.
    `optional` ones need an extra, so `dir` leaves them out."""
    scope = vars(sys.modules[package])
    stub = scope["__spec__"].loader.get_data(os.path.join(scope["__path__"][0], "__init__.pyi"))
    imports = (line for line in ast.walk(ast.parse(stub)) if isinstance(line, ast.ImportFrom))
    homes = {alias.name: str(line.module) for line in imports for alias in line.names}
    del homes["TYPE_CHECKING"]
    if whole := homes.pop("*", None):
        homes |= {name: whole for name in dir(importlib.import_module(whole)) if name[0] != "_"}

    def load(name: str) -> object:
        if name in modules or name in optional:
            return importlib.import_module(f"{package}.{name}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return scope.setdefault(name, getattr(importlib.import_module(homes[name]), name))

    scope.update(__all__=sorted(homes), __getattr__=load, __dir__=lambda: [*homes, *modules])
