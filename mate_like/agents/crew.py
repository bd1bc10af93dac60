"""A policy at its place, with the memory, random streams and radio that are kept for it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mate_like.agents.hooks import Lineup, Place, PolicyHooks
from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Tree, as_array, idle_action, leaves_of, map_tree, put
from mate_like.core.classes import overrides
from mate_like.kernels.randomness import derive
from mate_like.stack.radio import Radio
from mate_like.stack.turn import Store, Turn

Result = TypeVar("Result")


class Crew:
    """Calls a policy with the rows that move, and checks what it returns.

    Its own methods take a turn for any worlds, in which some may rest and some agents be idle.
    """

    def __init__(self, policy: PolicyHooks, place: Place) -> None:
        self.shown = team = place.shown or place.team
        if team.decoders and place.game is not None:  # those are for the user's actions
            own = place.game.teams[team.index].action_space
            team = replace(team, action_space=own, decoders=())
        self.team, self.policy = team, policy.seated(replace(place, team=team, shown=self.shown))
        policy = self.policy
        where = place.post, place.mailbox, team, place.team_name, place.num_worlds
        self.radio = Radio(*where, place.threads, policy.message_parts)
        self.store = Store(policy.memory, self.radio, team.size, place.threads)
        self.talks, self.replies = policy.talks(), overrides(policy, "reply", PolicyHooks)
        self.reads, self.memory = policy.reads, self.store.memory
        self.field = "" if self.reads in (None, "observation") else f"{team.name}.{self.reads}"
        self.protects = not policy.whole_batch
        self.is_direct = policy.whole_batch and policy.checked  # no rows to gather or to check
        self.readers: dict[tuple[bool, int], ActionReader] = {}
        self.name = getattr(policy, "name_in_errors", type(policy).__name__)

    def line_up(
        self, worlds: Array, present: Array, keys: Array, seeds: Array | None = None
    ) -> None:
        """New episodes begin in these worlds. `start` must follow."""
        if seeds is None:
            seeds = derive(keys, "agents", self.policy.given_seed)
        self.store.seed(worlds, seeds[:, None] + np.arange(self.team.size, dtype=np.uint64))
        self.radio.begin(worlds, present)
        self.policy.line_up(Lineup(worlds, present, keys, seeds))

    def start(self, turn: Turn) -> None:
        """Begin the episodes of the agents that are not idle."""
        own = self._read(turn.select(turn.moving_rows()))
        if len(own.worlds):
            self.store.start(self.policy.begin, own, self.protects)

    def step(self, turn: Turn) -> Tree:
        """Both rounds of messages, and the actions."""
        if self.talks and self.policy.needs_rounds():
            self.speak(turn)
            self.reply(turn)
        elif self.is_direct:
            turn.team, turn.store, turn.memory, turn.mail = self.team, self.store, self.memory, ()
            field = self.field
            turn.observations = turn.frame.fields[field] if field else turn.read(self.reads)
            return self.policy.act(turn)
        return self.act(turn)

    def speak(self, turn: Turn) -> None:
        if self.talks and len((own := self._moving(turn)).worlds):
            own.say(self._call(self.policy.speak, own), is_response=False)

    def reply(self, turn: Turn) -> None:
        if self.talks and self.replies and len((own := self._moving(turn)).worlds):
            own.listen(is_response=False)
            own.say(self._call(self.policy.reply, own), is_response=True)

    def act(self, turn: Turn) -> Tree:
        """Checked actions for all rows of `turn`. Those of idle agents mean nothing."""
        rows = turn.moving_rows() if self.protects else None
        if rows is not None and not len(rows):
            return idle_action(self.team.action_space, len(turn.worlds), self.team.size)
        own = self._read(turn.select(rows) if self.protects else turn)
        if self.talks:
            own.listen(self.replies)
        actions = self._call(self.policy.act, own)
        if self.policy.checked and rows is None:
            return actions
        return self._checked(as_array(actions), rows, len(turn.worlds))

    def finish(self, turn: Turn) -> None:
        """End the episodes of the agents that are not idle."""
        own = self._read(turn.select(turn.moving_rows()))
        if len(own.worlds):
            self._call(self.policy.finish, own)

    def _moving(self, turn: Turn) -> Turn:
        own = self._read(turn.select(turn.moving_rows()) if self.protects else turn)
        own.mail = ()
        return own

    def _read(self, turn: Turn) -> Turn:
        turn.team, turn.store = self.team, self.store
        turn.observations = turn.read(self.reads)
        return turn

    def _call(self, method: Callable[[Turn], Result], turn: Turn) -> Result:
        try:
            return self.store.call(method, turn, self.protects)
        except Exception as error:
            if not hasattr(error, "__notes__"):
                error.add_note(f"Raised by {self.name}, playing the {self.team.name} team.")
            raise

    def _checked(self, actions: Tree, rows: Array | None, worlds: int) -> Tree:
        """Agents act in the game's own units, or in the discrete ones of a wrapper below."""
        team, shown = self.team, self.shown
        if team.action_space is None:  # a lone agent has not been told
            return map_tree(np.asarray, actions)
        if (
            shown.decoders
            and shown.action_space.shape == ()
            and np.ndim(leaves_of(actions)[0]) == 2
        ):
            team = shown
        key = team is shown, worlds if rows is None else len(rows)
        if key not in self.readers:
            shape, who = (key[1], team.size), f"{self.name} {team.name}"
            self.readers = {key: ActionReader(who, team.action_space, shape, shape)}
        actions = self.readers[key].read(actions)
        if rows is not None:
            chosen, actions = actions, idle_action(team.action_space, worlds, team.size)
            put(actions, rows, chosen)
        return team.decode(actions)
