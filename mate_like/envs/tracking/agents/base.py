"""The bases of camera and target agents, with helpers that read observations."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from mate_like.agents.base import AgentBase
from mate_like.agents.compiled import CompiledAgent, Shapes
from mate_like.core.arrays import Array, Space
from mate_like.core.errors import ConfigError, ResetNeededError
from mate_like.core.message import Message
from mate_like.core.spec import GameSpec
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations import entities
from mate_like.envs.tracking.observations.coordinates import make_relative, rescale, scales
from mate_like.envs.tracking.observations.layout import (
    ObservationLayout,
    Ranges,
    counts_in,
    observation_layout,
)
from mate_like.envs.tracking.observations.reading import SIZES
from mate_like.envs.tracking.records import Counts
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.envs.tracking.team import Team
from mate_like.stack.infos import Info
from mate_like.stack.view import TeamView

Sighting = tuple[Any, bool]  # an entity's state, and whether the agent sees it
Sightings = tuple[tuple[Any, ...], tuple[bool, ...]]


class TrackingAgent(AgentBase):
    """Its sizes and spaces are known from `reset` on."""

    STATE_CLASS: ClassVar[type[entities.EntityState]]
    TEAMMATE_STATE_CLASS: ClassVar[type[entities.EntityState]]
    OPPONENT_STATE_CLASS: ClassVar[type[entities.EntityState]]
    DEFAULT_ACTION = np.broadcast_to(0.0, 2)  # read-only
    SHARED_INFO = frozenset(
        [
            *(f"{kind}_states" for kind in ("camera", "target", "obstacle")),
            *(f"{a}_{b}_view_mask" for a in Team for b in ("camera", "target", "obstacle")),
            *("state", "remaining_cargoes", "remaining_cargo_counts", "awaiting_cargo_counts"),
        ]
    )

    num_cameras = num_targets = num_obstacles = 0
    state: Any = None
    _layout: ObservationLayout | None = None
    _seated_space: Space | None = None
    _seated_counts: Counts | None = None  # a wrapper below a seat may change an observation's
    _size = 0

    def join(self, game: GameSpec, team: TeamView, world: int) -> None:
        self.world, self.observation_space = world, team.observation_space
        self._seated_space, self._seated_counts = self.observation_space, counts_of(game)

    def reset(self, observation: ArrayLike) -> None:
        observation = np.asarray(observation)
        counts = self._seated_counts or counts_in(observation, self.TEAM)
        super().reset(observation)
        self.num_cameras, self.num_targets, self.num_obstacles = counts
        layout = observation_layout(self.TEAM, counts)
        if layout is not self._layout and self._seated_space is None:
            self.observation_space = Ranges().box(layout.units)
        self._layout, self._size = layout, len(observation)  # rules may append to it
        if self._seated_counts is None:
            self.index = int(observation[at.INDEX])
        self.state = self._own_state(observation)
        self.action_space = None

    @property
    def action_space(self) -> spaces.Box:
        """The agent's own box: a target's is as wide as its own step."""
        if self._action_space is None and self.state is not None:
            self._action_space = self.state.action_space
        return super().action_space  # type: ignore[no-any-return]

    @action_space.setter
    def action_space(self, space: Space | None) -> None:
        self._action_space, self._action_space_seeded = space, False

    @property
    def layout(self) -> ObservationLayout:
        if self._layout is None:
            raise ResetNeededError(f"Call {type(self).__name__}.reset(observation) first.")
        return self._layout

    @property
    def observation_slices(self) -> dict[str, slice]:
        return dict(self.layout.slices)

    @property
    def observation_indices(self) -> Array:
        return np.array(self.layout.indices)

    @property
    def observation_dim(self) -> int:
        return self.layout.size

    @property
    def counts(self) -> Counts:
        return self.num_cameras, self.num_targets, self.num_obstacles

    @property
    def num_teammates(self) -> int:
        return self.num_targets if self.TEAM.value else self.num_cameras

    @property
    def num_opponents(self) -> int:
        return self.num_cameras if self.TEAM.value else self.num_targets

    num_adversaries = num_opponents

    def remember(self, observation: ArrayLike, info: Info | None) -> None:
        observation = self._checked(observation)
        super().remember(observation, info)
        self.state = self._own_state(observation)

    def check_inputs(
        self, observation: ArrayLike, info: Info | None = None
    ) -> tuple[Any, Array, Info, Sequence[Message]]:
        """The agent's state, its observation, its info and the messages in that."""
        self.remember(observation, info)
        info = self.last_info or {}
        return self.state, self.last_observation, info, info.get("messages", [])

    def _checked(self, observation: ArrayLike) -> Array:
        row = np.asarray(observation)
        if row.shape != (size := max(self.layout.size, self._size),):
            name = type(self).__name__
            raise ConfigError(
                f"{name} expected an observation of shape ({size},), got {row.shape}."
            )
        return row

    def _own_state(self, observation: Array) -> Any:
        return self.STATE_CLASS(observation[self.layout.slices["self_state"]].copy(), self.index)

    def get_teammate_state(self, observation: Array, index: int) -> Sighting:
        return self._one(observation, "teammate", self.TEAMMATE_STATE_CLASS, index)

    def get_opponent_state(self, observation: Array, index: int) -> Sighting:
        return self._one(observation, "opponent", self.OPPONENT_STATE_CLASS, index)

    def get_obstacle_state(self, observation: Array, index: int) -> Sighting:
        return self._one(observation, "obstacle", entities.ObstacleState, index)

    def get_teammate_states(self, observation: Array) -> Sightings:
        """All teammates' states, and for each whether it is seen."""
        return self._all(observation, "teammate", self.TEAMMATE_STATE_CLASS)

    def get_all_opponent_states(self, observation: Array) -> Sightings:
        return self._all(observation, "opponent", self.OPPONENT_STATE_CLASS)

    def get_all_obstacle_states(self, observation: Array) -> Sightings:
        return self._all(observation, "obstacle", entities.ObstacleState)

    def _blocks(self, observation: Array, part: str) -> Array:
        slices = self.layout.slices
        blocks = self._checked(observation)[slices[f"{part}_states_with_mask"]]
        return blocks.reshape(-1, slices[f"{part}_mask"].step)

    def _one(
        self, observation: Array, part: str, kind: type[entities.EntityState], index: int
    ) -> Sighting:
        blocks = self._blocks(observation, part)
        if not 0 <= index < len(blocks):
            raise IndexError(f"There is no {part} {index}: there are {len(blocks)}.")
        return kind(blocks[index, : at.FLAG].copy(), index), bool(blocks[index, at.FLAG])

    def _all(self, observation: Array, part: str, kind: type[entities.EntityState]) -> Sightings:
        blocks = self._blocks(observation, part)
        states = tuple(map(kind, blocks[:, : at.FLAG].copy(), range(len(blocks))))
        return states, tuple(map(bool, blocks[:, at.FLAG].tolist()))

    def split_observation(self, observation: Array) -> list[Array]:
        """The header, the private block, the opponents, the obstacles and the teammates."""
        return np.split(np.asarray(observation), self.layout.indices[1:-1], axis=-1)

    def convert_coordinates(self, observation: Array) -> Array:
        """The observation as `RelativeCoordinates` would show it."""
        rows = np.array(self._checked(observation), np.float32, ndmin=3)
        make_relative(0, 1, rows, self.observation_indices[2:], self.TEAM.value)
        return rows.ravel()

    def rescale_observation(self, observation: Array) -> Array:
        """The observation as `RescaledObservation` would show it."""
        rows = np.array(self._checked(observation), np.float32, ndmin=3)
        rescale(0, 1, rows, *scales(self.TEAM, self.counts))
        return rows.ravel()


