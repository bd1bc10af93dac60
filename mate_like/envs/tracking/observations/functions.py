"""MATE's functions that take observations apart, for arrays with any leading axes."""

from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from mate_like.core.arrays import Array
from mate_like.core.checks import one_of, whole_number
from mate_like.core.errors import ConfigError
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.coordinates import make_relative, rescaled, scales
from mate_like.envs.tracking.observations.layout import (
    ObservationLayout,
    Ranges,
    observation_layout,
)
from mate_like.envs.tracking.records import Unit
from mate_like.envs.tracking.team import Team

Angle = TypeVar("Angle", float, Array)
Sizes = ParamSpec("Sizes")
Result = TypeVar("Result")
_HEADER_SPACE = Ranges().box(at.HEADER_UNITS)


def normalize_angle(angle: Angle) -> Angle:
    """The same direction in [-180, 180).

    Args:
        angle: A number of degrees, or an array of them.
    """
    return (angle + 180.0) % 360.0 - 180.0


def observation_space_of(
    team: Team | str, num_cameras: int, num_targets: int, num_obstacles: int
) -> spaces.Box:
    """The space of one agent's observation.

    Args:
        team: The agent's team, or its name.
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.

    Returns:
        The environment's own space, unless its scenario has lengths over 2,000 or steps over 180°.

    Raises:
        ConfigError: The team is unknown, or a number is not a whole one from 0 to 2,048.
    """
    return Ranges().box(_layout(team, num_cameras, num_targets, num_obstacles).units)


def observation_indices_of(
    team: Team | str, num_cameras: int, num_targets: int, num_obstacles: int
) -> Array:
    """Where each of an observation's five parts starts, and then its size.

    Args:
        team: The agent's team, or its name.
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.

    Raises:
        ConfigError: The team or a number is impossible.
    """
    return np.array(_layout(team, num_cameras, num_targets, num_obstacles).indices)


def observation_slices_of(
    team: Team | str, num_cameras: int, num_targets: int, num_obstacles: int
) -> dict[str, slice]:
    """The parts of an observation.

    Args:
        team: The agent's team, or its name.
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.

    Returns:
        `preserved_data` (the header) and `self_state`. For each of `opponent`, `obstacle` and
        `teammate`, `<part>_states_with_mask` has the blocks and `<part>_mask` their flags alone.

    Raises:
        ConfigError: The team or a number is impossible.
    """
    return dict(_layout(team, num_cameras, num_targets, num_obstacles).slices)


def coordinate_mask_of(
    team: Team | str, num_cameras: int, num_targets: int, num_obstacles: int
) -> Array:
    """Which values of an observation are an x or a y, except those of the agent's own state.

    Args:
        team: The agent's team, or its name.
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.

    Raises:
        ConfigError: The team or a number is impossible.
    """
    layout = _layout(team, num_cameras, num_targets, num_obstacles)
    mask = np.array([unit is Unit.POSITION for unit in layout.units])
    mask[layout.slices["self_state"]] = False
    return mask


def _for_team(
    function: Callable[Concatenate[Team, Sizes], Result], team: Team
) -> Callable[Sizes, Result]:
    bound = partial(function, team)
    bound.__doc__ = f"""`{function.__name__}` for a {team}.

    Args:
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.
    """
    return bound


camera_observation_space_of = _for_team(observation_space_of, Team.CAMERA)
target_observation_space_of = _for_team(observation_space_of, Team.TARGET)
camera_observation_indices_of = _for_team(observation_indices_of, Team.CAMERA)
target_observation_indices_of = _for_team(observation_indices_of, Team.TARGET)
camera_observation_slices_of = _for_team(observation_slices_of, Team.CAMERA)
target_observation_slices_of = _for_team(observation_slices_of, Team.TARGET)
camera_coordinate_mask_of = _for_team(coordinate_mask_of, Team.CAMERA)
target_coordinate_mask_of = _for_team(coordinate_mask_of, Team.TARGET)


def split_observation(
    observation: ArrayLike, team: Team | str, num_cameras: int, num_targets: int, num_obstacles: int
) -> tuple[Array, ...]:
    """Cut observations along their last axis.

    Args:
        observation: One, or many along leading axes.
        team: The agent's team, or its name.
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.

    Returns:
        Views of the header, the own state, the opponents, the obstacles and the teammates.

    Raises:
        ConfigError: The size of the last axis is not that of such an observation.
    """
    layout = _layout(team, num_cameras, num_targets, num_obstacles)
    rows = np.asarray(observation)
    if rows.shape[-1:] != (layout.size,):
        raise ConfigError(f"Expected rows of {layout.size} values, got shape {rows.shape}.")
    return tuple(np.split(rows, layout.indices[1:-1], axis=-1))


