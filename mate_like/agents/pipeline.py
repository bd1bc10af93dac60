"""The wrappers that a policy was trained behind, replayed for the agents that it plays."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from mate_like.core.arrays import Array, Tree, map_tree, put, take, zeros
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.stack.transforms import ActionTransform, ObservationTransform, Setting, check_size

Recipe: TypeAlias = Sequence[tuple[str, Mapping[str, Any]]]  # wrappers' names and arguments


class Pipeline:
    """`known` maps the names that a recipe may use to their transforms, as `module:Class`."""

    def __init__(self, recipe: Recipe, known: Mapping[str, str], setting: Setting) -> None:
        self.stages: list[tuple[int, ObservationTransform]] = []  # each with its period in steps
        self.decoders: list[ActionTransform] = []
        self.hearsay: Any = None  # merges teammates' observations, if the policy needs them
        self.period = 1
        self.held = zeros(setting.team.action_space, setting.num_worlds, setting.rows)
        self.steps = np.zeros(setting.num_worlds, np.int64)
        reshaped_by = ""
        for name, arguments in recipe:
            if name == "FrameSkip":
                self.period *= whole_number("frame_skip", arguments.get("frame_skip"), 1, 2**20)
                continue
            transform = _make(name, arguments, known, setting, reshaped_by)
            if isinstance(transform, ActionTransform):
                self.decoders.insert(0, transform)
                team = replace(setting.team, action_space=transform.space)
            elif isinstance(transform, ObservationTransform):
                check_size(transform.space, setting.num_worlds * setting.rows)
                self.stages.append((self.period, transform))
                reshaped_by = name
                team = replace(setting.team, observation_space=transform.space)
            else:
                self.hearsay, team = transform, setting.team
            setting = replace(setting, team=team)
        self.team = setting.team  # with the spaces that the policy sees
        # A transform without memory need only run when the next one does.
        period = self.period
        for place, (own, transform) in reversed(list(enumerate(self.stages))):
            period = own if transform.has_memory else period
            self.stages[place] = period, transform
        self.input_period = period

    def looking(self, worlds: Array) -> Array:
        """Those of the worlds whose observations the next step will read."""
        return worlds.compress(self.steps[worlds] % self.input_period == 0)

    def begin(self, worlds: Array, observation: Tree) -> None:
        self.steps[worlds] = 0
        for _, transform in self.stages:
            transform.forget(worlds)
        for decode in self.decoders:
            decode.begin(worlds, observation)

    def act(self, observation: Tree, worlds: Array, decide: Callable[[Tree, Array], Tree]) -> Tree:
        """One step in these worlds. `decide` is asked about those where a decision is due."""
        steps, rows, latest = self.steps[worlds], worlds, 0
        self.steps[worlds] = steps + 1
        for period, transform in [*self.stages, (self.period, None)]:
            if period != latest:
                due = (steps % period == 0).nonzero()[0]
                if not len(due):
                    break
                observation = take(observation, rows[due])
                worlds, steps, rows, latest = worlds[due], steps[due], np.arange(len(due)), period
            if transform is not None:
                observation = transform.apply(observation, worlds)
        else:
            action = decide(observation, worlds)
            for decode in self.decoders:
                action = decode(action, worlds)
            put(self.held, worlds, action)
        return map_tree(np.copy, self.held)


def _make(
    name: str,
    arguments: Mapping[str, Any],
    known: Mapping[str, str],
    setting: Setting,
    reshaped_by: str,
) -> Any:
    if name not in known:
        raise ConfigError(
            f"A policy cannot carry the wrapper {name[:80]}; only {', '.join(known)}."
        )
    kind = pkgutil.resolve_name(known[name])
    follows = getattr(kind, "FOLLOWS", None)
    if reshaped_by and follows is not None and reshaped_by not in follows:
        raise ConfigError(f"This policy has {name} after {reshaped_by}, which it cannot read.")
    try:
        return kind(setting, **arguments)
    except TypeError as error:
        raise ConfigError(f"Bad arguments for {name}: {error}") from None
