"""Makes environments from ids. Every factory takes the same options."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack, cast

from gymnasium.envs.registration import EnvSpec

from mate_like.adapters.aec import AECAdapter
from mate_like.adapters.pettingzoo import EndlessParallelAdapter, ParallelAdapter
from mate_like.adapters.vector import VectorAdapter
from mate_like.building import (
    arguments_for,
    build_env,
    build_vector_env,
    closed_on_failure,
    find_spec,
    is_endless,
    launch_seeds,
)
from mate_like.core.errors import ConfigError, import_extra
from mate_like.options import (
    EnvOptions,
    MakeOptions,
    Options,
    PettingZooOptions,
    VectorOptions,
)
from mate_like.stack.layer import Env, Layer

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

    arguments = arguments_for(id, options, "rows")
    if "seed" in arguments:
        arguments["seed"] = launch_seeds(arguments["seed"] if seed is None else seed, num_envs)
    with closed_on_failure(build_env(num_worlds=num_envs, **arguments)) as stack:
        env = EndlessSB3Adapter(stack) if is_endless(stack) else SB3Adapter(stack)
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

    with closed_on_failure(
        build_env(num_worlds=num_envs, **arguments_for(id, options, "rows"))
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
    env = build_env(**arguments_for(id, options, "agents"))
    return EndlessParallelAdapter(env) if is_endless(env) else ParallelAdapter(env)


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
