"""Other people's wrappers between our environment and a network: replayed, or refused."""

import copy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector.utils import batch_space

from mate_like.core.arrays import Array, Tree, map_tree
from mate_like.core.errors import ConfigError
from mate_like.stack.layer import Layer

_TRIAL_STEPS = 32


@dataclass
class Outside:
    """What Stable-Baselines3's wrappers do to our observations."""

    normalizer: Any = None  # a VecNormalize, whose statistics may still be moving
    transposes: bool = False
    shape: tuple[int, ...] | None = None  # of an observation before those wrappers, if known

    def normalized(self, observations: Tree) -> Tree:
        """Observations as the `VecNormalize`, if any, would give them."""
        if self.normalizer is None or not self.normalizer.norm_obs:
            return observations
        return self.normalizer.normalize_obs(observations)

    def replay(self, observations: Tree) -> Tree:
        """Observations as all the wrappers would give them."""
        if self.transposes:
            observations = map_tree(_channels_first, observations)
        return self.normalized(observations)

    def statistics(self, key: str | None) -> Any:
        """The running mean and variance of one part of the observation, if it is normalized."""
        if self.normalizer is None or not self.normalizer.norm_obs:
            return None
        statistics = self.normalizer.obs_rms
        return statistics.get(key) if isinstance(statistics, dict) else statistics


def chain_of(env: object) -> list[object]:
    """`env` and everything inside it that is around our topmost layer, outermost first."""
    chain = []
    while env is not None and not isinstance(env, Layer):
        chain.append(env)
        env = inside(env)
    return chain


def inside(env: object) -> object:
    """What an adapter or a wrapper is around, if anything."""
    own = getattr(env, "__dict__", {})
    inner = next((own[name] for name in ("venv", "env", "envs") if own.get(name)), None)
    return inner[0] if isinstance(inner, Sequence) else inner


def read_outside(chain: Sequence[Any]) -> Outside:
    """Raises `ConfigError` if a wrapper changes what we cannot replay."""
    outside = Outside()
    vec = sys.modules.get("stable_baselines3.common.vec_env")  # loaded, if any of them is here
    for env in chain:
        if vec is None or not isinstance(env, vec.VecEnv):
            continue  # a policy's recipe judges Gymnasium's wrappers
        outside.shape = (vars(env).get("venv") or env).observation_space.shape
        if isinstance(env, vec.VecNormalize):
            if outside.normalizer is None or not outside.normalizer.norm_obs:
                outside.normalizer = env
            elif env.norm_obs:
                raise _refusal(env, "normalizes observations a second time")
        elif isinstance(env, vec.VecTransposeImage):
            outside.transposes |= not env.skip
        elif isinstance(env, vec.VecFrameStack):
            raise _refusal(env, "stacks observations")
        elif isinstance(env, vec.VecEnvWrapper):
            harmless = vec.VecMonitor, vec.VecCheckNan, vec.VecVideoRecorder
            if type(env) not in harmless:
                _refuse_vec_transforms(env)
    return outside


def _channels_first(rows: Array) -> Array:
    is_image = rows.ndim == 4 and rows.dtype == np.uint8
    return np.moveaxis(rows, -1, 1) if is_image else rows


def _refusal(wrapper: object, what: str) -> ConfigError:
    return ConfigError(
        f"{type(wrapper).__name__} {what}, which a seated policy cannot replay. Train with "
        "mate.StackObservations, a mate.ObservationWrapper or a mate.ActionWrapper instead."
    )


def _refuse_other_spaces(wrapper: Any, inner: Any) -> None:
    if wrapper.observation_space != inner.observation_space:
        raise _refusal(wrapper, "changes observations")
    if wrapper.action_space != inner.action_space:
        raise _refusal(wrapper, "changes actions")


def _refuse_vec_transforms(wrapper: Any) -> None:
    """A `VecEnvWrapper` does not say what it changes, so we try a copy of it on a stand-in."""
    _refuse_other_spaces(wrapper, wrapper.venv)
    try:
        inner, twin = _StandIn(wrapper.venv), object.__new__(type(wrapper))
        kept = vars(wrapper).get("class_attributes")  # SB3's table, which cannot be copied
        memo = {id(wrapper): twin, id(wrapper.venv): inner, id(kept): kept}
        vars(twin).update(copy.deepcopy(vars(wrapper), memo))
        pairs = [(twin.reset(), inner.shown)]
        for _ in range(_TRIAL_STEPS):
            actions = inner.actions.sample()
            pairs.append((twin.step(actions.copy())[0], inner.shown))
            pairs.append((inner.received, actions))
    except Exception as error:
        what = f"could not be tried out ({error!r}) and may change observations or actions"
        raise _refusal(wrapper, what) from error
    if not all(data_equivalence(*pair, exact=True) for pair in pairs):
        raise _refusal(wrapper, "changes observations or actions")


class _StandIn:
    """A `VecEnv` of random observations, which notes what goes in and out."""

    def __init__(self, venv: Any) -> None:
        self.num_envs = venv.num_envs
        self.observation_space, self.action_space = venv.observation_space, venv.action_space
        self.observations = batch_space(self.observation_space, self.num_envs)
        self.actions = batch_space(self.action_space, self.num_envs)
        self.observations.seed(0)
        self.actions.seed(0)
        self.shown: Tree = None
        self.received: Array | None = None

    def reset(self) -> Tree:
        self.shown = self.observations.sample()
        return map_tree(np.copy, self.shown)

    def step_async(self, actions: Array) -> None:
        self.received = np.array(actions)

    def step_wait(self) -> tuple[Tree, Array, Array, list[dict[str, object]]]:
        rewards, dones = np.ones(self.num_envs, np.float32), np.zeros(self.num_envs, bool)
        return self.reset(), rewards, dones, [{} for _ in dones]

    def step(self, actions: Array) -> tuple[Tree, Array, Array, list[dict[str, object]]]:
        self.step_async(actions)
        return self.step_wait()
