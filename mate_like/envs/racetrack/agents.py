"""The scripted racer, and the drivers of bots."""

import math
from typing import Any

import numpy as np

from mate_like.agents.compiled import CompiledAgent, Shapes
from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.core.errors import ConfigError
from mate_like.core.spec import GameSpec
from mate_like.envs.racetrack import track_view as at
from mate_like.envs.racetrack.records import MAX_SPEED, MAX_STEERING, MIN_SPEED, NOSE, STEP_SECONDS
from mate_like.kernels.geometry import clip
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import uniform

_BERTH = 0.42  # metres between its way and an object's centre


@inline
def _point(view: Array, number: int) -> tuple[float, float]:
    distance = at.LOOK_AHEAD[number]
    place = at.POINTS + 2 * number
    return view[place] * distance + NOSE, view[place + 1] * distance


@inline
def _follow_line(me: Record, notes: Array, view: Array, action: Array) -> None:
    ahead, left = _point(view, 1)
    near, aside = view[at.OBJECTS + 1] * at.SIGHT, view[at.OBJECTS + 2] * at.SIGHT
    if view[at.OBJECTS] and near < 1.6:  # pass on the side where the centre line is
        line = _point(view, 0 if near < 0.6 else 2 if near < 1.4 else 3)[1]
        left += math.copysign(max(_BERTH - abs(aside - line), 0.0), line - aside)
    curvature = 2 * left / (ahead * ahead + left * left + 1e-9)  # pure pursuit
    steering = math.degrees(math.atan(0.5 * curvature)) - 0.5 * MAX_STEERING * view[at.STEERING]
    action[0] = clip(steering / 0.5 * 0.75, -MAX_STEERING, MAX_STEERING)
    ahead, left = _point(view, 3)
    bend = max(
        abs(math.atan2(left, ahead)), abs(curvature) / 2, 0.7 * view[at.OBJECTS] * (near < 2)
    )
    action[1] = me.top_speed * clip(1 - bend, 0.35, 1.0)


class LineFollower(CompiledAgent):
    """Follows the centre line, slows for bends and steers around objects.

    It reads the compact view of the track, whatever sensors the racers have.

    Args:
        top_speed: In metres per second.
    """

    TEAM = "racer"
    SCRIPT = compile_script({"top_speed": "f8"}, _follow_line)
    SETTINGS = ("top_speed",)
    READS = "track_view"

    def __init__(self, seed: int | None = None, top_speed: float = 2.0) -> None:
        super().__init__(seed)
        self.top_speed = real_number("top_speed", top_speed, MIN_SPEED, MAX_SPEED)

    def shapes(self, game: GameSpec | None) -> Shapes:
        return Shapes(teammates=0, action=2)

    def reset(self, observation: Any) -> None:
        if np.shape(observation) != (at.SIZE,):
            raise ConfigError("One at a time, LineFollower needs the compact observation.")
        super().reset(observation)


@inline
def _keep_lane(me: Record, notes: Array, lane: Array) -> None:
    me.lane, me.seconds_left = lane[0], uniform(me, me.shortest_wait, me.longest_wait)


@inline
def _choose_lane(me: Record, notes: Array, lane: Array, action: Array) -> None:
    me.seconds_left -= STEP_SECONDS * me.changes * (lane[0] == me.lane)
    if me.changes and me.seconds_left <= 0:
        me.lane, me.seconds_left = -me.lane, uniform(me, me.shortest_wait, me.longest_wait)
    action[0] = me.lane


class BotDriver(CompiledAgent):
    """Keeps its lane or, in a race with `lane_change`, crosses over after a random wait."""

    TEAM = "bot"
    SCRIPT = compile_script(
        {
            "seconds_left": "f8",
            "shortest_wait": "f8",
            "longest_wait": "f8",
            "lane": "f4",
            "changes": "?",
        },
        _choose_lane,
        reset=_keep_lane,
    )

    def shapes(self, game: GameSpec | None) -> Shapes:
        config = {} if game is None else game.config
        shortest, longest = config.get("lane_change_time", (0, 0))
        constants = {
            "changes": config.get("lane_change", False),
            "shortest_wait": shortest,
            "longest_wait": longest,
        }
        return Shapes(teammates=0, action=1, constants=constants)
