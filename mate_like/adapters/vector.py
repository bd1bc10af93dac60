"""A native Gymnasium vector environment."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mate_like.adapters.batch import Batch
from mate_like.core.arrays import Array, take
from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.infos import Info
from mate_like.core.presenter import Step
from mate_like.wrappers.base import Env

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower())}


class VectorAdapter(VectorEnv[Any, Any, Any]):
    """All worlds step in one call. Attributes of the batch, such as `state`, show through."""

    def __init__(self, env: Env, autoreset_mode: AutoresetMode | str = "NextStep") -> None:
        self.env, self.batch = env, Batch(env)
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[one_of("autoreset_mode", autoreset_mode, _MODES)]
        self.autoreset_mode = autoreset_mode
        self.num_envs = self.batch.core.num_worlds
        self.metadata = {**env.metadata, "autoreset_mode": autoreset_mode}
        self.render_mode = env.render_mode
        self._take_spaces()
        self.ended = np.empty(0, np.intp)  # worlds that the next step restarts
        self.latest: Frame | None = None

    def _take_spaces(self) -> None:
        self.single_observation_space = self.env.observation_space
        self.single_action_space = self.env.action_space
        self.observation_space = batch_space(self.env.observation_space, self.num_envs)
        self.action_space = batch_space(self.env.action_space, self.num_envs)

    def load_config(self, config: Any = None, **overrides: Any) -> None:
        self.batch.top.load_config(config, **overrides)
        self._take_spaces()

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is None or np.all(self._checked(mask)):
            frame = self.batch.reset(seed, options)
            self.ended = self.ended[:0]
        else:
            frame = self._reset_some(np.flatnonzero(mask), seed, options)
        observation, _, _, _, info = self._show(frame)
        return observation, info

    def _checked(self, mask: Any) -> Array:
        if np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != bool:
            raise ConfigError(f"reset_mask must be {self.num_envs} booleans, not {mask!r}.")
        return np.asarray(mask)

    def _reset_some(self, worlds: Array, seed: Any, options: dict[str, Any]) -> Frame:
        self.batch.top.check_started()
        assert self.latest is not None  # since it has started
        frame = self.latest.take(np.arange(self.num_envs))
        if len(worlds):
            request = self.batch.core.request(seed, options)
            seeds = request.seeds and [request.seeds[world] for world in worlds]
            frame.begin(worlds, self.batch.top.begin(replace(request, worlds=worlds, seeds=seeds)))
        self.ended = np.setdiff1d(self.ended, worlds)
        return frame

    def step(self, actions: Any) -> Step:
        frame = self.batch.step(actions)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            if len(self.ended):
                frame.begin(self.ended, self.batch.restart(self.ended))
                frame.clear_outcome(self.ended)
            self.ended = frame.over.nonzero()[0]
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and np.count_nonzero(frame.over):
            return self._step_and_restart(frame)
        return self._show(frame)

    def _step_and_restart(self, frame: Frame) -> Step:
        worlds = frame.over.nonzero()[0]
        presenter = self.batch.top.presenter
        last_rows = presenter.show(frame.take(worlds))[0]
        final_info = _with_masks(presenter.show(frame)[-1], frame.over.copy(), np.copy)
        frame.begin(worlds, self.batch.restart(worlds))
        frame.messages = [each for each in frame.messages or () if not frame.over[each.world]]
        step = self._show(frame)
        final = np.full(self.num_envs, None, object)
        for row, world in enumerate(worlds.tolist()):
            is_tuple = isinstance(last_rows, tuple)
            final[world] = (
                tuple(take(a, row) for a in last_rows) if is_tuple else take(last_rows, row)
            )
        step[-1].update(final_obs=final, final_info=final_info)
        step[-1].update(_final_obs=frame.over.copy(), _final_info=frame.over.copy())
        return step

    def _show(self, frame: Frame) -> Step:
        self.latest = frame
        *values, info = self.batch.top.presenter.show(frame)
        if self.render_mode == "human":
            self.batch.top.render()
        return *values, _with_masks(info, np.ones(self.num_envs, bool))  # type: ignore[return-value]

    def render(self, world: int | None = None) -> Any:
        """A picture of each world, or of the one named."""
        if world is not None or self.render_mode != "rgb_array":
            return self.batch.top.render(world or 0)
        return tuple(self.batch.top.render(world) for world in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self.env.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "env" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self.env.get_wrapper_attr(name)


def _with_masks(info: Info, mask: Array, copy: Any = None) -> Info:
    """Gymnasium's convention: beside each key, `_key` says which worlds have it."""
    masked = {}
    for name, values in info.items():
        if type(values) is dict:
            values = _with_masks(values, mask, copy)
        masked[name] = copy(values) if copy and isinstance(values, np.ndarray) else values
        masked["_" + name] = mask
    return masked
