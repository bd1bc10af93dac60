"""Wrappers that apply a transform to each team that the user plays."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Tree, map_tree
from mate_like.core.frame import Frame
from mate_like.core.layer import Restart
from mate_like.core.simulator import Wanted
from mate_like.core.transforms import ObservationTransform, UnitActions
from mate_like.core.view import TeamView, View
from mate_like.wrappers.base import Wrapper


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
    @abstractmethod
    def transform(self, view: View, team: TeamView) -> ObservationTransform:
        """The transform for one team."""

    def build(self, view: View) -> View:
        # The first wrapper to change observations keeps a plain copy for those who ask.
        self.plain_names = {} if view.reshaped_by else {t.index: plain_name(t) for t in view.teams}
        self.kept: dict[int, str] = {}
        self.transforms = [(team.index, self.transform(view, team)) for team in view.teams]
        for team, (_, transform) in zip(view.teams, self.transforms, strict=True):
            view = view.with_team(team, observation_space=transform.space)
        return replace(view, misleads_agents=self.class_name(), reshaped_by=self.class_name())

    def require(self, wanted: Wanted) -> Wanted:
        self.kept |= {index: name for index, name in self.plain_names.items() if name in wanted}
        return self.inner.require(wanted.difference(self.kept.values()))

    def _keep_plain(self, frame: Frame) -> Frame:
        for index, name in self.kept.items():
            frame.fields[name] = map_tree(np.copy, frame.teams[index].observation)
        return frame

    def restart(self, request: Restart) -> Frame:
        frame = self._keep_plain(self.inner.restart(request))
        for index, transform in self.transforms:
            part = frame.teams[index]
            part.observation = transform.begin(request.worlds, part.observation)
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        frame = self._keep_plain(self.inner.advance(actions))
        for index, transform in self.transforms:
            part = frame.teams[index]
            part.observation = transform.apply(part.observation)
        return frame


class RescaledAction(Wrapper):
    """The user's actions are in ±1. Scripted agents keep to the game's own units."""

    def build(self, view: View) -> View:
        for team in view.teams:
            decode = UnitActions(team)
            view = view.with_team(
                team, action_space=decode.space, decoders=(decode, *team.decoders)
            )
        return view
