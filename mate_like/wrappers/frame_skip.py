"""One decision for several steps."""

from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.totals import add_up, average
from mate_like.core.view import View
from mate_like.wrappers.base import Env, Wrapper


class FrameSkip(Wrapper):
    """Repeats the action, while scripted agents keep deciding, and stops at the episode's end.

    Rewards add up. Entries of `info` are summed, averaged or the last, as the game declares.
    """

    def __init__(self, env: Env, frame_skip: int = 1) -> None:
        self.frame_skip = whole_number("frame_skip", frame_skip, 1)
        super().__init__(env, frame_skip=frame_skip)

    def build(self, view: View) -> View:
        if self.frame_skip == 1:
            return view
        if view.game.endless:
            raise ConfigError("FrameSkip cannot skip for agents that decide at their own pace.")
        view = view.noting("FrameSkip", {"frame_skip": self.frame_skip})
        return replace(view, misleads_agents=self.class_name())

    def substep(self, actions: list[Tree]) -> Frame:
        return self.inner.advance(list(actions))

    def advance(self, actions: list[Tree]) -> Frame:
        frame = self.substep(actions)
        early: list[tuple[Array, Frame]] = []  # worlds that ended before others, as they were then
        count, ended = 1, np.zeros_like(frame.over)
        while count < self.frame_skip and (over := np.count_nonzero(frame.over)) < len(ended):
            if over > np.count_nonzero(ended):
                worlds, ended = (frame.over & ~ended).nonzero()[0], frame.over
                early.append((worlds, average(frame.take(worlds), count, self.view)))
            frame, count = self._add(frame, self.substep(actions), ended), count + 1
        frame = average(frame, count, self.view)
        for worlds, last in early:
            frame.overwrite(worlds, last)
        return frame

    def _add(self, total: Frame, frame: Frame, ended: Array) -> Frame:
        if last_words := [message for message in total.messages or () if ended[message.world]]:
            frame.messages = last_words + (frame.messages or [])
        return add_up(total, frame, self.view)
