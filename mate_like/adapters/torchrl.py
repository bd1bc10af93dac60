"""A TorchRL environment whose batch dimension is our batch of worlds."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, MultiCategorical, Unbounded
from torchrl.envs import EnvBase

from mate_like.adapters.batch import Batch
from mate_like.core.arrays import Array, Space, Tree, map_tree, per_agent
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.wrappers.base import Env


class TorchRLAdapter(EnvBase):  # type: ignore[misc]
    """Each team that the user plays is a group, with `observation`, `action` and `reward`.

    At the root are the done flags, the game's metrics under `info` and, if it has one, its `state`.
    """

    def __init__(self, env: Env) -> None:
        game = env.unwrapped.game  # type: ignore[attr-defined]
        batch = Batch(env, frozenset(["state"]) & game.fields.keys())
        worlds = batch.core.num_worlds
        super().__init__(batch_size=torch.Size([worlds]))
        self.batch, self.game_view, self.next_seed = batch, batch.top.view, None
        if self.game_view.seat == "agent" or game.endless:
            raise ConfigError("make_torchrl plays whole teams in whole episodes; try parallel_env.")
        observations, actions, rewards = (Composite(shape=self.batch_size) for _ in range(3))
        for team in self.game_view.teams:
            shape = worlds, team.size
            observations[team.name] = Composite(
                observation=_spec(team.observation_space, shape), shape=shape
            )
            actions[team.name] = Composite(action=_spec(team.action_space, shape), shape=shape)
            rewards[team.name] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        metrics = {
            name: Unbounded((worlds, *(field.shape or (1,)))) for name, field in game.info.items()
        }
        observations["info"] = Composite(metrics, shape=self.batch_size)
        if batch.wanted:
            observations["state"] = Unbounded((worlds, *game.state_shape()))
        self.observation_spec, self.action_spec, self.reward_spec = observations, actions, rewards
        flag = Categorical(2, (worlds, 1), dtype=torch.bool)
        flags = {name: flag.clone() for name in ("done", "terminated", "truncated")}
        self.done_spec = Composite(flags, shape=self.batch_size)

    def _set_seed(self, seed: Any) -> None:
        self.next_seed = seed

    def _reset(self, tensordict: Any = None, **_: Any) -> Any:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        if mask is None or mask.all():
            frame, self.next_seed = self.batch.reset(self.next_seed), None
            return self._show(frame, rewards=False)
        worlds = mask.flatten().nonzero().flatten()
        result = self.observation_spec.zero().update(self.full_done_spec.zero())
        if len(worlds):  # TorchRL keeps the other worlds' rows
            result[worlds] = self._show(self.batch.restart(worlds.numpy()), rewards=False)
        return result

    def _step(self, tensordict: Any) -> Any:
        parts = [_arrays(tensordict[team.name, "action"]) for team in self.game_view.teams]
        frame = self.batch.step(parts if self.game_view.seat == "everyone" else parts[0])
        return self._show(frame, rewards=True)

    def _show(self, frame: Frame, rewards: bool) -> Any:
        worlds = len(frame.over)
        flags = {"done": frame.over, "terminated": frame.terminated, "truncated": frame.truncated}
        data: dict[str, Any] = {name: _tensor(flag, bool)[:, None] for name, flag in flags.items()}
        metrics = {name: frame.info[name].reshape(worlds, -1) for name in self.game_view.game.info}
        data["info"] = map_tree(_tensor, metrics)
        if self.batch.wanted:
            data["state"] = _tensor(frame.fields["state"])
        for team in self.game_view.teams:
            part = frame.teams[team.index]
            group = {"observation": map_tree(torch.from_numpy, part.observation)}
            if rewards:
                group["reward"] = _tensor(per_agent(part.reward, team.size))[..., None]
            data[team.name] = TensorDict(group, [worlds, team.size])
        return TensorDict(data, [worlds])

    def close(self, **_: Any) -> None:
        self.batch.core.close()
        self.is_closed = True


def _tensor(array: Array, dtype: Any = np.float32) -> Any:
    return torch.from_numpy(np.array(array, dtype))


def _arrays(action: Any) -> Tree:
    return action.detach().cpu().numpy()


def _spec(space: Space, shape: tuple[int, ...]) -> Any:
    if isinstance(space, spaces.Dict):
        return Composite({key: _spec(entry, shape) for key, entry in space.items()}, shape=shape)
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n), shape)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategorical(space.nvec.tolist(), (*shape, *space.shape))
    if not isinstance(space, spaces.Box):
        raise ConfigError(f"TorchRL cannot take a {type(space).__name__} space.")
    low, high = (torch.tensor(end).expand(*shape, *space.shape) for end in (space.low, space.high))
    return Bounded(low, high, (*shape, *space.shape), dtype=low.dtype)
