"""A native Gymnasium vector environment."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mate_like.adapters.batch import Batch, Controls
from mate_like.core.arrays import Array, idle_action, take
from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.stack.infos import MAIL_ENTRIES, Info
from mate_like.stack.layer import Env
from mate_like.stack.presenter import Step

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name.lower())}


class VectorAdapter(Controls, VectorEnv[Any, Any, Any]):
    """All worlds step in one call. Attributes of the batch, such as `state`, show through."""

    def __init__(self, env: Env, autoreset_mode: AutoresetMode | str = "NextStep") -> None:
        self.batch = Batch(env)
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[one_of("autoreset_mode", autoreset_mode, _MODES)]
        self.autoreset_mode = autoreset_mode
        self.num_envs = self.batch.core.num_worlds
        self.metadata = {**env.metadata, "autoreset_mode": autoreset_mode}
        self.render_mode = env.render_mode
        self.everywhere = np.arange(self.num_envs)
        self._kept: Frame | None = None  # a copy of the latest frame, for a masked reset
        self.agents_entries: frozenset[str] = frozenset()  # in `info`, with an agent axis
        self.env = env
        self._take_spaces()

    def _take_spaces(self) -> None:
        self.single_observation_space = self.env.observation_space
        self.single_action_space = self.env.action_space
        self.observation_space = batch_space(self.env.observation_space, self.num_envs)
        self.action_space = batch_space(self.env.action_space, self.num_envs)

    def load_config(self, config: Any = None, **overrides: Any) -> None:
        """Switch all worlds to another scenario. A `reset` must follow."""
        self.batch.top.load_config(config, **overrides)
        self._take_spaces()

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        """Begin new episodes in all worlds, or in those that `options["reset_mask"]` marks."""
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        mask = np.ones(self.num_envs, bool) if mask is None else self._checked(mask)
        if mask.all():
            frame = self.batch.reset(seed, options)
            self._can_pause = self.batch.top.can_pause
            own = (frame.teams[team.index].info for team in self.batch.top.view.teams)
            self.agents_entries = MAIL_ENTRIES.union(*own)
        else:
            frame = self._reset_some(np.flatnonzero(mask), seed, options)
        observation, _, _, _, info = self._show(frame, mask)
        return observation, info

    def _checked(self, mask: Any) -> Array:
        if np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != bool:
            raise ConfigError(f"reset_mask must be {self.num_envs} booleans, not {mask!r}.")
        return np.array(mask)

    def _reset_some(self, worlds: Array, seed: Any, options: dict[str, Any]) -> Frame:
        self.batch.top.check_started()
        request = self.batch.core.request(seed, options)
        frame = self._kept or self._look_again()
        if len(worlds):
            seeds = request.seeds and [request.seeds[world] for world in worlds]
            frame.begin(
                worlds, self.batch.top.begin_episodes(replace(request, worlds=worlds, seeds=seeds))
            )
        return frame

    def _look_again(self) -> Frame:
        """The user may have changed the arrays of the latest frame, so ask for new ones."""
        view = self.batch.top.view
        idle = [
            idle_action(view.seen_by_user(team, team.action_space), self.num_envs)
            for team in view.teams
        ]
        action = idle if view.seat == "everyone" else idle[0]
        return self.batch.step(action, paused=np.ones(self.num_envs, bool))

    def step(self, actions: Any) -> Step:
        """Step every world, and reset those that end as `autoreset_mode` says."""
        ended = self.batch.core.activity.over
        frame = self.batch.step(actions)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            if np.count_nonzero(ended):
                self._restart(frame, ended)
                frame.clear_outcome(ended.nonzero()[0])
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and np.count_nonzero(frame.over):
            return self._step_and_restart(frame)
        return self._show(frame, np.ones(self.num_envs, bool))

    def _restart(self, frame: Frame, ended: Array) -> None:
        worlds = ended.nonzero()[0]
        frame.begin(worlds, self.batch.restart(worlds))
        frame.messages = [each for each in frame.messages or () if not ended[each.world]]

    def _step_and_restart(self, frame: Frame) -> Step:
        ended = frame.over
        # Shown before the restart, since a single seat may move to another agent.
        last, *outcome, last_info = self.batch.top.presenter.show(frame)
        final_info = _with_masks(last_info, ended.copy(), np.copy)
        final = np.full(self.num_envs, None, object)
        for world in ended.nonzero()[0].tolist():
            final[world] = _copy_of_row(last, world)
        self._restart(frame, ended)
        observation, _, _, _, info = self._show(frame, np.ones(self.num_envs, bool))
        info.update(final_obs=final, final_info=final_info)
        info.update(_final_obs=ended.copy(), _final_info=ended.copy())
        return observation, *outcome, info  # type: ignore[return-value]

    def _show(self, frame: Frame, mask: Array) -> Step:
        reset_is_due = self.autoreset_mode is AutoresetMode.DISABLED and frame.over.any()
        if reset_is_due or not self._can_pause:
            self._kept = frame.take(self.everywhere)
        elif self._kept is not None:
            self._kept = None
        *values, info = self.batch.top.presenter.show(frame)
        return *values, _with_masks(info, mask)  # type: ignore[return-value]

    def render(self, world: int | None = None) -> Any:
        """A picture of each world, or of the one named."""
        if world is not None or self.render_mode in (None, "human"):
            return self.batch.top.render(world or 0)
        return tuple(self.batch.call("render"))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method once, or read an attribute, and give each world's part of the answer."""
        if name == "load_config":
            self.load_config(*args, **kwargs)
            return (None,) * self.num_envs
        value = self.env.get_wrapper_attr(name)
        if callable(value):
            return tuple(self.batch.call(name, *args, **kwargs))
        return tuple(self.batch.by_world(name, value))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute's value in each world."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Assign an attribute. The worlds share it, so a list must repeat one value for each."""
        if isinstance(values, list | tuple):
            same = all(data_equivalence(each, values[0], exact=True) for each in values)
            if len(values) != self.num_envs or not same:
                raise ConfigError(
                    f"The {self.num_envs} worlds share '{name}', so give one value for all. "
                    "For numbers that differ by world, use randomize= or set_parameters."
                )
            values = values[0]
        self.env.set_wrapper_attr(name, values)

    def close_extras(self, **kwargs: Any) -> None:
        self.env.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "env" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self.env.get_wrapper_attr(name)


def _copy_of_row(observation: Any, world: int) -> Any:
    if isinstance(observation, tuple):
        return tuple(_copy_of_row(part, world) for part in observation)
    return take(take(observation, [world]), 0)


def _with_masks(info: Info, mask: Array, copy: Any = None) -> Info:
    """Gymnasium's convention: beside each key, `_key` says which worlds have it."""
    masked = {}
    for name, values in info.items():
        if type(values) is dict:
            values = _with_masks(values, mask, copy)
        masked[name] = copy(values) if copy and isinstance(values, np.ndarray) else values
        masked["_" + name] = mask
    return masked
