"""The slices and ranges of observations and states, which follow from `records.py`."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.records import PUBLIC as PUBLIC
from mate_like.envs.tracking.records import Counts, state_offsets
from mate_like.envs.tracking.records import Unit as Unit

_LEAST_SETTING = 1e-3  # of a scenario's ranges, steps and angles
_MOST_PAYMENT = 1e13  # above any scenario's, and far from overflowing a sum in float32


@dataclass(frozen=True)
class Ranges:
    """The longest length and the widest angle in a scenario, which may pass the usual ranges."""

    length: float = 0.0
    angle: float = 0.0

    def box(self, units: list[Unit], dtype: type[Any] = np.float32) -> spaces.Box:
        most = {Unit.SIGHT: self.length, Unit.LENGTH: self.length, Unit.ANGLE: self.angle}
        high = {unit: max(unit.high, most.get(unit, 0)) for unit in Unit}
        low = {unit: unit.low for unit in Unit} | {Unit.SIGHT: -high[Unit.SIGHT]}
        lows, highs = (np.array([end[unit] for unit in units], dtype) for end in (low, high))
        return spaces.Box(lows, highs, dtype=dtype)


class ObservationLayout:
    """The five parts of one team's observation, under MATE's names."""

    def __init__(self, team: str, counts: Counts) -> None:
        self.units = at.HEADER_UNITS + at.PRIVATE[team]
        self.indices = [0, at.HEADER, len(self.units)]
        self.slices = {"preserved_data": slice(0, at.HEADER)}
        self.slices["self_state"] = slice(at.HEADER, len(self.units))
        starts = at.part_starts(team == "camera", counts)
        for start, count, kind in sorted(zip(starts, counts, PUBLIC, strict=True)):
            part = {team: "teammate", "obstacle": "obstacle"}.get(kind, "opponent")
            block = [*PUBLIC[kind], Unit.FLAG]
            self.units += block * count
            stop = len(self.units)
            self.slices[f"{part}_states_with_mask"] = slice(start, stop)
            self.slices[f"{part}_mask"] = slice(start + len(block) - 1, stop, len(block))
            self.indices.append(stop)
        self.size = len(self.units)


observation_layout = functools.lru_cache(64)(ObservationLayout)


def counts_in(observation: Any, team: str) -> Counts:
    """The numbers of entities in the header of one agent's observation."""
    head = np.asarray(observation)[: at.CENTRES].tolist() if np.ndim(observation) == 1 else []
    if len(head) == at.CENTRES and all(0 <= value <= Unit.COUNT.high for value in head):
        cameras, targets, obstacles, index = map(int, head)
        fits = len(observation) >= observation_layout(team, (cameras, targets, obstacles)).size
        if fits and index < (targets if team == "target" else cameras):
            return cameras, targets, obstacles
    shape = np.shape(observation)
    raise ConfigError(f"Expected one {team}'s observation, and this of shape {shape} is none.")


def state_units(counts: Counts) -> list[Unit]:
    cameras, targets, obstacles = counts
    units = at.HEADER_UNITS + at.PRIVATE["camera"] * cameras + at.PRIVATE["target"] * targets
    units += PUBLIC["obstacle"] * obstacles
    return units + [Unit.AMOUNT] * (state_offsets(counts)[-1] - len(units))


def split_state(state: Array, counts: Counts) -> dict[str, Array]:
    """Views of the parts of states that have any leading axes."""
    cameras, targets, obstacles = counts
    shapes = {
        "camera_states": (cameras, at.CAMERA_PRIVATE),
        "target_states": (targets, at.TARGET_PRIVATE),
        "obstacle_states": (obstacles, at.OBSTACLE_BLOCK - 1),
        "freights": (targets,),
        "bounties": (targets,),
        "remaining_cargoes": (at.NUM_WAREHOUSES, at.NUM_WAREHOUSES),
    }
    edges = at.HEADER, *state_offsets(counts)
    return {
        name: state[..., start:stop].reshape(*state.shape[:-1], *shape)
        for (name, shape), start, stop in zip(shapes.items(), edges, edges[1:], strict=False)
    }


