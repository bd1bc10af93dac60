"""What the tracking game's wrappers check first."""

from mate_like.core.errors import ConfigError
from mate_like.envs.tracking.records import Counts
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.stack.view import TeamView, View
from mate_like.stack.wrapper import Wrapper
from mate_like.wrappers.transforming import PlainSource

RELATIVE_OR_RESCALED = "RelativeCoordinates", "RescaledObservation"


class TrackingWrapper(Wrapper):
    def counts_for(self, view: View) -> Counts:
        if view.game.name != "tracking":
            raise ConfigError(
                f"{self.class_name()} is for the tracking game, not {view.game.name}."
            )
        return counts_of(view.game)

    def need_plain_observations(self, view: View, allow: str = "") -> None:
        self.counts_for(view)
        name, other = self.class_name(), view.reshaped_by
        if other == name:
            raise ConfigError(f"{name} is applied already; apply it once.")
        if other not in ("", allow):
            raise self.refuse_order(name, other, f"{name} cannot read what {other} makes")

    def plain_source(self, view: View, team: TeamView) -> PlainSource:
        if view.reshaped_by not in RELATIVE_OR_RESCALED:
            self.need_plain_observations(view)
        return PlainSource(view, team)

    def need_own_actions(self, view: View, team: TeamView) -> None:
        if not team.native:
            raise ConfigError(
                f"{self.class_name()} needs the {team.name} team's own actions, but "
                f"{view.misleads_agents} has replaced them. Apply only one of the two."
            )
