"""The racetrack's base environment."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mate_like.core.arrays import Array, Tree, read_only
from mate_like.core.config import read_mapping
from mate_like.core.frame import Frame
from mate_like.core.phases import RunPhase
from mate_like.core.simulator import Simulator, Wanted
from mate_like.envs.game import GameEnv
from mate_like.envs.racetrack.actions import RacerActions
from mate_like.envs.racetrack.conflicts import check_race
from mate_like.envs.racetrack.params import COLUMN, Params
from mate_like.envs.racetrack.records import STEP_SECONDS
from mate_like.envs.racetrack.reward_modules import RewardModule
from mate_like.envs.racetrack.rewards import RewardFunction
from mate_like.envs.racetrack.scenario import Race, race_from, read_files
from mate_like.envs.racetrack.simulator import RacetrackSimulator
from mate_like.envs.racetrack.starts import race_penalties, spread_starts, starts_in_turn
from mate_like.kernels.randomness import derive
from mate_like.options import Config, File
from mate_like.stack.infos import info_map
from mate_like.stack.layer import Restart
from mate_like.stack.stand import Stand


class RacetrackEnv(GameEnv):
    """Cars race around a DeepRacer track, among obstacles and bots.

    Actions: those of `model_metadata`; by default steering and speed in ±1.
    Observations: its sensors; by default a compact view of the track ahead.
    Rewards: `reward_function(params)`; by default the metres gained, less 1 for an incident.
    End: a racer terminates on finishing, or on an incident with no resets left.

    Args:
        config: A file or a mapping with keys of the race.
        reward_function: A `.py` file or a function.
        reward_prints: Whether what it prints is shown.
        defaults: An id's keys of the race, which `config` overrides.
        options: Keys of the race, which override `config`, and the options of every game.
            `mate_like.options` lists both.

    Raises:
        ConfigError: The race or an option cannot work.
        RewardFunctionError: The reward function cannot be loaded.
    """

    SIMULATOR = RacetrackSimulator
    AGENTS: ClassVar = {
        "racer": dict.fromkeys(["default", "line_follower"], f"{__package__}.agents:LineFollower"),
        "bot": {"default": f"{__package__}.agents:BotDriver"},
    }
    DEFAULT_AGENT = "default"

    def __init__(
        self,
        config: Config | None = None,
        *,
        reward_function: File | Callable[..., float] | None = None,
        reward_prints: bool = False,
        defaults: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.reward_function = (
            None if reward_function is None else RewardFunction(reward_function, reward_prints)
        )
        self.defaults = defaults or {}  # of the id
        self.has_chosen_phase = "phase" in options
        super().__init__(config, **options)

    def scenario_data(self, config: Config | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
        data = read_mapping(Path(config)) if isinstance(config, str | os.PathLike) else config
        options = {**self.defaults, **(data or {}), **overrides}
        scenario = read_files(options)
        # Checked here and not by the simulator, so that a server still takes older clients' races.
        race = race_from(scenario)
        check_race(race, Params(np.array(race.track)).track_length)
        self.given_options = {name for name, value in options.items() if value is not None}
        return scenario

    def attach(self, simulator: Simulator) -> None:
        super().attach(simulator)
        self.race = Race.model_validate(self.game.config)
        self.track = read_only(np.array(self.race.track))
        self.params = Params(self.track)
        self.track_length, self.num_obstacles = self.params.track_length, self.race.num_obstacles
        self.trained = np.zeros(self.num_worlds, np.int64)  # episodes begun since each was seeded
        self.steps = np.zeros(self.num_worlds, np.int64)  # likewise, for `sim_time`
        self.reward_keys = np.zeros(self.num_worlds, np.uint64)  # of each world's episode
        self.reward_modules: dict[int, list[RewardModule | None]] = {}  # by world, then racer
        metadata = self.race.metadata.model_dump(mode="json")
        actions = RacerActions(Stand(self.game, 0, self.num_worlds), metadata)
        self.show_as(self.view.with_team(actions.view.teams[0]))

    def require(self, wanted: Wanted) -> Wanted:
        return wanted | {"racer.report", "objects"} if self.reward_function else wanted

    def planned_parameters(self, request: Restart, keys: Array) -> dict[str, Array]:
        """Starts move on in training and are spread in an evaluation. In a race, incidents cost."""
        planned: dict[str, Array] = {}
        is_race = self.is_evaluating and not self.has_chosen_phase
        if is_race or self.phase is RunPhase.TEST:
            planned |= race_penalties(self.race, len(keys))
        if self.is_evaluating:
            planned |= spread_starts(self.race, self.given_options, keys)
        elif self.phase is not RunPhase.TEST:
            turns = np.where(request.is_seeded, 0, self.trained[request.worlds])
            planned |= starts_in_turn(self.race, turns * (self.phase is RunPhase.TRAIN))
        return planned

    def restart(self, request: Restart) -> Frame:
        frame, seeded = super().restart(request), request.worlds[request.is_seeded]
        self.trained[seeded] = self.steps[seeded] = 0
        self.trained[request.worlds] += self.phase is RunPhase.TRAIN
        if self.reward_function is not None:
            self.reward_keys[request.worlds] = frame.keys
            for world in seeded.tolist():  # a seed decides the whole episode
                self.reward_modules.pop(world, None)
        return frame

    def simulate(self, actions: list[Tree]) -> Frame:
        # Scripted agents give float32, and users' commands must reach `params` unrounded.
        frame = super().simulate([np.asarray(actions[0], float), actions[1]])
        if self.reward_function is not None:
            with self.reward_function.output():
                self._pay(frame, self.reward_function)
        return frame

    def _pay(self, frame: Frame, function: RewardFunction) -> None:
        reports, things = frame.fields["racer.report"].tolist(), frame.fields["objects"].tolist()
        frame.teams[0].reward = rewards = np.zeros(frame.teams[0].reward.shape)
        for world, rests in enumerate(self.activity.resting.tolist()):
            self.steps[world] += not rests
            clock = self.steps.item(world) * STEP_SECONDS
            infos = partial(info_map, frame, self.view, world)
            if world not in self.reward_modules:
                self.reward_modules[world] = self._load_rewards(world, function)
            for own, report in enumerate(reports[world]):
                if report[COLUMN["is_judged"]] and not rests:
                    params = partial(self.params, report, things[world], own, clock)
                    rewards[world, own] = function(self.reward_modules[world][own], params, infos)

    def _load_rewards(self, world: int, function: RewardFunction) -> list[RewardModule | None]:
        key = self.reward_keys[world : world + 1]
        racers = range(self.race.num_racers)
        return [function.load(derive(key, "reward", own).item()) for own in racers]
