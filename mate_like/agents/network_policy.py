"""A network as a policy."""

import copy
from typing import Self

import numpy as np

from mate_like.agents.hooks import Lineup, Place
from mate_like.agents.networks.base import Network
from mate_like.agents.policy import Policy
from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Tree, idle_action, joint_space, map_tree, put, take
from mate_like.core.errors import ConfigError
from mate_like.kernels.randomness import derive
from mate_like.stack.turn import Turn


class NetworkPolicy(Policy):
    """One forward pass for all agents whose turn it is. A `joint` one has a row per team."""

    name_in_errors = "policy"

    def __init__(self, network: Network, joint: bool, deterministic: bool) -> None:
        self.network, self.joint, self.deterministic = network, joint, deterministic

    def seated(self, place: Place) -> Self:
        team, twin = place.team, copy.copy(self)
        seen = team.observation_space, team.action_space
        observations, twin.space = (joint_space(s, team.size) if self.joint else s for s in seen)
        self.network.check(observations, twin.space)
        if self.network.uses_masks and not team.masked:
            raise ConfigError("This model needs action masks, and its wrappers give none.")
        twin.checked = not self.joint
        twin.memory, twin.reads_info = self.network.memory, self.network.uses_masks
        twin.keys, twin.threads = np.zeros((place.num_worlds, team.size), np.uint64), place.threads
        return twin

    space: Tree
    keys: Array  # of each agent's latest sample
    threads: int | None

    def line_up(self, lineup: Lineup) -> None:
        agents = np.arange(self.keys.shape[1], dtype=np.uint64)
        self.keys[lineup.worlds] = lineup.seeds[:, None] + agents

    def inputs(self, turn: Turn) -> Tree:
        """What the network is given."""
        return turn.observations

    def act(self, turn: Turn) -> Tree:
        shape, idle = (len(turn.worlds), turn.team.size), None if self.joint else turn.idle
        keys = None
        if not (self.deterministic if turn.deterministic is None else turn.deterministic):
            before = self.keys[turn.worlds]
            keys = derive(before.ravel(), "next").reshape(shape)
            self.keys[turn.worlds] = keys if idle is None else np.where(idle, before, keys)

        def rows(values: Array) -> Array:
            return values.reshape(-1, *values.shape[2:]) if idle is None else values[~idle]

        masks = turn.info["action_mask"] if self.network.uses_masks else None
        if self.joint:
            observations, memory = turn.observations, take(turn.memory, (slice(None), 0))
            keys = None if keys is None else keys[:, 0].copy()
            masks = None if masks is None else masks.reshape(len(masks), -1)
            return self.network(observations, self.space, keys, self.threads, memory, masks)
        observations, memory = map_tree(rows, self.inputs(turn)), map_tree(rows, turn.memory)
        keys, masks = (None if each is None else rows(each) for each in (keys, masks))
        chosen = self.network(observations, self.space, keys, self.threads, memory, masks)
        given = (shape[0] * shape[1] if idle is None else int(np.count_nonzero(~idle)),)
        reader = ActionReader(
            f"{turn.team.name} policy", self.space, given, shape if idle is None else given
        )
        if idle is None:
            return reader.read(chosen)
        actions = idle_action(self.space, *shape)
        put(actions, ~idle, reader.read(chosen))
        put(turn.memory, ~idle, memory)
        return actions
