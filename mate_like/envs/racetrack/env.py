"""The racetrack's base environment."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.config import read_mapping
from mate_like.core.frame import Frame
from mate_like.core.infos import info_map
from mate_like.core.layer import Restart
from mate_like.core.phases import RunPhase
from mate_like.core.simulator import Simulator, Wanted
from mate_like.core.transforms import Setting
from mate_like.envs.game import GameEnv
from mate_like.envs.racetrack.metadata import RacerActions
from mate_like.envs.racetrack.params import COLUMN, Params
from mate_like.envs.racetrack.records import STEP_SECONDS
from mate_like.envs.racetrack.rewards import RewardFunction
from mate_like.envs.racetrack.scenario import Race, read_files
from mate_like.envs.racetrack.simulator import RacetrackSimulator

_TEST_PENALTIES = {"off_track_penalty": 2.0, "collision_penalty": 5.0}


class RacetrackEnv(GameEnv):
    """Cars race around a DeepRacer track, among obstacles and bots.

    Actions: those of `model_metadata`; by default steering and speed in ±1.
    Observations: its sensors; by default a compact view of the track ahead.
    Rewards: `reward_function(params)`; by default the metres gained, less 1 for an incident.
    End: a racer terminates on finishing, or on an incident with no resets left.
    Arguments: `track` is a built-in name or a `.npy` file. The game's page lists the rest.
    """

    SIMULATOR = RacetrackSimulator
    AGENTS: ClassVar = {
        "racer": dict.fromkeys(["default", "line_follower"], f"{__package__}.agents:LineFollower"),
        "bot": {"default": f"{__package__}.agents:BotDriver"},
    }
    DEFAULT_AGENT = "default"
    TRANSFORMS: ClassVar = {
        **GameEnv.TRANSFORMS,
        "RacerActions": f"{__package__}.metadata:RacerActions",
    }

    def __init__(
        self,
        config: Any = None,
        *,
        reward_function: Any = None,
        reward_prints: bool = False,
        defaults: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.reward_function = (
            None if reward_function is None else RewardFunction(reward_function, reward_prints)
        )
        self.defaults = defaults or {}  # of the id
        super().__init__(config, **options)

    def scenario_data(self, config: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
        data = read_mapping(Path(config)) if isinstance(config, str | os.PathLike) else config
        return read_files({**self.defaults, **(data or {}), **overrides})

    def attach(self, simulator: Simulator) -> None:
        super().attach(simulator)
        self.race = Race.model_validate(self.game.config)
        self.track = np.array(self.race.track)
        self.params = Params(self.track)
        self.track_length, self.num_obstacles = self.params.track_length, self.race.num_obstacles
        self.trained = np.zeros(self.num_worlds, np.int64)  # episodes begun since each was seeded
        self.steps = np.zeros(self.num_worlds, np.int64)  # likewise, for `sim_time`
        team, model = self.view.teams[0], self.race.metadata.model_dump(mode="json")
        actions = RacerActions(Setting(self.game, team, self.num_worlds, team.size), model)
        view = self.view.with_team(team, action_space=actions.space, decoders=(actions,))
        self.show_as(view.noting("RacerActions", {"metadata": model}, team))

    def require(self, wanted: Wanted) -> Wanted:
        return wanted | {"racer.report", "objects"} if self.reward_function else wanted

    def planned_parameters(self, request: Restart, keys: Array) -> dict[str, Array]:
        """In training, starts move on and directions alternate. In a test, incidents cost time."""
        race, count = self.race, np.where(request.is_seeded, 0, self.trained[request.worlds])
        if self.phase is RunPhase.TEST:
            unset = {
                name: value
                for name, value in _TEST_PENALTIES.items()
                if getattr(race, name) is None
            }
            return {name: np.full(len(count), value) for name, value in unset.items()}
        count = count * (self.phase is RunPhase.TRAIN)
        advance = race.start_advance * np.array_equal(self.track[0], self.track[-1])
        return {
            "start_position": (race.start_position + count * advance).round(12) % 1,
            "reverse": (race.reverse + count * race.alternate_direction) % 2.0,
        }

    def restart(self, request: Restart) -> Frame:
        frame, seeded = super().restart(request), request.worlds[request.is_seeded]
        self.trained[seeded] = self.steps[seeded] = 0
        self.trained[request.worlds] += self.phase is RunPhase.TRAIN
        return frame

    def simulate(self, actions: list[Tree]) -> Frame:
        # Scripted agents give float32, and users' commands must reach `params` unrounded.
        frame = super().simulate([np.asarray(actions[0], float), actions[1]])
        if self.reward_function is not None:
            self._pay(frame, self.reward_function)
        return frame

    def _pay(self, frame: Frame, function: RewardFunction) -> None:
        reports, things = frame.fields["racer.report"].tolist(), frame.fields["objects"].tolist()
        frame.teams[0].reward = rewards = np.zeros(frame.teams[0].reward.shape)
        for world, over in enumerate(self.endings.over.tolist()):
            self.steps[world] += not over
            clock = self.steps.item(world) * STEP_SECONDS
            infos = partial(info_map, frame, self.view, world)
            for own, report in enumerate(reports[world]):
                if report[COLUMN["is_judged"]] and not over:
                    rewards[world, own] = function(
                        (world, own), partial(self.params, report, things[world], own, clock), infos
                    )
