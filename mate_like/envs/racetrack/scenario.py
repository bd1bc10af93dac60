"""A race: its track, its cars and its rules, as data."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from mate_like.core.arrays import Array
from mate_like.core.config import AnyCase, Count, Number, Section, plain, read_mapping, validate
from mate_like.core.errors import ConfigError
from mate_like.envs.racetrack import tracks
from mate_like.envs.racetrack.metadata import Metadata, load_metadata

Many = Annotated[Count, Field(ge=0, le=256)]
Share = Annotated[Number, Field(ge=0, le=1)]
Length = Annotated[Number, Field(ge=0, le=10_000)]
Seconds = Annotated[Number, Field(ge=0, le=3600)]

# Without metadata: continuous actions, the latest car that is well measured, and no sensors.
DEFAULT_METADATA = {
    "action_space": {"steering_angle": {"low": -30, "high": 30}, "speed": {"low": 0.5, "high": 3}},
    "version": 5,
}

# Fitted to published traces. The first row with a high enough version and top speed is used.
CAR_KEYS = "wheelbase", "understeer", "speed_lag", "acceleration", "steering_lag", "steering_rate"
_CARS = [
    (4, 2, (0.24, 0, 0.18, 3.2, 0.48, 1.2)),
    (4, 1000, (0.21, 0.087, 0.20, 3.3, 0.37, 1.3)),
    (5, 3, (0.35, 0.064, 0.15, 3.2, 0.21, 7.0)),
    (5, 1000, (0.25, 0.133, 0.18, 3.2, 0.16, 4.1)),
    (6, 1000, (0.25, 0, 0.06, 12, 0.21, 1.9)),
]


def _pairs(given: object) -> object:
    """DeepRacer writes each as "fraction,lane"."""
    if not isinstance(given, list):
        return given
    return [
        [part.strip() for part in each.split(",")] if isinstance(each, str) else each
        for each in given
    ]


class Race(Section):
    track: Any
    model_metadata: dict[str, Any] | None = None
    observation: Annotated[Literal["features", "sensors"], AnyCase] | None = None
    num_racers: Annotated[Many, Field(ge=1)] = 1
    num_obstacles: Many = 0
    num_bots: Many = 0
    max_episode_steps: Annotated[Count, Field(ge=1, le=2**62)] = 100_000
    laps: Annotated[Count, Field(ge=1, le=10**6)] = 1
    race_duration: Annotated[Number, Field(ge=0)] = 0.0  # 0 is no limit

    start_position: Share = 0.0
    start_advance: Share = 0.05
    start_spacing: Share = 0.75
    reverse: bool = False
    alternate_direction: bool = False

    number_of_resets: Annotated[Count, Field(ge=0, le=2**30)] = 0
    off_track_penalty: Seconds | None = None
    collision_penalty: Seconds | None = None
    immobilized_penalty: Seconds | None = None
    reverse_count: Annotated[Count, Field(ge=1, le=2**30)] = 15
    reset_behind_distance: Length = 1.0
    reset_ahead_distance: Length = 1.0
    mercy_reset: bool = False

    object_spacing: Length = 2.0
    object_positions: Annotated[
        list[tuple[Share, Number]], BeforeValidator(_pairs), Field(max_length=256)
    ] = []  # noqa: RUF012
    randomize_obstacles: bool = False
    obstacles_are_cars: bool = False
    randomize_bots: bool = False
    bot_speed: Annotated[Number, Field(ge=0, le=10)] = 0.2
    bot_penalty: Seconds = 2.0
    lane_change: bool = False
    lane_change_time: tuple[Seconds, Seconds] = (3.0, 5.0)
    lane_change_distance: Annotated[Length, Field(gt=0)] = 1.0

    @model_validator(mode="after")
    def _positions_fit(self) -> Self:
        if self.object_positions and len(self.object_positions) != self.num_obstacles:
            raise ValueError(f"object_positions must list all {self.num_obstacles} obstacles")
        return self

    @model_validator(mode="after")
    def _has_sensors(self) -> Self:
        if self.observation == "sensors" and self.model_metadata is None:
            raise ValueError("observation='sensors' needs model_metadata, which names them")
        return self

    def as_data(self) -> dict[str, Any]:
        """Without `observation` unless it is set, since not every server knows that key."""
        return self.model_dump(mode="json", exclude=None if self.observation else {"observation"})

    @property
    def draws_track(self) -> bool:
        """Whether `track` is a list, of which each episode draws one."""
        return tracks.is_list(self.track)

    @property
    def tracks(self) -> list[Array]:
        return [np.array(rows) for rows in (self.track if self.draws_track else [self.track])]

    @property
    def sensors(self) -> list[str]:
        """What a racer observes; with none, it gets the compact view of the track."""
        if self.model_metadata is None or self.observation == "features":
            return []
        return self.metadata.sensors

    @property
    def metadata(self) -> Metadata:
        return load_metadata(self.model_metadata or DEFAULT_METADATA)

    @property
    def car(self) -> dict[str, float]:
        version, top = self.metadata.car_version, self.metadata.commands[:, 1].max()
        values = next(row for newest, fastest, row in _CARS if version <= newest and top <= fastest)
        return dict(zip(CAR_KEYS, values, strict=True))


class _Reading(Section):
    """Options that are applied as files are read, so they are no part of a `Race`."""

    drop_duplicate_waypoints: bool = False
    track_folder: Path | None = None


def race_from(config: Mapping[str, Any]) -> Race:
    """From JSON data. It opens no file, so a track is rows or a built-in name."""
    data = {"track": "oval", **config}
    if "object_positions" in data and isinstance(data["object_positions"], list):
        data.setdefault("num_obstacles", len(data["object_positions"]))
    race = validate(Race, {**data, "track": tracks.as_data(data["track"], _rows_of)}, "config")
    if race.model_metadata is not None:
        load_metadata(race.model_metadata)
    return race


def _rows_of(track: object, source: str) -> Array:
    if not isinstance(track, str):
        return tracks.check_track(track, source)
    if track not in tracks.BUILT_IN:
        raise ConfigError(f"config: a track here is rows or one of {', '.join(tracks.BUILT_IN)}.")
    return tracks.built_in(track)


def read_race_file(path: Path) -> dict[str, Any]:
    """The options in a file. Its paths count from its own folder, if they lead anywhere there."""

    def beside(value: Any, exists: Any = os.path.isfile) -> Any:
        if isinstance(value, str) and exists(found := path.parent / os.path.expanduser(value)):
            return os.path.abspath(found)
        return value

    options = read_mapping(path)
    for key in options.keys() & {"track", "model_metadata", "reward_function"}:
        given = options[key]
        options[key] = list(map(beside, given)) if isinstance(given, list) else beside(given)
    if "track_folder" in options:
        options["track_folder"] = beside(options["track_folder"], os.path.isdir)
    return options


def read_files(options: Mapping[str, Any]) -> dict[str, Any]:
    """The same options, with the contents of the files that they name."""
    data = dict(options)
    given = {key: data.pop(key, None) for key in _Reading.model_fields}
    reading = validate(_Reading, plain(given, "config"), "config")
    folders = [reading.track_folder.expanduser()] if reading.track_folder else []

    def read(track: object, source: str) -> Array:
        rows = tracks.load_track(track, source, *folders)
        return tracks.without_repeats(rows) if reading.drop_duplicate_waypoints else rows

    track = data.pop("track", None)
    if track is None and folders:
        raise ConfigError("track_folder needs track, the name of a track in it or a list of names.")
    if data.get("model_metadata") is not None:
        data["model_metadata"] = load_metadata(data["model_metadata"]).as_data()
    rows = tracks.as_data("oval" if track is None else track, read)
    return {**plain(data, "config"), "track": rows}
