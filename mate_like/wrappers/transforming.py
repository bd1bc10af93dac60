"""Wrappers that apply a transform to each team that the user plays."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Tree, map_tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.stack.layer import Restart
from mate_like.stack.transforms import ObservationTransform, Stack, UnitActions, check_size
from mate_like.stack.view import TeamView, View
from mate_like.stack.wrapper import Env, Wrapper


def plain_name(team: TeamView) -> str:
    return f"{team.name}.plain_observation"


class PlainSource:
    """Finds a team's observations as the game made them, even above wrappers that change them."""

    def __init__(self, view: View, team: TeamView) -> None:
        self.index, self.name = team.index, plain_name(team)
        self.wanted: Wanted = frozenset([self.name] if view.reshaped_by else [])

    def read(self, frame: Frame) -> Tree:
        return frame.fields[self.name] if self.wanted else frame.teams[self.index].observation


class ObservationWrapper(Wrapper):
    """Its arguments are those of its `TRANSFORM`."""

    TRANSFORM: ClassVar[Any]

    def __init__(self, env: Env, **arguments: Any) -> None:
        self.arguments = arguments
        super().__init__(env, **arguments)

    def build(self, view: View) -> View:
        # The first wrapper to change observations keeps a plain copy for those who ask.
        self.plain_names = {} if view.reshaped_by else {t.index: plain_name(t) for t in view.teams}
        self.kept: dict[int, str] = {}
        self.transforms: list[tuple[int, ObservationTransform]] = []
        for team in view.teams:
            rows = 1 if view.seat == "agent" else team.size
            transform = self.TRANSFORM(self.setting(view, team, rows), **self.arguments)
            check_size(transform.space, self.core.num_worlds * rows)
            self.transforms.append((team.index, transform))
            view = view.with_team(team, observation_space=transform.space)
        name = self.class_name()
        return replace(view.noting(name, self.arguments), misleads_agents=name, reshaped_by=name)

    def require(self, wanted: Wanted) -> Wanted:
        self.kept |= {index: name for index, name in self.plain_names.items() if name in wanted}
        return self.inner.require(wanted.difference(self.kept.values()))

    def prepare(self, frame: Frame) -> Frame:
        for index, name in self.kept.items():
            frame.fields[name] = map_tree(np.copy, frame.teams[index].observation)
        return frame

    def restart(self, request: Restart) -> Frame:
        frame = self.prepare(self.inner.restart(request))
        for index, transform in self.transforms:
            part = frame.teams[index]
            transform.forget(request.worlds)
            part.observation = transform.apply(part.observation, request.worlds)
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        resting = self.core.activity.resting
        frame = self.prepare(self.inner.advance(actions))
        for index, transform in self.transforms:
            part = frame.teams[index]
            part.observation = transform.advance(part.observation, resting)
        return frame


class StackObservations(ObservationWrapper):
    """The last `n` observations side by side on the last axis, oldest first.

    Each agent's history is zeros at the start of its episode.
    """

    TRANSFORM = Stack

    def __init__(self, env: Env, n: int = 2) -> None:
        super().__init__(env, n=n)

    def advance(self, actions: list[Tree]) -> Frame:
        resting = self.core.activity.resting[:, None]
        frame = self.prepare(self.inner.advance(actions))
        for index, stack in self.transforms:
            part, holding = frame.teams[index], resting
            if part.acting is not None:  # only those who act or end have seen anything new
                ended = np.logical_or(*frame.ends(index, part.acting.shape[1]))
                holding = holding | ~frame.own_rows(part.acting | ended)
            if part.starting is not None:
                stack.forget(frame.own_rows(part.starting) & ~resting)
            part.observation = stack.advance(part.observation, holding)
        return frame


class RescaledAction(Wrapper):
    """The user's actions are in ±1. Scripted agents keep to the game's own units."""

    def __init__(self, env: Env, only_boxes: bool = False) -> None:
        """With `only_boxes`, teams with other kinds of actions are left as they are."""
        self.only_boxes = only_boxes
        super().__init__(env, only_boxes=only_boxes)

    def build(self, view: View) -> View:
        for team in view.teams:
            if self.only_boxes and not isinstance(team.action_space, spaces.Box):
                continue
            decode = UnitActions(self.setting(view, team, team.size))
            view = view.with_team(
                team, action_space=decode.space, decoders=(decode, *team.decoders)
            )
            view = view.noting("RescaledAction", {}, team)
        return view
