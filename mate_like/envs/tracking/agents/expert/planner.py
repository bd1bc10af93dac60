"""Finds the run of poses that covers the most, by dynamic programming.

`totals[stage, level, _AHEAD + column]` is the most that can be covered on the way to that pose.
"""

import math

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.agents.expert.forecast import gather, leave_to_teammates
from mate_like.envs.tracking.agents.expert.lattice import (
    COLUMN_ANGLE,
    HALF_TURN,
    LEVELS,
    MOST_AT_ONCE,
    PRESENT_LEVEL,
    Lattice,
    lattice_around,
    levels_near,
)
from mate_like.envs.tracking.agents.expert.notes import HORIZON, PACK, PACKS, STAGES
from mate_like.envs.tracking.agents.expert.particles import advance
from mate_like.envs.tracking.agents.expert.worths import accumulate, add_worths, count, new_tally
from mate_like.kernels.jit import Record, allocating, inline
from mate_like.kernels.vectors import WIDTH, larger, load, store

_AHEAD = HALF_TURN + MOST_AT_ONCE
_COLUMNS = 2 * (_AHEAD + WIDTH)  # with room for vectors to reach past the last column
_EFFORT = 0.03  # the cost of a column turned, where one target covered for one step is worth 1
_AFTERWARDS = 5  # steps that the last pose also counts for


@allocating
def plan(me: Record, notes: Array, discs: Array) -> None:
    """Write the camera's own plan, given those of its teammates."""
    camera = notes[me.index]
    lattice, tally = lattice_around(camera.state), new_tally()
    packs = np.empty((PACKS * me.num_targets, PACK), np.float32)
    packs = packs[: gather(me, notes, packs)]
    worths = np.empty(len(packs) * WIDTH, np.float32)
    totals = np.empty((STAGES + 1, LEVELS, _COLUMNS), np.float32)
    spare = np.full(_COLUMNS, -np.inf, np.float32)
    store(totals[0, PRESENT_LEVEL], _AHEAD, 0.0)
    for stage in range(STAGES):
        before, span = lattice.spans[stage], lattice.spans[stage + 1]
        steps = span.time - before.time
        for index in range(len(packs)):
            advance(me, packs[index], discs, steps)
        leave_to_teammates(me, notes, packs, span.time, worths)
        count(tally, camera, lattice, packs, worths)
        weight = steps + _AFTERWARDS * (span.time == HORIZON)
        accumulate(tally, span.turn, lattice.angles[span.high], weight)
        for level in range(span.low, span.high + 1):
            row = totals[stage + 1, level]
            _best_by_zooming(totals[stage], before, level, steps, spare)
            _best_by_turning(spare, span.turn, span.turn - before.turn, row)
            add_worths(tally, level, lattice.angles[level], span.turn, row[_AHEAD - span.turn :])
    _trace_back(lattice, totals, camera.plan)
    camera.planned = me.step


@inline
def _best_by_zooming(totals: Array, span: Record, level: int, steps: int, row: Array) -> None:
    """For each column of `span`, the best of the totals from which `level` can be reached."""
    low, high = levels_near(level, steps, span.low, span.high)
    for start in range(_AHEAD - span.turn, _AHEAD + span.turn + 1, WIDTH):
        best = load(totals[low], start)
        for other in range(low + 1, high + 1):
            best = larger(best, load(totals[other], start))
        store(row, start, best)
    store(row, _AHEAD + span.turn + 1, -math.inf)  # over what the last vector spilled


@inline
def _best_by_turning(totals: Array, turn: int, reach: int, row: Array) -> None:
    """For each column up to `turn`, the best of the totals within `reach` columns of it."""
    for start in range(_AHEAD - turn, _AHEAD + turn + 1, WIDTH):
        best = load(totals, start)
        for shift in range(1, reach + 1):
            turned = larger(load(totals, start - shift), load(totals, start + shift))
            best = larger(best, turned - _EFFORT * shift)
        store(row, start, best)


@inline
def _best_pose_near(
    totals: Array, span: Record, level: int, column: int, steps: int, reach: int
) -> tuple[int, int]:
    """The best level and column of `span`, within `steps` of zooming and `reach` columns."""
    low, high = levels_near(level, steps, span.low, span.high)
    first, last = max(column - reach, -span.turn), min(column + reach, span.turn)
    best, pose = -math.inf, (low, first)
    for other in range(low, high + 1):
        for turn in range(first, last + 1):
            effort = abs(other - level) + abs(turn - column)
            total = totals[other, _AHEAD + turn] - _EFFORT * effort
            if total > best:
                best, pose = total, (other, turn)
    return pose


@inline
def _trace_back(lattice: Lattice, totals: Array, poses: Array) -> None:
    end = lattice.spans[STAGES]
    level, column = _best_pose_near(totals[STAGES], end, PRESENT_LEVEL, 0, HORIZON, HALF_TURN)
    for stage in range(STAGES - 1, -1, -1):
        poses[stage, 0] = lattice.heading + COLUMN_ANGLE * column
        poses[stage, 1] = lattice.angles[level]
        before, span = lattice.spans[stage], lattice.spans[stage + 1]
        steps, reach = span.time - before.time, span.turn - before.turn
        level, column = _best_pose_near(totals[stage], before, level, column, steps, reach)
