"""Makes environments from ids. Every factory takes the same options."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack, cast

from gymnasium.envs.registration import EnvSpec

from mate_like.adapters.aec import AECAdapter
from mate_like.adapters.agent_episodes import LONGEST, count_episodes
from mate_like.adapters.evaluation import Evaluation, episode_seeds, play_episodes
from mate_like.adapters.pettingzoo import EndlessParallelAdapter, ParallelAdapter
from mate_like.adapters.ray import evaluate_on_ray
from mate_like.adapters.vector import VectorAdapter
from mate_like.agents.trained import PolicyAgent
from mate_like.building import build_env, build_vector_env, find_spec
from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError, import_extra
from mate_like.kernels.randomness import spread_seeds
from mate_like.options import (
    AgentLike,
    EnvOptions,
    MakeOptions,
    Options,
    PettingZooOptions,
    VectorOptions,
)
from mate_like.stack.bridge import as_layer
from mate_like.stack.env import Use
from mate_like.stack.layer import Env, Layer
from mate_like.wrappers.for_learners import for_learners
from mate_like.wrappers.seats import Spectator

if TYPE_CHECKING:
    from mate_like.adapters.sb3 import SB3Adapter
    from mate_like.adapters.torchrl import TorchRLAdapter

    class Environment(Layer, Env):
        """What `make` returns. The attributes of the game and of its wrappers show through.

        Another library's wrapper on top hides them: use `get_wrapper_attr` there.
        """

        def __getattr__(self, name: str) -> Any: ...

else:
    Environment = Env

_EVALUATION_WORLDS = 1024


def make(
    id: str | EnvSpec = "MultiAgentTracking-v0", **options: Unpack[MakeOptions]
) -> Environment:
    """Make a Gymnasium environment.

    Args:
        id: A registered id, or the `spec` of an environment.
        options: The keys of `mate_like.options.MakeOptions`, or those of your own game.

    Returns:
        The game, in the seat of the id or of `team`, inside `wrappers`.

    Raises:
        ConfigError: The id is unknown, or an option cannot work.
        SimulatorError: A server or a Unity build cannot be reached.
    """
    spec = find_spec(id, options)
    env = build_env(**spec.kwargs)
    env.unwrapped.spec = replace(spec, disable_env_checker=True)
    return cast(Environment, env)


def make_vec(
    id: str | EnvSpec, num_envs: int | None = None, **options: Unpack[VectorOptions]
) -> VectorAdapter:
    """Make a Gymnasium `VectorEnv` whose worlds all step in one call.

    Args:
        id: A registered id, or the `spec` of an environment.
        num_envs: The number of worlds; by default that of the spec, or 1.
        options: The keys of `mate_like.options.VectorOptions`, or those of your own game.

    Returns:
        A batch whose world `i`, seeded `s`, is a single environment seeded `s + i`.

    Raises:
        ConfigError: The id is unknown, or an option cannot work.
    """
    spec = find_spec(id, options if num_envs is None else {**options, "num_envs": num_envs})
    env = build_vector_env(**spec.kwargs)
    env.spec = spec
    return env


def make_sb3(
    id: str, num_envs: int = 1, seed: int | None = None, **options: Unpack[Options]
) -> "SB3Adapter":
    """Make a Stable-Baselines3 `VecEnv`.

    Args:
        id: A registered id.
        num_envs: The number of worlds.
        seed: Seeds the first reset. Another one gives other episodes in every world.
        options: The keys of `mate_like.options.Options`, or those of your own game.

    Returns:
        An environment with a row for each agent of the seat in each world.

    Raises:
        ConfigError: The id is unknown, or an option cannot work.
        MissingExtraError: Stable-Baselines3 is not installed.
    """
    import_extra("stable_baselines3", "sb3")
    from mate_like.adapters.sb3 import EndlessSB3Adapter, SB3Adapter

    arguments = _arguments(id, options, "rows")
    if "seed" in arguments:
        arguments["seed"] = _launch_seeds(arguments["seed"] if seed is None else seed, num_envs)
    with _closed_on_failure(build_env(num_worlds=num_envs, **arguments)) as stack:
        env = EndlessSB3Adapter(stack) if _is_endless(stack) else SB3Adapter(stack)
        if seed is not None:
            env.seed(seed)
    return env


def make_torchrl(id: str, num_envs: int = 1, **options: Unpack[EnvOptions]) -> "TorchRLAdapter":
    """Make a TorchRL environment.

    Args:
        id: A registered id.
        num_envs: The number of worlds, which is the batch dimension.
        options: The keys of `mate_like.options.EnvOptions`, or those of your own game.

    Returns:
        An environment with a group for each team that you play.

    Raises:
        ConfigError: The id or an option cannot work, the seat is one agent, or the game is endless.
        MissingExtraError: TorchRL is not installed.
    """
    import_extra("torchrl", "torchrl")
    from mate_like.adapters.torchrl import TorchRLAdapter

    with _closed_on_failure(
        build_env(num_worlds=num_envs, **_arguments(id, options, "rows"))
    ) as env:
        return TorchRLAdapter(env)


def parallel_env(
    id: str = "MultiAgentTracking-v0", **options: Unpack[PettingZooOptions]
) -> ParallelAdapter:
    """Make a PettingZoo `ParallelEnv`.

    Args:
        id: A registered id.
        options: The keys of `mate_like.options.PettingZooOptions`, or those of your own game.

    Returns:
        An environment of all agents, or of those of the seat.

    Raises:
        ConfigError: The id is unknown, or an option cannot work.
    """
    cycles = options.pop("max_cycles", None)
    if cycles is not None and options.setdefault("max_episode_steps", cycles) != cycles:
        raise ConfigError("max_cycles is max_episode_steps; give one of the two.")
    env = build_env(**_arguments(id, options, "agents"))
    return EndlessParallelAdapter(env) if _is_endless(env) else ParallelAdapter(env)


def aec_env(id: str = "MultiAgentTracking-v0", **options: Unpack[PettingZooOptions]) -> AECAdapter:
    """Make a PettingZoo `AECEnv`.

    Args:
        id: A registered id.
        options: The keys of `mate_like.options.PettingZooOptions`, or those of your own game.

    Returns:
        An environment of all agents, or of those of the seat.

    Raises:
        ConfigError: The id is unknown, or an option cannot work.
    """
    return AECAdapter(parallel_env(id, **options))


def evaluate(
    id: str = "MultiAgentTracking-v0",
    agents: Mapping[str, AgentLike] | None = None,
    episodes: int = 100,
    seed: int = 0,
    *,
    num_envs: int | None = None,
    progress: Callable[[int], None] | None = None,
    ray_address: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Play scripted or trained agents against each other.

    Args:
        id: A registered id.
        agents: Who plays each team, by the team's name. The others get the game's default.
        episodes: How many to play.
        seed: Decides the episodes. Another one gives others.
        num_envs: How many worlds play at a time, which changes no result.
        progress: Is told how many episodes are done.
        ray_address: A Ray cluster to share the episodes out on.
        options: The keys of `mate_like.options.Options`, or those of your own game.

    Returns:
        Each episode's results, and their statistics.

    Raises:
        ConfigError: The id, an agent or an option cannot work, as `reconnect` cannot here.
    """
    episodes = whole_number("episodes", episodes, 1, 10**8)
    seeds = episode_seeds(whole_number("seed", seed, 0), episodes)
    if options.get("reconnect"):
        raise ConfigError("evaluate cannot reconnect: episodes cut short would bias its results.")
    if options.get("render_mode") not in (None, "human"):
        raise ConfigError("evaluate returns no pictures. For those of one episode, call watch.")
    if "use" in find_spec(id, {}).kwargs:
        if ray_address is not None:
            raise ConfigError(f"{id} cannot be evaluated on Ray. Give num_envs for more builds.")
        return _play_agents(id, agents, dict(options), episodes, seed, num_envs or 1, progress)
    if num_envs is None:
        num_envs = 1 if options.get("render_mode") == "human" else _EVALUATION_WORLDS
    play = functools.partial(_play, id, agents, options, whole_number("num_envs", num_envs, 1))
    if ray_address is not None:
        return evaluate_on_ray(ray_address, play, seeds, progress)
    return play(seeds, progress)


