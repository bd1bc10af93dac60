"""The camera that aims at the nearest target that it knows of, and shares its sightings."""

import math
from typing import Any

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.aiming import aim, wander
from mate_like.envs.tracking.agents.base import BuiltInAgent, CameraAgentBase
from mate_like.envs.tracking.observations.reading import SIZES, own_state, target_block
from mate_like.kernels.geometry import overlaps
from mate_like.kernels.jit import Record, inline, record
from mate_like.kernels.randomness import below

_REACH = 1.1  # times a camera's maximum range: a target within it is worth that camera's notice

_MEMORY = {
    **SIZES,
    "memory_period": "i8",
    "step": "i8",
    "action": ("f4", 2),
    "filterout_unloaded": "?",
    "filterout_beyond_range": "?",
    "has_greeted": "?",
}
# One note for each target, then one for each teammate. `until` is the step on which a target is
# forgotten, or the first on which a teammate may be told again.
_NOTE = record(until="i8", x="f4", y="f4", reach="f4", is_loaded="?", was_loaded="?")

# A message holds the sender's x, y and maximum range, if it is a greeting, or else its sightings.
_GREETING_RANGE, _SIGHTINGS = 2, 3


@inline
def _remember(me: Record, note: Record, target: Array) -> None:
    note.x, note.y, note.until = target[at.X], target[at.Y], me.step + me.memory_period
    note.is_loaded = target[at.IS_LOADED] > 0
    note.was_loaded |= note.is_loaded


@inline
def _observe(me: Record, notes: Array, observation: Array) -> None:
    me.step += 1
    for index in range(me.num_targets):
        target = target_block(me, observation, True, index)
        if target[at.FLAG]:
            _remember(me, notes[index], target)


@inline
def _tell(me: Record, notes: Array, observation: Array, content: Array, to: Array) -> bool:
    camera, num_targets = own_state(observation), me.num_targets
    anyone = False
    for index in range(len(to)):
        teammate = notes[num_targets + index]
        if index == me.index or me.step < teammate.until:
            continue
        if not me.has_greeted or (
            me.filterout_beyond_range and _sees_near(me, observation, teammate)
        ):
            shortest = me.memory_period // 4
            teammate.until = me.step + shortest + below(me, 2 * me.memory_period - shortest)
            to[index] = anyone = True
    if anyone:
        content[at.X], content[at.Y] = camera[at.X], camera[at.Y]
        content[_GREETING_RANGE] = 0 if me.has_greeted else camera[at.MAX_SIGHT_RANGE]
        for place in range(at.TARGET_BLOCK * num_targets):
            content[_SIGHTINGS + place] = camera[at.CAMERA_PRIVATE + place] * me.has_greeted
    me.has_greeted = True
    return anyone


@inline
def _sees_near(me: Record, observation: Array, teammate: Record) -> bool:
    found = False
    for index in range(me.num_targets):
        target = target_block(me, observation, True, index)
        near = overlaps(target[at.X] - teammate.x, target[at.Y] - teammate.y, teammate.reach)
        found |= near & (target[at.FLAG] > 0)
    return found


@inline
def _listen(me: Record, notes: Array, observation: Array, sender: int, content: Array) -> None:
    camera, num_targets = own_state(observation), me.num_targets
    if content[_GREETING_RANGE] > 0:
        teammate = notes[num_targets + sender]
        teammate.x, teammate.y = content[at.X], content[at.Y]
        teammate.reach = _REACH * content[_GREETING_RANGE]
    # All recipients get the same sightings, and each takes those that were meant for it.
    reach = _REACH * camera[at.MAX_SIGHT_RANGE]
    for index in range(num_targets):
        target = content[_SIGHTINGS + at.TARGET_BLOCK * index :][: at.TARGET_BLOCK]
        x, y = target[at.X] - camera[at.X], target[at.Y] - camera[at.Y]
        if target[at.FLAG] and overlaps(x, y, reach):
            _remember(me, notes[index], target)


@inline
def _follow_nearest(me: Record, notes: Array, observation: Array, action: Array) -> None:
    camera = own_state(observation)
    least = (_REACH * camera[at.MAX_SIGHT_RANGE]) ** 2 if me.filterout_beyond_range else math.inf
    nearest = -1
    for index in range(me.num_targets):
        note = notes[index]
        squared = (note.x - camera[at.X]) ** 2 + (note.y - camera[at.Y]) ** 2
        dull = me.filterout_unloaded & note.was_loaded & (not note.is_loaded)
        better = (me.step < note.until) & (squared < least) & (not dull)
        nearest, least = (index if better else nearest), (squared if better else least)
    if nearest >= 0:
        note = notes[nearest]
        aim(camera, note.x * 1.0 - camera[at.X], note.y * 1.0 - camera[at.Y], me.action)
    else:
        wander(me, camera)
    action[0], action[1] = me.action[0], me.action[1]


class GreedyCameraAgent(BuiltInAgent, CameraAgentBase):
    """Aims at the nearest target that it remembers.

    Args:
        memory_period: For how many steps it remembers a target.
        filterout_unloaded: Ignore a target that it has seen loaded and that is now empty.
        filterout_beyond_range: Aim at, and tell a teammate of, only targets that are near enough.
    """

    SCRIPT = compile_script(
        _MEMORY,
        _follow_nearest,
        notes=_NOTE,
        observe=_observe,
        send_response=_tell,
        receive_response=_listen,
    )
    SETTINGS = "memory_period", "filterout_unloaded", "filterout_beyond_range"

    def __init__(
        self,
        seed: int | None = None,
        memory_period: int = 25,
        filterout_unloaded: bool = False,
        filterout_beyond_range: bool = True,
    ) -> None:
        super().__init__(seed)
        self.memory_period = whole_number("memory_period", memory_period, 1, 2**40)
        self.filterout_unloaded = bool(filterout_unloaded)
        self.filterout_beyond_range = bool(filterout_beyond_range)

    def sizes(self, num_cameras: int, num_targets: int) -> dict[str, Any]:
        content = {
            "location": (2,),
            "max_sight_range": (),
            "targets": (num_targets, at.TARGET_BLOCK),
        }
        return {"notes": num_targets + num_cameras, "responses": content}
