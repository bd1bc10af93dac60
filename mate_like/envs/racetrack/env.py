"""The racetrack's base environment."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mate_like.core.arrays import Array, Tree, read_only
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.phases import RunPhase
from mate_like.core.samplers import Sampler
from mate_like.core.simulator import Simulator, Wanted
from mate_like.envs.game import GameEnv
from mate_like.envs.racetrack import looks, tracks
from mate_like.envs.racetrack.actions import RacerActions
from mate_like.envs.racetrack.conflicts import check_race
from mate_like.envs.racetrack.features import RacerFeatures
from mate_like.envs.racetrack.geometry import track_numbers
from mate_like.envs.racetrack.params import COLUMN, Params
from mate_like.envs.racetrack.records import STEP_SECONDS
from mate_like.envs.racetrack.reward_modules import RewardModule
from mate_like.envs.racetrack.rewards import RewardFunction
from mate_like.envs.racetrack.scenario import Race, race_from, read_files, read_race_file
from mate_like.envs.racetrack.simulator import RacetrackSimulator
from mate_like.envs.racetrack.starts import (
    draw_tracks,
    race_penalties,
    spread_starts,
    starts_in_turn,
)
from mate_like.envs.racetrack.timing import LapTimer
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
        "racer": dict.fromkeys(
            ["default", "line_follower"], f"{__package__}.line_follower:LineFollower"
        ),
        "bot": {"default": f"{__package__}.bots:BotDriver"},
    }
    DEFAULT_AGENT = "default"
    PER_WORLD: ClassVar = GameEnv.PER_WORLD | {"track_length"}

    def __init__(
        self,
        config: Config | None = None,
        *,
        reward_function: File | Callable[..., float] | None = None,
        reward_prints: bool = False,
        defaults: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.reward_function: RewardFunction | None = None
        self.reward_prints = reward_prints
        self.defaults = defaults or {}  # of the id
        self.has_chosen_phase = "phase" in options
        super().__init__(config, reward_function=reward_function, **options)

    def scenario_data(self, config: Config | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
        data = read_race_file(Path(config)) if isinstance(config, str | os.PathLike) else config
        options = {**self.defaults, **(data or {}), **overrides}
        options.pop("reward_function", None)
        for given in overrides, data or {}:
            if given.get("reward_function") is not None:
                self.reward_function = RewardFunction(given["reward_function"], self.reward_prints)
                break
        scenario = read_files(options)
        # Checked here and not by the simulator, so that a server still takes older clients' races.
        check_race(race_from(scenario))
        self.given_options = {name for name, value in options.items() if value is not None}
        return scenario

    def attach(self, simulator: Simulator) -> None:
        super().attach(simulator)
        self.race = race = Race.model_validate(self.game.config)
        self.tracks = [read_only(rows) for rows in race.tracks]
        self.track = self.tracks if race.draws_track else self.tracks[0]
        self.loops = np.array([tracks.is_loop(rows) for rows in self.tracks])
        self.params = [Params(rows) for rows in self.tracks]
        self.on_track = np.zeros(self.num_worlds, np.int64)  # each world's place in `tracks`
        self.num_obstacles = race.num_obstacles
        self.timer = LapTimer(self.num_worlds, race.num_racers)
        self.trained = np.zeros(self.num_worlds, np.int64)  # episodes begun since each was seeded
        self.steps = np.zeros(self.num_worlds, np.int64)  # likewise, for `sim_time`
        self.reward_keys = np.zeros(self.num_worlds, np.uint64)  # of each world's episode
        self.reward_modules: dict[int, list[RewardModule | None]] = {}  # by world, then racer
        stand = Stand(self.game, 0, self.num_worlds)
        built_in = RacerActions(
            stand if race.sensors else RacerFeatures(stand), race.metadata.as_data()
        )
        self.show_as(self.view.with_team(built_in.view.teams[0], formed_by=""))

    @property
    def track_length(self) -> Any:
        """In metres. With several tracks it is that of the episode under way, in each world."""
        lengths = np.array([each.track_length for each in self.params])[self.on_track]
        return lengths if self.batched and self.race.draws_track else lengths.item(0)

    def check_samplers(self, samplers: dict[str, Sampler]) -> dict[str, Sampler]:
        for name in samplers.keys() & looks.PARAMETERS.keys() - self.game.parameters.keys():
            raise ConfigError(
                f"'{name}' changes what cameras see, and these racers have none. Give "
                "model_metadata, without observation='features'."
            )
        return super().check_samplers(samplers)

    def require(self, wanted: Wanted) -> Wanted:
        return wanted | {"racer.report", "objects"} if self.reward_function else wanted

    def planned_parameters(
        self, request: Restart, keys: Array, given: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Starts move on in training and are spread in an evaluation. In a race, incidents cost."""
        planned: dict[str, Array] = {}
        on_loop = self.loops[:1]
        if len(self.tracks) > 1:
            planned["track"] = given.get("track", draw_tracks(len(self.tracks), keys))
            on_loop = self.loops[track_numbers(planned["track"])]
        is_race = self.is_evaluating and not self.has_chosen_phase
        if is_race or self.phase is RunPhase.TEST:
            planned |= race_penalties(self.race, len(keys))
        if self.is_evaluating:
            planned |= spread_starts(self.race, self.given_options, keys, on_loop)
        elif self.phase is not RunPhase.TEST:
            turns = np.where(request.is_seeded, 0, self.trained[request.worlds])
            planned |= starts_in_turn(self.race, turns * (self.phase is RunPhase.TRAIN), on_loop)
        return planned

    def restart(self, request: Restart) -> Frame:
        frame, seeded = super().restart(request), request.worlds[request.is_seeded]
        self.trained[seeded] = self.steps[seeded] = 0
        self.trained[request.worlds] += self.phase is RunPhase.TRAIN
        if "track" in frame.info:
            self.on_track[request.worlds] = frame.info["track"]
        if self.is_evaluating:
            self.timer.begin(request.worlds)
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
        if self.is_evaluating:
            self.timer.add(frame.teams[0], self.activity.resting)
        return frame

    def derived_results(self, worlds: Array, results: Mapping[str, Array]) -> dict[str, Array]:
        """Lap times in seconds, and counts of laps and incidents."""
        return self.timer.results(worlds)

    def _pay(self, frame: Frame, function: RewardFunction) -> None:
        reports, things = frame.fields["racer.report"].tolist(), frame.fields["objects"].tolist()
        frame.teams[0].reward = rewards = np.zeros(frame.teams[0].reward.shape)
        for world, rests in enumerate(self.activity.resting.tolist()):
            self.steps[world] += not rests
            clock = self.steps.item(world) * STEP_SECONDS
            on_track = self.params[self.on_track.item(world)]
            infos = partial(info_map, frame, self.view, world)
            if world not in self.reward_modules:
                self.reward_modules[world] = self._load_rewards(world, function)
            for own, report in enumerate(reports[world]):
                if report[COLUMN["is_judged"]] and not rests:
                    params = partial(on_track, report, things[world], own, clock)
                    rewards[world, own] = function(self.reward_modules[world][own], params, infos)

    def _load_rewards(self, world: int, function: RewardFunction) -> list[RewardModule | None]:
        key = self.reward_keys[world : world + 1]
        racers = range(self.race.num_racers)
        return [function.load(derive(key, "reward", own).item()) for own in racers]
