"""Wrappers that apply a transform to each team that the user plays."""

from abc import abstractmethod
from dataclasses import replace

from mate_like.core.arrays import Tree
from mate_like.core.frame import Frame
from mate_like.core.layer import Restart
from mate_like.core.transforms import ObservationTransform, UnitActions
from mate_like.core.view import TeamView, View
from mate_like.wrappers.base import Wrapper


class ObservationWrapper(Wrapper):
    @abstractmethod
    def transform(self, view: View, team: TeamView) -> ObservationTransform:
        """The transform for one team."""

    def build(self, view: View) -> View:
        self.transforms = [(team.index, self.transform(view, team)) for team in view.teams]
        for team, (_, transform) in zip(view.teams, self.transforms, strict=True):
            view = view.with_team(team, observation_space=transform.space)
        return replace(view, misleads_agents=self.class_name(), reshaped_by=self.class_name())

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for index, transform in self.transforms:
            part = frame.teams[index]
            part.observation = transform.begin(request.worlds, part.observation)
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        frame = self.inner.advance(actions)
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
