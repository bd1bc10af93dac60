"""What an expert camera remembers."""

import numpy as np

from mate_like.envs.tracking.observations.reading import SIZES
from mate_like.envs.tracking.records import CAMERA_PRIVATE, NUM_WAREHOUSES
from mate_like.kernels.jit import record
from mate_like.kernels.vectors import WIDTH

NEVER = -(2**40)  # the step of what has not happened

# A plan has a pose for each of these numbers of steps ahead.
TIMES = np.array([1, 2, 4, 6, 9, 12, 16, 20, 25, 30])
STAGES, HORIZON = len(TIMES), int(TIMES[-1])

SHADOW_BINS = 256

# A pack is 16 particles, each a guess at one target. These are the starts of its rows.
PACK = 8 * WIDTH
X, Y, GOAL_X, GOAL_Y, DRIFT_X, DRIFT_Y, SPEED, WEIGHT = range(0, PACK, WIDTH)
PACKS = 4  # for each target that is out of sight

ROAMING = NUM_WAREHOUSES  # the goal of a target that heads for no warehouse
GOALS = NUM_WAREHOUSES + 1

MEMORY = {
    **SIZES,
    "step": "i8",
    "top_speed": "f8",  # of any target
    "jitter": "f8",  # the median error of foretelling a sighting from those before it
}

# Note i is about both target i and camera i, because an agent has one array of notes.
NOTE = record(
    # The target: its particles, the newest report of it, and its track as of the step `seen`.
    packs=("f4", (PACKS, PACK)),
    reported="i8",
    reported_x="f8",
    reported_y="f8",
    seen="i8",
    scattered="i8",  # the step of the sighting that the particles come from
    streak="i8",  # sightings in a row, less one
    x="f8",
    y="f8",
    velocity_x="f8",
    velocity_y="f8",
    speed="f8",  # the most that it can walk in a step, or 0 if that is unknown
    is_sliding="?",
    chances=("f8", GOALS),
    # The camera: where it stood and looked on the step `heard`, and what it planned when.
    heard="i8",
    state=("f4", CAMERA_PRIVATE),
    planned="i8",
    plan=("f4", (STAGES, 2)),
    shadows=("f4", SHADOW_BINS),
)
