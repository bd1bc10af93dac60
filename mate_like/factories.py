"""Makes environments from ids. Every factory takes the same options."""

import contextlib
import functools
import itertools
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from pettingzoo.utils import parallel_to_aec

from mate_like.adapters.evaluation import Evaluation, play_episodes
from mate_like.adapters.pettingzoo import ParallelAdapter
from mate_like.adapters.ray import evaluate_on_ray
from mate_like.adapters.vector import VectorAdapter
from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError, did_you_mean, import_extra
from mate_like.core.simulator import Simulator
from mate_like.envs.game import GameEnv
from mate_like.wrappers.base import Env, Wrapper
from mate_like.wrappers.seats import SingleTeamMultiAgent, SingleTeamSingleAgent, Spectator

if TYPE_CHECKING:
    from mate_like.adapters.sb3 import SB3Adapter
    from mate_like.adapters.torchrl import TorchRLAdapter

_ENTRY_POINT = f"{__name__}:build_env"
_EVALUATION_WORLDS = 1024


def make(id: str = "MultiAgentTracking-v0", **options: Any) -> Any:
    """A Gymnasium environment.

    Options: `config`, any key of the scenario, `wrappers` (innermost first), `render_mode`,
    `simulator` and `timeout`; `team` takes a seat, beside `opponent` and `teammate`.
    """
    spec = find_spec(id, options)
    env = build_env(**spec.kwargs)
    env.unwrapped.spec = replace(spec, disable_env_checker=True)
    return env


def make_vec(id: str, num_envs: int = 1, **options: Any) -> VectorAdapter:
    """A Gymnasium `VectorEnv`. It also takes `threads` and `autoreset_mode`."""
    spec = find_spec(id, {**options, "num_envs": num_envs})
    env = build_vector_env(**spec.kwargs)
    env.spec = spec
    return env


def make_sb3(id: str, num_envs: int = 1, seed: int | None = None, **options: Any) -> "SB3Adapter":
    """A Stable-Baselines3 `VecEnv` with a row for each agent of the seat in `num_envs` worlds."""
    import_extra("stable_baselines3", "sb3")
    from mate_like.adapters.sb3 import SB3Adapter

    arguments = find_spec(id, options).kwargs
    if seed is not None and "seed" in arguments:  # this simulator takes its seed at launch
        arguments["seed"] = seed
    env = SB3Adapter(build_env(num_worlds=num_envs, **arguments))
    if seed is not None:
        env.seed(seed)
    return env


def make_torchrl(id: str, num_envs: int = 1, **options: Any) -> "TorchRLAdapter":
    """A TorchRL environment whose batch dimension is `num_envs` worlds."""
    import_extra("torchrl", "torchrl")
    from mate_like.adapters.torchrl import TorchRLAdapter

    return TorchRLAdapter(build_env(num_worlds=num_envs, **find_spec(id, options).kwargs))


def parallel_env(id: str = "MultiAgentTracking-v0", **options: Any) -> ParallelAdapter:
    """A PettingZoo `ParallelEnv` of all agents, or of those of the seat."""
    if (cycles := options.pop("max_cycles", None)) is not None:
        options["max_episode_steps"] = cycles
    return ParallelAdapter(build_env(**find_spec(id, options).kwargs))


def aec_env(id: str = "MultiAgentTracking-v0", **options: Any) -> Any:
    """The same as a PettingZoo `AECEnv`."""
    return parallel_to_aec(parallel_env(id, **options))


