"""One decision for several steps."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.checks import whole_number
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.stack.layer import Env, Layer
from mate_like.stack.totals import add_up, average, weigh
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper


class FrameSkip(Wrapper):
    """Repeats the action, while scripted agents keep deciding, and stops at the episode's end.

    Rewards add up. Entries of `info` are summed, averaged or the last, as the game declares.
    Messages that arrive in between are all in `info`, and wait for `receive_messages`.

    Args:
        env: The environment to wrap.
        frame_skip: How many of its steps make one.
    """

    is_carried = True

    def __init__(self, env: Env, frame_skip: int = 1) -> None:
        self.frame_skip = whole_number("frame_skip", frame_skip, 1)
        super().__init__(env)

    def build(self, view: View) -> View:
        for team in view.teams if self.frame_skip > 1 else ():
            view = view.with_team(team, recipe=(*team.recipe, self))
        return view.skipping(self.frame_skip, self)

    def advance(self, actions: list[Tree]) -> Frame:
        return repeat(self, self.inner.advance, actions, self.frame_skip)


def repeat(
    layer: Layer, advance: Callable[[list[Tree]], Frame], actions: list[Tree], times: int
) -> Frame:
    """Call `advance` up to `times` times, and show the steps as one of `layer`."""
    view, mailbox = layer.view, layer.core.mailbox
    frame = weigh(advance(list(actions)), view)
    early: list[tuple[Array, Frame]] = []  # worlds that ended before others, as they were then
    ended, steps = np.zeros_like(frame.over), frame.steps
    unread: defaultdict[tuple[int, str, int], list[Message]] = defaultdict(list)
    for _ in range(times - 1):
        over = np.count_nonzero(frame.over)
        if over == len(ended):
            break
        if over > np.count_nonzero(ended):
            worlds, ended = (frame.over & ~ended).nonzero()[0], frame.over
            their_steps = np.full(len(ended), steps)[worlds]
            early.append((worlds, average(frame.take(worlds), their_steps, view)))
        for address in [each for each in mailbox.unread if _is_played(layer, *each)]:
            unread[address] += mailbox.unread.pop(address)  # the next step would clear them
        messages = frame.messages
        frame = add_up(frame, weigh(advance(list(actions)), view), view)
        if messages:
            frame.messages = messages + (frame.messages or [])
        steps = steps + frame.steps
    for address, messages in unread.items():
        mailbox.unread[address][:0] = messages
    frame = average(frame, steps, view)
    for worlds, last in early:
        frame.overwrite(worlds, last)
        frame.steps = np.full(len(ended), frame.steps)
        frame.steps[worlds] = last.steps
    return frame


def _is_played(layer: Layer, world: int, team: str, index: int) -> bool:
    if all(team != played.name for played in layer.view.teams):
        return False
    return layer.view.seat != "agent" or index == layer.seated(world)