class CameraAgentBase(TrackingAgent):
    """The base of a camera's agent. Only `act` must be written.

    Args:
        seed: Combined with each episode's own seed.

    Attributes:
        state: Its own `CameraStatePrivate`, as last observed.
        index, num_cameras, num_targets, num_obstacles: Known from `reset` on.
    """

    TEAM = Team.CAMERA
    STATE_CLASS = entities.CameraStatePrivate
    TEAMMATE_STATE_CLASS = entities.CameraStatePublic
    OPPONENT_STATE_CLASS = entities.TargetStatePublic


class TargetAgentBase(TrackingAgent):
    """The base of a target's agent. Only `act` must be written.

    Args:
        seed: Combined with each episode's own seed.

    Attributes:
        state: Its own `TargetStatePrivate`, as last observed.
        index, num_cameras, num_targets, num_obstacles: Known from `reset` on.
    """

    TEAM = Team.TARGET
    STATE_CLASS = entities.TargetStatePrivate
    TEAMMATE_STATE_CLASS = entities.TargetStatePublic
    OPPONENT_STATE_CLASS = entities.CameraStatePublic


class BuiltInAgent(CompiledAgent, TrackingAgent):
    def shapes(self, game: GameSpec | None) -> Shapes:
        counts = self.counts if game is None else counts_of(game)
        constants = dict(zip(SIZES, counts, strict=True))
        return Shapes(counts[self.TEAM.value], 2, constants)._replace(**self.sizes(*counts[:2]))

    def sizes(self, num_cameras: int, num_targets: int) -> dict[str, Any]:
        """The fields of `Shapes` that this agent needs: notes, requests, responses."""
        return {}

    def lone_team(self, observation: ArrayLike) -> tuple[None, TeamView]:
        size, index = self.num_teammates, self.TEAM.value
        seen, box = spaces.Box(-np.inf, np.inf, (self._size,)), self.state.action_space
        return None, TeamView(index, str(self.TEAM), size, seen, box, size)
