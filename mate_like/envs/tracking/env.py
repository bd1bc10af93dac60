"""The tracking game's base environment, with MATE's attributes."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import read_only
from mate_like.core.config import merge
from mate_like.core.errors import ConfigError
from mate_like.core.frozen import frozen
from mate_like.core.samplers import Sampler
from mate_like.core.simulator import Simulator
from mate_like.core.spec import GameSpec
from mate_like.envs.game import GameEnv
from mate_like.envs.tracking.agents.names import AGENTS
from mate_like.envs.tracking.fields.table import METRICS
from mate_like.envs.tracking.observations import entities
from mate_like.envs.tracking.observations.layout import counts_in, observation_layout, split_state
from mate_like.envs.tracking.records import NUM_WAREHOUSES
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.envs.tracking.scenarios.presets import DEFAULT
from mate_like.envs.tracking.scenarios.schema import (
    Scenario,
    load_scenario,
    places_targets,
)
from mate_like.envs.tracking.simulator import TrackingSimulator


def _field(name: str) -> Any:
    return property(lambda env: read_only(env.read(name)))


def _state_part(name: str) -> Any:
    return property(lambda env: read_only(split_state(env.state(), env.counts)[name]))


def _parameter(name: str) -> Any:
    return property(lambda env: env.parameter(name))


class MultiAgentTracking(GameEnv):
    """Fixed cameras try to keep in view the targets that carry cargo between four warehouses.

    Actions: `(cameras, 2)` turns and zooms in degrees, and `(targets, 2)` moves.
    Observations: what each agent sees, `(cameras, 22 + 5T + 4O + 7C)` and `(targets, 27 + ...)`.
    Rewards: one for each team, adding up to zero.
    End: terminated when all cargo is delivered, truncated after `max_episode_steps`.
    Arguments: `config` is a preset's name, a path or a mapping, and any scenario key overrides it.
    """

    SIMULATOR = TrackingSimulator
    AGENTS = AGENTS
    DEFAULT_AGENT = "greedy"

    num_cameras: int
    num_targets: int
    num_warehouses = NUM_WAREHOUSES

    def __init__(self, config: Any = None, *, preset: str = DEFAULT, **options: Any) -> None:
        self.preset = preset
        super().__init__(config, **options)

    @classmethod
    def game_for(cls, config: Mapping[str, Any], team: str, observation: Any) -> GameSpec:
        counts = zip(("camera", "target", "obstacle"), counts_in(observation, team), strict=True)
        places = {
            kind: {"location": [[0, 0]] * n, "location_random_range": []} for kind, n in counts
        }
        places["obstacle"] |= {"radius": 0, "radius_random_range": None}  # type: ignore[dict-item]
        return TrackingSimulator.describe(merge(config, places))

    def scenario_data(self, config: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
        data = load_scenario(config, overrides, self.preset).model_dump(mode="json")
        limits = data["parameter_limits"]
        for name, sampler in self.samplers.items():
            limits[name] = max(sampler.bounds[1], limits.get(name, 0))
        return data

    def is_whole_scenario(self, config: Mapping[str, Any]) -> bool:
        return places_targets(config)

    def check_samplers(self, samplers: dict[str, Sampler]) -> dict[str, Sampler]:
        super().check_samplers(samplers)
        cameras, targets = (cast(spaces.Box, team.action_space).high for team in self.game.teams)
        limits = {
            "camera.rotation_step": cameras[0],
            "camera.zooming_step": cameras[1],
            "target.step_size": targets[0],
        }
        for name in samplers.keys() & limits.keys():
            most = samplers[name].bounds[1]
            if np.float32(most) > limits[name]:
                raise ConfigError(
                    f"'{name}' could be {most:g}, but the action space ends at {limits[name]:g}. "
                    f"Make the environment with parameter_limits={{'{name}': {most:g}}}."
                )
        return samplers

    def attach(self, simulator: Simulator) -> None:
        super().attach(simulator)
        self.scenario = Scenario.model_validate(self.game.config)
        self.counts = counts_of(self.game)
        self.num_obstacles = self.counts[2]
        for name, value in self.scenario:
            if name not in ("camera", "target", "obstacle", *self.game.parameters):
                setattr(self, name, frozen(value))
        self.camera_observation_dim = observation_layout("camera", self.counts).size
        self.target_observation_dim = observation_layout("target", self.counts).size

    @property
    def num_high_capacity_targets(self) -> Any:
        count = np.floor(self.num_targets * self.high_capacity_target_split).astype(int)
        return count if count.ndim else int(count)

    @property
    def num_low_capacity_targets(self) -> Any:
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
    target_warehouse_distances = _field("target.warehouse_distances")
    obstacle_states = _state_part("obstacle_states")
    freights = _state_part("freights")
    bounties = _state_part("bounties")
    remaining_cargoes = _state_part("remaining_cargoes")

    @property
    def cameras(self) -> tuple[Any, ...]:
        """The cameras as they are now; in a batch, a tuple of them for each world."""
        return self._entities("camera_states", entities.CameraStatePrivate)

    @property
    def targets(self) -> tuple[Any, ...]:
        return self._entities("target_states", entities.TargetStatePrivate)

    @property
    def obstacles(self) -> tuple[Any, ...]:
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

    def __str__(self) -> str:
        cameras, targets, obstacles = self.counts
        return f"<MultiAgentTracking>({cameras} cameras, {targets} targets, {obstacles} obstacles)"
