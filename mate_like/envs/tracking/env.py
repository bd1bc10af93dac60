"""The tracking game's base environment."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array
from mate_like.core.config import merge, plain
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.frozen import frozen
from mate_like.core.samplers import Sampler
from mate_like.core.simulator import Simulator
from mate_like.core.spec import GameSpec
from mate_like.envs.tracking.agents.names import AGENTS
from mate_like.envs.tracking.attributes import TrackingAttributes, unit_freight
from mate_like.envs.tracking.custom.naming import as_data, check_unchanged, make_rules
from mate_like.envs.tracking.observations.layout import counts_in, observation_layout
from mate_like.envs.tracking.records import (
    PARAMETERS,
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
from mate_like.envs.tracking.traffic import clear_counts, count_mail
from mate_like.stack.layer import Restart
from mate_like.stack.mail import Mail


class MultiAgentTracking(TrackingAttributes):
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
        freight = unit_freight(min(self._extremes("target.step_size")))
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

    def __str__(self) -> str:
        cameras, targets, obstacles = self.counts
        return f"<MultiAgentTracking>({cameras} cameras, {targets} targets, {obstacles} obstacles)"
