"""A TorchRL environment whose batch dimension is our batch of worlds."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import DTypeLike
from tensordict import TensorDict, TensorDictBase
from torchrl.data import (
    Binary,
    Bounded,
    Categorical,
    Composite,
    MultiCategorical,
    TensorSpec,
    Unbounded,
)
from torchrl.envs import EnvBase

from mate_like.adapters.batch import Batch, Controls
from mate_like.core.arrays import Array, Space, Tree, leaves_of, map_tree
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.kernels.randomness import spread_seeds
from mate_like.stack.layer import Env, Restart

_FLAGS = "done", "terminated", "truncated"


class TorchRLAdapter(Controls, EnvBase):  # type: ignore[misc]
    """Each team that the user plays is a group, with `observation`, `action` and `reward`.

    A group also has `action_mask` if it has masks, and done flags if its agents end one by one.
    At the root are the done flags, the game's metrics under `info` and, if it has one, its `state`.
    """

    def __init__(self, env: Env) -> None:
        game = env.unwrapped.game  # type: ignore[attr-defined]
        batch = Batch(env, frozenset(["state"]) & game.fields.keys())
        worlds = batch.core.num_worlds
        super().__init__(batch_size=torch.Size([worlds]))
        self.batch, self.game_view = batch, batch.top.view
        self.next_seed: int | None = None
        self.seed_purpose = "train"  # with another, the same seed gives other episodes
        if self.game_view.seat == "agent" or game.endless:
            raise ConfigError("make_torchrl plays whole teams in whole episodes; try parallel_env.")
        batch.core.spaces_fixed_by = "TorchRL"
        self.render_mode = env.render_mode
        self.teams = [team for team in self.game_view.teams if team.size]
        self.ending_apart = [t.name for t in self.teams if t.ends_apart]
        self.group_map = {
            team.name: [f"{team.name}_{index}" for index in range(team.size)] for team in self.teams
        }
        observations, actions, rewards = (Composite(shape=self.batch_size) for _ in range(3))
        for team in self.teams:
            shape = worlds, team.size
            seen = Composite(observation=_spec(team.observation_space, shape), shape=shape)
            if team.masked:
                seen["action_mask"] = Binary(
                    shape=(*shape, _num_choices(team.action_space)), dtype=torch.bool
                )
            if team.name in self.ending_apart:  # as done keys, they would cut its world's episode
                seen.update(_flags_spec(shape))
            observations[team.name] = seen
            actions[team.name] = Composite(action=_spec(team.action_space, shape), shape=shape)
            rewards[team.name] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        metrics = {
            name: Unbounded((worlds, *(field.shape or (1,)))) for name, field in game.info.items()
        }
        observations["info"] = Composite(metrics, shape=self.batch_size)
        if batch.wanted:
            observations["state"] = Unbounded((worlds, *game.state_shape()))
        self.observation_spec, self.action_spec, self.reward_spec = observations, actions, rewards
        self.done_spec = _flags_spec((worlds,))

    def exchange(
        self, contents: torch.Tensor | Array, team: str | None = None, reply: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Send a `(worlds, agents, ...)` tensor through the channel. No gradient passes it.

        With `reply`, it travels in the second round of messages.

        Returns:
            `inbox`, as `(worlds, recipient, sender, ...)`, and the flags `arrived`.
        """
        sent = torch.as_tensor(contents)
        inbox, arrived = self.batch.top.exchange(sent.detach().cpu().numpy(), team, reply)
        return torch.from_numpy(inbox).to(sent.device), torch.from_numpy(arrived).to(sent.device)

    def _set_seed(self, seed: int | None) -> None:
        self.next_seed = seed

    def _next_seeds(self) -> list[int] | None:
        if self.next_seed is None:
            return None
        seeds = spread_seeds(self.next_seed, self.batch.core.num_worlds, self.seed_purpose)
        return [int(seed) for seed in seeds]

    def _reset(self, tensordict: TensorDictBase | None = None, **options: Any) -> TensorDictBase:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        if mask is None or mask.all():
            frame, self.next_seed = self.batch.reset(self._next_seeds(), options), None
            return self._show(frame, rewards=False)
        worlds = mask.flatten().nonzero().flatten()
        result = self.observation_spec.zero().update(self.full_done_spec.zero())
        if len(worlds):  # TorchRL keeps the other worlds' rows
            result[worlds] = self._restart(worlds.numpy(), options)
        return result

    def _restart(self, worlds: Array, options: dict[str, Any]) -> TensorDictBase:
        frame = self.batch.top.begin_episodes(Restart(worlds, None, options), self.batch.wanted)
        return self._show(frame, rewards=False)

    def maybe_reset(self, tensordict: TensorDictBase) -> TensorDictBase:
        """Begin new episodes in the worlds that are done, and show them in `tensordict`.

        TorchRL's own way makes and merges a frame of the whole batch, however few have ended.
        """
        done = tensordict.get("done", None)
        worlds = np.flatnonzero(False if done is None else _arrays(done))
        if len(worlds) == 0:
            return tensordict
        entries = dict(tensordict.items(include_nested=True, leaves_only=True))
        if len(worlds) == self.batch.core.num_worlds or {*self.observation_keys} - entries.keys():
            return super().maybe_reset(tensordict)
        first = dict(self._restart(worlds, {}).items(include_nested=True, leaves_only=True))
        for key, old in entries.items():  # each is replaced, since the step's "next" shares it
            if key in first:
                new = _arrays(old).copy()  # torch would wake its threads for this
                new[worlds] = first[key].numpy()
                tensordict.set(key, torch.from_numpy(new).to(old.device))
            else:  # such as a policy's memory
                rows = torch.from_numpy(worlds).to(old.device)
                tensordict.set(key, old.index_fill(0, rows, 0))
        return tensordict

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        parts = [
            _arrays(tensordict[team.name, "action"]) if team.size else None
            for team in self.game_view.teams
        ]
        action = parts if self.game_view.seat == "everyone" else parts[0]
        frame = self.batch.step(action, self._paused(tensordict.get("_step", None)))
        return self._show(frame, rewards=True)

    def _paused(self, stepping: torch.Tensor | None) -> Array | None:
        if stepping is None:
            return None
        paused: Array = ~stepping.flatten().cpu().numpy() & ~self.batch.core.activity.over
        if not paused.any():
            return None
        if not self.batch.top.can_pause:
            raise ConfigError(
                "'_step' may only leave out ended worlds here, because this simulator or one of "
                "the wrappers cannot pause a world."
            )
        return paused

    def _show(self, frame: Frame, rewards: bool) -> TensorDictBase:
        worlds, game = len(frame.over), self.game_view.game
        data = _flags(frame.terminated, frame.truncated)
        data["info"] = {
            name: _tensor(frame.info[name]).reshape(worlds, *(field.shape or (1,)))
            for name, field in game.info.items()
        }
        if self.batch.wanted:
            data["state"] = _tensor(frame.fields["state"])
        for team in self.teams:
            part = frame.teams[team.index]
            group = {"observation": map_tree(torch.from_numpy, part.observation)}
            if rewards:
                group["reward"] = _tensor(team.own(frame, part.reward))[..., None]
            if team.masked:
                group["action_mask"] = _tensor(part.info["action_mask"], bool)
            if team.name in self.ending_apart:
                group |= _flags(*team.ends(frame))
            data[team.name] = TensorDict(group, [worlds, team.size])
        return TensorDict(data, [worlds])

    def render(self, world: int = 0) -> Any:
        """A picture of one world, as the environment's `render_mode` says."""
        return self.batch.top.render(world)

    def close(self, **_: object) -> None:
        self.batch.core.close()
        self.is_closed = True


