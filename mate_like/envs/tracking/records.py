"""The constants of the game, the records that hold its state, and the layout of observations."""

from enum import Enum

import numpy as np

from mate_like.kernels.jit import inline, record

TERRAIN_SIZE = 1000.0  # half the terrain's width
WAREHOUSE_RADIUS = 75.0  # half a warehouse's width
WAREHOUSES = np.array([(925.0, 925.0), (-925.0, 925.0), (-925.0, -925.0), (925.0, -925.0)])
WAREHOUSES.flags.writeable = False
NUM_WAREHOUSES = 4
MAX_VIEWING_ANGLE = 180.0
NOWHERE = -1  # no warehouse

# The scenario's numbers that each world can have its own value of.
PARAMETERS = (
    "bounty_factor",
    "high_capacity_target_split",
    "camera.radius",
    "camera.min_viewing_angle",
    "camera.max_sight_range",
    "camera.rotation_step",
    "camera.zooming_step",
    "target.step_size",
    "target.sight_range",
    "obstacle.transmittance",
)

SETTINGS = record(
    **{name.replace(".", "_"): "f8" for name in PARAMETERS},
    obstacle_radii=("f8", 2),
    max_episode_steps="i8",
    num_cargoes_per_target="i8",
    targets_start_with_cargoes="?",
    shuffle_entities="?",
    sparse="?",
)

WORLD = record(
    rng="u8",
    sight_key="u8",  # decides who is seen through an obstacle
    step="i8",
    max_episode_steps="i8",
    transmittance="f8",
    unit_freight="f8",
    unit_bounty="f8",
    best_return="f8",
    sparse_return="f8",
    episode_return="f8",
    delivered="i8",
    undelivered="i8",
    sparse="?",
    is_paused="?",  # for the next step
    is_moving="?",  # in the step under way
    terminated="?",
    truncated="?",
    remaining=("i4", (NUM_WAREHOUSES, NUM_WAREHOUSES)),  # by source and destination
)

CAMERA = record(
    x="f8",
    y="f8",
    radius="f8",
    orientation="f8",
    viewing_angle="f8",
    min_viewing_angle="f8",
    max_sight_range="f8",
    rotation_step="f8",
    zooming_step="f8",
    # These four follow from the others.
    sight_range="f8",
    facing_x="f8",
    facing_y="f8",
    cos_half_angle="f8",
    area="i4",  # which of the scenario's areas it was placed in
)

TARGET = record(
    x="f8",
    y="f8",
    sight_range="f8",
    step_size="f8",
    freight="f8",
    bounty="f8",
    moved=("f4", 2),  # on this step
    area="i4",
    capacity="i1",
    weight="i1",
    goal="i1",
    empty_bits=("u1", NUM_WAREHOUSES),
    is_tracked="?",
    is_colliding="?",
    lost_bounty="?",
    individual_done="?",  # it delivered on this step
)

OBSTACLE = record(x="f8", y="f8", radius="f8", transmittance="f8", area="i4")

OUTCOME = record(
    camera_reward="f8",
    target_reward="f8",
    camera_normalized="f8",
    target_normalized="f8",
    coverage_rate="f8",
    real_coverage_rate="f8",
    mean_transport_rate="f8",
    num_delivered_cargoes="i8",
    terminated="?",
    truncated="?",
)

# A world's `places` has the rows X, Y, RADIUS and TRANSMITTANCE, and a column for each target, then
# each camera, then each obstacle, and padding.
# It repeats the records in a form that vector instructions can
# read. Its `sights` has the same columns, and a row for each target and then each camera.
TRANSMITTANCE = 3
Counts = tuple[int, int, int]  # cameras, targets, obstacles


