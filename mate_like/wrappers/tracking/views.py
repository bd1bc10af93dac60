"""Observations made anew from the game's own, even above relative and rescaled ones."""

from typing import cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.envs.tracking.observations import egocentric, forecast
from mate_like.envs.tracking.observations.layout import observation_layout
from mate_like.envs.tracking.observations.raster import draw_views
from mate_like.envs.tracking.observations.reading import SIZES
from mate_like.envs.tracking.observations.recall import TRACK, recall
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.kernels.jit import record
from mate_like.stack.layer import Env
from mate_like.stack.observation_wrapper import ObservationWrapper
from mate_like.stack.team_wrapper import PLAIN
from mate_like.stack.turn import Turn
from mate_like.stack.view import GAME_FORM, TeamView


class RememberTargets(ObservationWrapper):
    """Cameras go on seeing a lost target where it should be, with a flag that fades from 1 to 0.

    Only egocentric views and images read the result.

    Args:
        env: The environment to wrap, with a seat for cameras.
        duration: For how many of this wrapper's steps.
    """

    GAME = "tracking"
    reads, gives = PLAIN, "remembered"
    whole_batch, checked, reads_info = True, True, False

    def __init__(self, env: Env, duration: int = 20) -> None:
        super().__init__(env)
        self.duration = whole_number("duration", duration, 1, 2**30)

    def prepare(self, team: TeamView) -> None:
        if team.name != "camera":
            raise ConfigError("RememberTargets is for the camera team.")
        self.memory = {"tracks": np.zeros(counts_of(self.core.game)[1], TRACK)}

    def observation(self, turn: Turn) -> Array:
        observations: Array = turn.observations
        holding = np.zeros(len(observations), bool) if turn.resting is None else turn.resting
        turn.split(recall, observations, holding, turn.memory["tracks"], self.duration)
        return observations


class _Summary(ObservationWrapper):
    GAME = "tracking"
    reads = PLAIN
    needs: tuple[str, ...] = GAME_FORM, "remembered"
    pure, checked, reads_info = True, True, False

    def prepare(self, team: TeamView) -> None:
        self.sizes = np.array([counts_of(self.core.game)], record(**SIZES))
        self.name, self.own_sizes = (
            team.name,
            {
                t: observation_layout(t, counts_of(self.core.game)).size
                for t in ("camera", "target")
            },
        )
        self.width = egocentric.VIEWS[team.name].itemsize // 4


class EgocentricObservation(_Summary):
    """What an agent sees, in its own frame: one size for any scenario, and blind to order.

    Args:
        team: The team that it is for; by default every team that the user plays.
    """

    def space(self, space: Space) -> Space:
        extra = cast(spaces.Box, space).high[self.own_sizes[self.name] :]
        high = np.append(np.full(self.width, egocentric.LIMIT, np.float32), extra)
        return spaces.Box(-high, high)

    def observation(self, turn: Turn) -> Array:
        name, observations = turn.team.name, turn.observations
        view = egocentric.VIEWS[name]
        out = np.empty((*observations.shape[:2], view.itemsize // 4), np.float32)
        turn.split(egocentric.KERNELS[name], self.sizes, observations, out.view(view), out)
        extra = observations[..., self.own_sizes[name] :]  # what rules append
        return np.concatenate([out, extra], axis=-1) if extra.shape[-1] else out


class ForecastObservation(EgocentricObservation):
    """A camera's egocentric view, and where it can expect the targets that it has seen.

    It takes targets to walk from warehouse to warehouse, and rules out places that it finds empty.

    Args:
        env: The environment to wrap, with a seat for cameras.
        team: Only the cameras can forecast.
    """

    TEAM = "camera"
    needs = (GAME_FORM,)
    pure, whole_batch = False, True

    def prepare(self, team: TeamView) -> None:
        super().prepare(team)
        self.memory = {"routes": np.zeros(counts_of(self.core.game)[1], forecast.ROUTE)}
        self.width += forecast.OUTLOOK.itemsize // 4

    def observation(self, turn: Turn) -> Array:
        observations = turn.observations
        worlds, agents = observations.shape[:2]
        holding = np.zeros(worlds, bool) if turn.resting is None else turn.resting
        out = np.empty((worlds, agents, forecast.OUTLOOK.itemsize // 4), np.float32)
        sectors = np.empty((worlds, turn.team.size), forecast.SECTOR)
        known = self.sizes, observations, holding, turn.memory["routes"]
        turn.split(forecast.foresee, *known, sectors, out.view(forecast.OUTLOOK), out)
        return np.concatenate([out, super().observation(turn)], axis=-1)


class ImageObservation(_Summary):
    """What an agent sees, from above: `(size, size, 4)` bytes that reach as far as it can see.

    Channels: cameras, targets, what is solid, and a camera's sector or a target's warehouses.

    Args:
        env: The environment to wrap.
        size: Pixels along each side, from 4 to 1,024.
    """

    def __init__(self, env: Env, size: int = 64) -> None:
        super().__init__(env)
        self.size = whole_number("size", size, 4, 1024)

    def space(self, space: Space) -> Space:
        return spaces.Box(0, 255, (self.size, self.size, 4), np.uint8)

    def observation(self, turn: Turn) -> Array:
        observations = turn.observations
        images = np.empty((*observations.shape[:2], self.size, self.size, 4), np.uint8)
        turn.split(
            draw_views, self.sizes, turn.team.index, observations, images, images.view("<u4")
        )
        return images
