"""A model's actions, as commands to a car."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space
from mate_like.envs.racetrack.metadata import DiscreteMetadata, load_metadata
from mate_like.stack.action_wrapper import ActionWrapper
from mate_like.stack.layer import Env
from mate_like.stack.turn import Turn


class RacerActions(ActionWrapper):
    """Turns a model's actions into steering in degrees and speed in metres a second.

    Every race has it built in, and policies carry it from there.

    Args:
        env: The environment to wrap.
        metadata: The content of a `model_metadata.json`.
    """

    GAME, TEAM = "racetrack", "racer"
    reads, pure, checked = None, True, True
    reads_info = False

    def __init__(self, env: Env, metadata: dict[str, Any]) -> None:
        super().__init__(env)
        model = load_metadata(metadata)
        self.commands = model.commands
        self.is_discrete = isinstance(model, DiscreteMetadata)
        self.in_own_units = model.training_algorithm == "sac"
        # As memory they have whole rows, and NumPy is slow to broadcast over a short last axis.
        self.memory = {"low": self.commands[0], "high": self.commands[-1]}

    def space(self, space: Space) -> Space:
        if self.is_discrete:
            return spaces.Discrete(len(self.commands))
        if self.in_own_units:
            return spaces.Box(*self.commands.astype(np.float32))
        return spaces.Box(-1.0, 1.0, (2,), np.float32)

    def action(self, turn: Turn, actions: Array) -> Array:
        if self.is_discrete:
            return self.commands.take(actions, axis=0)
        low, high = turn.memory["low"], turn.memory["high"]
        commands = actions if self.in_own_units else (low + high + actions * (high - low)) / 2
        return np.asarray(np.minimum(np.maximum(commands, low), high))
