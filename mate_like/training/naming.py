"""A run's options as data for its files, and back."""

import hashlib
import inspect
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.arguments import arguments_as_data, arguments_from_data
from mate_like.core.config import json_data, read_mapping
from mate_like.core.errors import did_you_mean
from mate_like.training.imports import with_siblings

NOT_DATA = "a Python object, to be given again"  # a key, in the place of such an option
BUDGET: tuple[str, ...] = "seconds", "steps"
CHANNELS = {  # short keys for wrappers of one argument
    "dropout": ("RandomMessageDropout", "dropout_rate"),
    "delay": ("ExtraCommunicationDelays", "delay"),
    "range": ("RestrictedCommunicationRange", "range_limit"),
}
_TOGETHER = BUDGET, ("num_obstacles", "object_positions")
_LISTS = "wrappers", "rules"
_GAME_FILES = "config", "opponent", "teammate", "track", "reward_function", "model_metadata"
_PATHS = *_GAME_FILES, "file_name", "token_file", "ca_file"
_FOLDERS = "warm_start", "track_folder"


def gather(file: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a file or a mapping, and over them those that are given."""
    if isinstance(file, str | os.PathLike):
        below = _anchored(read_mapping(Path(file)), Path(file).parent)
    elif isinstance(file, Mapping | None):
        below = _anchored(file or {}, Path())
    else:
        raise ConfigError(f"settings must be a file or a mapping, not {file!r}.")
    return amended(below, _anchored(given, Path()))


def amended(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Keys that are None count as absent. Of keys that belong together, one replaces all."""
    above = {key: value for key, value in above.items() if value is not None}
    replaced = [key for group in _TOGETHER if above.keys() & group for key in group]
    return {k: v for k, v in below.items() if v is not None and k not in replaced} | above


def _anchored(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With absolute paths, so that the run can go on from another folder."""
    anchored = dict(options)
    for key in options.keys() & {*_PATHS, *_FOLDERS}:
        value = options[key]
        if isinstance(value, list | tuple):
            anchored[key] = [_absolute(key, each, folder) for each in value]
        else:
            anchored[key] = _absolute(key, value, folder)
    return anchored


def _absolute(key: str, value: Any, folder: Path) -> Any:
    if not isinstance(value, str | os.PathLike):
        return value
    path = os.path.realpath(folder / os.path.expanduser(value))
    if key in ("opponent", "teammate") and os.path.isdir(path):  # a run
        path = os.path.join(path, "policy.agent")
    return path if key in _FOLDERS or os.path.isfile(path) else value


def digests(options: Mapping[str, Any]) -> dict[str, str]:
    """Of the files that make the game, by option."""
    paths = {key: options.get(key) for key in _GAME_FILES}
    return {
        key: _digest(with_siblings(Path(path)) if key == "reward_function" else [Path(path)])
        for key, path in paths.items()
        if isinstance(path, str) and os.path.isabs(path) and os.path.isfile(path)
    }


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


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
    data: dict[str, Any] = {}
    for key, value in options.items():
        try:
            data[key] = list(map(_entry_as_data, value)) if key in _LISTS else json_data(value, key)
        except ConfigError:
            data[key] = {NOT_DATA: type(value).__name__}
    return data


def _entry_as_data(entry: Any) -> dict[str, Any]:
    is_rule = isinstance(entry, mate.Rule)
    kind, arguments = (type(entry), entry.arguments()) if is_rule else class_and_arguments(entry)
    name, unknown = name_of(kind), {NOT_DATA: getattr(kind, "__name__", type(kind).__name__)}
    is_buildable = isinstance(kind, type) and issubclass(kind, mate.Rule | mate.Wrapper)
    if (
        not (name and is_buildable)
        or "name" in arguments
        or (is_rule and entry.changed_attributes())
    ):
        return unknown
    try:
        return {"name": name, **(arguments_as_data if ":" in name else json_data)(arguments, name)}
    except ConfigError:
        return unknown


def class_and_arguments(wrapper: Any) -> tuple[Any, dict[str, Any]]:
    """Of an entry of `wrappers`."""
    if not isinstance(wrapper, mate.WrapperSpec):
        return wrapper, {}
    names = list(inspect.signature(wrapper.wrapper).parameters)[1:]
    return wrapper.wrapper, dict(zip(names, wrapper.args, strict=False)) | wrapper.kwargs


def from_data(options: Mapping[str, Any]) -> dict[str, Any]:
    """With wrappers and rules in place of their names and short keys, for the factories."""
    made = dict(options)
    for key, value in options.items():
        entries = value if isinstance(value, list) else [value]
        if any(isinstance(each, Mapping) and NOT_DATA in each for each in entries):
            raise ConfigError(f"{key} was a Python object, which no file holds. Give it again.")
        if key in _LISTS:
            if not isinstance(value, list | tuple):
                raise ConfigError(f"{key} must be a list, not {value!r}.")
            made[key] = [_entry_from_data(key, each) for each in value]
    for key in reversed([key for key in CHANNELS if key in made]):
        name, argument = CHANNELS[key]
        channel = _entry_from_data("wrappers", {"name": name, argument: made.pop(key)})
        made["wrappers"] = _with_channel(made.get("wrappers", []), channel)
    return made


def _with_channel(wrappers: list[Any], channel: Any) -> list[Any]:
    """In the place of those of its kind, or else below all others."""
    places = [i for i, w in enumerate(wrappers) if class_and_arguments(w)[0] is channel.wrapper]
    others = [each for place, each in enumerate(wrappers) if place not in places]
    others.insert(min(places, default=0), channel)
    return others


def _entry_from_data(key: str, entry: Any) -> Any:
    if not isinstance(entry, str | Mapping):
        return entry
    arguments = {"name": entry} if isinstance(entry, str) else arguments_from_data(entry)
    kind: Any = arguments.pop("name", None)
    kind = find_class(kind) if isinstance(kind, str) else kind
    base = mate.Rule if key == "rules" else mate.Wrapper
    if base not in getattr(kind, "__mro__", ()):
        raise ConfigError(f"Each of {key} must name a {base.__name__} class, unlike {entry!r}.")
    try:
        if key == "rules":
            return kind(**arguments)
        inspect.signature(kind).bind(None, **arguments)
    except TypeError as error:
        raise ConfigError(f"Bad arguments for {kind.__name__}: {error}") from None
    return mate.WrapperSpec(kind, **arguments)
