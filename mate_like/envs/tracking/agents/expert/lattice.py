"""The poses that a plan chooses from.

They lie around the present pose: a level for each of 15 viewing angles, and a column for each 5
degrees of orientation. Columns count from 0 at the present orientation, to both sides.
"""

from typing import NamedTuple

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.expert.notes import STAGES, TIMES
from mate_like.envs.tracking.agents.expert.views import range_at
from mate_like.envs.tracking.observations.reading import min_viewing_angle, orientation
from mate_like.kernels.jit import allocating, inline, record
from mate_like.kernels.vectors import WIDTH, clamp, filled, load, store

# Each level is this many steps of zooming away. The last entry only fills a vector.
_ZOOMS = np.array([-30, -20, -13, -8, -4, -2, -1, 0, 1, 2, 4, 8, 13, 20, 30, 30], np.float32)
LEVELS, PRESENT_LEVEL = 15, 7
COLUMN_ANGLE, HALF_TURN = 5.0, 36
MOST_AT_ONCE = 12  # columns that one stage may turn by

# `time` steps from now, the levels `low` to `high` and columns `-turn` to `turn` are within reach.
_SPAN = record(time="i8", low="i8", high="i8", turn="i8")


class Lattice(NamedTuple):
    heading: float  # the orientation of column 0
    angles: Array  # the viewing angle of each level
    ranges: Array  # and its sight range
    spans: Array  # for the present, and then for each stage


@allocating
def lattice_around(state: Array) -> Lattice:
    """For a camera's private block."""
    angles, ranges = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    narrowest = clamp(filled(min_viewing_angle(state)), 1e-3, at.MAX_VIEWING_ANGLE)
    wanted = state[at.VIEWING_ANGLE] + load(_ZOOMS, 0) * state[at.ZOOMING_STEP]
    store(angles, 0, clamp(wanted, narrowest, at.MAX_VIEWING_ANGLE))
    for level in range(WIDTH):
        ranges[level] = range_at(state, angles[level])
    spans = np.zeros(STAGES + 1, _SPAN)
    _mark_out(state[at.ROTATION_STEP], angles, spans)
    return Lattice(orientation(state), angles, ranges, spans)


@inline
def levels_near(level: int, steps: int, low: int, high: int) -> tuple[int, int]:
    """The first and last of the levels `low` to `high` that are within `steps` of this one."""
    while low < high and _ZOOMS[low] < _ZOOMS[level] - steps:
        low += 1
    while high > low and _ZOOMS[high] > _ZOOMS[level] + steps:
        high -= 1
    return low, high


@inline
def _distinct_levels(angles: Array) -> tuple[int, int]:
    """Beyond the limits of the zoom, levels repeat."""
    low, high = 0, LEVELS - 1
    while low < PRESENT_LEVEL and angles[low + 1] == angles[0]:
        low += 1
    while high > PRESENT_LEVEL and angles[high - 1] == angles[LEVELS - 1]:
        high -= 1
    return low, high


@inline
def _mark_out(rotation_step: float, angles: Array, spans: Array) -> None:
    low, high = _distinct_levels(angles)
    spans[0].low = spans[0].high = PRESENT_LEVEL
    for stage in range(STAGES):
        span = spans[stage + 1]
        span.time = TIMES[stage]
        span.low, span.high = levels_near(PRESENT_LEVEL, span.time, low, high)
        columns = span.time * rotation_step / COLUMN_ANGLE
        # However slow the camera is, it can set out for the next column.
        turn = int(min(columns, HALF_TURN)) if columns > 1 else 1
        span.turn = min(turn, spans[stage].turn + MOST_AT_ONCE)
