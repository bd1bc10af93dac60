"""A scene with one agent as an ordinary game, whose world ends with that agent's episode."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Array, Tree, idle_action
from mate_like.core.frame import Frame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.unity.simulator import UnitySimulator


class OneAgentSimulator(Simulator):
    """Unity restarts an agent by itself, so a reset after an end only waits for that."""

    can_pause = True

    def __init__(self, scene: UnitySimulator) -> None:
        self.scene, count = scene, scene.num_worlds
        team = replace(scene.spec.teams[0], individual_ends=False, takes_turns=False)
        self.idle = [idle_action(team.action_space, count, 1)]
        self.ends = np.zeros((2, count), bool)  # terminated and truncated
        self.paused = np.zeros(count, bool)
        # What has come with an episode's first observation. The next step shows it.
        self.early_rewards, self.early_ends = np.zeros((2, count, 1)), np.zeros((2, count), bool)
        super().__init__(replace(scene.spec, teams=(team,), endless=False), count)

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        worlds, going_on = episodes.worlds, np.zeros(self.num_worlds, bool)
        for world in worlds.tolist():
            going_on[world] = self.ends[:, world].any() and not self.scene.builds[world].needs_reset
        if len(rows := np.flatnonzero(~going_on[worlds])):
            self.scene.reset(episodes.select(rows), wanted)
        frame, rewards, ends = self._play(self.idle, going_on, wanted)
        self.early_rewards[:, worlds] = rewards[:, worlds]
        self.early_ends[:, worlds], self.ends[:, worlds] = ends[:, worlds], False
        return self._shown(frame, np.zeros_like(rewards)).take(worlds)

    def pause(self, worlds: Array) -> None:
        self.paused = worlds

    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        moving = ~(self.ends.any(axis=0) | self.paused)
        self.paused = np.zeros_like(moving)
        frame, rewards, ends = self._play(actions, moving & ~self.early_ends.any(axis=0), wanted)
        rewards[:, moving] += self.early_rewards[:, moving]
        self.ends |= ends | (self.early_ends & moving)
        self.early_rewards[:, moving] = 0
        return self._shown(frame, rewards)

    def _play(
        self, actions: Sequence[Tree], moving: Array, wanted: Wanted
    ) -> tuple[Frame, Array, Array]:
        """Step each of these worlds until its agent decides or ends.

        Returns the last frame, the rewards and their group's part, and the ends.
        """
        rewards, ends = np.zeros_like(self.early_rewards), np.zeros_like(self.ends)
        while True:
            self.scene.pause(~moving)
            frame = self.scene.step(actions, wanted)
            (part,) = frame.teams
            rewards += part.reward, part.info["group_reward"]
            ends |= np.array(frame.ends(0, 1))[..., 0]
            moving = moving & ~(part.info["acting"][:, 0] | ends.any(axis=0))
            if not moving.any():
                return frame, rewards, ends

    def _shown(self, frame: Frame, rewards: Array) -> Frame:
        (part,) = frame.teams
        part.reward, part.info["group_reward"] = rewards
        part.terminated = part.truncated = part.acting = part.starting = None
        frame.terminated, frame.truncated = self.ends.copy()
        frame.over = frame.terminated | frame.truncated
        return frame

    def close(self) -> None:
        self.scene.close()
