"""Which files a reward file depends on, found without running it."""

import ast
import contextlib
import sys
from pathlib import Path


def with_siblings(file: Path) -> list[Path]:
    """A reward file, and the modules and packages beside it that its imports name."""
    files = [file]
    for each in files:  # it grows meanwhile
        for name in sorted(_imported_names(each)):
            place = file.parent / name
            named = [place.with_suffix(".py"), *sorted(place.rglob("*.py"))]
            files += [path for path in named if path.is_file() and path not in files]
    return files


def _imported_names(file: Path) -> set[str]:
    names: set[str] = set()
    with contextlib.suppress(SyntaxError, ValueError):  # loading the file reports those
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None)
                names |= {module} if module else {alias.name for alias in node.names}
    return {name.partition(".")[0] for name in names} - {"*", *sys.stdlib_module_names}
