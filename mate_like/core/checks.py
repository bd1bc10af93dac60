"""Checks of the arguments that users pass."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path

from mate_like.core.errors import ConfigError, did_you_mean


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ConfigError(f"{name} must be a whole number {_span(low, high)}, not {value!r}.")
    return int(value)


def real_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ConfigError(f"{name} must be a number {_span(low, high)}, not {value!r}.")
    return float(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ConfigError(f"Unknown {name} {value!r}. {did_you_mean(value, choices)}")
    return str(value)


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"


def check_writable(path: Path) -> Path:
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ConfigError(f"{path}: cannot write a file there.")
    return path
