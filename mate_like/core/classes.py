"""Questions about users' subclasses."""

from collections.abc import Iterator
from typing import TypeVar

PACKAGE = __name__.partition(".")[0]
Base = TypeVar("Base")


def is_ours(kind: type) -> bool:
    """Whether this library defines the class."""
    return kind.__module__.startswith(f"{PACKAGE}.")


def descendants(kind: type[Base]) -> Iterator[type[Base]]:
    """All subclasses that have been defined so far, at any depth."""
    for child in kind.__subclasses__():
        yield child
        yield from descendants(child)


def overrides(instance: object, name: str, base: type) -> bool:
    """Whether an object has a method of its own in place of that of `base`."""
    return getattr(getattr(instance, name), "__func__", None) is not getattr(base, name)
