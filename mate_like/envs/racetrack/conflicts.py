"""Refuses options that contradict each other, and things that do not fit on the track."""

import itertools

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.envs.racetrack import tracks
from mate_like.envs.racetrack.records import BOX_SIZE, CAR_SIZE, OUTER
from mate_like.envs.racetrack.scenario import Race


def check_race(race: Race) -> None:
    """Raise `ConfigError` unless the race can be run as its options say."""
    for place, rows in enumerate(race.tracks):
        try:
            _check_on(race, rows)
        except ConfigError as error:
            raise ConfigError(f"track[{place}]: {error}" if race.draws_track else error) from None


def _check_on(race: Race, rows: Array) -> None:
    is_loop, track_length = tracks.is_loop(rows), tracks.length_of(rows)
    if not is_loop and race.laps > 1:
        raise ConfigError("Several laps need a loop, whose last row repeats its first.")
    if not is_loop and race.start_position == 1:
        raise ConfigError("start_position=1 is the end of this open track. Start before it.")
    if race.object_positions and race.randomize_obstacles:
        raise ConfigError("Give randomize_obstacles or object_positions, and not both.")
    _check_grid(race, track_length)
    obstacle_length = (CAR_SIZE if race.obstacles_are_cars else BOX_SIZE)[0]
    if race.object_positions:
        _check_positions(race, track_length, is_loop, obstacle_length)
    else:
        _check_spread(race, track_length, "obstacles", obstacle_length)
    _check_spread(race, track_length, "bots", CAR_SIZE[0])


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


def _check_positions(
    race: Race, track_length: float, is_loop: bool, obstacle_length: float
) -> None:
    for one, other in itertools.combinations(race.object_positions, 2):
        apart = abs(one[0] - other[0])
        if is_loop:
            apart = min(apart, 1 - apart)
        same_lane = (one[1] == OUTER) == (other[1] == OUTER)
        if same_lane and apart * track_length < obstacle_length - 1e-9:
            raise ConfigError(
                f"object_positions has {one} and {other}, which overlap: an obstacle is "
                f"{obstacle_length:.2f} m long."
            )


def _check_spread(race: Race, track_length: float, kind: str, object_length: float) -> None:
    """Objects stand from `object_spacing` after the first row to 1 m before the last."""
    count = getattr(race, f"num_{kind}")
    first = min(race.object_spacing, track_length / 2)
    room = max(track_length - 1 - first, 0.0)
    gap = object_length / 2  # neighbours are on different lanes
    if count > 2 and (count - 1) * gap > room:
        raise ConfigError(
            f"{count} {kind} do not fit on a track of {track_length:.1f} m; "
            f"{int(room / gap) + 1} do. Lower num_{kind} or object_spacing."
        )
