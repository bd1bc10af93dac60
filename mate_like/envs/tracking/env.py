"""The tracking game's base environment, with MATE's attributes."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias, cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, read_only
from mate_like.core.config import merge, plain
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.frozen import frozen
from mate_like.core.samplers import Sampler
from mate_like.core.simulator import Simulator
from mate_like.core.spec import GameSpec
from mate_like.envs.game import GameEnv
from mate_like.envs.tracking.agents.names import AGENTS
from mate_like.envs.tracking.custom.naming import as_data, check_unchanged, make_rules
from mate_like.envs.tracking.fields.table import METRICS
from mate_like.envs.tracking.observations import entities
from mate_like.envs.tracking.observations.layout import counts_in, observation_layout, split_state
from mate_like.envs.tracking.records import (
    CAPACITY,
    EMPTY_BITS,
    GOAL_BITS,
    NUM_WAREHOUSES,
    PARAMETERS,
    TERRAIN_SIZE,
    WAREHOUSES,
    Unit,
)
from mate_like.envs.tracking.scenarios.description import counts_of, finite_state_space
from mate_like.envs.tracking.scenarios.presets import DEFAULT
from mate_like.envs.tracking.scenarios.schema import (
    Scenario,
    load_scenario,
    places_targets,
)
from mate_like.envs.tracking.simulator import TrackingSimulator
from mate_like.envs.tracking.traffic import clear_counts, count_mail, count_messages
from mate_like.stack.layer import Restart
from mate_like.stack.mail import Mail

PerWorld: TypeAlias = Any  # a number, or in a batch an array with one for each world


def _field(name: str) -> property:
    return property(lambda env: read_only(env.read(name)))


def _state_part(name: str) -> property:
    return property(lambda env: read_only(split_state(env.state(), env.counts)[name]))


def _target_values(place: int | slice) -> property:
    def values(env: "MultiAgentTracking") -> Array:
        targets = split_state(env.state(), env.counts)["target_states"]
        return cast(Array, read_only(targets[..., place].astype(np.int64)))

    return property(values)


def _parameter(name: str) -> property:
    def value(env: "MultiAgentTracking") -> PerWorld:
        """If entities differ, the one for which the game is scaled."""
        return env.parameter(name) if name in env.game.parameters else env.scenario.number(name)

    return property(value)


def _edges(team: int, total: bool) -> property:
    return property(lambda env: env._shown(env._count_edges(team, total)))


def _unit_freight(step_size: PerWorld) -> PerWorld:
    return np.ceil(2 * TERRAIN_SIZE / step_size)


class MultiAgentTracking(GameEnv):
    """Fixed cameras try to keep in view the targets that carry cargo between four warehouses.

    Actions: `(cameras, 2)` turns and zooms in degrees, and `(targets, 2)` moves.
    Observations: what each agent sees, `(cameras, 22 + 5T + 4O + 7C)` and `(targets, 27 + ...)`.
    Rewards: one for each team, adding up to zero.
    End: terminated when all cargo is delivered, truncated after `max_episode_steps`.

    Args:
        config: A preset's name, a path or a mapping.
        preset: The scenario without `config`, and the one that a partial mapping amends.
        options: Keys of the scenario, which override `config`, and the options of every game,
            such as `simulator`, `render_mode` and `randomize`.

    Attributes:
        cameras, targets, obstacles: Each entity's values by name.
        state_space: Finite bounds of `state()`, for the scenario and all samplers given so far.
            A state or parameters in the options of one `reset` can pass them.
        episode_step, num_delivered_cargoes: Counted from the episode's start.
        coverage_rate, real_coverage_rate, mean_transport_rate: As in the last `info`.
        camera_target_view_mask: `(cameras, targets)`, and likewise for each team and kind.
        tracked_bits, target_dones: Whether each target is seen, and whether it has just delivered.
        target_goals, target_goal_bits: Its destination or -1, and the units that it carries to
            each warehouse.
        target_capacities, freights, bounties: What it can carry, and what its load pays.
        target_warehouse_distances: `(targets, 4)`, to the warehouses' centres.
        remaining_cargoes, awaiting_cargo_counts: Units in stock by source and destination, and
            undelivered units by destination.
        camera_communication_edges: `(sender, recipient)` counts of the messages delivered since
            the last step. `camera_total_communication_edges` has the episode's earlier ones.
            The targets have both too.
        target_step_size: The episode's value, and likewise for each parameter.

        All are read-only. In a batch they have a leading world axis, except for those that follow
        from parameters which do not vary. Those that describe an episode need a `reset` first.

    Raises:
        ConfigError: The scenario or an option cannot work.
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
        for kind, entries in places.items():  # lists of values are for other numbers of entities
            for key, values in config.get(kind, {}).items():
                if key not in entries and isinstance(values, list | tuple):
                    entries[key] = max(values)
        return TrackingSimulator.describe(merge(config, places))

    def scenario_data(self, config: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
        overrides = dict(overrides)
        if isinstance(config, Mapping) and "rules" in config:
            config = dict(config)
            overrides.setdefault("rules", config.pop("rules"))
        given = overrides.get("rules")
        self.rules = None if given is None else make_rules(given)
        if self.rules is not None:
            for rule in self.rules if self.location != "local" else ():
                check_unchanged(rule)
            overrides["rules"] = [as_data(rule) for rule in self.rules] or None
        data = load_scenario(config, overrides, self.preset).model_dump(mode="json")
        if data["rules"] is None:
            del data["rules"]
        limits = data["parameter_limits"]
        for name, sampler in self.samplers.items():
            if name in PARAMETERS:  # and not a rule's
                limits[name] = max(sampler.bounds[1], limits.get(name, 0))
        return data

    def local_simulator(self, game: type[Simulator], data: Mapping[str, Any]) -> Simulator:
        if not self.rules:
            return super().local_simulator(game, data)
        ours = cast(type[TrackingSimulator], game)  # it gets the user's own objects
        spec = self.within_limits(ours.describe(data, self.rules))
        return ours(spec, self.num_worlds, self.threads, self.rules)

    def switch_scenario(self, config: Any, overrides: Mapping[str, Any]) -> None:
        names_rules = "rules" in overrides or (isinstance(config, Mapping) and "rules" in config)
        if self.rules and not names_rules:  # those that were given as an option stay
            overrides = {**overrides, "rules": self.rules}
        super().switch_scenario(config, overrides)

    @classmethod
    def without_rules(cls, game: GameSpec) -> GameSpec:
        if not game.config.get("rules"):
            return game
        return TrackingSimulator.describe({**plain(game.config, "config"), "rules": None})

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
            if name not in ("camera", "target", "obstacle", "rules", *self.game.parameters):
                setattr(self, name, frozen(value))
        self.camera_observation_dim = observation_layout("camera", self.counts).size
        self.target_observation_dim = observation_layout("target", self.counts).size
        self.state_space = self._finite_state_space()
        self.traffic = {  # by team, the messages delivered in this episode
            index: np.zeros((self.num_worlds, team.size, team.size), np.int32)
            for index, team in enumerate(self.game.teams)
        }
        self._earlier_fines = np.zeros(self.num_worlds)  # in the states that episodes began from

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """From now on, give each new episode these numbers, or draws from these samplers.

        Args:
            parameters: By the names in `game.parameters`. If they make cargo pay more than
                before, `state_space` widens.

        Raises:
            ConfigError: A name is unknown, or a value is not allowed.
        """
        super().set_parameters(parameters)
        old, new = cast(spaces.Box, self.state_space), self._finite_state_space()
        self.state_space = spaces.Box(old.low, np.maximum(old.high, new.high), dtype=np.float64)

    def _finite_state_space(self) -> spaces.Box:
        freight = _unit_freight(min(self._extremes("target.step_size")))
        bounty = np.ceil(freight * max(self._extremes("bounty_factor")))
        most = {
            "freights": Unit.CAPACITY.high * freight,
            "bounties": Unit.CAPACITY.high * max(bounty, 1),
            "remaining_cargoes": self.scenario.num_cargoes_per_target * self.num_targets,
        }
        return finite_state_space(cast(spaces.Box, self.game.state_space), self.counts, most)

    def _extremes(self, name: str) -> list[float]:
        """A parameter's default, and the bounds of its sampler."""
        if name not in self.game.parameters:
            return [self.scenario.number(name)]
        allowed = self.game.parameters[name]
        bounds = self.samplers[name].bounds if name in self.samplers else ()
        return [allowed.default, *np.clip(bounds, allowed.low, allowed.high)]

    def restart(self, request: Restart) -> Frame:
        frame, worlds = super().restart(request), request.worlds
        clear_counts(worlds, self.traffic[0], self.traffic[1], self._earlier_fines)
        if request.options and request.options.get("state") is not None:
            self._earlier_fines[worlds] = self._fines_on_board()[worlds]
        return frame

    def post(self, mail: Mail) -> None:
        count_mail(self.traffic[mail.team], mail.worlds, mail.senders, mail.recipients, mail.kept)
        super().post(mail)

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
        return _unit_freight(self.target_step_size)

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

    def derived_results(self, worlds: Array, results: Mapping[str, Array]) -> dict[str, Array]:
        """What `evaluate` adds to the results of episodes that have just ended.

        Args:
            worlds: Where they were played.
            results: Their lengths, returns and metrics, with a row for each of `worlds`.

        Returns:
            `normalized_target_return`, and `steps_per_cargo`, which is infinite if none arrived.
        """
        best = np.broadcast_to(self.max_target_team_episode_reward, self.num_worlds)[worlds]
        delivered = results["num_delivered_cargoes"]
        steps_per_cargo = results["length"] / np.maximum(delivered, 1)
        return {
            "normalized_target_return": results["target_return"] / best,
            "steps_per_cargo": np.where(delivered > 0, steps_per_cargo, np.inf),
        }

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

    def __str__(self) -> str:
        cameras, targets, obstacles = self.counts
        return f"<MultiAgentTracking>({cameras} cameras, {targets} targets, {obstacles} obstacles)"
