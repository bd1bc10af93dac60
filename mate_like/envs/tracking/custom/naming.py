"""Rules as data, for scenario files and servers, and back."""

import pkgutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mate_like.core.arguments import arguments_as_data, arguments_from_data
from mate_like.core.classes import descendants, is_ours
from mate_like.core.config import json_data
from mate_like.core.errors import ConfigError, did_you_mean
from mate_like.envs.tracking.custom.rule import Rule

_SHIPPED = {
    name: f"{__package__.rpartition('.')[0]}.variants.{module}:{name}"
    for name, module in {
        "Battery": "battery",
        "CameraFailures": "failures",
        "Fog": "fog",
        "MobileCameras": "mobile_cameras",
        "MovingObstacles": "moving_obstacles",
        "SensorNoise": "sensor_noise",
    }.items()
}
NOT_DATA = "arguments that are not data"  # a key in their place


def name_of(kind: type[Rule]) -> str:
    """A shipped rule's own name, and otherwise `module:Class`."""
    module = kind.__module__
    if _SHIPPED.get(kind.__name__) == f"{module}:{kind.__name__}":
        return kind.__name__
    if module in ("__main__", "__mp_main__"):
        module = Path(getattr(sys.modules[module], "__file__", module)).stem
    return f"{module}:{kind.__qualname__}"


def as_data(rule: Rule) -> dict[str, Any]:
    """Its entry in a scenario."""
    convert = json_data if is_ours(type(rule)) else arguments_as_data
    try:
        return {"name": name_of(type(rule)), **convert(rule.arguments(), "A rule's arguments")}
    except ConfigError:
        return {"name": name_of(type(rule)), NOT_DATA: True}


def check_unchanged(rule: Rule) -> None:
    """Refuse a rule that a server would make differently, as far as its plain attributes show."""
    for name in rule.changed_attributes():
        raise ConfigError(
            f"{type(rule).__name__}.{name} was changed after the rule was made, and a server "
            "makes it from its constructor's arguments. Give the value as one of those."
        )


def make_rules(
    given: object, allowed: Sequence[type[Rule]] | None = None, may_import: bool = False
) -> list[Rule]:
    """Each entry is a rule, its class, its name, or a mapping of `name` and its arguments.

    A name is that of a shipped rule, or of a class that is among `allowed`. Without that, any
    class that is defined already will do, or with `may_import` any that can be imported.
    """
    if isinstance(given, str) or not isinstance(given, Sequence):
        raise ConfigError(f"rules must be a list of rules or their names, not {given!r}.")
    rules = []
    for entry in given:
        if isinstance(entry, Rule):
            rules.append(entry)
            continue
        arguments = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        kind = arguments.pop("name", None)
        if isinstance(kind, str):
            if NOT_DATA in arguments:
                raise ConfigError(
                    f"The rule {kind[:80]} has {NOT_DATA}, so it only runs in process."
                )
            kind = _find(kind, allowed, may_import)
            arguments = arguments_from_data(arguments)
        if not (isinstance(kind, type) and issubclass(kind, Rule)):
            raise ConfigError(
                f"Expected a Rule, its name, or a mapping with 'name'; got {entry!r}."
            )
        try:
            rules.append(kind(**arguments))
        except TypeError as error:
            raise ConfigError(f"Bad arguments for the rule {kind.__name__}: {error}") from None
    return rules


def import_rule(name: str) -> type[Rule]:
    """A shipped rule by its name, or any as `module:Class`."""
    try:
        kind = pkgutil.resolve_name(_SHIPPED.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        hint = f"{error}" if ":" in name else did_you_mean(name, _SHIPPED)
        raise ConfigError(f"Cannot import the rule {name[:80]}. {hint}") from None
    if not (isinstance(kind, type) and issubclass(kind, Rule)):
        raise ConfigError(f"{name[:80]} is not a subclass of Rule.")
    return kind


def _find(name: str, allowed: Sequence[type[Rule]] | None, may_import: bool) -> type[Rule]:
    if name in _SHIPPED or may_import:
        return import_rule(name)
    known = [*descendants(Rule)] if allowed is None else allowed
    found = [kind for kind in known if name in (name_of(kind), kind.__qualname__)]
    if found:
        return found[-1]
    if allowed is not None:
        raise ConfigError(
            f"This server has no rule {name[:80]}. Start it with --rule module:Class."
        )
    raise ConfigError(
        f"There is no rule {name[:80]!r}; define or import your own first. "
        + did_you_mean(name, _SHIPPED)
    )
