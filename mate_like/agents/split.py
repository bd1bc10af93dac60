"""Several policies, each of which plays some of the worlds."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from mate_like.agents.crew import Crew
from mate_like.agents.hooks import Lineup, Place, PolicyHooks
from mate_like.agents.policy import Policy
from mate_like.core.arrays import Array, Tree, idle_action, put, take
from mate_like.stack.turn import Turn


class Split(Policy):
    """`choose` picks a policy from each new episode's seed. Without it, the last one plays."""

    reads, whole_batch, checked = None, True, True

    def __init__(
        self,
        policies: Sequence[PolicyHooks],
        choose: Callable[[Array], Array] | None = None,
        seed: int | None = None,
    ) -> None:
        self.policies, self.choose, self.given_seed = policies, choose, seed
        self.crews: list[Crew] = []

    @classmethod
    def handing_over(cls, old: Crew, new: Crew) -> Self:
        """`new` plays every new episode, while `old` finishes those under way."""
        split, before = cls(()), old.policy
        if isinstance(before, Split) and before.choose is None:
            kept, choices = np.unique(before.choices, return_inverse=True)
            split._take_on([*(before.crews[index] for index in kept), new], choices)
        else:
            split._take_on([old, new], np.zeros(old.store.num_worlds, np.intp))
        return split

    def seated(self, place: Place) -> Self:
        if self.crews:
            return self
        twin, crews = copy.copy(self), [Crew(policy, place) for policy in self.policies]
        twin._take_on(crews, np.zeros(place.num_worlds, np.intp))
        return twin

    def _take_on(self, crews: list[Crew], choices: Array) -> None:
        self.crews, self.choices = crews, choices
        self.reads_info = any(crew.policy.reads_info for crew in crews)
        self.follows_turns = any(crew.policy.follows_turns for crew in crews)
        self._share_out()

    def _share_out(self) -> None:
        shares = [(crew, self.choices == index) for index, crew in enumerate(self.crews)]
        self.playing = [(crew, own) for crew, own in shares if own.any()]

    def sources(self) -> frozenset[str]:
        return frozenset().union(*(crew.policy.sources() for crew in self.crews))

    def talks(self) -> bool:
        return False  # each crew has its own rounds, within `act`

    def finishes(self) -> bool:
        return any(crew.policy.finishes() for crew in self.crews)

    def line_up(self, lineup: Lineup) -> None:
        if self.choose is None:
            keys, choices = lineup.keys, np.full(len(lineup.worlds), len(self.crews) - 1)
        else:
            keys, choices = lineup.seeds, self.choose(lineup.seeds)
        self.choices[lineup.worlds] = choices
        for index, crew in enumerate(self.crews):
            crew.line_up(lineup.worlds, lineup.present & (choices == index)[:, None], keys)
        self._share_out()

    def _part(self, turn: Turn, own: Array) -> Turn:
        """The turn, with the worlds of the other crews at rest."""
        part, others = turn.select(None), ~own[turn.worlds]
        part.resting = others if turn.resting is None else turn.resting | others
        return part

    def begin(self, turn: Turn) -> None:
        for crew, own in self.playing:
            crew.start(self._part(turn, own))

    def act(self, turn: Turn) -> Tree:
        if len(self.playing) == 1:
            return self.playing[0][0].step(turn)
        actions = idle_action(turn.team.action_space, len(turn.worlds), turn.team.size)
        for crew, own in self.playing:
            put(actions, own, take(crew.step(self._part(turn, own)), own))
        return actions

    def finish(self, turn: Turn) -> None:
        for crew, own in self.playing:
            if crew.policy.finishes():
                crew.finish(self._part(turn, own))
