"""MATE's attributes of the tracking environment, each worked out when it is read."""

from typing import Any, ClassVar, TypeAlias, cast

import numpy as np

from mate_like.core.arrays import Array, read_only
from mate_like.envs.game import GameEnv
from mate_like.envs.tracking.fields.table import METRICS
from mate_like.envs.tracking.observations import entities
from mate_like.envs.tracking.observations.layout import split_state
from mate_like.envs.tracking.records import (
    CAPACITY,
    EMPTY_BITS,
    GOAL_BITS,
    NUM_WAREHOUSES,
    TERRAIN_SIZE,
    WAREHOUSES,
    Counts,
)
from mate_like.envs.tracking.scenarios.schema import (
    Scenario,
)
from mate_like.envs.tracking.traffic import count_messages

PerWorld: TypeAlias = Any  # a number, or in a batch an array with one for each world


def _field(name: str) -> property:
    return property(lambda env: read_only(env.read(name)))


def _state_part(name: str) -> property:
    return property(lambda env: read_only(split_state(env.state(), env.counts)[name]))


def _target_values(place: int | slice) -> property:
    def values(env: "TrackingAttributes") -> Array:
        targets = split_state(env.state(), env.counts)["target_states"]
        return cast(Array, read_only(targets[..., place].astype(np.int64)))

    return property(values)


def _parameter(name: str) -> property:
    def value(env: "TrackingAttributes") -> PerWorld:
        """If entities differ, the one for which the game is scaled."""
        return env.parameter(name) if name in env.game.parameters else env.scenario.number(name)

    return property(value)


def _edges(team: int, total: bool) -> property:
    return property(lambda env: env._shown(env._count_edges(team, total)))


def unit_freight(step_size: PerWorld) -> PerWorld:
    return np.ceil(2 * TERRAIN_SIZE / step_size)