def _play(
    id: str,
    agents: Mapping[str, AgentLike] | None,
    options: Mapping[str, object],
    num_envs: int,
    seeds: Array,
    progress: Callable[[int], None] | None = None,
) -> Evaluation:
    batch = {**options, "num_worlds": min(num_envs, len(seeds))}
    with contextlib.closing(spectate(id, agents, batch)) as seat:
        return play_episodes(seat, seeds, progress)


def _play_agents(
    id: str,
    agents: Mapping[str, AgentLike] | None,
    options: dict[str, Any],
    episodes: int,
    seed: int,
    num_envs: int,
    progress: Callable[[int], None] | None,
) -> Evaluation:
    """In a game whose agents have episodes of their own, and which is seeded at launch."""
    longest = whole_number("max_episode_steps", options.pop("max_episode_steps", LONGEST), 1)
    options |= {"num_worlds": num_envs, "seed": _launch_seeds(seed, num_envs)}
    with contextlib.closing(spectate(id, agents, options)) as seat:
        return count_episodes(seat, episodes, seed, longest, progress)


def watch(
    id: str = "MultiAgentTracking-v0",
    agents: Mapping[str, AgentLike] | None = None,
    seed: int = 0,
    steps: int | None = None,
    **options: Unpack[Options],
) -> Iterator[Array]:
    """Play one episode and draw it.

    Args:
        id: A registered id.
        agents: Who plays each team, by the team's name. The others get the game's default.
        seed: The episode's. With the same arguments and one of `Evaluation.seeds`, it is that
            episode of `evaluate`.
        steps: Stop after this many, if the episode has not ended.
        options: The keys of `mate_like.options.Options`, or those of your own game.

    Yields:
        A `(height, width, 3)` picture after the reset and after each step.

    Raises:
        ConfigError: At the first picture, if the id, an agent or an option cannot work.
    """
    if steps is not None:
        whole_number("steps", steps, 0)
    with contextlib.closing(spectate(id, agents, {**options, "render_mode": "rgb_array"})) as seat:
        frame = seat.begin_episodes(seat.core.request(seed, None))
        for step in itertools.count():
            yield seat.picture(0)
            if step == steps or frame.over[0]:
                break
            frame = seat.advance([None] * len(frame.teams))