def convert_coordinates(
    observation: ArrayLike, team: Team | str, num_cameras: int, num_targets: int, num_obstacles: int
) -> Array:
    """Make the warehouses and all that an agent sees relative to it, like `RelativeCoordinates`.

    Args:
        observation: One, or many along leading axes. Values appended to it stay as they are.
        team: The observer's team, or its name.
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.

    Returns:
        A new array of the same shape: float32 for float32, and otherwise float64.

    Raises:
        ConfigError: The observation is too short, or the team or a number is impossible.
    """
    layout = _layout(team, num_cameras, num_targets, num_obstacles)
    result = _float_copy(observation, layout.size)
    rows = result.reshape(1, -1, result.shape[-1])
    make_relative(0, 1, rows, np.array(layout.indices[2:]), int(team == Team.TARGET))
    return rows.reshape(result.shape)


def rescale_observation(
    observation: ArrayLike, team: Team | str, num_cameras: int, num_targets: int, num_obstacles: int
) -> Array:
    """Map each value's usual range onto ±1, like `RescaledObservation`.

    Counts, flags and weights stay as they are.

    Args:
        observation: One, or many along leading axes. Values appended to it stay as they are.
        team: The agent's team, or its name.
        num_cameras, num_targets, num_obstacles: The scenario's numbers of entities.

    Returns:
        A new array of the same shape: float32 for float32, and otherwise float64.

    Raises:
        ConfigError: The observation is too short, or the team or a number is impossible.
    """
    counts = num_cameras, num_targets, num_obstacles
    size = _layout(team, *counts).size
    result = _float_copy(observation, size)
    result[..., :size] = rescaled(result[..., :size], *scales(team, counts))
    return result


def normalize_observation(
    observation: ArrayLike, observation_space: spaces.Box, additional_mask: ArrayLike | None = None
) -> Array:
    """Map values from the bounds of any box onto ±1, such as a state from `env.state_space`.

    Where there is no upper bound, or the bounds are equal, only the lower one is subtracted.
    In the game's own observation spaces, counts, flags and weights stay as they are.

    Args:
        observation: One, or many along leading axes. Values appended to it stay as they are.
        observation_space: One agent's box, or a team's.
        additional_mask: Where this is false, only the lower bound is subtracted.

    Returns:
        A new array of the same shape: float32 for float32, and otherwise float64.

    Raises:
        ConfigError: The space is no box, or the observation or the mask does not fit it.
    """
    if not isinstance(observation_space, spaces.Box) or not observation_space.shape:
        raise ConfigError(f"Expected a Box with at least one axis, not {observation_space!r}.")
    size = observation_space.shape[-1]
    result = _float_copy(observation, size)
    low, high = _bounds(observation_space)
    is_scaled = np.isfinite(low) & np.isfinite(high) & (high > low)
    try:
        if additional_mask is not None:
            is_scaled = is_scaled & np.asarray(additional_mask, bool)
        reach = np.where(is_scaled, (high - low) / 2, 1)
        result[..., :size] -= np.where(np.isfinite(low), low, 0) + reach * is_scaled
        result[..., :size] /= reach
    except ValueError as error:
        raise ConfigError(f"The observation or the mask does not fit the space: {error}") from None
    return result


def _bounds(space: spaces.Box) -> tuple[Array, Array]:
    """In the game's observation spaces, values that are not rescaled get MATE's wider bounds."""
    low, high = space.low.astype(float), space.high.astype(float)
    header = high[..., : at.HEADER]
    if header.shape[-1] == at.HEADER and np.all(header == _HEADER_SPACE.high):
        high[..., : at.CENTRES] = np.inf
        high[(low == Unit.WEIGHT.low) & (high == Unit.WEIGHT.high)] = np.inf
        low[(low == Unit.FLAG.low) & (high == Unit.FLAG.high)] = -1
    return low, high


def _layout(team: Team | str, *numbers: int) -> ObservationLayout:
    cameras, targets, obstacles = (
        whole_number("A number of entities", number, 0, Unit.COUNT.high) for number in numbers
    )
    name = one_of("team", team, ["camera", "target"])
    return observation_layout(name, (cameras, targets, obstacles))


def _float_copy(observation: ArrayLike, size: int) -> Array:
    rows = np.asarray(observation)
    if rows.ndim == 0 or rows.shape[-1] < size or rows.dtype.kind not in "biuf":
        raise ConfigError(f"Expected rows of at least {size} numbers, got shape {rows.shape}.")
    return np.array(rows, np.float32 if rows.dtype == np.float32 else np.float64, order="C")
