"""Relative and rescaled observations."""

import functools

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.layout import Unit, observation_layout
from mate_like.envs.tracking.records import Counts
from mate_like.kernels.jit import inline, kernel
from mate_like.kernels.vectors import WIDTH, Vector, load, store

_KEPT = Unit.COUNT, Unit.FLAG, Unit.WEIGHT


@inline
def _shift(blocks: Array, width: int, x: float, y: float) -> None:
    for index in range(len(blocks) // width):
        block = blocks[np.uint64(width * index) :]
        block[at.X] -= x * block[width - 1]
        block[at.Y] -= y * block[width - 1]


@kernel
def make_relative(start: int, stop: int, observations: Array, edges: Array, team: int) -> None:
    for world in range(start, stop):
        for agent in range(observations.shape[1]):
            row = observations[world, agent]
            x, y = row[at.HEADER + at.X], row[at.HEADER + at.Y]
            for warehouse in range(at.NUM_WAREHOUSES):
                row[at.CENTRES + 2 * warehouse + at.X] -= x
                row[at.CENTRES + 2 * warehouse + at.Y] -= y
            opponents, teammates = row[edges[0] : edges[1]], row[edges[2] : edges[3]]
            _shift(opponents if team else teammates, at.CAMERA_BLOCK, x, y)
            _shift(teammates if team else opponents, at.TARGET_BLOCK, x, y)
            _shift(row[edges[1] : edges[2]], at.OBSTACLE_BLOCK, x, y)


@inline
def rescaled(values: Vector, centre: Vector, reach: Vector) -> Vector:
    """Of vectors in a kernel, or of arrays outside one."""
    return (values - centre) / reach


@kernel
def rescale(start: int, stop: int, observations: Array, centre: Array, reach: Array) -> None:
    last = len(centre) - WIDTH
    for world in range(start, stop):
        for agent in range(observations.shape[1]):
            row = observations[world, agent]
            # The last vector overlaps the one before it, so it is read first.
            end = rescaled(load(row, last), load(centre, last), load(reach, last))
            for own in range(0, last, WIDTH):
                store(row, own, rescaled(load(row, own), load(centre, own), load(reach, own)))
            store(row, last, end)


@functools.lru_cache(64)
def scales(team: str, counts: Counts) -> tuple[Array, Array]:
    units = observation_layout(team, counts).units
    ranges = [(-1, 1) if unit in _KEPT else (unit.low, unit.high) for unit in units]
    low, high = np.array(ranges, np.float32).T
    return (high + low) / 2, (high - low) / 2
