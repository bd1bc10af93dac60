"""MATE's names for the game's constants."""

import numpy as np
from gymnasium import spaces

from mate_like.envs.tracking import records as at

TERRAIN_WIDTH = 2 * at.TERRAIN_SIZE
TERRAIN_SPACE = spaces.Box(-at.TERRAIN_SIZE, at.TERRAIN_SIZE, (2,), np.float64)
MAX_CAMERA_VIEWING_ANGLE = at.MAX_VIEWING_ANGLE
TARGET_RADIUS = 0.0

PRESERVED_DIM = OBSERVATION_OFFSET = at.HEADER
CAMERA_STATE_DIM_PUBLIC, CAMERA_STATE_DIM_PRIVATE = len(at.PUBLIC["camera"]), at.CAMERA_PRIVATE
TARGET_STATE_DIM_PUBLIC, TARGET_STATE_DIM_PRIVATE = len(at.PUBLIC["target"]), at.TARGET_PRIVATE
OBSTACLE_STATE_DIM = len(at.PUBLIC["obstacle"])

CAMERA_ACTION_DIM = TARGET_ACTION_DIM = 2
CAMERA_DEFAULT_ACTION = TARGET_DEFAULT_ACTION = np.broadcast_to(0.0, 2)  # read-only
