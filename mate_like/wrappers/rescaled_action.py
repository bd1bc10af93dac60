"""Actions in ±1."""

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space
from mate_like.core.errors import ConfigError
from mate_like.stack.action_wrapper import ActionWrapper
from mate_like.stack.layer import Env
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView, View


class RescaledAction(ActionWrapper):
    """The user's actions are in ±1. Scripted agents keep to the game's own units.

    Args:
        env: The environment to wrap.
        only_boxes: Whether to leave teams with other kinds of actions as they are.

    Raises:
        ConfigError: A team's actions are not a bounded Box.
    """

    reads, pure, reversible, checked = None, True, True, True
    reads_info = False

    def __init__(self, env: Env, only_boxes: bool = False) -> None:
        super().__init__(env)
        self.only_boxes = only_boxes

    def teams_for(self, view: View) -> list[TeamView]:
        boxes = [team for team in view.teams if isinstance(team.action_space, spaces.Box)]
        return boxes if self.only_boxes else list(view.teams)

    def prepare(self, team: TeamView) -> None:
        box = team.action_space
        if not isinstance(box, spaces.Box) or not box.is_bounded():
            raise ConfigError(f"RescaledAction needs a bounded Box, not {team.name}'s {box}.")
        # As memory they have whole rows, and NumPy is slow to broadcast over a short last axis.
        reach, centre = (box.high - box.low) / 2, (box.high + box.low) / 2
        self.memory = {"reach": reach, "centre": centre} if centre.any() else {"reach": reach}

    def space(self, space: Space) -> Space:
        return spaces.Box(-1.0, 1.0, space.shape, np.float32)

    def action(self, turn: Turn, actions: Array) -> Array:
        scaled: Array = actions * turn.memory["reach"]
        return scaled + turn.memory["centre"] if "centre" in turn.memory else scaled
