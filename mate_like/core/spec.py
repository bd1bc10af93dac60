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
    """An array that a frame can carry. Its shape leaves out the leading world axis."""

    shape: tuple[int, ...] = ()
    dtype: str = "float64"
    summary: Summary = "last"  # how the values of several steps become one
    of_step: bool = False  # it tells what happened in a step, so a later read can differ


@dataclass(frozen=True)
class TeamSpec:
    """A team of like agents. The spaces are those of one agent."""

    name: str
    size: int
    observation_space: Space
    action_space: Space
    shared_reward: bool = False  # one reward for the team, not one per agent
    individual_ends: bool = False  # agents can end before their world does
    takes_turns: bool = False  # not every agent acts on every step
    info: Mapping[str, Field] = field(default_factory=dict)  # shape () is the whole team's


@dataclass(frozen=True)
class Parameter:
    """A number that each world can set anew for each episode, from `low` to `high`."""

    default: float
    low: float
    high: float


@dataclass(frozen=True)
class GameSpec:
    name: str
    teams: tuple[TeamSpec, ...]
    config: Mapping[str, Any] = field(default_factory=dict)  # the scenario, as JSON data
    info: Mapping[str, Field] = field(default_factory=dict)  # metrics, in every frame
    fields: Mapping[str, Field] = field(default_factory=dict)  # computed only when wanted
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    state_space: Space | None = None  # of the field "state"
    shuffles_agents: bool = False  # a single seat is a random member of its team
    render_fps: int = 0  # 0 if the game cannot be drawn
    endless: bool = False  # one world whose agents restart by themselves; it cannot be reseeded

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
