"""What an agent can know beyond its view: from its memory, and from its teammates."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.layout import observation_layout
from mate_like.envs.tracking.records import NUM_WAREHOUSES, WAREHOUSES
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.kernels.geometry import length, shorten
from mate_like.kernels.jit import Record, inline, kernel, record
from mate_like.stack.mail import Mail
from mate_like.stack.transforms import ALL, ObservationTransform, Setting

_TRACK = record(block=("f4", at.TARGET_BLOCK), dx="f4", dy="f4", age="i4", sightings="i4")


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
def _recall(
    start: int, stop: int, rows: Array, worlds: Array, holding: Array, tracks: Array, duration: int
) -> None:
    for row in range(start, stop):
        for agent in range(rows.shape[1]):
            for index in range(tracks.shape[2]):
                track = tracks[worlds[row], agent, index]
                target = rows[row, agent, at.HEADER + at.CAMERA_PRIVATE + at.TARGET_BLOCK * index :]
                if target[at.TARGET_BLOCK - 1]:
                    if not holding[row]:
                        _see(track, target)
                elif track.sightings and track.age <= duration:
                    if not holding[row]:
                        _reckon(track)
                    if track.age <= duration:
                        for place in range(at.TARGET_BLOCK):
                            target[place] = track.block[place]
                        target[at.TARGET_BLOCK - 1] = 1 - track.age / (duration + 1)


class Recall(ObservationTransform):
    """Shows cameras where lost targets should be, with a flag that fades over `duration` calls."""

    has_memory = True

    def __init__(self, setting: Setting, duration: int) -> None:
        if setting.team.name != "camera":
            raise ConfigError("RememberTargets is for the camera team.")
        self.duration = whole_number("duration", duration, 1, 2**30)
        self.space, self.split = setting.team.observation_space, setting.splitter()
        self.worlds = np.arange(setting.num_worlds)
        self.tracks = np.zeros(
            (setting.num_worlds, setting.rows, counts_of(setting.game)[1]), _TRACK
        )

    def forget(self, agents: object) -> None:
        self.tracks["sightings"][agents] = 0  # type: ignore[call-overload]

    def apply(self, observation: Array, worlds: Array | slice = ALL) -> Array:
        return self._recall(observation, self.worlds[worlds], np.zeros(len(observation), bool))

    def advance(self, observation: Array, holding: Array) -> Array:
        return self._recall(observation, self.worlds, holding)

    def _recall(self, observation: Array, worlds: Array, holding: Array) -> Array:
        arguments = observation, worlds, holding, self.tracks, self.duration
        self.split.run(_recall, len(observation), arguments)
        return observation


@kernel
def _fill_in(rows: Array, worlds: Array, recipients: Array, reports: Array, blocks: Array) -> None:
    for letter in range(len(worlds)):
        own, report = rows[worlds[letter], recipients[letter]], reports[letter]
        for block in range(len(blocks)):
            start, flag = blocks[block, 0], blocks[block, 1]
            if report[flag] and not own[flag]:
                for place in range(start, flag + 1):
                    own[place] = report[place]


class Hearsay:
    """`SharedFieldOfView` by messages: teammates' observations fill the gaps in an agent's own."""

    def __init__(self, setting: Setting) -> None:
        team = setting.team.name
        layout = observation_layout(team, counts_of(setting.game))
        masks = [layout.slices[f"{part}_mask"] for part in ("opponent", "obstacle", "teammate")]
        blocks = [(flag - m.step + 1, flag) for m in masks for flag in range(layout.size)[m]]
        empty_bits = range(at.HEADER + at.EMPTY_BITS, at.HEADER + at.TARGET_PRIVATE)
        self.blocks = np.array(blocks + [(bit, bit) for bit in empty_bits if team == "target"])

    def merge(self, observation: Array, mail: Mail) -> None:
        _fill_in(observation, mail.worlds, mail.recipients, mail.contents, self.blocks)
