"""What each pose of a lattice covers at one time.

Particles are summed by bearing, with a lane for each zoom level. From running sums of that, the
worth of any sector is a difference of two numbers.
"""

from typing import NamedTuple

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.expert.lattice import HALF_TURN, Lattice
from mate_like.envs.tracking.agents.expert.notes import X, Y
from mate_like.envs.tracking.agents.expert.views import in_shadow
from mate_like.kernels.jit import Record, allocating, inline
from mate_like.kernels.simd import lowest_bit
from mate_like.kernels.vectors import (
    WIDTH,
    bearings,
    clamp,
    filled,
    load,
    root,
    store,
    where,
)

_BINS_PER_COLUMN = 2
_BINS = 2 * HALF_TURN * _BINS_PER_COLUMN  # of bearing, anticlockwise from the present orientation
_BIN_ANGLE = 360 / _BINS
_MIDDLE = 3 * _BINS // 4 + 2  # running sums reach a half turn and a half view to each side

# Sectors count as a little smaller than they are, so that targets are not kept at the very edge.
_SIDE_MARGIN = 1.0  # in degrees
_FADE = 20.0  # the distance over which a target's worth fades out, at the end of the range
_FADE_BEYOND = 0.3  # the share of that which lies past the end


class Tally(NamedTuple):
    bins: Array
    sums: Array
    polar: Array  # one pack's bins, and then its distances


@allocating
def new_tally() -> Tally:
    bins = np.empty((_BINS, WIDTH), np.float32)
    sums = np.empty((2 * _MIDDLE + 1, WIDTH), np.float32)
    return Tally(bins, sums, np.empty(2 * WIDTH, np.float32))


@inline
def count(tally: Tally, camera: Record, lattice: Lattice, packs: Array, worths: Array) -> None:
    """Add up, for each bearing and level, the worth of the particles that are in range."""
    bins, polar = tally.bins, tally.polar
    for start in range(0, bins.size, WIDTH):
        store(bins, start, 0.0)
    reaches = load(lattice.ranges, 0) / _FADE + _FADE_BEYOND
    for index in range(len(packs)):
        visible = _locate(camera, lattice, packs[index], polar)
        while visible:
            lane = lowest_bit(visible)
            start = WIDTH * int(polar[lane])
            worth = clamp(reaches - polar[WIDTH + lane], 0.0, 1.0) * worths[index * WIDTH + lane]
            store(bins, start, load(bins, start) + worth)
            visible &= visible - 1


@inline
def _locate(camera: Record, lattice: Lattice, pack: Array, polar: Array) -> int:
    """Fill in `polar`. Returns a bit for each particle that some pose sees."""
    x, y = load(pack, X) - camera.state[at.X], load(pack, Y) - camera.state[at.Y]
    squared, angles = x * x + y * y, bearings(x, y)
    visible: int = squared < lattice.ranges[0] ** 2
    if visible:
        visible &= ~in_shadow(camera, angles, squared)
    angles = angles - lattice.heading
    angles = where(angles < 0.0, angles + 360.0, angles)
    store(polar, 0, clamp(angles / _BIN_ANGLE, 0.0, _BINS - 1.0))
    store(polar, WIDTH, root(squared) / _FADE)
    return visible


@inline
def accumulate(tally: Tally, turn: int, widest: float, weight: float) -> None:
    """Make the running sums, as far as the widest view reaches from the columns up to `turn`."""
    extent, total = _BINS_PER_COLUMN * turn + int(widest / 2 / _BIN_ANGLE) + 1, filled(0.0)
    for place in range(-extent, extent + 1):
        store(tally.sums, WIDTH * (_MIDDLE + place), total * weight)
        total = total + load(tally.bins, WIDTH * (place + _BINS * (place < 0)))


@inline
def add_worths(tally: Tally, level: int, angle: float, turn: int, row: Array) -> None:
    """Add what one level covers to `row`, which starts at the column `-turn`."""
    half = max(angle / 2 - _SIDE_MARGIN, angle / 4) / _BIN_ANGLE
    whole = int(half)
    outer, inner = np.float32(half - whole), np.float32(1 - (half - whole))
    sums, one, lane = tally.sums, np.uint64(1), np.uint64(level)  # unsigned indices are faster
    for place in range(2 * turn + 1):
        centre = _MIDDLE + _BINS_PER_COLUMN * (place - turn)
        left, right = np.uint64(centre + whole), np.uint64(centre - whole)
        narrow = sums[left, lane] - sums[right, lane]
        wide = sums[left + one, lane] - sums[right - one, lane]
        row[np.uint64(place)] += inner * narrow + outer * wide
