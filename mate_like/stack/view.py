"""How the game looks from one layer of a stack of wrappers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from mate_like.core.arrays import Array, Space, Tree, joint_space, per_agent
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.spec import GameSpec, Summary

GAME_FORM = "game"  # of observations that are laid out and scaled as the game makes them


@dataclass(frozen=True)
class TeamView:
    """One team, as a layer shows it. The spaces are those of one agent."""

    index: int
    name: str
    size: int
    observation_space: Space
    action_space: Space
    rows: int  # the agents that the user has rows for: all, or 1 in a single seat
    ends_apart: bool = False  # its agents can finish before their world
    masked: bool = False  # its info has an `action_mask`
    # The wrappers that a policy must carry, innermost first; other people's by their names.
    recipe: tuple[Any, ...] = ()

    form: str = GAME_FORM  # what kind of observations it has
    formed_by: str = ""  # the last wrapper that changed them
    reversible: bool = False  # the game's form can be had from below, with nothing left out
    stacked: int = 1  # how many observations lie side by side in one

    # Turn actions, in order, from `action_space` into what the layer's `advance` takes.
    decoders: tuple[Callable[[Tree], Tree], ...] = ()
    actions_by: str = ""  # the wrapper whose actions `advance` takes in place of the game's

    def own(self, frame: Frame, values: Array) -> Array:
        """The user's `(worlds, rows, ...)` of values that are by agent, or shared by the team."""
        return per_agent(values, self.rows) if values.ndim == 1 else frame.own_rows(values)

    def ends(self, frame: Frame) -> tuple[Array, Array]:
        """Which of the user's rows the game has terminated, and which it has truncated."""
        if self.ends_apart:
            terminated, truncated = frame.ends(self.index, self.size)
        else:  # a wrapper's own flags may switch off again, so they are no ends
            terminated, truncated = frame.terminated, frame.truncated
        return self.own(frame, terminated), self.own(frame, truncated)

    def decode(self, actions: Tree) -> Tree:
        for decode in self.decoders:
            actions = decode(actions)
        return actions


@dataclass(frozen=True)
class View:
    """What a layer shows: the teams that its user plays, and how a step looks."""

    game: GameSpec
    teams: tuple[TeamView, ...]
    seat: Literal["everyone", "team", "agent"] = "everyone"
    individual: bool = False  # rewards and flags come per agent
    has_channel: bool = False  # a wrapper acts on messages
    talker: str = ""  # a wrapper that sends messages, which no channel above it would reach
    summaries: Mapping[str, Summary] = field(default_factory=dict)  # by name in `info`
    period: int = 1  # the game's steps in each of this layer's
    skipped_by: str = ""  # the wrapper that made it more than 1

    @classmethod
    def of(cls, game: GameSpec) -> "View":
        teams = tuple(
            TeamView(
                index,
                str(team.name),
                team.size,
                team.observation_space,
                team.action_space,
                rows=team.size,
                ends_apart=team.individual_ends,
                masked="action_mask" in team.info,
            )
            for index, team in enumerate(game.teams)
        )
        infos = [game.info, *(team.info for team in game.teams)]
        return cls(
            game,
            teams,
            # A world ends with its only such agent, so the world's flags say it all.
            individual=game.endless or sum(team.size for team in teams if team.ends_apart) > 1,
            summaries={name: entry.summary for info in infos for name, entry in info.items()},
        )

    def with_team(self, team: TeamView, **changes: Any) -> "View":
        changed = replace(team, **changes)
        teams = (changed if old.index == team.index else old for old in self.teams)
        return replace(self, teams=tuple(teams))

    def seen_by_user(self, team: TeamView, space: Space) -> Space:
        """One agent's space, as the part of `step` that belongs to `team`."""
        return space if self.seat == "agent" else joint_space(space, team.size)

    def skipping(self, steps: int, wrapper: Any) -> "View":
        """With each step standing for `steps` of the layer below."""
        if steps == 1:
            return self
        if self.game.endless:
            raise ConfigError(
                "FrameSkip cannot skip for agents that decide at their own pace. In Unity, it "
                "takes only a lone agent in make or make_vec; otherwise set the Decision Period."
            )
        return replace(self, period=self.period * steps, skipped_by=wrapper.class_name())

    @property
    def observations(self) -> frozenset[str]:
        return frozenset(f"{team.name}.observation" for team in self.teams)
