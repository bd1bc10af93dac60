"""The methods through which a team is played, and the place where it plays."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from mate_like.core.arrays import Array, Tree
from mate_like.core.classes import overrides
from mate_like.core.spec import GameSpec
from mate_like.stack.layer import Layer
from mate_like.stack.mail import Mail, Mailbox
from mate_like.stack.turn import Batched, Turn
from mate_like.stack.view import TeamView


@dataclass(frozen=True)
class Place:
    """Where a policy plays: in a seat, or as one agent that is called by hand."""

    game: GameSpec | None  # None if a lone agent has not been told
    team: TeamView  # with the spaces that the policy sees and acts in
    team_name: str  # as the game's messages have it
    num_worlds: int
    threads: int | None
    post: Callable[[Mail], None]
    mailbox: Mailbox
    env: Layer | None = None  # the layer below the seat
    has_channel: bool = True  # messages must be posted, and cannot be handed over directly
    shown: TeamView | None = None  # as the user would play it, if that has other actions


@dataclass(frozen=True)
class Lineup:
    """Who plays in the episodes that begin, and what their randomness follows from."""

    worlds: Array
    present: Array  # (worlds, agents)
    keys: Array  # by world: the team's own part of the episode's key
    seeds: Array  # `keys` combined with the policy's own seed; agent i gets that plus i


class PolicyHooks(Batched):
    """The methods of `Policy`, which is the class to derive from."""

    TEAM: str | None = None
    given_seed: int | None = None
    follows_turns = True  # False: it plays every agent that is present, finished or not

    def prepare(self, team: TeamView) -> None:
        """Optional: called on a copy of the policy for each seat. It may set `self.memory`."""

    def reply(self, turn: Turn) -> Tree:
        """Optional: a second round, like `speak`. It hears the first, and `act` hears this."""

    def act(self, turn: Turn) -> Tree:
        """Return the team's `(worlds, agents, ...)` actions."""
        raise NotImplementedError(f"{type(self).__name__} must define act(self, turn).")

    def finish(self, turn: Turn) -> None:
        """Optional: the episodes of the agents that are not in `turn.idle` have just ended."""

    # For policies that are made of others, or that talk inside a kernel.

    def seated(self, place: Place) -> Self:
        """The object that plays at `place`."""
        if not overrides(self, "prepare", PolicyHooks):
            return self
        twin = copy.copy(self)
        twin.prepare(place.team)
        return twin

    def line_up(self, lineup: Lineup) -> None:
        """Called before `begin`, when worlds start new episodes."""

    def sources(self) -> frozenset[str]:
        """All that it `reads`."""
        return frozenset() if self.reads is None else frozenset([self.reads])

    def talks(self) -> bool:
        """Whether it ever speaks or replies."""
        return overrides(self, "speak", Batched) or overrides(self, "reply", PolicyHooks)

    def needs_rounds(self) -> bool:
        """Whether `speak` and `reply` must be called before the next `act`."""
        return True

    def finishes(self) -> bool:
        """Whether it wants to hear of the ends of episodes."""
        return overrides(self, "finish", PolicyHooks)
