"""Records what one scripted agent sees and does, as an ML-Agents demonstration."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Tree, map_tree, take
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.options import AgentLike
from mate_like.stack.layer import Env, Restart
from mate_like.stack.wrapper import Wrapper
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.actions import ActionLayout
from mate_like.unity.demos import write_demo
from mate_like.unity.protocol import CAPABILITIES
from mate_like.unity.records import TeamWriter
from mate_like.wrappers.seats import Spectator


class _Recorder(Wrapper):
    """Sits under the seat, where it sees a team's observations and its scripted actions."""

    def __init__(self, env: Env, team: str | None) -> None:
        super().__init__(env)
        view, first = self.view, next(each.name for each in self.view.teams if each.size)
        self.own = self.played(view, team or first)
        self.writer = TeamWriter(view, self.own, CAPABILITIES, channels_first=True, groups=False)
        self.own_space = view.game.teams[self.own.index].action_space
        self.layout = ActionLayout.of_space(self.own_space)
        self.chosen = np.arange(self.own.size)[None] == 0

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted | {f"{self.own.name}.observation"})

    def restart(self, request: Restart) -> Frame:
        return self._note(self.inner.restart(request))

    def advance(self, actions: list[Tree]) -> Frame:
        action = map_tree(_in_unit_box, self.own_space, take(actions[self.own.index], np.s_[0, :1]))
        (continuous,), (discrete,) = self.layout.split(action, 1)
        self.answer = pb.Action(continuous=continuous, discrete=discrete)
        return self._note(self.inner.advance(actions))

    def _note(self, frame: Frame) -> Frame:
        (self.latest,) = self.writer.records(frame, np.arange(1), self.chosen)
        return frame


def _in_unit_box(space: Any, action: Any) -> Any:
    if not isinstance(space, spaces.Box):
        return action - space.start
    return np.clip((2 * action - space.high - space.low) / (space.high - space.low), -1, 1)


def record_demo(
    path: str | os.PathLike[str],
    env: Env,
    agents: Mapping[str, AgentLike],
    team: str | None,
    seeds: Iterable[int],
) -> None:
    """The first agent of `team`, with actions in ±1 as `unity-player` takes them."""
    recorder = _Recorder(env, team)
    seat, layout = Spectator(recorder, agents), recorder.layout
    idle = pb.Action(continuous=[0] * layout.continuous, discrete=[0] * len(layout.branches))

    def steps() -> Iterator[pb.DemoStep]:
        for seed in seeds:
            frame = seat.begin_episodes(seat.core.request(seed, None))
            while not (record := recorder.latest).done:
                frame = seat.advance([None] * len(frame.teams))
                yield pb.DemoStep(record=record, action=recorder.answer)
            yield pb.DemoStep(record=record, action=idle)

    write_demo(path, layout.behavior(recorder.writer.name, is_training=False), steps())
