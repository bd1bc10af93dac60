"""A run's options as data for its files, and back."""

import inspect
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.config import json_data, read_mapping
from mate_like.core.errors import did_you_mean

NOT_DATA = "a Python object, to be given again"  # a key, in the place of such an option
_LISTS = "wrappers", "rules"
_PATHS = (
    *("config", "opponent", "teammate", "warm_start"),
    *("track", "reward_function", "model_metadata", "file_name", "token_file", "ca_file"),
)


def gather(file: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a file or a mapping, and over them those that are given and not None."""
    own = _anchored({key: value for key, value in given.items() if value is not None}, Path())
    if isinstance(file, str | os.PathLike):
        below = _anchored(read_mapping(Path(file)), Path(file).parent)
    elif isinstance(file, Mapping | None):
        below = _anchored(file or {}, Path())
    else:
        raise ConfigError(f"settings must be a file or a mapping, not {file!r}.")
    return {key: value for key, value in below.items() if value is not None} | own


def _anchored(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With absolute paths, so that the run can go on from another folder."""
    anchored = dict(options)
    for key in _PATHS:
        value = options.get(key)
        if isinstance(value, str | os.PathLike) and os.path.isfile(folder / value):
            anchored[key] = str((folder / value).absolute())
    if isinstance(start := options.get("warm_start"), str | os.PathLike):
        anchored["warm_start"] = str((folder / start).absolute())
    return anchored


def name_of(kind: Any) -> str | None:
    """A public name of ours, or `module:Class`; None if no name would find it again."""
    name = getattr(kind, "__qualname__", "")
    for candidate in name, f"{getattr(kind, '__module__', '')}:{name}":
        try:
            if find_class(candidate) is kind:
                return candidate
        except ConfigError:
            continue
    return None


def find_class(name: str) -> Any:
    """The reverse of `name_of`."""
    if ":" not in name:
        if name not in dir(mate):
            raise ConfigError(f"Unknown class '{name[:80]}'. {did_you_mean(name, dir(mate))}")
        return getattr(mate, name)
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"Cannot import '{name[:80]}': {error}") from None


def as_data(options: Mapping[str, Any]) -> dict[str, Any]:
    """What JSON can hold of them. The others are marked with `NOT_DATA`."""
    data = {}
    for key, value in options.items():
        try:
            named = [_entry_as_data(each) for each in value] if key in _LISTS else value
            data[key] = json_data(named, key)
        except (ConfigError, TypeError):
            data[key] = {NOT_DATA: type(value).__name__}
    return data


def _entry_as_data(entry: Any) -> Any:
    if isinstance(entry, mate.Rule):
        kind, arguments = type(entry), entry.arguments()
    else:
        kind, arguments = class_and_arguments(entry)
    name = name_of(kind)
    if name is None or not isinstance(kind, type) or "name" in arguments:
        raise ConfigError("It has no name.")
    return {"name": name, **arguments}


def class_and_arguments(wrapper: Any) -> tuple[Any, dict[str, Any]]:
    """Of an entry of `wrappers`."""
    if not isinstance(wrapper, mate.WrapperSpec):
        return wrapper, {}
    names = list(inspect.signature(wrapper.wrapper).parameters)[1:]
    return wrapper.wrapper, dict(zip(names, wrapper.args, strict=False)) | wrapper.kwargs


def from_data(options: Mapping[str, Any]) -> dict[str, Any]:
    """With wrappers and rules in place of their names, as the factories take them."""
    made = dict(options)
    for key, value in options.items():
        if isinstance(value, Mapping) and NOT_DATA in value:
            raise ConfigError(f"{key} was a Python object, which no file holds. Give it again.")
        if key in _LISTS:
            if not isinstance(value, list | tuple):
                raise ConfigError(f"{key} must be a list, not {value!r}.")
            made[key] = [_entry_from_data(key, each) for each in value]
    return made


def _entry_from_data(key: str, entry: Any) -> Any:
    if not isinstance(entry, str | Mapping):
        return entry
    arguments = {"name": entry} if isinstance(entry, str) else dict(entry)
    kind = arguments.pop("name", None)
    kind = find_class(kind) if isinstance(kind, str) else kind
    base = mate.Rule if key == "rules" else mate.Wrapper
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise ConfigError(f"Each of {key} must name a {base.__name__} class, unlike {entry!r}.")
    try:
        if key == "rules":
            return kind(**arguments)
        inspect.signature(kind).bind(None, **arguments)
    except TypeError as error:
        raise ConfigError(f"Bad arguments for {kind.__name__}: {error}") from None
    return mate.WrapperSpec(cast(type[mate.Wrapper], kind), **arguments)
