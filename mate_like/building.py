"""The entry points of every id: a game, its seat and the user's wrappers, stacked."""

import contextlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from mate_like.adapters.vector import VectorAdapter
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError, OrderError, ScriptedTeamError, did_you_mean
from mate_like.core.simulator import Simulator
from mate_like.envs.game import GameEnv
from mate_like.kernels.randomness import spread_seeds
from mate_like.stack.bridge import as_layer
from mate_like.stack.env import Use
from mate_like.stack.layer import Env
from mate_like.stack.relay import Relay
from mate_like.stack.view import GAME_FORM
from mate_like.stack.wrapper import Wrapper, WrapperSpec
from mate_like.wrappers.channels import ChannelWrapper
from mate_like.wrappers.for_learners import for_learners
from mate_like.wrappers.seats import Seat, SingleTeamMultiAgent, SingleTeamSingleAgent

_ENTRY_POINT = f"{__name__}:build_env"


def build_env(
    game: Any,
    seat: str | None = None,
    stack: Sequence[Callable[[Env], Env]] = (),
    wrappers: Sequence[Callable[[Env], Env]] = (),
    **options: Any,
) -> Env:
    """One world, or `num_worlds`. `stack` is `wrappers` for Gymnasium's own factories."""
    time_limit = _limit_kept_by_gymnasium()
    given = {"opponent": options.pop("opponent", None), "teammate": options.pop("teammate", None)}
    players = {name: agent for name, agent in given.items() if agent is not None}
    team = options.pop("team", None)
    if players and seat is None and team is None:
        raise ConfigError(f"{' and '.join(players)} needs team=, the team that you play.")
    if seat is not None and team is not None:
        raise ConfigError("This id has a seat already, so it takes no team=.")
    if team is not None and options.get("use") == "gymnasium":
        options["use"] = "rows"
    layers = [*_callables(stack), *_callables(wrappers)]
    game = pkgutil.resolve_name(game) if isinstance(game, str) else game
    base = (
        GameEnv(simulator_class=game, **options) if issubclass(game, Simulator) else game(**options)
    )
    try:
        is_lone = base.has_one_agent and not base.game.endless
        if is_lone:
            env: Env = SingleTeamSingleAgent(base, base.game.teams[0].name)
        else:
            env = _seated(base, seat, team, players)
        own_seat = next((each for each in _chain(env) if isinstance(each, Seat)), None)
        for wrap in layers:
            env = wrap(env) if own_seat is None else _wrapped_around(own_seat, env, wrap)
        env = for_learners(env) if is_lone else env
        if time_limit is not None and "max_episode_steps" in base.game.config:
            top = next(each for each in _chain(env) if isinstance(each, Wrapper) or each is base)
            top.load_config(max_episode_steps=time_limit * top.view.period)
            base.outer_step_limit = time_limit * top.view.period
    except BaseException:
        base.close()
        raise
    for layer in _chain(env):
        if isinstance(layer, Wrapper):
            layer.part_of_id = True
    return env


def build_vector_env(
    num_envs: int = 1, autoreset_mode: AutoresetMode | str = "NextStep", **options: Any
) -> VectorAdapter:
    return VectorAdapter(build_env(num_worlds=num_envs, **options), autoreset_mode)


def _limit_kept_by_gymnasium() -> int | None:
    """`gym.make` keeps `max_episode_steps` for a `TimeLimit`, and the game's own could end first.

    It offers no way to learn the number, so we read it from its call of our entry point.
    """
    caller: Any = inspect.currentframe()
    caller = caller.f_back.f_back
    if caller is None or caller.f_code is not gymnasium.make.__code__:
        return None
    limit = caller.f_locals["max_episode_steps"]
    if limit is None:
        limit = getattr(caller.f_locals["id"], "max_episode_steps", None)
    return None if limit == -1 else limit


def _seated(env: Env, seat: str | None, team: str | None, players: dict[str, Any]) -> Env:
    if seat is not None:
        take_seat = pkgutil.resolve_name(seat)
        if "teammate" in players and not _takes_teammate(take_seat):
            raise ConfigError("In this id you play the whole team, so it takes no teammate=.")
        return take_seat(env, **players)  # type: ignore[no-any-return]
    if team is None:
        return env
    if "teammate" in players:
        return SingleTeamSingleAgent(env, team, players["teammate"], players.get("opponent"))
    return SingleTeamMultiAgent(env, team, players.get("opponent"))


