"""The arguments of users' classes as JSON data that gives the same objects back.

What JSON would change is a mapping whose only key says what it was, such as `{"$tuple": [1, 2]}`.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mate_like.core.config import json_data, plain
from mate_like.core.errors import ConfigError

_EXPONENT = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+")  # YAML reads `1e-3` as text
_NUMBERS = {np.dtype(code).name for code in "?bhiqBHIQefd"}


def arguments_as_data(arguments: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Raises `ConfigError` for what is not data."""
    plain(arguments, source)  # it refuses what is too large or too deep
    return dict(json_data({name: _tagged(value) for name, value in arguments.items()}, source))


def _tagged(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.name in _NUMBERS:
        return {"$array": [value.dtype.name, value.shape, value.ravel()]}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _tagged(entry) for key, entry in value.items()}
        return {"$items": [[_tagged(key), _tagged(entry)] for key, entry in value.items()]}
    if isinstance(value, list | tuple):
        entries = [_tagged(entry) for entry in value]
        return entries if isinstance(value, list) else {"$tuple": entries}
    if isinstance(value, os.PathLike):
        return {"$path": os.fspath(value)}
    return {"$text": value} if isinstance(value, str) and _EXPONENT.fullmatch(value) else value


def arguments_from_data(data: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse, which also takes arguments as people type them in YAML."""
    try:
        return {name: _untagged(value) for name, value in data.items()}
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ConfigError(
            f"Cannot read the arguments {', '.join(map(str, data))}: {error}."
        ) from None


def _untagged(value: Any) -> Any:
    match value:
        case {"$array": [str(dtype), shape, values]} if dtype in _NUMBERS:
            return np.array(values, dtype).reshape(shape)
        case {"$items": [*items]}:
            return {_untagged(key): _untagged(entry) for key, entry in items}
        case {"$tuple": [*entries]}:
            return tuple(map(_untagged, entries))
        case {"$path": str(path)}:
            return Path(path)
        case {"$text": str(text)}:
            return text
        case dict():
            return {key: _untagged(entry) for key, entry in value.items()}
        case list():
            return [_untagged(entry) for entry in value]
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value