class TrackingAttributes(GameEnv):
    """The base of `MultiAgentTracking`, whose docstring lists them."""

    scenario: Scenario
    counts: Counts
    _earlier_fines: Array
    num_cameras: int
    num_targets: int
    num_warehouses = NUM_WAREHOUSES

    def _count_edges(self, team: int, total: bool) -> Array:
        self.check_started()
        traffic, name = self.traffic[team], self.game.teams[team].name
        recent = count_messages(self.mailbox.delivered, name, traffic.shape)
        return traffic - recent if total else recent

    def _shown(self, values: Array) -> PerWorld:
        """Values with a world axis, as the user gets them."""
        if self.batched:
            return read_only(values)
        return values.item() if values.ndim == 1 else read_only(values[0])

    camera_communication_edges = _edges(0, total=False)
    target_communication_edges = _edges(1, total=False)
    camera_total_communication_edges = _edges(0, total=True)
    target_total_communication_edges = _edges(1, total=True)

    @property
    def communication_edges(self) -> tuple[Any, ...]:
        """The cameras' and the targets' edges since the last step; in a batch, a pair by world."""
        pair = self.camera_communication_edges, self.target_communication_edges
        return tuple(zip(*pair, strict=True)) if self.batched else pair

    @property
    def freight_scale(self) -> PerWorld:
        """The freight of one unit of cargo."""
        return unit_freight(self.target_step_size)

    @property
    def bounty_scale(self) -> PerWorld:
        """The bounty of one unit of cargo, before any fine."""
        return np.ceil(self.freight_scale * self.bounty_factor)

    @property
    def reward_scale(self) -> PerWorld:
        """What one unit of cargo pays if it is never seen."""
        return self.freight_scale + self.bounty_scale

    @property
    def max_target_team_episode_reward(self) -> PerWorld:
        """The targets' return if they deliver all of the scenario's cargo unseen."""
        return self.reward_scale * self.scenario.num_cargoes_per_target * self.num_targets

    # The returns follow from fields that every server has, so a step does nothing for them.

    @property
    def delayed_target_team_episode_reward(self) -> PerWorld:
        """The sum of the targets' sparse rewards so far, whatever the `reward_type`."""
        return self._shown(self._sparse_returns())

    @property
    def target_team_episode_reward(self) -> PerWorld:
        """The sum of the targets' dense rewards so far, whatever the `reward_type`."""
        return self._shown(self._sparse_returns() - self._fines_on_board() + self._earlier_fines)

    def _sparse_returns(self) -> Array:
        full_payment = self.reward_scale * self.num_delivered_cargoes
        returns = np.atleast_1d(self.mean_transport_rate * full_payment)
        return returns.round(6)  # without the error of the rate's division

    def _fines_on_board(self) -> Array:
        """By world, the bounty that the cargo being carried has lost."""
        parts = split_state(np.atleast_2d(self.state()), self.counts)
        units = parts["target_states"][..., GOAL_BITS:EMPTY_BITS].sum(axis=(1, 2))
        return np.asarray(units * self.bounty_scale - parts["bounties"].sum(axis=1))

    @property
    def num_high_capacity_targets(self) -> PerWorld:
        """How many targets can carry two units."""
        count = np.floor(self.num_targets * self.high_capacity_target_split).astype(int)
        return count if count.ndim else int(count)

    @property
    def num_low_capacity_targets(self) -> PerWorld:
        """How many targets can carry only one unit."""
        return self.num_targets - self.num_high_capacity_targets

    bounty_factor = _parameter("bounty_factor")
    high_capacity_target_split = _parameter("high_capacity_target_split")
    camera_radius = _parameter("camera.radius")
    camera_min_viewing_angle = _parameter("camera.min_viewing_angle")
    camera_max_sight_range = _parameter("camera.max_sight_range")
    camera_rotation_step = _parameter("camera.rotation_step")
    camera_zooming_step = _parameter("camera.zooming_step")
    target_step_size = _parameter("target.step_size")
    target_sight_range = _parameter("target.sight_range")
    obstacle_transmittance = _parameter("obstacle.transmittance")

    episode_step = _field("episode_step")
    coverage_rate, real_coverage_rate, mean_transport_rate, num_delivered_cargoes = map(
        _field, METRICS
    )
    camera_target_view_mask = _field("camera_target_view_mask")
    camera_obstacle_view_mask = _field("camera_obstacle_view_mask")
    camera_camera_view_mask = _field("camera_camera_view_mask")
    target_camera_view_mask = _field("target_camera_view_mask")
    target_obstacle_view_mask = _field("target_obstacle_view_mask")
    target_target_view_mask = _field("target_target_view_mask")
    tracked_bits = _field("target.is_tracked")
    target_dones = _field("target.individual_done")
    awaiting_cargo_counts = _field("awaiting_cargo_counts")
    target_goals = _field("target.goal")
    target_capacities = _target_values(CAPACITY)
    target_goal_bits = _target_values(slice(GOAL_BITS, EMPTY_BITS))
    obstacle_states = _state_part("obstacle_states")
    freights = _state_part("freights")
    bounties = _state_part("bounties")
    remaining_cargoes = _state_part("remaining_cargoes")

    @property
    def target_warehouse_distances(self) -> Array:
        """From each target to the centre of each warehouse."""
        offsets = self.read("target.location")[..., None, :] - WAREHOUSES
        return cast(Array, read_only(np.linalg.norm(offsets, axis=-1)))

    @property
    def cameras(self) -> tuple[Any, ...]:
        """Each camera's `CameraStatePrivate` now; in a batch, a tuple of them for each world."""
        return self._entities("camera_states", entities.CameraStatePrivate)

    @property
    def targets(self) -> tuple[Any, ...]:
        """Each target's `TargetStatePrivate` now; in a batch, a tuple of them for each world."""
        return self._entities("target_states", entities.TargetStatePrivate)

    @property
    def obstacles(self) -> tuple[Any, ...]:
        """Each obstacle's `ObstacleState`; in a batch, a tuple of them for each world."""
        return self._entities("obstacle_states", entities.ObstacleState)

    def _entities(self, part: str, kind: type[entities.EntityState]) -> tuple[Any, ...]:
        blocks = split_state(self.state(), self.counts)[part]
        blocks.flags.writeable = False
        worlds = blocks if self.batched else [blocks]
        found = tuple(tuple(map(kind, world, range(len(world)))) for world in worlds)
        return found if self.batched else found[0]

    PER_WORLD: ClassVar = GameEnv.PER_WORLD.union(
        name for name, member in list(vars().items()) if isinstance(member, property)
    )
