"""Teammates' observations fill the gaps in an agent's own."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.recall import SEEN
from mate_like.kernels.jit import inline, kernel

_EMPTY_BITS = at.HEADER + at.EMPTY_BITS


@inline
def _fill_blocks(own: Array, report: Array, first: int, stop: int, width: int) -> None:
    """Each block ends with its flag. Choosing a source is much quicker than a branch."""
    for block in range((min(stop, len(own)) - first) // width):
        start = np.uint64(first + width * block)
        flag = start + np.uint64(width - 1)
        is_news = (report[flag] > SEEN) & (own[flag] <= SEEN)
        source = report if is_news else own
        for offset in range(width):
            place = start + np.uint64(offset)
            own[place] = source[place]


@inline
def _fill_in(own: Array, report: Array, edges: Array, is_target: bool) -> None:
    """`edges` has where opponents, obstacles and teammates start, and where they end."""
    cameras, targets = (0, 2) if is_target else (2, 0)
    if is_target:
        _fill_blocks(own, report, _EMPTY_BITS, _EMPTY_BITS + at.NUM_WAREHOUSES, 1)
    if len(own) > edges[0]:
        _fill_blocks(own, report, edges[cameras], edges[cameras + 1], at.CAMERA_BLOCK)
        _fill_blocks(own, report, edges[1], edges[2], at.OBSTACLE_BLOCK)
        _fill_blocks(own, report, edges[targets], edges[targets + 1], at.TARGET_BLOCK)


@kernel
def pool_views(start: int, stop: int, observations: Array, edges: Array, is_target: bool) -> None:
    """The first agent learns from all the others, and then they all see what it does."""
    first = _EMPTY_BITS if is_target else edges[0]
    for world in range(start, stop):
        team = observations[world]
        for agent in range(1, len(team)):
            _fill_in(team[0], team[agent], edges, is_target)
        pooled = team[0, first : edges[3]]
        for agent in range(1, len(team)):
            own = team[agent, first : edges[3]]
            for place in range(len(own)):
                own[place] = pooled[place]


@kernel
def hear_views(
    observations: Array,
    worlds: Array,
    recipients: Array,
    rows: Array,
    kept: Array,
    views: Array,
    edges: Array,
    is_target: bool,
) -> None:
    """Each recipient learns from the row of `views` that was sent to it."""
    for message in range(len(worlds)):
        if kept[message]:
            own = observations[worlds[message], recipients[message]]
            _fill_in(own, views[rows[message]], edges, is_target)
