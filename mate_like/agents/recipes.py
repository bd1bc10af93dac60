"""The wrappers that a policy was trained behind, in a form that can be kept and saved."""

import pkgutil
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium

from mate_like.agents.networks.outside import chain_of, inside
from mate_like.core.arguments import arguments_as_data, arguments_from_data
from mate_like.core.classes import PACKAGE, descendants, is_ours
from mate_like.core.config import json_data
from mate_like.core.errors import ConfigError
from mate_like.stack.foreign import OUR_BASES, may_change_play
from mate_like.stack.layer import Env, Layer
from mate_like.stack.team_wrapper import TeamWrapper
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper


class Carried(NamedTuple):
    """One wrapper. Ours go by their public names, and a user's by `module:Class`."""

    name: str
    arguments: Mapping[str, Any]
    original: Wrapper | None = None  # a copy with all its attributes, unless it is from a file

    @classmethod
    def of(cls, wrapper: Wrapper) -> "Carried":
        kind = type(wrapper)
        name = kind.__name__ if is_ours(kind) else f"{kind.__module__}:{kind.__qualname__}"
        return cls(name, wrapper.present_arguments(), wrapper.copy_onto(None))

    def as_data(self) -> tuple[str, dict[str, Any]]:
        """For a file."""
        convert = arguments_as_data if ":" in self.name else json_data
        return self.name, convert(self.arguments, f"The arguments of {self.name}")

    @classmethod
    def from_data(cls, name: str, arguments: Mapping[str, Any]) -> "Carried":
        return cls(name, arguments_from_data(arguments))

    def onto(self, env: Env) -> Wrapper:
        """The wrapper again, on `env`."""
        if self.original is not None:
            return self.original.copy_onto(env)
        try:
            return _find_class(self.name)(env, **self.arguments)
        except TypeError as error:
            raise ConfigError(f"Bad arguments for {self.name}: {error}") from None


def _find_class(name: str) -> type[Wrapper]:
    """One of ours, or a class that the program has defined already. No user's code is imported."""
    found: list[type[Wrapper]] = []
    if ":" in name:
        module, _, qualified = name.partition(":")
        found = [kind for kind in descendants(TeamWrapper) if kind.__qualname__ == qualified]
        found = [kind for kind in found if kind.__module__ == module] or found
        if not found:
            raise ConfigError(
                f"This policy needs the wrapper {name[:80]}. Import or define it first."
            )
    elif name in pkgutil.resolve_name(f"{PACKAGE}:__all__"):
        found = [pkgutil.resolve_name(f"{PACKAGE}:{name}")]
    if not found or not getattr(found[-1], "is_carried", False) or "is_base" in vars(found[-1]):
        raise ConfigError(f"A policy cannot carry the wrapper {name[:80]}.")
    return found[-1]


def unwrap(env: Any) -> tuple[View, list[Any]]:
    """The view of our topmost layer, and the adapters and wrappers around it, outermost first."""
    outside = chain_of(env)
    layer = inside(outside[-1]) if outside else env
    if not isinstance(layer, Layer):
        raise ConfigError(f"Expected an environment of mate_like, got {env!r}.")
    if layer.has_own_step():
        outside.append(layer)
    return layer.view, outside


def recipe_of(view: View, outside: Sequence[Any], leave_behind: Collection[str]) -> list[Carried]:
    """What a policy for the team of `view` must carry. Raises `ConfigError` for what it cannot."""
    (team,) = view.teams
    known = {*view.game.info, *view.game.teams[team.index].info}
    foreign = [each for each in team.recipe if isinstance(each, str)]
    for each in outside:
        if isinstance(each, gymnasium.Wrapper):
            is_needed = may_change_play(each)
        else:
            is_needed = isinstance(each, _VECTOR_CHANGERS)
        if is_needed:
            foreign.append(type(each).__name__)
    ours = [each for each in team.recipe if not isinstance(each, str)]
    names = [*foreign, *(each.class_name() for each in ours)]
    if unknown := [name for name in leave_behind if name not in names]:
        raise ConfigError(f"{unknown[0]} is not among this policy's wrappers: {', '.join(names)}.")
    _check_info([each for each in ours if each.class_name() not in leave_behind], known)
    if needed := [name for name in foreign if name not in leave_behind]:
        raise ConfigError(
            f"{needed[0]} may change what the policy saw or did in training, and cannot follow it "
            f"into a seat. Write it as a {OUR_BASES}. If the policy should play without it, give "
            f"leave_behind=['{needed[0]}']."
        )
    return [Carried.of(each) for each in ours if each.class_name() not in leave_behind]


def _check_info(carried: Sequence[Wrapper], known: set[str]) -> None:
    """Refuse a wrapper that has been reading an entry of `info` which a seat would lack."""
    for wrapper in carried:
        for station in wrapper.stations if isinstance(wrapper, TeamWrapper) else ():
            known = known | station.store.info_written
            if missing := sorted(station.store.info_read - known):
                raise ConfigError(
                    f"{wrapper.class_name()} reads info[{missing[0]!r}], which is added by one "
                    "that cannot follow a policy into a seat. Compute it in an ObservationWrapper."
                )


_VECTOR_CHANGERS = gymnasium.vector.VectorObservationWrapper, gymnasium.vector.VectorActionWrapper
