"""A scripted team in a seat: what it last saw, whose turn it is, and the crew that plays it."""

import numpy as np

from mate_like.agents.crew import Crew
from mate_like.agents.hooks import Place, PolicyHooks
from mate_like.agents.split import Split
from mate_like.core.arrays import Array, Tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.stack.latest import Latest
from mate_like.stack.layer import Layer
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView


class Bench:
    """`env` is the layer below the seat: what it shows and its channel are all that agents get."""

    def __init__(self, policy: PolicyHooks, env: Layer, team: TeamView) -> None:
        core, game = env.core, env.view.game
        self.team, self.activity, self.endless = team, core.activity, game.endless
        own = game.teams[team.index]
        where = own.name, core.num_worlds, core.simulator.threads, env.post, core.mailbox
        self.place = Place(game, team, *where, env, env.view.has_channel)
        self.has_turns = own.individual_ends or own.takes_turns
        self.info_names = frozenset([*game.info, *own.info])  # and none that a wrapper adds
        self.latest = Latest(team, core.num_worlds, shared=False)
        self.turn = Turn(self.latest.frame, team, np.arange(core.num_worlds))
        shape = core.num_worlds, team.size
        self.present, self.acting = np.ones((2, *shape), bool)
        self.ended, self.starting = np.zeros((2, *shape), bool)
        self.all_present = True
        self.seen: Tree = None  # the observations that it took out of the latest frame
        self._take_on(Crew(policy, self.place))

    def _take_on(self, crew: Crew) -> None:
        self.crew, policy = crew, crew.policy
        self.wanted: Wanted = frozenset(f"{self.team.name}.{name}" for name in policy.sources())
        self.latest.ask_for(policy.sources(), self.info_names if policy.reads_info else frozenset())
        self.finishes, self.follows_turns = policy.finishes(), policy.follows_turns
        self.minds_ends = self.finishes or (self.has_turns and self.follows_turns)

    def hand_over(self, new: Crew, at_once: bool) -> None:
        """`new` plays every new episode. Unless `at_once`, those under way go on as they are."""
        self._take_on(new if at_once else Crew(Split.handing_over(self.crew, new), self.place))

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        """Start new episodes. `present` marks, in each of these worlds, the agents to play."""
        self.latest.update_some(frame, worlds)
        self.present[worlds] = present
        self.all_present &= bool(present.all())
        self.ended[worlds] = self.starting[worlds] = False
        if self.has_turns:
            self._note_turns(worlds, frame)
        self.crew.line_up(worlds, present, keys)
        turn = Turn(self.latest.frame, self.team, worlds, worlds)
        turn.idle = None if self.all_present else ~present
        self.crew.start(turn)
        part = frame.teams[self.team.index]
        self.seen, part.observation = part.observation, None

    def watch(self, frame: Frame) -> None:
        """Take in a step of all worlds. The team's observations go no further."""
        paused, part = self.activity.paused, frame.teams[self.team.index]
        self.latest.update(frame, paused)
        self.seen, part.observation = part.observation, None
        if not self.minds_ends:
            return
        before = self.ended.copy()
        if self.has_turns:
            self._note_turns(slice(None), frame)
            if (starting := part.starting) is not None:
                self.starting[:] = starting & self.acting
        self.ended |= frame.over[:, None]
        ending = self.ended & self.present & (True if self.endless else ~before)
        if paused is not None:
            ending[paused] = False
        if self.finishes and np.count_nonzero(ending):
            self.crew.finish(self._turn_of(ending))

    def _note_turns(self, worlds: Array | slice, frame: Frame) -> None:
        acting = frame.teams[self.team.index].acting
        self.ended[worlds] = np.logical_or(*frame.ends(self.team.index, self.team.size))
        self.acting[worlds] = ~self.ended[worlds] & (True if acting is None else acting)

    def _turn_of(self, agents: Array) -> Turn:
        turn = Turn(self.latest.frame, self.team, self.turn.worlds)
        turn.idle = ~agents
        return turn

    def act(self, deterministic: bool | None) -> Tree:
        """Actions in the game's own units, `(worlds, agents, ...)`. Absent agents' are unused."""
        turn = self.turn
        turn.resting, turn.deterministic = self.activity.resting, deterministic
        if not self.follows_turns:
            turn.idle = None
        elif self.has_turns:
            newcomers = self.starting & self.present & ~turn.resting[:, None]
            if np.count_nonzero(newcomers):
                self.crew.start(self._turn_of(newcomers))
            turn.idle = ~(self.acting & self.present)
        else:
            turn.idle = None if self.all_present else ~self.present
        return self.crew.step(turn)
