"""The compact view of the track, for a policy that races among cars with cameras."""

from mate_like.core.arrays import Array, Space
from mate_like.envs.racetrack.description import features_space
from mate_like.stack.observation_wrapper import ObservationWrapper
from mate_like.stack.turn import Turn
from mate_like.stack.view import GAME_FORM


class RacerFeatures(ObservationWrapper):
    """Gives racers the 24 numbers in place of their sensors.

    A race without sensors has it built in, and policies carry it from there into any race.

    Args:
        env: The environment to wrap.
        team: It can only be `"racer"`.
    """

    GAME, TEAM = "racetrack", "racer"
    reads, gives = "track_view", GAME_FORM
    pure, checked, reads_info = True, True, False

    def space(self, space: Space) -> Space:
        return features_space()

    def observation(self, turn: Turn) -> Array:
        features: Array = turn.observations
        return features
