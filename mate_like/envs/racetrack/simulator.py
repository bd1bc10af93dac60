"""The racetrack behind the `Simulator` contract."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, RecordPool, Tree
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.envs.racetrack import looks, sensors, track_view
from mate_like.envs.racetrack import records as at
from mate_like.envs.racetrack.description import RACER_INFO, describe, sensor_key
from mate_like.envs.racetrack.geometry import track_numbers
from mate_like.envs.racetrack.gridding import build_atlas, track_bytes
from mate_like.envs.racetrack.metadata import NUM_RAYS
from mate_like.envs.racetrack.placing import begin_races
from mate_like.envs.racetrack.scenario import Race, race_from
from mate_like.envs.racetrack.stepping import race
from mate_like.kernels.threads import Splitter

_NO_COMMANDS, _NOTHING = np.empty((0, 0, 0)), np.empty((0, 0, 0), np.float32)
_WHEEL_RADII = {1: 0.1, 2: 0.0277}  # by which old versions turned commands into wheel speeds


class RacetrackSimulator(Simulator):
    """Races in any number of worlds."""

    can_pause = True

    @classmethod
    def describe(cls, config: Mapping[str, Any]) -> GameSpec:
        return describe(race_from(config))

    @classmethod
    def check(cls, spec: GameSpec, episodes: Episodes) -> None:
        limits = cast(spaces.Box, spec.state_space).high
        if episodes.states is not None and not (abs(episodes.states) <= limits).all():
            raise ConfigError(
                "Cannot start from this state: a value is not finite or out of range."
            )

    @classmethod
    def memory_bytes(cls, spec: GameSpec, num_worlds: int) -> int:
        rules = Race.model_validate(spec.config)
        shared = sum(map(track_bytes, rules.tracks)) * (2 if rules.draws_track else 1)
        if rules.sensors:
            from mate_like.envs.racetrack.drawing import ground_bytes

            shared += sum(map(ground_bytes, rules.tracks))
        things = spec.fields["objects"].shape[0] * at.THING.itemsize
        return shared + num_worlds * (2 * at.WORLD.itemsize + things)

    def __init__(self, spec: GameSpec, num_worlds: int = 1, threads: int | None = None) -> None:
        super().__init__(spec, num_worlds, threads)
        self.race = rules = Race.model_validate(spec.config)
        self.tracks, self.draws_track = rules.tracks, rules.draws_track
        self.atlas = build_atlas(self.tracks)
        self.sensors, self.is_grey = rules.sensors, "STEREO_CAMERAS" in rules.sensors
        self.palettes = looks.palettes({}, num_worlds if self.sensors else 0, self.is_grey)
        self.lidar = rules.metadata.lidar_config
        self.fresh = _fresh_world(rules, spec)
        self.positions = np.array(rules.object_positions, float).reshape(-1, 2)
        self.everyone = np.arange(num_worlds)
        self.worlds = np.zeros(num_worlds, at.WORLD)
        self.things = np.zeros((num_worlds, spec.fields["objects"].shape[0]), at.THING)
        self.scans = np.zeros(
            (num_worlds, rules.num_racers, NUM_RAYS * (len(self.sensors) > 1)), np.float32
        )
        self.bots = slice(rules.num_racers + rules.num_obstacles, None)
        self.splitters = {name: Splitter(threads) for name in ("race", "lidar", "camera")}
        self.splitters["begin"] = Splitter(threads, steady=False)
        self.outcomes = RecordPool(at.OUTCOME)

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        self.check(self.spec, episodes)
        chosen, worlds = episodes.worlds, self.fresh.repeat(len(episodes.worlds))
        for name, values in {**episodes.parameters, "rng": episodes.keys}.items():
            if name not in looks.PARAMETERS:
                worlds[name.replace(".", "_")] = values
        if self.sensors:
            self.palettes[chosen] = looks.palettes(episodes.parameters, len(chosen), self.is_grey)
        self.worlds[chosen], self.things[chosen] = worlds, np.zeros((), at.THING)
        states = np.empty((0, 0)) if episodes.states is None else episodes.states
        arguments = chosen, self.worlds, self.things, self.positions, states, self.atlas
        self.splitters["begin"].run(begin_races, len(chosen), arguments)
        return self._race(chosen, _NO_COMMANDS, _NOTHING, wanted)

    def pause(self, worlds: Array) -> None:
        self.worlds["is_paused"] = worlds

    def step(self, actions: Sequence[Array], wanted: Wanted) -> Frame:
        return self._race(self.everyone, actions[0], actions[1], wanted)

    def read(self, wanted: Wanted) -> dict[str, Array]:
        return self._race(self.everyone, _NO_COMMANDS, _NOTHING, wanted).fields

    def _race(self, chosen: Array, commands: Array, choices: Array, wanted: Wanted) -> Frame:
        rows, racers = len(chosen), self.race.num_racers
        in_full = "racer.report" in wanted or "objects" in wanted
        observed = "racer.observation" in wanted
        viewed = "racer.track_view" in wanted or (observed and not self.sensors)
        outcomes, results = self.outcomes.take(rows), np.empty((rows, racers), at.RESULT)
        reports = np.empty((rows, racers), at.REPORT)
        objects = np.empty((rows * in_full, self.things.shape[1]), at.OBJECT)
        views = np.empty((rows, racers, track_view.SIZE), np.float32) if viewed else _NOTHING
        outputs = outcomes, results, reports, objects, views
        arguments = (
            chosen,
            commands,
            choices,
            int(in_full),
            *outputs,
            self.worlds,
            self.things,
            self.atlas,
        )
        self.splitters["race"].run(race, rows, arguments)

        observation = self._sense(chosen) if self.sensors and observed else views
        info = {name: results[name] for name in RACER_INFO}
        racer = TeamFrame(
            observation if observed else None,
            results["reward"],
            info,
            results["terminated"],
            results["truncated"],
        )
        metrics = {
            "mean_progress": outcomes["mean_progress"],
            "finish_rate": outcomes["finish_rate"],
        }
        if self.draws_track:
            metrics["track"] = track_numbers(self.worlds["track"][chosen])
        frame = Frame(
            [racer, self._bots(chosen, wanted)],
            outcomes["terminated"],
            outcomes["truncated"],
            metrics,
            {},
        )
        if in_full:
            frame.fields["racer.report"] = reports.view(float).reshape(rows, racers, -1)
            frame.fields["objects"] = objects.view(float).reshape(*objects.shape, -1)
        if "racer.track_view" in wanted:
            frame.fields["racer.track_view"] = views.copy()
        for name in wanted & {"state", "episode_step", "racer.location", "bot.location"}:
            frame.fields[name] = self._field(name, chosen)
        return frame

    def _bots(self, chosen: Array, wanted: Wanted) -> TeamFrame:
        if not self.race.num_bots:
            nobody = (
                np.empty((len(chosen), 0, 1), np.float32) if "bot.observation" in wanted else None
            )
            return TeamFrame(
                nobody, np.zeros(len(chosen)), {"progress": np.empty((len(chosen), 0))}
            )
        lanes, progress = (self.things[name][chosen, self.bots] for name in ("lane", "progress"))
        observation = lanes.astype(np.float32)[..., None] if "bot.observation" in wanted else None
        return TeamFrame(observation, np.zeros(len(chosen)), {"progress": progress})

    def _sense(self, chosen: Array) -> Tree:
        readings, state = {}, (chosen, self.worlds, self.things)
        for name in self.sensors:
            if name.endswith("LIDAR"):
                self.splitters["lidar"].run(sensors.scan, len(chosen), (*state, self.scans))
                readings[name] = sensors.lidar_reading(name, self.lidar, self.scans[chosen])
            else:
                channels = 2 if self.is_grey else 3
                images = np.empty(
                    (len(chosen), self.race.num_racers, sensors.HEIGHT, sensors.WIDTH, channels),
                    np.uint8,
                )
                self.splitters["camera"].run(
                    sensors.photograph, len(chosen), (*state, *self._ground, self.palettes, images)
                )
                readings[sensor_key(name)] = images
        return dict(sorted(readings.items())) if len(readings) > 1 else readings.popitem()[1]

    def _field(self, name: str, chosen: Array) -> Array:
        if name == "episode_step":
            return self.worlds["step"].take(chosen)
        things = self.things[
            chosen, self.bots if name == "bot.location" else slice(self.race.num_racers)
        ]
        if name != "state":
            return np.stack([things["x"], things["y"]], axis=-1)
        heading = np.degrees(np.arctan2(things["sin"], things["cos"]))
        steering = np.degrees(things["steering"])
        progress = np.maximum(things["progress"], -100)  # the end of the state space
        columns = things["x"], things["y"], heading, things["speed"], steering, progress
        return np.stack(columns, axis=-1).reshape(len(chosen), -1)

    @cached_property
    def _ground(self) -> tuple[Array, Array]:
        from mate_like.envs.racetrack.drawing import ground_maps

        return ground_maps(self.tracks)

    def render(self, world: int) -> Array:
        from mate_like.envs.racetrack.drawing import draw_race

        rows = self.tracks[track_numbers(self.worlds["track"][[world]]).item()]
        return draw_race(_backdrop(rows.tobytes()), self.worlds[world], self.things[world])


@lru_cache(4)
def _backdrop(rows: bytes) -> Any:
    from mate_like.envs.racetrack.drawing import backdrop

    return backdrop(np.frombuffer(rows).reshape(-1, 6))


def _fresh_world(rules: Race, spec: GameSpec) -> Array:
    version, world = rules.metadata.car_version, np.zeros(1, at.WORLD)
    for name in at.RULES:
        world[name] = getattr(rules, name)
    for name in at.PARAMETERS:
        world[name.replace(".", "_")] = spec.parameters[name].default
    world["speed_scale"] = 0.035 / _WHEEL_RADII.get(version, 0.035)
    world["camera_ahead"], world["camera_height"] = (
        (0.1453, 0.1303) if version >= 3 else (0.2, 0.164)
    )
    return world
