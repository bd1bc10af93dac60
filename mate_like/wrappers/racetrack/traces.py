"""Traces in the layout that `deepracer-utils` loads."""

import csv
import itertools
import math
import os
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from mate_like.core.arrays import Tree
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.envs.racetrack.params import COLUMN, Params
from mate_like.envs.racetrack.records import STEP_SECONDS, RacerStatus
from mate_like.envs.racetrack.scenario import Race
from mate_like.stack.layer import Env, Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper

_HEADER = (
    "episode,steps,X,Y,yaw,steer,throttle,action,reward,done,all_wheels_on_track,progress,"
    "closest_waypoint,track_len,tstamp,episode_status,pause_duration,obstacle_crash_counter,wall_clock"
)


class RecordTraces(Wrapper):
    """Writes each finished episode of each racer that you play to `folder/training-simtrace`.

    Earlier files stay, and numbering goes on after them.

    Args:
        folder: It is made if it is missing.
        episodes_per_iteration: How many episodes go into one file.

    Raises:
        ConfigError: The folder cannot be made, or a `FrameSkip` lies below.
    """

    GAME = "racetrack"

    def __init__(
        self, env: Env, folder: str | os.PathLike[str], episodes_per_iteration: int = 20
    ) -> None:
        self.folder = Path(folder, "training-simtrace")
        self.per_iteration = whole_number("episodes_per_iteration", episodes_per_iteration, 1)
        self.episode, self.clock, self.file = 0, 0.0, Path()
        super().__init__(env)

    def build(self, view: View) -> View:
        self.played(view, "racer")
        if view.period > 1:
            raise self.refuse_order("RecordTraces", "FrameSkip", "a trace has every step")
        race = Race.model_validate(view.game.config)
        self.track, self.model = Params(np.array(race.track)), race.metadata
        self.choices = self.model.commands if isinstance(self.model.action_space, list) else None
        self.rows: dict[tuple[int, int], list[list[object]]] = defaultdict(list)
        self.ended = np.zeros((self.core.num_worlds, race.num_racers), bool)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"{self.folder}: {error.strerror}.") from None
        return view

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted | {"racer.report"})

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        self.ended[request.worlds] = False
        for place in itertools.product(request.worlds.tolist(), range(self.ended.shape[1])):
            self.rows.pop(place, None)
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        resting = self.core.activity.resting[:, None]
        frame = self.inner.advance(actions)
        ended = np.logical_or(*frame.ends(0, self.ended.shape[1])) | frame.over[:, None]
        for world, own in np.argwhere(~(self.ended | resting)).tolist():
            if frame.seat is None or frame.seat[world] == own:
                report = dict(
                    zip(COLUMN, frame.fields["racer.report"][world, own].tolist(), strict=True)
                )
                reward = np.broadcast_to(frame.teams[0].reward[world], self.ended.shape[1:])[own]
                self.rows[world, own].append(
                    self._row(report, float(reward), bool(ended[world, own]))
                )
                if ended[world, own]:
                    self._write(self.rows.pop((world, own)))
        self.ended = ended
        return frame

    def _row(self, report: dict[str, float], reward: float, done: bool) -> list[object]:
        place, command = (report["x"], report["y"]), (report["steering_angle"], report["speed"])
        waypoints = self.track.waypoints[bool(report["is_reversed"])]
        around = int(report["waypoint_behind"]), int(report["waypoint_ahead"])
        action = (
            f"[{command[0]} {command[1]}]"
            if self.choices is None
            else abs(self.choices - command).sum(axis=1).argmin()
        )
        return [
            report["steps"],
            *place,
            report["heading"],
            *command,
            action,
            reward,
            done,
            bool(report["all_wheels_on_track"]),
            report["progress"],
            min(around, key=lambda index: math.dist(waypoints[index], place)),
            self.track.track_length,
            RacerStatus(int(report["status"])).name.lower(),
            report["pause_duration"],
            int(report["obstacle_crash_counter"]),
            time.time(),
        ]

    def _write(self, rows: list[list[object]]) -> None:
        if self.episode % self.per_iteration == 0:
            self._next_file()
        with self.file.open("a", newline="") as file:
            for row in rows:  # episodes of a batch follow each other on one clock
                self.clock += STEP_SECONDS
                csv.writer(file).writerow(
                    [self.episode, *row[:13], round(self.clock, 4), *row[13:]]
                )
        self.episode += 1

    def _next_file(self) -> None:
        for number in itertools.count(self.episode // self.per_iteration):
            self.file = self.folder / f"{number}-iteration.csv"
            try:
                with self.file.open("x") as file:
                    print(_HEADER, file=file)
            except FileExistsError:
                continue
            self.episode = number * self.per_iteration
            return