def _takes_teammate(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind_partial(teammate=None)
    except TypeError:
        return False
    return True


def _wrapped_around(seat: Seat, env: Env, wrap: Callable[[Env], Env]) -> Env:
    """Apply a wrapper on top or, if it only works lower down, next to the factory's seat."""
    above: Any = seat  # the layer that it goes under
    try:
        wrapped = wrap(env)
        if not (isinstance(wrapped, ChannelWrapper) and _only_channels(wrapped, env)):
            return wrapped
    except ScriptedTeamError:
        pass
    except OrderError as error:
        if not getattr(error.wrapper, "sinks", False):
            raise
        if not issubclass(error.wrapper, ChannelWrapper) and seat.view.seat != "agent":
            above = _lowest_reshaper(env, seat)
    if above is seat:  # a channel must also carry what wrappers below the seat send
        talkers = [each for each in _chain(seat) if vars(each).get("talks")]
        above = talkers[-1] if talkers else seat
    above.insert_below(wrap)
    for layer in reversed(list(as_layer(env).layers())):
        if isinstance(layer, Relay):
            layer.rebuild()
    return env


def _lowest_reshaper(env: Env, seat: Seat) -> Wrapper:
    """The first wrapper above the seat whose observations are no longer the game's own."""
    ours = [each for each in _chain(env)[: -len(_chain(seat))] if isinstance(each, Wrapper)]
    reshapers = [each for each in ours if each.view.teams[0].form != GAME_FORM]
    return reshapers[-1] if reshapers else seat


def _only_channels(top: Env, bottom: Env) -> bool:
    added = _chain(top)[: -len(_chain(bottom))]
    return all(isinstance(layer, ChannelWrapper) for layer in added)


def _chain(env: Any) -> list[Any]:
    """An environment and all below it, other people's wrappers too."""
    return [env, *_chain(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _callables(wrappers: Any) -> list[Callable[[Env], Env]]:
    wrappers = wrappers or []
    if not isinstance(wrappers, Sequence) or not all(map(callable, wrappers)):
        raise ConfigError(f"wrappers must be a list of classes or WrapperSpecs, not {wrappers!r}.")
    return list(wrappers)


def find_spec(id: str | EnvSpec, options: Mapping[str, Any]) -> EnvSpec:
    """The spec of an id with these options, in a form that Gymnasium's factories also take."""
    spec = _as_options(id) if isinstance(id, EnvSpec) else _registered(id)
    kwargs = {**spec.kwargs, **options}
    if "wrappers" in kwargs:  # `gym.make_vec` would keep that name for itself
        kwargs["stack"] = [*_callables(kwargs.get("stack")), *_callables(kwargs.pop("wrappers"))]
    return replace(spec, kwargs=kwargs)


def _registered(id: str) -> EnvSpec:
    ours = {name: s for name, s in gymnasium.registry.items() if s.entry_point == _ENTRY_POINT}
    name = str(id).removeprefix("mate_like:")
    spec = ours.get(name) or ours.get(f"{name}-v0")
    if spec is None:
        raise ConfigError(f"Unknown id '{id}'. {did_you_mean(name, ours)}")
    return spec


def _as_options(spec: EnvSpec) -> EnvSpec:
    """The same environment, with what Gymnasium would add around it among our own options."""
    _registered(spec.id)
    kwargs = {name: value for name, value in spec.kwargs.items() if name != "vectorization_mode"}
    if spec.max_episode_steps is not None:
        kwargs["max_episode_steps"] = spec.max_episode_steps
    kwargs["stack"] = _callables(kwargs.get("stack"))
    for wrapper in spec.additional_wrappers:
        if wrapper.kwargs is None:
            raise ConfigError(
                f"{wrapper.name} does not record its arguments; pass it in wrappers=."
            )
        kwargs["stack"].append(
            WrapperSpec(pkgutil.resolve_name(wrapper.entry_point), **wrapper.kwargs)
        )
    return replace(spec, kwargs=kwargs, additional_wrappers=(), max_episode_steps=None)


def arguments_for(id: str, options: Mapping[str, object], use: Use) -> dict[str, Any]:
    """For `build_env`. A game whose teams are slots is told how they are used."""
    arguments = find_spec(id, options).kwargs
    return arguments | {"use": use} if "use" in arguments else arguments


def launch_seeds(seed: int, num_envs: int) -> list[int]:
    """For a simulator that takes a seed for each world at launch. Other seeds share none."""
    first = whole_number("seed", seed, 0)
    others = spread_seeds(first, whole_number("num_envs", num_envs, 1) - 1, "launch") % 2**31
    return [first, *others.tolist()]


def is_endless(env: Env) -> bool:
    return bool(env.get_wrapper_attr("game").endless)


@contextlib.contextmanager
def closed_on_failure(env: Env) -> Iterator[Env]:
    try:
        yield env
    except BaseException:
        env.close()
        raise
