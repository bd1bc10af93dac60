"""Keeps a team's part of the latest frame, for code that is called before the next step."""

import numpy as np

from mate_like.core.arrays import Array, Tree, map_tree, put, take
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.message import Message
from mate_like.stack.view import TeamView


class Latest:
    """`frame` has every world's rows of what is asked for, whatever becomes of the real frames.

    Args:
        team: Whose part to keep.
        num_worlds: The size of the batch.
        shared: Whether others go on to use the observations, so that they must be copied.
    """

    def __init__(self, team: TeamView, num_worlds: int, shared: bool) -> None:
        self.index, self.name, self.shared = team.index, team.name, shared
        self.part = TeamFrame(None, np.zeros(num_worlds))
        nothing = np.zeros(num_worlds, bool)
        self.frame = Frame([self.part] * (team.index + 1), nothing, nothing, over=nothing)
        self.ask_for(frozenset(), frozenset())

    def ask_for(self, reads: frozenset[str], info: frozenset[str] | None) -> None:
        """Keep these of a `Batched.reads`, and these entries of `info`; None keeps them all."""
        self.with_observation = "observation" in reads
        self.fields = [f"{self.name}.{name}" for name in reads if name != "observation"]
        self.info, self.with_info = info, info is None or bool(info)

    def update(self, frame: Frame, paused: Array | None = None) -> None:
        """After a step of all worlds. Paused ones keep their `info`."""
        if self.with_observation:
            observation = frame.teams[self.index].observation
            self.part.observation = map_tree(np.copy, observation) if self.shared else observation
        for name in self.fields:
            self.frame.fields[name] = (
                frame.fields[name].copy() if self.shared else frame.fields[name]
            )
        if self.with_info:
            waiting = [] if paused is None else self._messages(np.flatnonzero(~paused))
            self.frame.messages = waiting + (frame.messages or [])
            for kept, info in self._infos(frame):
                for name, values in info.items():
                    before, kept[name] = kept.get(name), values.copy()
                    if paused is not None and before is not None:
                        kept[name][paused] = before[paused]
            self.frame.seat = None if frame.seat is None else frame.seat.copy()

    def update_some(self, frame: Frame, worlds: Array) -> None:
        """`frame` has the rows of these worlds alone."""
        if self.with_observation:
            rows = frame.teams[self.index].observation
            self.part.observation = self._with_rows(self.part.observation, worlds, rows)
        fields = self.frame.fields
        for name in self.fields:
            fields[name] = self._with_rows(fields.get(name), worlds, frame.fields[name])
        for kept, info in self._infos(frame) if self.with_info else ():
            for name, values in info.items():
                kept[name] = self._with_rows(kept.get(name), worlds, values)
        if frame.seat is not None:
            self.frame.seat = self._with_rows(self.frame.seat, worlds, frame.seat)
        self.frame.messages = self._messages(worlds)

    def _messages(self, except_in: Array) -> list[Message]:
        gone = set(except_in.tolist()) if self.frame.messages else ()
        return [message for message in self.frame.messages or () if message.world not in gone]

    def _infos(self, frame: Frame) -> list[tuple[dict[str, Array], dict[str, Array]]]:
        pairs = [(self.frame.info, frame.info), (self.part.info, frame.teams[self.index].info)]
        if self.info is None:
            return pairs
        return [(kept, {k: v for k, v in info.items() if k in self.info}) for kept, info in pairs]

    def _with_rows(self, whole: Tree, worlds: Array, rows: Tree) -> Tree:
        if whole is None or len(worlds) == len(self.frame.over):
            whole = take(rows, np.zeros(len(self.frame.over), np.intp))
        put(whole, worlds, rows)
        return whole
