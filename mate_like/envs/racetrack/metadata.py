"""DeepRacer's `model_metadata.json`, and the actions that it describes."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from mate_like.core.arrays import Array
from mate_like.core.checks import one_of
from mate_like.core.config import AnyCase, Count, Number, Section, plain, read_mapping, validate

CAMERAS = "FRONT_FACING_CAMERA", "LEFT_CAMERA", "OBSERVATION", "STEREO_CAMERAS"
LIDARS = "LIDAR", "SECTOR_LIDAR", "DISCRETIZED_SECTOR_LIDAR"
NUM_RAYS = 64
_TOP_LEVEL_KEYS = "sensor", "version", "training_algorithm", "action_space_type", "lidar_config"
Command = Annotated[Number, Field(ge=-1000, le=1000)]


class _Lenient(Section):
    model_config = ConfigDict(extra="ignore")  # as DeepRacer does

    @model_validator(mode="before")
    @classmethod
    def _no_near_misses(cls, data: object) -> object:
        """Other tools' keys are ignored, but not one of ours that is misspelt or misplaced."""
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields and (meant := cls._meant_by(str(key))):
                raise ValueError(f"unknown key {str(key)[:200]!r}; the right name is {meant}")
        return data

    @classmethod
    def _meant_by(cls, key: str) -> str | None:
        names = {name: f"'{name}'" for name in cls.model_fields if name != "neural_network"}
        if "lidar_config" in names:
            names |= {name: f"'lidar_config.{name}'" for name in Lidar.model_fields}
        else:
            names |= {name: f"'{name}', at the top level" for name in _TOP_LEVEL_KEYS}
        word = key[:200].strip().lower()
        near = difflib.get_close_matches(word, names, n=1, cutoff=0.75)
        if not near:  # such as "algorithm" for "training_algorithm"
            near = [name for name in names if f"_{word}_" in f"_{name}_"]
        return names[near[0]] if near else None


class Choice(_Lenient):
    steering_angle: Command
    speed: Command


class Bounds(_Lenient):
    low: Command
    high: Command

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class Continuous(_Lenient):
    steering_angle: Bounds
    speed: Bounds


class Lidar(_Lenient):
    num_sectors: Annotated[Count, Field(ge=1, le=NUM_RAYS)] = 8
    num_values_per_sector: Annotated[Count, Field(ge=1, le=1024)] = 8
    clipping_dist: Annotated[Number, Field(gt=0)] = 2.0

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if NUM_RAYS % self.num_sectors:
            raise ValueError(f"num_sectors must divide {NUM_RAYS}")
        return self


def _sensor_names(given: object) -> object:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list):
        return names
    return [one_of("sensor", str(name).strip().upper(), CAMERAS + LIDARS) for name in names]


class Metadata(_Lenient):
    """The kind of its action space chooses the subclass."""

    training_algorithm: Annotated[Literal["clipped_ppo", "sac"], AnyCase] = "clipped_ppo"
    sensor: Annotated[list[str] | None, BeforeValidator(_sensor_names)] = None
    version: Annotated[Number, Field(ge=1, le=6)] | None = None
    lidar_config: Lidar = Lidar()
    action_space: Any
    neural_network: Any = None  # only passed on, to the tools that read traces

    def as_data(self) -> dict[str, Any]:
        unset = None if self.neural_network else {"neural_network"}
        return self.model_dump(mode="json", exclude=unset)

    @model_validator(mode="before")
    @classmethod
    def _type_fits(cls, data: object) -> object:
        if isinstance(data, Mapping) and isinstance(data.get("action_space"), list | dict):
            kind = "discrete" if isinstance(data["action_space"], list) else "continuous"
            stated = data.get("action_space_type")
            if stated is not None and str(stated).strip().lower() != kind:
                raise ValueError(
                    f"'action_space_type' is {str(stated)[:200]!r}, but 'action_space' is {kind}: "
                    "a discrete one lists choices, and a continuous one has low and high bounds"
                )
        return data

    @model_validator(mode="after")
    def _one_camera(self) -> Self:
        cameras = sum(name in CAMERAS for name in self.sensors)
        if cameras != 1 or len(self.sensors) > 2:
            raise ValueError("'sensor' must have exactly one camera and at most one lidar")
        return self

    @property
    def sensors(self) -> list[str]:
        return ["OBSERVATION"] if self.sensor is None else self.sensor

    @property
    def car_version(self) -> int:
        return int(self.version or (1 if self.sensor is None else 2))

    @property
    def commands(self) -> Array:
        """Steering and speed: each choice, or the low and the high end."""
        space = self.action_space
        if isinstance(space, list):
            return np.array([(choice.steering_angle, choice.speed) for choice in space])
        return np.array(
            [
                (getattr(space.steering_angle, end), getattr(space.speed, end))
                for end in ("low", "high")
            ]
        )


class DiscreteMetadata(Metadata):
    action_space_type: Annotated[Literal["discrete"], AnyCase] = "discrete"
    action_space: Annotated[list[Choice], Field(min_length=1)]

    @model_validator(mode="after")
    def _not_sac(self) -> Self:
        if self.training_algorithm == "sac":
            raise ValueError("'sac' needs a continuous action space")
        return self


class ContinuousMetadata(Metadata):
    action_space_type: Annotated[Literal["continuous"], AnyCase] = "continuous"
    action_space: Continuous


def load_metadata(given: Any) -> Metadata:
    is_file = isinstance(given, str | os.PathLike)
    source = str(given) if is_file else "model_metadata"
    data = read_mapping(Path(given).expanduser()) if is_file else plain(given, source)
    continuous = isinstance(data, dict) and isinstance(data.get("action_space"), dict)
    return validate(ContinuousMetadata if continuous else DiscreteMetadata, data, source)