def evaluate(
    id: str = "MultiAgentTracking-v0",
    agents: Mapping[str, Any] | None = None,
    episodes: int = 100,
    seed: int = 0,
    *,
    num_envs: int | None = None,
    progress: Callable[[int], None] | None = None,
    ray_address: str | None = None,
    **options: Any,
) -> Evaluation:
    """Play `agents`, by team, against each other. Episode k is the first episode of `seed + k`.

    `num_envs` worlds play at a time, which changes no result. `progress` is told how many
    episodes are done. With `ray_address`, a Ray cluster shares the episodes out.
    """
    episodes, seed = whole_number("episodes", episodes, 1, 10**8), whole_number("seed", seed, 0)
    if options.get("reconnect"):
        raise ConfigError("evaluate cannot reconnect: episodes cut short would bias its results.")
    if ray_address is not None:
        evaluate_part = functools.partial(evaluate, id, agents, num_envs=num_envs, **options)
        return evaluate_on_ray(ray_address, evaluate_part, episodes, seed, progress)
    if num_envs is None:
        num_envs = 1 if options.get("render_mode") == "human" else _EVALUATION_WORLDS
    worlds = whole_number("num_envs", num_envs, 1)
    batch = {**options, "seat": None, "num_worlds": min(worlds, episodes)}
    with contextlib.closing(build_env(**find_spec(id, batch).kwargs)) as env:
        return play_episodes(Spectator(env, agents or {}), episodes, seed, progress)


def watch(
    id: str = "MultiAgentTracking-v0",
    agents: Mapping[str, Any] | None = None,
    seed: int = 0,
    steps: int | None = None,
    **options: Any,
) -> Iterator[Array]:
    """The pictures of one episode between `agents`, or of its first `steps`."""
    single = {**options, "seat": None, "render_mode": "rgb_array"}
    with contextlib.closing(build_env(**find_spec(id, single).kwargs)) as env:
        seat = Spectator(env, agents or {})
        frame = seat.begin(seat.core.request(seed, None))
        for step in itertools.count():
            yield seat.picture(0)
            if step == steps or frame.over[0]:
                break
            frame = seat.advance([None] * len(frame.teams))


def build_env(
    game: Any,
    seat: str | None = None,
    stack: Sequence[Callable[[Env], Env]] = (),
    wrappers: Sequence[Callable[[Env], Env]] = (),
    **options: Any,
) -> Env:
    """The entry point of every id. `stack` is `wrappers` for Gymnasium's own factories."""
    players = {name: options.pop(name) for name in ("opponent", "teammate") if name in options}
    team = options.pop("team", None) if seat is None else None
    if players and seat is None and team is None:
        raise ConfigError(f"{' and '.join(players)} needs team=, or an id with a seat.")
    layers = [*_callables(stack), *_callables(wrappers)]
    game = pkgutil.resolve_name(game) if isinstance(game, str) else game
    env: Env = (
        GameEnv(simulator_class=game, **options) if issubclass(game, Simulator) else game(**options)
    )
    try:
        if seat is not None:
            env = pkgutil.resolve_name(seat)(env, **players)
        elif team is not None and "teammate" in players:
            env = SingleTeamSingleAgent(env, team, players["teammate"], players.get("opponent"))
        elif team is not None:
            env = SingleTeamMultiAgent(env, team, players.get("opponent"))
        for wrap in layers:
            env = wrap(env)
    except BaseException:
        env.close()
        raise
    layer = env
    while isinstance(layer, gymnasium.Wrapper):
        if isinstance(layer, Wrapper):
            layer.part_of_id = True
        layer = layer.env
    return env


def build_vector_env(
    num_envs: int = 1, autoreset_mode: AutoresetMode | str = "NextStep", **options: Any
) -> VectorAdapter:
    return VectorAdapter(build_env(num_worlds=num_envs, **options), autoreset_mode)


def _callables(wrappers: Any) -> list[Callable[[Env], Env]]:
    wrappers = wrappers or []
    if not isinstance(wrappers, Sequence) or not all(map(callable, wrappers)):
        raise ConfigError(f"wrappers must be a list of classes or WrapperSpecs, not {wrappers!r}.")
    return list(wrappers)


def find_spec(id: str, options: Mapping[str, Any]) -> EnvSpec:
    ours = {name: s for name, s in gymnasium.registry.items() if s.entry_point == _ENTRY_POINT}
    name = str(id).removeprefix("mate_like:")
    spec = ours.get(name) or ours.get(f"{name}-v0")
    if spec is None:
        raise ConfigError(f"Unknown id '{id}'. {did_you_mean(name, ours)}")
    return replace(spec, kwargs={**spec.kwargs, **options})
