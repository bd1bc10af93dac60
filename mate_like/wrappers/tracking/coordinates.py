"""Observations that are easier to learn from."""

from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.envs.tracking.observations.coordinates import Relative, Rescaled
from mate_like.envs.tracking.observations.egocentric import Egocentric
from mate_like.envs.tracking.observations.raster import Raster
from mate_like.envs.tracking.observations.recall import Recall
from mate_like.stack.view import View
from mate_like.stack.wrapper import Env
from mate_like.wrappers.tracking.base import RELATIVE_OR_RESCALED, TrackingWrapper
from mate_like.wrappers.transforming import ObservationWrapper


class RelativeCoordinates(ObservationWrapper, TrackingWrapper):
    """Subtracts an agent's own position from the warehouses and from every entity that it sees."""

    TRANSFORM = Relative

    def build(self, view: View) -> View:
        self.need_plain_observations(view)
        return super().build(view)


class RescaledObservation(ObservationWrapper, TrackingWrapper):
    """Maps positions, lengths and angles onto ±1."""

    TRANSFORM = Rescaled

    def build(self, view: View) -> View:
        self.need_plain_observations(view, allow=RelativeCoordinates.__name__)
        return super().build(view)


class _Reading(ObservationWrapper, TrackingWrapper):
    """Reads the game's own observations, in place of relative and rescaled ones below it."""

    def build(self, view: View) -> View:
        remembers = view.reshaped_by == RememberTargets.__name__ != self.class_name()
        self.sources = [] if remembers else [self.plain_source(view, team) for team in view.teams]
        for team in view.teams:
            recipe = tuple(step for step in team.recipe if step[0] not in RELATIVE_OR_RESCALED)
            plain = view.game.teams[team.index].observation_space
            view = view.with_team(team, recipe=recipe, observation_space=plain)
        return super().build(view)

    def require(self, wanted: Wanted) -> Wanted:
        return super().require(wanted.union(*(source.wanted for source in self.sources)))

    def prepare(self, frame: Frame) -> Frame:
        for source in self.sources:
            frame.teams[source.index].observation = source.read(frame)
        return super().prepare(frame)


class RememberTargets(_Reading):
    """Cameras go on seeing a lost target where it should be, with a flag that fades from 1 to 0.

    `duration` counts this wrapper's steps. Only egocentric views and images read the result.
    """

    TRANSFORM = Recall

    def __init__(self, env: Env, duration: int = 20) -> None:
        super().__init__(env, duration=duration)


class EgocentricObservation(_Reading):
    """What an agent sees, in its own frame: one size for any scenario, and blind to order."""

    TRANSFORM = Egocentric


class ImageObservation(_Reading):
    """What an agent sees, from above: `(size, size, 4)` bytes that reach as far as it can see.

    Channels: cameras, targets, what is solid, and a camera's sector or a target's warehouses.
    """

    TRANSFORM = Raster

    def __init__(self, env: Env, size: int = 64) -> None:
        super().__init__(env, size=size)
