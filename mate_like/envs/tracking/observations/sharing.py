"""Teammates' observations fill the gaps in an agent's own."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.layout import observation_layout
from mate_like.envs.tracking.observations.recall import SEEN
from mate_like.envs.tracking.records import Counts
from mate_like.kernels.jit import inline, kernel


def shared_blocks(team: str, counts: Counts) -> Array:
    """Where each thing that can be shared starts, and where its flag is, in rising order."""
    layout = observation_layout(team, counts)
    empty_bits = range(at.HEADER + at.EMPTY_BITS, at.HEADER + at.TARGET_PRIVATE)
    blocks = [(bit, bit) for bit in empty_bits if team == "target"]
    for part in ("opponent", "obstacle", "teammate"):
        flags = layout.slices[f"{part}_mask"]
        blocks += [(flag - flags.step + 1, flag) for flag in range(layout.size)[flags]]
    return np.array(blocks, np.uint64).reshape(-1, 2)


@inline
def _fill_in(own: Array, report: Array, blocks: Array) -> None:
    for block in range(len(blocks)):
        start, flag = blocks[block, 0], blocks[block, 1]
        if flag >= len(own):
            break
        if report[flag] > SEEN and own[flag] <= SEEN:
            for place in range(start, flag + np.uint64(1)):
                own[place] = report[place]


@kernel
def pool_views(start: int, stop: int, observations: Array, blocks: Array) -> None:
    """The first agent learns from all the others, and then they learn from it."""
    for world in range(start, stop):
        team = observations[world]
        for agent in range(1, len(team)):
            _fill_in(team[0], team[agent], blocks)
        for agent in range(1, len(team)):
            _fill_in(team[agent], team[0], blocks)


@kernel
def hear_views(
    observations: Array,
    worlds: Array,
    recipients: Array,
    rows: Array,
    kept: Array,
    views: Array,
    blocks: Array,
) -> None:
    """Each recipient learns from the row of `views` that was sent to it."""
    for message in range(len(worlds)):
        if kept[message]:
            _fill_in(
                observations[worlds[message], recipients[message]], views[rows[message]], blocks
            )