class Unit(Enum):
    """A kind of value, with its usual range."""

    POSITION = "position", -2000, 2000
    SIGHT = "component of a sight range", -2000, 2000
    RADIUS = "radius", 0, 1000
    LENGTH = "length", 0, 2000
    ANGLE = "angle", 0, 180
    CAPACITY = "capacity", 1, 2
    FLAG = "flag", 0, 1
    WEIGHT = "weight", 0, 2
    COUNT = "count", 0, 2048
    AMOUNT = "amount", 0, np.inf

    def __init__(self, _: str, low: float, high: float) -> None:
        self.low, self.high = low, high


def _add(block: list[Unit], unit: Unit, count: int = 1) -> int:
    """Append values to a block, and return the place of the first."""
    block += [unit] * count
    return len(block) - count


HEADER_UNITS: list[Unit] = []
NUM_CAMERAS, NUM_TARGETS, NUM_OBSTACLES, INDEX = (_add(HEADER_UNITS, Unit.COUNT) for _ in range(4))
CENTRES = _add(HEADER_UNITS, Unit.POSITION, 2 * NUM_WAREHOUSES)
HALF_WIDTH = _add(HEADER_UNITS, Unit.RADIUS)  # of a warehouse

# What others see of an entity. A flag follows it in their observations.
X, Y, FLAG = 0, 1, -1
_camera, _target = [Unit.POSITION] * 2, [Unit.POSITION] * 2
RADIUS = _add(_camera, Unit.RADIUS)
SIGHT_X, SIGHT_Y = _add(_camera, Unit.SIGHT), _add(_camera, Unit.SIGHT)
VIEWING_ANGLE = _add(_camera, Unit.ANGLE)
SIGHT_RANGE, IS_LOADED = _add(_target, Unit.LENGTH), _add(_target, Unit.FLAG)
PUBLIC = {"camera": _camera.copy(), "target": _target.copy(), "obstacle": _camera[: RADIUS + 1]}

# What an agent also knows of itself.
MAX_SIGHT_RANGE = _add(_camera, Unit.LENGTH)
ROTATION_STEP, ZOOMING_STEP = _add(_camera, Unit.ANGLE), _add(_camera, Unit.ANGLE)
STEP_SIZE, CAPACITY = _add(_target, Unit.LENGTH), _add(_target, Unit.CAPACITY)
GOAL_BITS = _add(_target, Unit.WEIGHT, NUM_WAREHOUSES)
EMPTY_BITS = _add(_target, Unit.FLAG, NUM_WAREHOUSES)
PRIVATE = {"camera": _camera, "target": _target}

HEADER, CAMERA_PRIVATE, TARGET_PRIVATE = len(HEADER_UNITS), len(_camera), len(_target)
CAMERA_BLOCK, TARGET_BLOCK, OBSTACLE_BLOCK = (len(units) + 1 for units in PUBLIC.values())


@inline
def part_starts(is_camera: bool, counts: Counts) -> tuple[int, int, int]:
    """Where the cameras, targets and obstacles start. Opponents come first and teammates last."""
    opponents = HEADER + (CAMERA_PRIVATE if is_camera else TARGET_PRIVATE)
    obstacles = opponents + (TARGET_BLOCK * counts[1] if is_camera else CAMERA_BLOCK * counts[0])
    teammates = obstacles + OBSTACLE_BLOCK * counts[2]
    return (teammates, opponents, obstacles) if is_camera else (opponents, teammates, obstacles)


@inline
def state_offsets(counts: Counts) -> tuple[int, int, int, int, int, int]:
    """Where targets, obstacles, freights, bounties and remaining cargo start, and the size."""
    num_cameras, num_targets, num_obstacles = counts
    targets = HEADER + CAMERA_PRIVATE * num_cameras
    obstacles = targets + TARGET_PRIVATE * num_targets
    freights = obstacles + (OBSTACLE_BLOCK - 1) * num_obstacles
    remaining = freights + 2 * num_targets
    return targets, obstacles, freights, freights + num_targets, remaining, remaining + 16


FAR_AWAY = 1e9  # the x of an entity that has no place yet
