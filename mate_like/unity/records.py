"""One of our teams as a behavior: its frames as records, and the trainer's answers as actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Tree, leaves_of, map_tree
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.stack.view import TeamView, View
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.actions import ActionLayout
from mate_like.unity.sensors import SensorWriter


class TeamWriter:
    """With `groups`, each world's team is a group, and a reward that it shares is the group's."""

    def __init__(
        self, view: View, team: TeamView, peer: pb.Capabilities, channels_first: bool, groups: bool
    ) -> None:
        self.view, self.team, self.name = view, team, f"{team.name}?team={team.index}"
        self.rows = team.rows
        self.groups = groups and peer.groups and self.rows > 1
        self.actions = ActionLayout.of_space(team.action_space)
        if self.actions.continuous and self.actions.branches and not peer.hybrid_actions:
            raise ConfigError(
                "This trainer is too old for continuous and discrete actions together."
            )
        space = team.observation_space
        names = list(space) if isinstance(space, spaces.Dict) else ["observation"]
        self.sensors = [
            SensorWriter(name, leaf, team.stacked, channels_first, peer)
            for name, leaf in zip(names, leaves_of(space), strict=True)
        ]

    def ends(self, frame: Frame) -> tuple[Array, Array]:
        """Who has ended, and whether by truncation. A wrapper's passing done flag is no end."""
        terminated, truncated = self.team.ends(frame)
        return terminated | truncated | frame.over[:, None], ~terminated

    def records(self, frame: Frame, worlds: Array, chosen: Array) -> list[pb.Record]:
        """Of the `chosen` agents. `worlds` says which worlds the frame's rows are."""
        part, (rows, agents) = frame.teams[self.team.index], chosen.nonzero()
        columns = [
            s.write(leaf[chosen])
            for s, leaf in zip(self.sensors, leaves_of(part.observation), strict=True)
        ]
        done, late = (flags[chosen].tolist() for flags in self.ends(frame))
        rewards = self.team.own(frame, part.reward)[chosen].tolist()
        paid = "group_reward" if self.groups and part.reward.ndim == 1 else "reward"
        teams = self.view.game.teams
        first, everyone = sum(t.size for t in teams[: self.team.index]), sum(t.size for t in teams)
        ids = (worlds[rows] * everyone + first + agents).tolist()
        groups = ((worlds[rows] * len(teams) + self.team.index + 1) * self.groups).tolist()
        masks = part.info.get("action_mask")
        forbidden = (
            [()] * len(ids)
            if masks is None
            else (self.team.own(frame, masks)[chosen] == 0).tolist()
        )
        return [
            pb.Record(
                id=ids[row],
                observations=[column[row] for column in columns],
                done=done[row],
                max_step_reached=done[row] and late[row],
                forbidden=forbidden[row],
                group_id=groups[row],
                **{paid: rewards[row]},
            )
            for row in range(len(ids))
        ]

    def joint_action(
        self, answers: Sequence[pb.Action], places: tuple[Array, Array], worlds: int
    ) -> Tree:
        """`answers` go to these `(worlds, agents)` in order. No answers at all mean zeros."""
        if answers and len(answers) < len(places[0]):
            raise ValueError(
                f"'{self.name}' got {len(answers)} actions for {len(places[0])} agents"
            )
        columns = dict(zip("fi", self.actions.decode(answers[: len(places[0])]), strict=True))

        def leaf(space: Any) -> Array:
            kind, width = "f" if isinstance(space, spaces.Box) else "i", int(np.prod(space.shape))
            values, columns[kind] = columns[kind][:, :width], columns[kind][:, width:]
            joint = np.zeros((worlds, self.rows, *space.shape), space.dtype)
            if answers:
                joint[places] = values.reshape(-1, *space.shape)
            joint += getattr(space, "start", 0)
            return joint[:, 0] if self.view.seat == "agent" else joint

        return map_tree(leaf, self.team.action_space)
