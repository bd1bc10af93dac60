"""The text of a reward file, and of the modules beside it. Each is read once, for all cars."""

import functools
import importlib.util
import os
import sys
import types
from pathlib import Path
from typing import NamedTuple

MAIN = "__main__"


class Source(NamedTuple):
    path: str
    text: bytes
    is_package: bool = False

    @property
    def code(self) -> types.CodeType:
        return _compiled(self.text, self.path)


@functools.lru_cache(64)
def _compiled(text: bytes, path: str) -> types.CodeType:
    return compile(text, path, "exec", dont_inherit=True)


class Sources:
    """Unlike an entry in `sys.path`, it keeps two folders' modules of one name apart."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.found: dict[str, Source | None] = {MAIN: Source(file, Path(file).read_bytes())}

    def find(self, name: str) -> Source | None:
        """The module of this name in the file's folder, if there is one."""
        if name not in self.found:
            self.found[name] = self._read(name)
        return self.found[name]

    def _read(self, name: str) -> Source | None:
        if name in sys.stdlib_module_names:
            return None
        place = Path(self.file).parent.joinpath(*name.split("."))
        for path in place / "__init__.py", place.with_suffix(".py"):
            if path.is_file() and not _is_imported(name, path):
                return Source(str(path), path.read_bytes(), path.name == "__init__.py")
        if place.is_dir() and ("." in name or not _is_installed(name)):
            return Source(str(place), b"", True)
        return None


def _is_imported(name: str, path: Path) -> bool:
    """A module that the program itself uses stays shared with it."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is not None and os.path.realpath(file) == os.path.realpath(path)


def _is_installed(name: str) -> bool:
    return name in sys.modules or getattr(importlib.util.find_spec(name), "has_location", False)
