"""What a simulator says about its game before any world exists."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from mate_like.core.arrays import Array, Space
from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError
from mate_like.core.frozen import frozen

Summary: TypeAlias = Literal["last", "sum", "mean"]


@dataclass(frozen=True)
class Field:
    """An array that a frame can carry.

    Attributes:
        shape: Without the leading world axis.
        dtype: NumPy's name for its type.
        summary: How the values of several steps become one.
        of_step: It tells what happened in a step, so a later read can differ.
    """

    shape: tuple[int, ...] = ()
    dtype: str = "float64"
    summary: Summary = "last"
    of_step: bool = False


@dataclass(frozen=True)
class TeamSpec:
    """A team of like agents.

    Attributes:
        name, size: What it is called, and its number of agents.
        observation_space, action_space: Those of one agent.
        shared_reward: There is one reward for the team, not one per agent.
        individual_ends: Agents can end before their world does.
        takes_turns: Not every agent acts on every step.
        info: The arrays in its part of every frame. One of shape `()` is the whole team's.
    """

    name: str
    size: int
    observation_space: Space
    action_space: Space
    shared_reward: bool = False
    individual_ends: bool = False
    takes_turns: bool = False
    info: Mapping[str, Field] = field(default_factory=dict)


@dataclass(frozen=True)
class Parameter:
    """A number that each world can set anew for each episode.

    Attributes:
        default: Its value unless it is set.
        low, high: The least and the most that it may be.
        optional: A client or a server of the same game may lack it.
    """

    default: float
    low: float
    high: float
    optional: bool = False


@dataclass(frozen=True)
class GameSpec:
    """What a game is like, in one scenario.

    Attributes:
        name: What the game is called.
        teams: In the order of actions and frames.
        config: The scenario, as JSON data.
        info: The metrics in every frame.
        fields: Arrays that are computed only when wanted.
        parameters: What can be set for each episode.
        state_space: That of the field "state".
        shuffles_agents: A single seat is a random member of its team.
        render_fps: 0 if the game cannot be drawn.
        endless: It is one world whose agents restart by themselves, and cannot be reseeded.
    """

    name: str
    teams: tuple[TeamSpec, ...]
    config: Mapping[str, Any] = field(default_factory=dict)
    info: Mapping[str, Field] = field(default_factory=dict)
    fields: Mapping[str, Field] = field(default_factory=dict)
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    state_space: Space | None = None
    shuffles_agents: bool = False
    render_fps: int = 0
    endless: bool = False

    def __post_init__(self) -> None:
        for name in ("config", "parameters"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def team_index(self, name: str) -> int:
        names = [team.name for team in self.teams]
        return names.index(one_of("team", name, names))

    def state_shape(self) -> tuple[int, ...]:
        if self.state_space is None or self.state_space.shape is None:
            raise ConfigError(f"The game '{self.name}' cannot start from a state.")
        return self.state_space.shape

    def check_parameters(self, parameters: Mapping[str, Array]) -> None:
        for name, values in parameters.items():
            known = self.parameters[one_of("parameter", name, self.parameters)]
            if not ((values >= known.low) & (values <= known.high)).all():
                raise ConfigError(f"'{name}' must be from {known.low:g} to {known.high:g}.")
