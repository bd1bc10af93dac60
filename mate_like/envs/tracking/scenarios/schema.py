"""Scenarios: their keys and limits, and how presets, files and overrides combine."""

import operator
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from mate_like.core.config import (
    AnyCase,
    Count,
    Number,
    Section,
    merge,
    plain,
    read_mapping,
    validate,
)
from mate_like.core.errors import ConfigError, did_you_mean
from mate_like.envs.tracking.records import PARAMETERS
from mate_like.envs.tracking.scenarios.areas import covered_target, sealed_warehouse
from mate_like.envs.tracking.scenarios.presets import DEFAULT, PRESETS

MAX_ENTITIES = 2048  # of each kind


def _from_low_and_high(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    if value.keys() != {"low", "high"}:
        raise ValueError("a range has the keys 'low' and 'high'")
    low, high = value["low"], value["high"]
    if isinstance(low, list) and isinstance(high, list) and len(low) == len(high):
        return [end for pair in zip(low, high, strict=True) for end in pair]
    return [low, high]


def _ordered(ends: tuple[float, ...]) -> tuple[float, ...]:
    if any(low > high for low, high in zip(ends[::2], ends[1::2], strict=True)):
        raise ValueError("a range's low end is above its high end")
    return ends


Coordinate = Annotated[Number, Field(ge=-1000, le=1000)]
Positive = Annotated[Number, Field(gt=0, le=1e6), Field(ge=1e-3)]
Share = Annotated[Number, Field(ge=0, le=1)]
Radius = Annotated[Number, Field(ge=0, le=800)]  # a larger disc has no room in the terrain
_AS_RANGE = BeforeValidator(_from_low_and_high), AfterValidator(_ordered)
Area = Annotated[tuple[Coordinate, Coordinate, Coordinate, Coordinate], *_AS_RANGE]
RadiusRange = Annotated[tuple[Radius, Radius], *_AS_RANGE]

Value = TypeVar("Value")
# Tagged, so that an error speaks only of the form that was given.
OneOrEach = Annotated[
    Annotated[Value, Tag("<one>")] | Annotated[list[Value], Tag("<each>")],
    Discriminator(lambda value: "<each>" if isinstance(value, list | tuple) else "<one>"),
]


class Entities(Section):
    location: list[tuple[Coordinate, Coordinate]] = Field(default=[], max_length=MAX_ENTITIES)
    location_random_range: list[Area] = Field(default=[], max_length=MAX_ENTITIES)

    @property
    def areas(self) -> list[tuple[float, float, float, float]]:
        """Where each entity may be placed."""
        return [(x, x, y, y) for x, y in self.location] + self.location_random_range

    @model_validator(mode="after")
    def _not_too_many(self) -> Self:
        if len(self.areas) > MAX_ENTITIES:
            raise ValueError(f"there are more than the limit of {MAX_ENTITIES:,}")
        for name, values in self.lists.items():
            if len(values) != len(self.areas) or not values:
                raise ValueError(
                    f"'{name}' has {len(values)} values for {len(self.areas)} entities"
                )
        return self

    @property
    def lists(self) -> dict[str, list[float]]:
        """The numeric keys that have a value for each entity."""
        return {k: v for k, v in self if isinstance(v, list) and not k.startswith("location")}


class Cameras(Entities):
    radius: OneOrEach[Annotated[Radius, Field(gt=0)]] = 40.0
    min_viewing_angle: OneOrEach[Annotated[Positive, Field(le=180)]] = 90.0
    max_sight_range: OneOrEach[Positive] = 500.0
    rotation_step: OneOrEach[Positive] = 5.0
    zooming_step: OneOrEach[Positive] = 2.5


class Targets(Entities):
    step_size: OneOrEach[Positive] = 10.0
    sight_range: OneOrEach[Positive] = 500.0

    @model_validator(mode="after")
    def _at_least_one(self) -> Self:
        if not self.areas:
            raise ValueError("place at least one under 'location' or 'location_random_range'")
        return self


class Obstacles(Entities):
    radius: OneOrEach[Radius] | None = None
    radius_random_range: RadiusRange | None = None
    transmittance: OneOrEach[Share] = 0.0

    @property
    def radii(self) -> tuple[float, float]:
        largest = float(np.max(self.radius or 0.0))
        return self.radius_random_range or (largest, largest)

    @model_validator(mode="after")
    def _one_radius(self) -> Self:
        if self.areas and (self.radius is None) == (self.radius_random_range is None):
            raise ValueError("give exactly one of 'radius' and 'radius_random_range'")
        return self


class Scenario(Section):
    name: str = "MultiAgentTracking"
    max_episode_steps: Annotated[Count, Field(ge=1, le=2**62)] = 10_000
    num_cargoes_per_target: Annotated[Count, Field(ge=4, le=100_000)]
    high_capacity_target_split: Share = 0.5
    targets_start_with_cargoes: bool = True
    shuffle_entities: bool = True
    bounty_factor: Annotated[Number, Field(ge=0, le=1e6)] = 1.0
    reward_type: Annotated[Literal["dense", "sparse"], AnyCase] = "dense"
    camera: Cameras = Cameras()
    target: Targets
    obstacle: Obstacles = Obstacles()
    # The most that each parameter is randomised to. Spaces make room for it.
    parameter_limits: dict[str, Annotated[Number, Field(le=1e6)]] = Field(default={}, max_length=64)
    # Each has a "name" and its arguments. Without any, the key is left out of a game's spec.
    rules: Annotated[list[str | dict[str, Any]], Field(max_length=64)] | None = None

    @property
    def lists(self) -> dict[tuple[str, str], list[float]]:
        """By kind and key, the values of entities that differ."""
        kinds = {"camera": self.camera, "target": self.target, "obstacle": self.obstacle}
        return {(kind, k): v for kind, each in kinds.items() for k, v in each.lists.items()}

    def number(self, name: str) -> float:
        """A parameter's value. Of a list, the one for which all entities are placed and paid."""
        value = operator.attrgetter(name)(self)
        if not isinstance(value, list):
            return float(value)
        return float(
            min(value) if name.endswith(("viewing_angle", "transmittance")) else max(value)
        )

    @property
    def counts(self) -> tuple[int, int, int]:
        """The numbers of cameras, targets and obstacles."""
        return len(self.camera.areas), len(self.target.areas), len(self.obstacle.areas)

    @model_validator(mode="after")
    def _limits_are_of_parameters(self) -> Self:
        for name in self.parameter_limits:
            if name not in PARAMETERS:
                hint = did_you_mean(name, PARAMETERS)
                raise ValueError(f"unknown parameter {name[:80]!r} in 'parameter_limits'. {hint}")
        return self

    @model_validator(mode="after")
    def _cargo_can_be_delivered(self) -> Self:
        if fault := sealed_warehouse(self):
            raise ValueError(fault)
        return self


def load_scenario(
    config: object = None, overrides: Mapping[str, Any] | None = None, preset: str = DEFAULT
) -> Scenario:
    """`read_scenario` for a user, who is warned of a fixed target that cannot start as written."""
    scenario = read_scenario(config, overrides, preset)
    if fault := covered_target(scenario):
        warnings.warn(fault, stacklevel=2)
    return scenario


def read_scenario(
    config: object = None, overrides: Mapping[str, Any] | None = None, preset: str = DEFAULT
) -> Scenario:
    """`config` is a preset's name, a path, or a mapping; one without targets amends `preset`."""
    if isinstance(config, str | os.PathLike):
        source, data = str(config), _named(config)
    elif isinstance(config, Mapping):
        source, data = "config", plain(config, "config")
        if not places_targets(data):
            data = _override(PRESETS[preset], data)
    elif config is None:
        source, data = preset, PRESETS[preset]
    else:
        raise ConfigError(f"config must be a preset's name, a path or a mapping, not {config!r}.")
    if overrides:
        source = f"{source} with overrides"
        data = _override(data, plain(overrides, source))
    return validate(Scenario, data, source)


def _named(config: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(os.path.expanduser(config))
    if os.path.exists(path) and not os.path.isdir(path):
        return read_mapping(path)
    name = str(config).removesuffix(".yaml").removesuffix(".yml")
    if name in PRESETS or name == "MATE":
        return PRESETS.get(name, PRESETS[DEFAULT])
    raise ConfigError(f"{config}: no such file or preset. {did_you_mean(name, PRESETS)}")


def places_targets(data: Mapping[str, Any]) -> bool:
    target = data.get("target")
    return isinstance(target, Mapping) and bool({"location", "location_random_range"} & {*target})


def _override(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    # The two ways to size obstacles exclude each other, so either replaces the other.
    sizes = dict.fromkeys(["radius", "radius_random_range"])
    obstacle = overrides.get("obstacle")
    if isinstance(obstacle, Mapping) and any(obstacle.get(key) is not None for key in sizes):
        data = merge(data, {"obstacle": sizes})
    return merge(data, overrides)
