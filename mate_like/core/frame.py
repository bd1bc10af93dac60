"""What a simulator answers to a reset or a step. Every array has a leading world axis."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mate_like.core.arrays import Array, Tree, per_agent, put, take
from mate_like.core.message import Message


@dataclass(slots=True)
class TeamFrame:
    """One team's part of a `Frame`.

    Attributes:
        observation: `(worlds, agents, ...)`, or None if it was not wanted.
        reward: `(worlds, agents)`, or `(worlds,)` if the team shares it.
        info: The arrays that `TeamSpec.info` declares.
        terminated, truncated: `(worlds, agents)`; None if agents end with their world.
        acting: Who must act on the next step; None for everyone.
        starting: In an endless game, whose observation begins an episode.
    """

    observation: Tree
    reward: Array
    info: dict[str, Array] = field(default_factory=dict)
    terminated: Array | None = None
    truncated: Array | None = None
    acting: Array | None = None
    starting: Array | None = None


@dataclass(slots=True)
class Frame:
    """The answer to a reset or a step. Whoever receives it owns it, and may write into its arrays.

    Attributes:
        teams: Each team's part, in the order of `GameSpec.teams`.
        terminated, truncated: `(worlds,)` flags.
        info: The metrics that `GameSpec.info` declares.
        fields: Those of `GameSpec.fields` that were wanted.
        over: Terminated or truncated. A simulator may leave it out.
        keys: After a reset, each world's episode key.
        steps: How many of the game's steps it stands for, in each world.
        seat: In a single seat, the index of the user's agent.
        messages: Those sent before this step.
        extras: What other people's wrappers added to `info`.
    """

    teams: list[TeamFrame]
    terminated: Array
    truncated: Array
    info: dict[str, Array] = field(default_factory=dict)
    fields: dict[str, Array] = field(default_factory=dict)
    over: Array = None  # type: ignore[assignment]

    # The layers above the simulator fill in the rest.
    keys: Array = None  # type: ignore[assignment]
    steps: int | Array = 1
    seat: Array | None = None
    messages: list[Message] | None = None
    extras: dict[str, Any] | None = None

    def ends(self, team: int, size: int) -> tuple[Array, Array]:
        """Each agent's terminated and truncated flags."""
        part = self.teams[team]
        if part.terminated is None or part.truncated is None:
            return per_agent(self.terminated, size), per_agent(self.truncated, size)
        return part.terminated, part.truncated

    def own_rows(self, values: Array) -> Array:
        """Of a team's `(worlds, agents, ...)`, the rows that the user has observations for."""
        return values if self.seat is None else values[np.arange(len(values)), self.seat][:, None]

    def take(self, worlds: Array) -> "Frame":
        """A copy of some worlds' rows, without the optional fields."""

        def rows(tree: Tree) -> Tree:
            return None if tree is None else take(tree, worlds)

        teams = [
            TeamFrame(*(rows(getattr(part, name)) for name in TeamFrame.__slots__))
            for part in self.teams
        ]
        flags = rows(self.terminated), rows(self.truncated)
        return Frame(teams, *flags, rows(self.info), {}, rows(self.over), seat=rows(self.seat))

    def begin(self, worlds: Array, first: "Frame") -> None:
        """Show the `first` frame of these worlds' new episodes, keeping rewards and flags."""
        for part, new in zip(self.teams, first.teams, strict=True):
            if part.observation is not None:
                put(part.observation, worlds, new.observation)
            for flags, rows in [(part.acting, new.acting), (part.starting, new.starting)]:
                if flags is not None:
                    flags[worlds] = rows
            part.info = _with_rows(part.info, worlds, new.info)
        self.info = _with_rows(self.info, worlds, first.info)
        if self.seat is not None:
            self.seat[worlds] = first.seat

    def overwrite(self, worlds: Array, rows: "Frame") -> None:
        """Replace these worlds' observations, info, rewards and flags."""
        self.begin(worlds, rows)
        for part, new in zip(self.teams, rows.teams, strict=True):
            for name in ("reward", "terminated", "truncated"):
                if getattr(part, name) is not None:
                    getattr(part, name)[worlds] = getattr(new, name)

    def clear_outcome(self, worlds: Array) -> None:
        """Make it as if these worlds had just been reset: no reward, and nothing ended."""
        self.over = self.terminated | self.truncated
        arrays: list[Array | None] = [self.over, self.terminated, self.truncated]
        for part in self.teams:
            arrays += [part.reward, part.terminated, part.truncated]
        for array in arrays:
            if array is not None:
                array[worlds] = 0


def _with_rows(info: dict[str, Array], worlds: Array, rows: dict[str, Array]) -> dict[str, Array]:
    # An entry may be the same array as a reward, which must keep its values.
    merged = {name: values.copy() if values.ndim < 3 else values for name, values in info.items()}
    for name, values in rows.items():
        merged[name][worlds] = values
    return merged
