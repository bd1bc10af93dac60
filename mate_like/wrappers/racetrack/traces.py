"""Records what racers do, as DeepRacer does."""

import itertools
import math
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from mate_like.core.arrays import Tree
from mate_like.core.checks import whole_number
from mate_like.core.frame import Frame
from mate_like.core.phases import RunPhase
from mate_like.core.simulator import Wanted
from mate_like.envs.racetrack.metadata import load_metadata
from mate_like.envs.racetrack.params import COLUMN, Params
from mate_like.envs.racetrack.records import RacerStatus
from mate_like.envs.racetrack.scenario import Race
from mate_like.envs.racetrack.traces.folder import TraceFolder
from mate_like.options import Config, File
from mate_like.stack.layer import Env, Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper


class RecordTraces(Wrapper):
    """Writes each finished episode of each racer that you play, for `deepracer-utils`.

    Episodes of training go to `folder/training-simtrace`. Those of an evaluation or of the test
    phase go to `folder/evaluation-<time>/evaluation-simtrace`. Earlier files stay.

    Args:
        folder: It is made if it is missing.
        episodes_per_iteration: How many episodes of training go into one file.
        racer: Record only the racer in this place on the grid.
        model_metadata: That of the recorded racers, if it is not the race's.

    Raises:
        ConfigError: The folder cannot be made or has a model with other actions, or a `FrameSkip`
            lies below.
    """

    GAME = "racetrack"

    def __init__(
        self,
        env: Env,
        folder: File,
        episodes_per_iteration: int = 20,
        racer: int | None = None,
        model_metadata: Config | None = None,
    ) -> None:
        per_iteration = whole_number("episodes_per_iteration", episodes_per_iteration, 1)
        self.files = TraceFolder(Path(folder).expanduser().absolute(), per_iteration)
        self.only, self.given_metadata = racer, model_metadata
        super().__init__(env)

    def build(self, view: View) -> View:
        self.played(view, "racer")
        if view.period > 1:
            raise self.refuse_order("RecordTraces", "FrameSkip", "a trace has every step")
        race = Race.model_validate(view.game.config)
        if self.only is not None:
            whole_number("racer", self.only, 0, race.num_racers - 1)
        model = race.metadata if self.given_metadata is None else load_metadata(self.given_metadata)
        self.on_tracks = [Params(rows) for rows in race.tracks]
        self.choices = model.commands if isinstance(model.action_space, list) else None
        self.rows: dict[tuple[int, int], list[list[object]]] = defaultdict(list)
        self.ended = np.zeros((self.core.num_worlds, race.num_racers), bool)
        self.files.prepare(model, race.tracks)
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
        is_race = self.core.is_evaluating or self.core.phase is RunPhase.TEST
        for world, own in np.argwhere(~(self.ended | resting)).tolist():
            if self.only in (None, own) and (frame.seat is None or frame.seat[world] == own):
                self.rows[world, own].append(self._row(frame, world, own, bool(ended[world, own])))
                if ended[world, own]:
                    self.files.write(self.rows.pop((world, own)), is_race)
        self.ended = ended
        return frame

    def _row(self, frame: Frame, world: int, own: int, done: bool) -> list[object]:
        report = dict(zip(COLUMN, frame.fields["racer.report"][world, own].tolist(), strict=True))
        reward = float(np.broadcast_to(frame.teams[0].reward[world], self.ended.shape[1:])[own])
        track = self.on_tracks[frame.info["track"][world] if "track" in frame.info else 0]
        place, command = (report["x"], report["y"]), (report["steering_angle"], report["speed"])
        waypoints = track.waypoints[bool(report["is_reversed"])]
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
            track.track_length,
            RacerStatus(int(report["status"])).name.lower(),
            report["pause_duration"],
            int(report["obstacle_crash_counter"]),
            time.time(),
        ]