def check_states(states: Array, counts: Counts, space: spaces.Box) -> None:
    """Refuse states that no world of this scenario could be in."""

    def require(condition: Array, fault: str) -> None:
        if not np.all(condition):
            raise ConfigError(f"Cannot start from this state: {fault}.")

    require(np.isfinite(states), "it holds NaN or infinity")
    require(states[:, :3] == counts, f"its cameras, targets and obstacles do not number {counts}")
    outside = np.flatnonzero(((states < space.low) | (states > space.high)).any(axis=0))
    require(np.array(len(outside) == 0), f"its values at {outside[:5].tolist()} are out of range")
    parts = split_state(states, counts)
    for kind in PUBLIC:
        places = parts[f"{kind}_states"][..., :2]
        require(abs(places) <= at.TERRAIN_SIZE, f"a {kind} is outside the terrain")
    targets, remaining = parts["target_states"], parts["remaining_cargoes"]
    goals, capacity = targets[..., at.GOAL_BITS : at.EMPTY_BITS], targets[..., at.CAPACITY]
    for amounts in (goals, capacity, remaining):
        require((amounts % 1 == 0) & (amounts < 2**29), "cargo must come in whole units")
    require(np.count_nonzero(goals, axis=-1) <= 1, "a target has more than one destination")
    require(goals.sum(axis=-1) <= capacity, "a target carries more than its capacity")
    header = [*at.WAREHOUSES.flat, at.WAREHOUSE_RADIUS]
    require(states[:, at.CENTRES : at.HEADER] == header, "its warehouses are not the game's")
    for name in ("freights", "bounties"):
        require(parts[name] <= _MOST_PAYMENT, f"its {name} are above {_MOST_PAYMENT:g}")

    cameras = parts["camera_states"]
    settings = {
        "a target's sight range": targets[..., at.SIGHT_RANGE],
        "a target's step size": targets[..., at.STEP_SIZE] * capacity,
        "a camera's viewing angle": cameras[..., at.VIEWING_ANGLE],
        "a camera's maximum sight range": cameras[..., at.MAX_SIGHT_RANGE],
        "a camera's rotation step": cameras[..., at.ROTATION_STEP],
        "a camera's zooming step": cameras[..., at.ZOOMING_STEP],
    }
    for name, values in settings.items():
        require(values >= _LEAST_SETTING, f"{name} is below {_LEAST_SETTING:g}")
    require(_sight_ranges(cameras) > 0, "a camera's sight range is 0")
    require(cameras[..., at.RADIUS] > 0, "a camera's radius is 0")
    too_wide = cameras[..., at.VIEWING_ANGLE] > at.MAX_VIEWING_ANGLE
    require(~too_wide, f"a camera's viewing angle is above {at.MAX_VIEWING_ANGLE:g}")


def min_viewing_angles(states: Array, counts: Counts, settings: Array, randomised: bool) -> Array:
    """The least viewing angle of each state's cameras, which a state holds only by implication.

    Args:
        states: Checked states with at least one camera.
        counts: The scenario's numbers of entities.
        settings: The angle that each episode would have without a state.
        randomised: Whether those were drawn anew, and so say nothing about the states.

    Returns:
        The implied angle where the setting is random or contradicts the state, else the setting.
    """
    cameras = split_state(states, counts)["camera_states"]
    angles = cameras[..., at.VIEWING_ANGLE]
    shares = np.minimum(_sight_ranges(cameras) / cameras[..., at.MAX_SIGHT_RANGE], 1)
    implied = np.maximum((angles * shares**2).min(axis=1), _LEAST_SETTING)
    contradicted = angles.min(axis=1) < settings * (1 - 1e-6)  # beyond float32's rounding
    return np.where(contradicted | randomised, implied, settings)


def _sight_ranges(cameras: Array) -> Array:
    return np.asarray(np.hypot(cameras[..., at.SIGHT_X], cameras[..., at.SIGHT_Y]))
