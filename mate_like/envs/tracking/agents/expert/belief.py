"""Where the targets may be: a particle filter for each one that is out of sight."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.agents.expert.notes import (
    NEVER,
    PACK,
    PACKS,
    ROAMING,
    WEIGHT,
    X,
    Y,
)
from mate_like.envs.tracking.agents.expert.particles import advance, luck, scatter, spread
from mate_like.envs.tracking.agents.expert.tracks import follow
from mate_like.envs.tracking.agents.expert.views import in_view, present_sector
from mate_like.envs.tracking.records import NUM_WAREHOUSES, TERRAIN_SIZE
from mate_like.kernels.jit import Record, allocating, inline
from mate_like.kernels.randomness import random
from mate_like.kernels.vectors import WIDTH, copy, load, store, where

_PARTICLES = PACKS * WIDTH
_STRIDE = 4  # steps that particles take at once to catch up with the present
_MISSED = 0.1  # the chance that a target seems to be in view, and is not seen
_BLUR, _BLUR_IF_SURPRISED = 4.0, 10.0  # how far particles are shaken on each step


@inline
def guess(me: Record, target: Record) -> None:
    """Before any sighting: most likely near the centre, but perhaps anywhere."""
    target.reported = target.seen = target.scattered = NEVER
    target.chances[:] = 0.95 / NUM_WAREHOUSES
    target.chances[ROAMING] = 0.05
    for index in range(PACKS):
        pack = target.packs[index]
        scatter(me, target, pack)
        reach = where(luck(me) < 0.85, TERRAIN_SIZE / 4, TERRAIN_SIZE)
        store(pack, X, spread(me, reach))
        store(pack, Y, spread(me, reach))


@allocating
def update(me: Record, notes: Array, discs: Array) -> None:
    """Take in this step's reports, and what was seen to be empty."""
    for index in range(me.num_targets):
        target = notes[index]
        if target.reported > target.seen:
            follow(me, target, discs)
        if target.seen < me.step:
            _move_on(me, target, discs)
    for index in range(me.num_cameras):
        if notes[index].heard == me.step:  # an older view says nothing of where targets are now
            _rule_out(me, notes, notes[index])
    for index in range(me.num_targets):
        if notes[index].seen < me.step:
            _renew(me, notes[index])


@inline
def _move_on(me: Record, target: Record, discs: Array) -> None:
    is_new = target.scattered != target.seen
    target.scattered = target.seen
    steps = me.step - target.seen if is_new else 1
    for index in range(PACKS):
        if is_new:
            scatter(me, target, target.packs[index])
        for done in range(0, steps, _STRIDE):
            advance(me, target.packs[index], discs, min(steps - done, _STRIDE))


@inline
def _rule_out(me: Record, notes: Array, camera: Record) -> None:
    sector = present_sector(camera)
    for index in range(me.num_targets):
        for number in range(PACKS if notes[index].seen < me.step else 0):
            pack = notes[index].packs[number]
            seen = in_view(camera, sector, load(pack, X), load(pack, Y))
            store(pack, WEIGHT, load(pack, WEIGHT) * where(seen, _MISSED, 1.0))


@allocating
def _renew(me: Record, target: Record) -> None:
    """Make the weights sum to 1, and resample when few particles hold most of them."""
    total = squares = 0.0
    for index in range(PACKS):
        # Views of very many cameras could otherwise round every weight down to 0.
        store(target.packs[index], WEIGHT, load(target.packs[index], WEIGHT) + 1e-12)
        for lane in range(WIDTH):
            weight = target.packs[index, WEIGHT + lane] * 1.0
            total, squares = total + weight, squares + weight * weight
    for index in range(PACKS):
        store(target.packs[index], WEIGHT, load(target.packs[index], WEIGHT) / total)
    if total * total < 0.5 * _PARTICLES * squares:
        _resample(me, target.packs)
    # The more surprising it is that nobody saw the target, the less the particles are trusted.
    reach = _BLUR + _BLUR_IF_SURPRISED * max(1 - total, 0.0) ** 2
    for index in range(PACKS):
        pack = target.packs[index]
        store(pack, X, load(pack, X) + spread(me, reach))
        store(pack, Y, load(pack, Y) + spread(me, reach))


@allocating
def _resample(me: Record, packs: Array) -> None:
    old = np.empty((PACKS, PACK), np.float32)
    copy(packs, old)
    source, due = 0, random(me) / _PARTICLES
    for particle in range(_PARTICLES):
        while source < _PARTICLES - 1 and due > old[source // WIDTH, WEIGHT + source % WIDTH]:
            due -= old[source // WIDTH, WEIGHT + source % WIDTH]
            source += 1
        due += 1 / _PARTICLES
        pack, lane = packs[particle // WIDTH], particle % WIDTH
        for row in range(0, WEIGHT, WIDTH):
            pack[row + lane] = old[source // WIDTH, row + source % WIDTH]
        pack[WEIGHT + lane] = 1 / _PARTICLES