def spectate(
    id: str, agents: Mapping[str, AgentLike] | None, options: Mapping[str, object]
) -> Spectator:
    """The game of `id` with every team scripted."""
    agents = dict(agents or {})
    with _closed_on_failure(
        build_env(**_arguments(id, {**options, "seat": None}, "agents"))
    ) as env:
        for team, agent in agents.items():
            if isinstance(agent, PolicyAgent) and agent.game_name is None:
                agents[team] = _in_users_place(agent, team, id, options, env)
        return Spectator(env, agents)


def _in_users_place(
    agent: PolicyAgent, team: str, id: str, options: Mapping[str, object], game: Env
) -> PolicyAgent:
    """A function that names no environment sees and acts as the user of `make(id)` would."""
    if _is_endless(game):  # a second build need not be launched for that
        is_lone = as_layer(game).core.has_one_agent
        return agent.behind(as_layer(for_learners(game) if is_lone else game).view, team)
    arguments = find_spec(id, {**options, "num_worlds": None}).kwargs
    with contextlib.closing(build_env(**arguments)) as env:
        return agent.behind(as_layer(env).view, team)


def _arguments(id: str, options: Mapping[str, object], use: Use) -> dict[str, Any]:
    """For `build_env`. A game whose teams are slots is told how they are used."""
    arguments = find_spec(id, options).kwargs
    return arguments | {"use": use} if "use" in arguments else arguments


def _launch_seeds(seed: int, num_envs: int) -> list[int]:
    """For a simulator that takes a seed for each world at launch. Other seeds share none."""
    first = whole_number("seed", seed, 0)
    others = spread_seeds(first, whole_number("num_envs", num_envs, 1) - 1, "launch") % 2**31
    return [first, *others.tolist()]


def _is_endless(env: Env) -> bool:
    return bool(env.get_wrapper_attr("game").endless)


@contextlib.contextmanager
def _closed_on_failure(env: Env) -> Iterator[Env]:
    try:
        yield env
    except BaseException:
        env.close()
        raise
