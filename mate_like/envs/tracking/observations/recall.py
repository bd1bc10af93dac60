"""What an agent can know beyond its view, from its memory."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.records import NUM_WAREHOUSES, WAREHOUSES
from mate_like.kernels.geometry import length, shorten
from mate_like.kernels.jit import Record, inline, kernel, record

SEEN = 0.5  # a flag above this is set, whatever noise a wrapper has added
TRACK = record(block=("f4", at.TARGET_BLOCK), dx="f4", dy="f4", age="i4", sightings="i4")


@inline
def _see(track: Record, target: Array) -> None:
    if track.sightings and track.age == 0:
        share = max(1 / track.sightings, 0.3)  # a running mean that forgets
        track.dx += share * (target[at.X] - track.block[at.X] - track.dx)
        track.dy += share * (target[at.Y] - track.block[at.Y] - track.dy)
    else:
        track.sightings = track.dx = track.dy = 0
    track.sightings += 1
    track.age = 0
    for place in range(at.TARGET_BLOCK):
        track.block[place] = target[place]


@inline
def _reckon(track: Record) -> None:
    """Move it on, at its last speed, towards the warehouse that it was heading for."""
    speed, best, way_x, way_y = length(track.dx, track.dy), -np.inf, 0.0, 0.0
    for warehouse in range(NUM_WAREHOUSES):
        x = WAREHOUSES[warehouse, at.X] - track.block[at.X]
        y = WAREHOUSES[warehouse, at.Y] - track.block[at.Y]
        alignment = (x * track.dx + y * track.dy) / max(length(x, y), 1e-3)
        if alignment > best:
            best, way_x, way_y = alignment, x, y
    dx, dy = shorten(way_x, way_y, speed)
    track.block[at.X] += dx
    track.block[at.Y] += dy
    track.age += 1


@kernel
def recall(
    start: int, stop: int, rows: Array, holding: Array, tracks: Array, duration: int
) -> None:
    """Show lost targets in cameras' observations. Worlds that are `holding` learn nothing."""
    for row in range(start, stop):
        for agent in range(rows.shape[1]):
            for index in range(tracks.shape[2]):
                track = tracks[row, agent, index]
                target = rows[row, agent, at.HEADER + at.CAMERA_PRIVATE + at.TARGET_BLOCK * index :]
                if target[at.TARGET_BLOCK - 1] > SEEN:
                    if not holding[row]:
                        _see(track, target)
                elif track.sightings and track.age <= duration:
                    if not holding[row]:
                        _reckon(track)
                    if track.age <= duration:
                        for place in range(at.TARGET_BLOCK):
                            target[place] = track.block[place]
                        target[at.TARGET_BLOCK - 1] = 1 - track.age / (duration + 1)
