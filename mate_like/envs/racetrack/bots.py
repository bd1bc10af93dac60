"""The driver of bots."""

from mate_like.agents.compiled import CompiledAgent, Shapes
from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.core.spec import GameSpec
from mate_like.envs.racetrack.records import STEP_SECONDS
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import uniform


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
