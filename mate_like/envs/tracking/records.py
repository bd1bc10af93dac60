"""The constants of the game, and the records that hold its state."""

import numpy as np

from mate_like.kernels.jit import record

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

OBSTACLE = record(x="f8", y="f8", radius="f8", area="i4")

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

# A world's `places` has the rows X, Y and RADIUS, and a column for each target, then each camera,
# then each obstacle, and padding. It repeats the records in a form that vector instructions can
# read. Its `sights` has the same columns, and a row for each target and then each camera.
Counts = tuple[int, int, int]  # cameras, targets, obstacles

# Sizes of the blocks of an observation. Those of other entities end with a flag.
HEADER = 13
CAMERA_PRIVATE, TARGET_PRIVATE = 9, 14
CAMERA_BLOCK, TARGET_BLOCK, OBSTACLE_BLOCK = 7, 5, 4

# Places in the header, and in a camera's or a target's block.
NUM_CAMERAS, NUM_TARGETS, NUM_OBSTACLES, INDEX, CENTRES = range(5)
X, Y = 0, 1
RADIUS, SIGHT_X, SIGHT_Y, VIEWING_ANGLE, MAX_SIGHT_RANGE, ROTATION_STEP, ZOOMING_STEP = range(2, 9)
SIGHT_RANGE, IS_LOADED, STEP_SIZE, CAPACITY, GOAL_BITS = range(2, 7)
EMPTY_BITS = GOAL_BITS + NUM_WAREHOUSES
FLAG = -1
