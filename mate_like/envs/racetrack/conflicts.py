"""Refuses options that a race would ignore, and things that do not fit on its track."""

import itertools
from collections.abc import Mapping
from typing import Any

from mate_like.core.errors import ConfigError
from mate_like.envs.racetrack.metadata import Lidar
from mate_like.envs.racetrack.records import BOX_SIZE, CAR_SIZE, INNER, OUTER
from mate_like.envs.racetrack.scenario import Race


def check_race(race: Race, track_length: float) -> None:
    """Raise `ConfigError` unless the race can be run as its options say."""
    changed = {
        name: getattr(race, name)
        for name, field in Race.model_fields.items()
        if name != "track" and getattr(race, name) != field.default
    }
    check_effects(race, changed)
    model = race.metadata
    if model.lidar_config != Lidar() and "DISCRETIZED_SECTOR_LIDAR" not in model.sensors:
        raise ConfigError("lidar_config has no effect without the sensor DISCRETIZED_SECTOR_LIDAR.")
    if not race.is_loop and race.start_position == 1:
        raise ConfigError("start_position=1 is the end of this open track. Start before it.")
    _check_grid(race, track_length)
    obstacle_length = (CAR_SIZE if race.obstacles_are_cars else BOX_SIZE)[0]
    if race.object_positions:
        _check_positions(race, track_length, obstacle_length)
    else:
        _check_spread(race, track_length, "obstacles", obstacle_length)
    _check_spread(race, track_length, "bots", CAR_SIZE[0])


def check_effects(race: Race, values: Mapping[str, Any]) -> None:
    """Raise `ConfigError` for an option or a parameter that the rest of the race leaves unused.

    A value of zero asks for nothing, so it is always accepted.
    """
    for names, is_used, needed in _needs(race):
        for name in names:
            if values.get(name) and not is_used:
                raise ConfigError(f"{name} has no effect without {needed}.")


def _needs(race: Race) -> list[tuple[list[str], bool, str]]:
    """Options, whether this race uses them, and what they need."""
    has_obstacles, has_bots = race.num_obstacles > 0, race.num_bots > 0
    is_spread = has_obstacles and not race.object_positions
    spread = "obstacles that object_positions does not place"
    penalties = ["off_track_penalty", "collision_penalty", "immobilized_penalty"]
    at_obstacles = ["reset_behind_distance", "mercy_reset"]
    return [
        (["laps", "start_advance"], race.is_loop, "a loop, whose last row repeats its first"),
        (["start_spacing"], race.num_racers > 1, "num_racers of 2 or more"),
        ([*penalties, *at_obstacles], race.number_of_resets > 0, "number_of_resets"),
        (["obstacles_are_cars", *at_obstacles], has_obstacles, "num_obstacles"),
        (["reset_ahead_distance"], race.mercy_reset, "mercy_reset=True"),
        (["randomize_obstacles"], is_spread, spread),
        (["object_spacing"], is_spread or has_bots, f"num_bots, or {spread}"),
        (["randomize_bots", "bot_speed", "bot_penalty", "lane_change"], has_bots, "num_bots"),
        (["lane_change_time"], race.lane_change, "lane_change=True"),
        (["lane_change_distance"], has_bots, "num_bots"),
    ]


def _check_grid(race: Race, track_length: float) -> None:
    grid_length = (race.num_racers - 1) * race.start_spacing + CAR_SIZE[0]
    if race.num_racers > 1 and grid_length > track_length:
        raise ConfigError(
            f"{race.num_racers} racers need a grid of {grid_length:.1f} m, and the track has "
            f"{track_length:.1f} m. Lower num_racers or start_spacing."
        )
    if race.num_racers > 2 and 2 * race.start_spacing < CAR_SIZE[0]:
        raise ConfigError(
            f"Racers in one lane would overlap. Give a start_spacing above {CAR_SIZE[0] / 2:.3f}."
        )


def _check_positions(race: Race, track_length: float, obstacle_length: float) -> None:
    for position in race.object_positions:
        if position[1] not in (INNER, OUTER):
            raise ConfigError(
                f"object_positions has {position}: a lane is 1 for the inner or -1 for the outer."
            )
    for one, other in itertools.combinations(race.object_positions, 2):
        apart = abs(one[0] - other[0])
        if race.is_loop:
            apart = min(apart, 1 - apart)
        if one[1] == other[1] and apart * track_length < obstacle_length - 1e-9:
            raise ConfigError(
                f"object_positions has {one} and {other}, which overlap: an obstacle is "
                f"{obstacle_length:.2f} m long."
            )


def _check_spread(race: Race, track_length: float, kind: str, object_length: float) -> None:
    """Objects stand from `object_spacing` after the first row to 1 m before the last."""
    count, at_random = getattr(race, f"num_{kind}"), getattr(race, f"randomize_{kind}")
    spacing = race.object_spacing
    is_chosen = spacing != Race.model_fields["object_spacing"].default
    if count > 1 and at_random and spacing < object_length:
        raise ConfigError(
            f"Random {kind} could overlap. Give an object_spacing of {object_length:g} or more."
        )
    if count and is_chosen and spacing > track_length / 2:
        raise ConfigError(f"object_spacing can be half the track at most: {track_length / 2:.2f}.")
    gap = max(spacing, object_length) if at_random or is_chosen else object_length
    room = max(track_length - 1 - spacing, 0.0)
    if (count - 1) * gap > room:
        raise ConfigError(
            f"{count} {kind} do not fit {gap:g} m apart on a track of {track_length:.1f} m; "
            f"{int(room / gap) + 1} do. Lower num_{kind} or object_spacing."
        )
