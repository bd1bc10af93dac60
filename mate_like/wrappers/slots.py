"""A channel that teammates share."""

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.checks import whole_number
from mate_like.core.frame import Frame
from mate_like.kernels.jit import kernel
from mate_like.kernels.randomness import advanced, derive, fraction, mix
from mate_like.stack.layer import Env, Restart
from mate_like.stack.mail import Mail
from mate_like.stack.view import View
from mate_like.wrappers.channels import ChannelWrapper

_SILENT = -1


@kernel
def _collide(
    worlds: Array, senders: Array, streams: Array, slots: int, chosen: Array, kept: Array
) -> None:
    """`chosen` has the slot of each agent that has spoken in this round."""
    for row, world in enumerate(worlds):
        if kept[row] and chosen[world, senders[row]] == _SILENT:
            streams[world] = advanced(streams[world])
            chosen[world, senders[row]] = int(fraction(mix(streams[world])) * slots)
    for row, world in enumerate(worlds):
        sharing = 0
        for slot in chosen[world]:
            sharing += slot == chosen[world, senders[row]]
        kept[row] &= sharing == 1


class SlottedChannel(ChannelWrapper):
    """In each round, each sender takes a random slot. Those who share one lose all their messages.

    Of messages that you send in separate calls, the earlier ones have arrived already.

    Args:
        env: The environment to wrap.
        slots: How many each team has in a round.
    """

    def __init__(self, env: Env, slots: int = 2) -> None:
        self.slots = whole_number("slots", slots, 1, 2**30)
        super().__init__(env)

    def build(self, view: View) -> View:
        worlds, teams = self.core.num_worlds, view.game.teams
        self.streams = np.zeros((len(teams), worlds), np.uint64)
        self.chosen = [np.full((2, worlds, team.size), _SILENT) for team in teams]  # by round
        return super().build(view)

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for team, chosen in enumerate(self.chosen):
            self.streams[team, request.worlds] = derive(frame.keys, "slots", team)
            chosen[:, request.worlds] = _SILENT
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        paused = self.core.activity.paused
        for chosen in self.chosen:
            chosen[:, slice(None) if paused is None else ~paused] = _SILENT
        return self.inner.advance(actions)

    def drop(self, mail: Mail) -> None:
        chosen = self.chosen[mail.team][int(mail.is_response)]
        _collide(mail.worlds, mail.senders, self.streams[mail.team], self.slots, chosen, mail.kept)
