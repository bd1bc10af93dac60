"""Observations that are easier to learn from."""

from mate_like.core.view import TeamView, View
from mate_like.envs.tracking.transforms import Relative, Rescaled
from mate_like.wrappers.tracking.base import TrackingWrapper
from mate_like.wrappers.transforming import ObservationWrapper


class RelativeCoordinates(ObservationWrapper, TrackingWrapper):
    """Subtracts an agent's own position from the warehouses and from every entity that it sees."""

    def transform(self, view: View, team: TeamView) -> Relative:
        self.need_plain_observations(view)
        threads = self.core.simulator.threads
        return Relative(team.name, self.counts_for(view), team.observation_space, threads)


class RescaledObservation(ObservationWrapper, TrackingWrapper):
    """Maps positions, lengths and angles onto ±1."""

    def transform(self, view: View, team: TeamView) -> Rescaled:
        self.need_plain_observations(view, allow=RelativeCoordinates.__name__)
        threads = self.core.simulator.threads
        return Rescaled(team.name, self.counts_for(view), team.observation_space, threads)
