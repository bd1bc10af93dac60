"""The tracking game's base environment, with MATE's attributes."""

from collections.abc import Mapping
from typing import Any, ClassVar

from mate_like.core.config import merge
from mate_like.core.simulator import Simulator
from mate_like.core.spec import GameSpec
from mate_like.envs.game import GameEnv
from mate_like.envs.tracking import entities
from mate_like.envs.tracking.agents.names import AGENTS
from mate_like.envs.tracking.description import counts_of
from mate_like.envs.tracking.fields import METRICS
from mate_like.envs.tracking.layout import counts_in, observation_layout, split_state
from mate_like.envs.tracking.presets import DEFAULT
from mate_like.envs.tracking.records import NUM_WAREHOUSES
from mate_like.envs.tracking.scenario import Scenario, load_scenario
from mate_like.envs.tracking.simulator import TrackingSimulator


def _field(name: str) -> Any:
    return property(lambda env: env.read(name))


def _state_part(name: str) -> Any:
    return property(lambda env: split_state(env.state(), env.counts)[name])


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
    TRANSFORMS: ClassVar = {
        **GameEnv.TRANSFORMS,
        "RelativeCoordinates": f"{__package__}.transforms:Relative",
        "RescaledObservation": f"{__package__}.transforms:Rescaled",
        "EgocentricObservation": f"{__package__}.egocentric:Egocentric",
        "RememberTargets": f"{__package__}.recall:Recall",
        "SharedFieldOfView": f"{__package__}.recall:Hearsay",
        "ImageObservation": f"{__package__}.raster:Raster",
        "DiscreteCamera": f"{__package__}.discrete:DiscreteActions",
        "DiscreteTarget": f"{__package__}.discrete:DiscreteActions",
    }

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
        return merge(data, {"parameter_limits": {k: s.bounds[1] for k, s in self.samplers.items()}})

    def attach(self, simulator: Simulator) -> None:
        super().attach(simulator)
        self.scenario = scenario = Scenario.model_validate(self.game.config)
        self.counts = counts_of(self.game)
        self.num_obstacles = self.counts[2]
        for name, value in scenario:
            if name not in ("camera", "target", "obstacle"):
                setattr(self, name, value)
        for name, parameter in self.game.parameters.items():
            setattr(self, name.replace(".", "_"), parameter.default)
        self.num_high_capacity_targets = int(self.num_targets * scenario.high_capacity_target_split)
        self.num_low_capacity_targets = self.num_targets - self.num_high_capacity_targets
        self.camera_observation_dim = observation_layout("camera", self.counts).size
        self.target_observation_dim = observation_layout("target", self.counts).size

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

    def __str__(self) -> str:
        cameras, targets, obstacles = self.counts
        return f"<MultiAgentTracking>({cameras} cameras, {targets} targets, {obstacles} obstacles)"
