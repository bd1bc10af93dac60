"""Writing a file so that nobody ever finds half of it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from secrets import token_hex


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{token_hex(4)}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    """Replace a file with this text."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