def _tensor(array: Array, dtype: DTypeLike = np.float32) -> torch.Tensor:
    return torch.from_numpy(np.array(array, dtype))


def _arrays(action: TensorDictBase | torch.Tensor) -> Tree:
    if isinstance(action, TensorDictBase):
        return {key: _arrays(entry) for key, entry in action.items()}
    return action.detach().cpu().numpy()


def _flags(terminated: Array, truncated: Array) -> dict[str, Any]:
    flags = zip(_FLAGS, (terminated | truncated, terminated, truncated), strict=True)
    return {name: _tensor(flag, bool)[..., None] for name, flag in flags}


def _flags_spec(shape: tuple[int, ...]) -> TensorSpec:
    flag = Categorical(2, (*shape, 1), dtype=torch.bool)
    return Composite({name: flag.clone() for name in _FLAGS}, shape=shape)


def _num_choices(space: Space) -> int:
    """Of all branches together, which is the length of a mask."""
    choices = (leaf for leaf in leaves_of(space) if not isinstance(leaf, spaces.Box))
    return sum(map(spaces.flatdim, choices))


def _spec(space: Space, shape: tuple[int, ...]) -> TensorSpec:
    if isinstance(space, spaces.Dict):
        return Composite({key: _spec(entry, shape) for key, entry in space.items()}, shape=shape)
    if np.any(getattr(space, "start", 0)):
        raise ConfigError(f"TorchRL counts choices from 0, so it cannot take {space}.")
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n), shape)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategorical(space.nvec.tolist(), (*shape, *space.shape))
    if isinstance(space, spaces.MultiBinary):
        return Binary(shape=(*shape, *space.shape))
    if not isinstance(space, spaces.Box):
        raise ConfigError(f"TorchRL cannot take a {type(space).__name__} space.")
    low, high = (torch.tensor(end).expand(*shape, *space.shape) for end in (space.low, space.high))
    return Bounded(low, high, (*shape, *space.shape), dtype=low.dtype)
