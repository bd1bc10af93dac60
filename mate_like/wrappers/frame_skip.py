"""One decision for several steps."""

from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.stack.totals import add_up, average, weigh
from mate_like.stack.view import View
from mate_like.stack.wrapper import Env, Wrapper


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
        period = view.period * self.frame_skip
        return replace(view, misleads_agents=self.class_name(), period=period)

    def substep(self, actions: list[Tree]) -> Frame:
        return self.inner.advance(list(actions))

    def advance(self, actions: list[Tree]) -> Frame:
        frame = weigh(self.substep(actions), self.view)
        early: list[tuple[Array, Frame]] = []  # worlds that ended before others, as they were then
        ended, steps = np.zeros_like(frame.over), frame.steps
        for _ in range(self.frame_skip - 1):
            over = np.count_nonzero(frame.over)
            if over == len(ended):
                break
            if over > np.count_nonzero(ended):
                worlds, ended = (frame.over & ~ended).nonzero()[0], frame.over
                their_steps = np.broadcast_to(steps, len(ended))[worlds]
                early.append((worlds, average(frame.take(worlds), their_steps, self.view)))
            frame = self._add(frame, weigh(self.substep(actions), self.view), ended)
            steps = steps + frame.steps
        frame = average(frame, steps, self.view)
        for worlds, last in early:
            frame.overwrite(worlds, last)
            frame.steps = np.array(np.broadcast_to(frame.steps, len(ended)))
            frame.steps[worlds] = last.steps
        return frame

    def _add(self, total: Frame, frame: Frame, ended: Array) -> Frame:
        if last_words := [message for message in total.messages or () if ended[message.world]]:
            frame.messages = last_words + (frame.messages or [])
        return add_up(total, frame, self.view)
