"""The `GameSpec` of a race."""

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Space
from mate_like.core.spec import Field, GameSpec, Parameter, TeamSpec
from mate_like.envs.racetrack import looks, track_view
from mate_like.envs.racetrack import records as at
from mate_like.envs.racetrack.scenario import Race
from mate_like.envs.racetrack.sensors import sensor_space
from mate_like.envs.racetrack.tracks import MAX_COORDINATE

RACER_INFO = "progress", "start_ndist", "lap_count", "status", "crashed_object"


def sensor_key(name: str) -> str:
    return "observation" if name == "OBSERVATION" else name


def describe(race: Race) -> GameSpec:
    racers, things = race.num_racers, race.num_racers + race.num_obstacles + race.num_bots
    low, high = [-at.MAX_STEERING, at.MIN_SPEED], [at.MAX_STEERING, at.MAX_SPEED]
    racer = TeamSpec(
        "racer",
        racers,
        _observation_space(race),
        spaces.Box(np.array(low), np.array(high), dtype=np.float64),
        individual_ends=True,
        info={name: Field((racers,), at.RESULT[name].name) for name in RACER_INFO},
    )
    lane = spaces.Box(-1.0, 1.0, (1,), np.float32)  # a bot sees its own, and chooses its next
    bot = TeamSpec(
        "bot",
        race.num_bots,
        lane,
        lane,
        shared_reward=True,
        info={"progress": Field((race.num_bots,))},
    )
    info = {"mean_progress": Field(), "finish_rate": Field()}
    if race.draws_track:
        info["track"] = Field(dtype="int64")
    limits = np.tile(
        [2 * MAX_COORDINATE, 2 * MAX_COORDINATE, 180, 2 * at.MAX_SPEED, at.MAX_STEERING, 100],
        racers,
    )
    return GameSpec(
        "racetrack",
        (racer, bot),
        config=race.as_data(),
        info=info,
        fields={
            "state": Field((6 * racers,)),
            "episode_step": Field(dtype="int64"),
            "racer.location": Field((racers, 2)),
            "bot.location": Field((race.num_bots, 2)),
            "racer.track_view": Field((racers, track_view.SIZE), "float32"),
            "racer.report": Field((racers, at.REPORT.itemsize // 8), of_step=True),
            "objects": Field((things, at.OBJECT.itemsize // 8), of_step=True),
        },
        parameters=_parameters(race),
        state_space=spaces.Box(-limits, limits, dtype=np.float64),
        render_fps=15,
    )


def _parameters(race: Race) -> dict[str, Parameter]:
    car = {f"car.{name}": value for name, value in race.car.items()}
    parameters = {
        name: Parameter(float(car[name] if name in car else getattr(race, name) or 0), *ends)
        for name, ends in at.PARAMETERS.items()
    }
    if race.draws_track:
        parameters["track"] = Parameter(0.0, 0.0, len(race.track) - 1.0)
    return parameters | looks.PARAMETERS if race.sensors else parameters


def features_space() -> Space:
    return spaces.Box(-track_view.LIMIT, track_view.LIMIT, (track_view.SIZE,), np.float32)


def _observation_space(race: Race) -> Space:
    if not race.sensors:
        return features_space()
    model = race.metadata
    sensors = {sensor_key(name): sensor_space(name, model.lidar_config) for name in model.sensors}
    return spaces.Dict(sensors) if len(sensors) > 1 else next(iter(sensors.values()))
