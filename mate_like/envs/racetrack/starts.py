"""Where each episode starts, in which direction, and what its incidents cost."""

from collections.abc import Collection

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.racetrack.scenario import Race
from mate_like.kernels.randomness import derive, fractions

_RACE_PENALTIES = {"off_track_penalty": 2.0, "collision_penalty": 5.0}
_OPEN_SPREAD = 0.05  # of an open track; later starts would leave out much of the race
_MOST_ADVANCES = 1000


def draw_tracks(count: int, keys: Array) -> Array:
    """One of `count` tracks for each episode."""
    return np.asarray(fractions(derive(keys, "track")) * count // 1)


def race_penalties(race: Race, count: int) -> dict[str, Array]:
    """The penalties of a real race that `race` leaves unset, for `count` episodes."""
    return {
        name: np.full(count, seconds)
        for name, seconds in _RACE_PENALTIES.items()
        if getattr(race, name) is None
    }


def starts_in_turn(race: Race, turns: Array, on_loop: Array) -> dict[str, Array]:
    """The starts and directions of the episodes that come after `turns` training episodes."""
    advance = race.start_advance * on_loop
    return {
        "start_position": (race.start_position + turns * advance).round(12) % 1,
        "reverse": (race.reverse + turns * race.alternate_direction) % 2.0,
    }


def spread_starts(
    race: Race, given: Collection[str], keys: Array, on_loop: Array
) -> dict[str, Array]:
    """The starts and directions of an evaluation, each from its episode's key alone.

    `given` names the options that the user set. With `start_advance`, an episode starts where some
    training episode would. With only `start_position`, all start there.
    """
    shares = fractions(derive(keys, "start"))
    starts = starts_in_turn(race, np.floor(shares * _MOST_ADVANCES), on_loop)
    if "start_advance" in given:
        return starts
    if "start_position" in given:
        starts["start_position"] = np.full(len(keys), race.start_position % 1)
    else:
        starts["start_position"] = shares * np.where(on_loop, 1, _OPEN_SPREAD)
    return starts
