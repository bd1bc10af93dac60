"""The forms in which Stable-Baselines3 can read a game."""

from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, leaves_of, map_tree
from mate_like.core.errors import ConfigError
from mate_like.stack.bridge import as_layer
from mate_like.stack.layer import Env
from mate_like.stack.observation_wrapper import ObservationWrapper
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView
from mate_like.wrappers.flat import FlatAction

_SMALLEST = 36  # pixels; SB3's CNN cannot read less, and flattens what is not bytes


def _is_image(leaf: Space) -> bool:
    if not (isinstance(leaf, spaces.Box) and len(leaf.shape) == 3 and leaf.dtype.kind == "f"):
        return False
    return bool(
        min(leaf.shape[:2]) >= _SMALLEST and (leaf.low == 0).all() and (leaf.high == 1).all()
    )


class ByteImages(ObservationWrapper):
    """Turns images of floats from 0 to 1 into bytes, which is how SB3 knows an image.

    Those under 36 pixels high or wide stay as they are, since they are too small for its CNN.

    Args:
        env: The environment to wrap.
        team: The team that it is for; by default every team that the user plays.

    Raises:
        ConfigError: An image has a value outside its space.
    """

    pure, checked, reads_info = True, True, False
    images: Mapping[str, Tree] = {}  # by team, which parts of its observations are images

    def prepare(self, team: TeamView) -> None:
        self.images = {**self.images, team.name: map_tree(_is_image, team.observation_space)}

    def space(self, space: Space) -> Space:
        if isinstance(space, spaces.Dict):
            return spaces.Dict([(key, self.space(each)) for key, each in space.items()])
        return spaces.Box(0, 255, space.shape, np.uint8) if _is_image(space) else space

    def observation(self, turn: Turn) -> Tree:
        return map_tree(_as_bytes, self.images[turn.team.name], turn.observations)


def _as_bytes(is_image: bool, values: Array) -> Array:
    if not is_image:
        return values
    scaled = values * np.float32(255) + np.float32(0.5)
    if not 0 <= scaled.min() <= scaled.max() < 256:
        raise ConfigError(
            "An image has values outside 0 to 1. Give byte_images=False to keep them."
        )
    return scaled.astype(np.uint8)


def for_learners(env: Env) -> Env:
    """`env`, which shows one team, with the wrappers that SB3 needs on top."""
    top = as_layer(env)
    (team,) = top.view.teams
    if top.core.byte_images and any(map(_is_image, leaves_of(team.observation_space))):
        env = ByteImages(env)
    return FlatAction(env) if isinstance(team.action_space, spaces.Dict) else env
