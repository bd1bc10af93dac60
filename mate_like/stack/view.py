"""How the game looks from one layer of a stack of wrappers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Literal

from mate_like.core.arrays import Space, Tree, joint_space
from mate_like.core.spec import GameSpec, Summary


class Channel(IntEnum):
    """What messages pass on their way down to the mailbox."""

    OPEN = 0  # nothing, so a built-in team can talk inside its kernel
    ARRAYS = 1  # wrappers that need only senders and recipients
    PYTHON = 2  # a user's function, which needs `Message` objects


@dataclass(frozen=True)
class TeamView:
    index: int
    name: str
    size: int
    observation_space: Space
    action_space: Space
    # Turn a team's actions, in order, from `action_space` into what the layer's `advance` takes.
    decoders: tuple[Callable[[Tree], Tree], ...] = ()
    recipe: tuple[tuple[str, Mapping[str, Any]], ...] = ()  # the wrappers that a policy must carry
    masked: bool = False  # its info has an `action_mask`
    native: bool = True  # whether `advance` takes the game's own actions


@dataclass(frozen=True)
class View:
    game: GameSpec
    teams: tuple[TeamView, ...]  # those that the user plays
    seat: Literal["everyone", "team", "agent"] = "everyone"
    individual: bool = False  # rewards and flags come per agent
    channel: Channel = Channel.OPEN
    summaries: Mapping[str, Summary] = field(default_factory=dict)  # by name in `info`
    period: int = 1  # the game's steps in each of this layer's
    misleads_agents: str = ""  # a wrapper that scripted agents cannot sit on top of
    reshaped_by: str = ""  # a wrapper after which observations are no longer the game's own

    @classmethod
    def of(cls, game: GameSpec) -> "View":
        teams = tuple(
            TeamView(
                index,
                str(team.name),
                team.size,
                team.observation_space,
                team.action_space,
                masked="action_mask" in team.info,
            )
            for index, team in enumerate(game.teams)
        )
        infos = [game.info, *(team.info for team in game.teams)]
        return cls(
            game,
            teams,
            # A world ends with its only such agent, so the world's flags say it all.
            individual=game.endless or sum(t.size for t in game.teams if t.individual_ends) > 1,
            summaries={name: entry.summary for info in infos for name, entry in info.items()},
        )

    def with_team(self, team: TeamView, **changes: Any) -> "View":
        changed = replace(team, **changes)
        teams = tuple(changed if old.index == team.index else old for old in self.teams)
        return replace(self, teams=teams)

    def noting(self, name: str, arguments: Mapping[str, Any], *teams: TeamView) -> "View":
        """With a wrapper added to the recipes of these teams, or of all."""
        view, indices = self, [team.index for team in teams or self.teams]
        for team in self.teams:
            if team.index in indices:
                view = view.with_team(team, recipe=(*team.recipe, (name, arguments)))
        return view

    def seen_by_user(self, team: TeamView, space: Space) -> Space:
        """One agent's space, as the part of `step` that belongs to `team`."""
        return space if self.seat == "agent" else joint_space(space, team.size)

    @property
    def observations(self) -> frozenset[str]:
        return frozenset(f"{team.name}.observation" for team in self.teams)
