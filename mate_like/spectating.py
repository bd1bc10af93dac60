"""Plays games in which every team is scripted, for their results or their pictures."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack

from mate_like.adapters.agent_episodes import LONGEST, count_episodes
from mate_like.adapters.evaluation import Evaluation, episode_seeds, play_episodes
from mate_like.adapters.ray import evaluate_on_ray
from mate_like.agents.trained import PolicyAgent
from mate_like.building import (
    arguments_for,
    build_env,
    closed_on_failure,
    find_spec,
    is_endless,
    launch_seeds,
)
from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.options import (
    AgentLike,
    Options,
)
from mate_like.stack.bridge import as_layer
from mate_like.stack.layer import Env
from mate_like.wrappers.for_learners import for_learners
from mate_like.wrappers.seats import Spectator

_EVALUATION_WORLDS = 1024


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
    options |= {"num_worlds": num_envs, "seed": launch_seeds(seed, num_envs)}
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
    if options.get("render_mode") not in (None, "rgb_array"):
        raise ConfigError("watch yields pictures. For a window, give evaluate render_mode='human'.")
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
    with closed_on_failure(
        build_env(**arguments_for(id, {**options, "seat": None}, "agents"))
    ) as env:
        for team, agent in agents.items():
            if isinstance(agent, PolicyAgent) and agent.game_name is None:
                agents[team] = _in_users_place(agent, team, id, options, env)
        return Spectator(env, agents)


def _in_users_place(
    agent: PolicyAgent, team: str, id: str, options: Mapping[str, object], game: Env
) -> PolicyAgent:
    """A function that names no environment sees and acts as the user of `make(id)` would."""
    if is_endless(game):  # a second build need not be launched for that
        is_lone = as_layer(game).core.has_one_agent
        return agent.behind(as_layer(for_learners(game) if is_lone else game).view, team)
    arguments = find_spec(id, {**options, "num_worlds": None}).kwargs
    with contextlib.closing(build_env(**arguments)) as env:
        return agent.behind(as_layer(env).view, team)
