"""DeepRacer's `params` dictionary, from the simulator's reports."""

import functools
from collections.abc import Callable
from typing import Any

from mate_like.core.arrays import Array
from mate_like.envs.racetrack.records import FLAG_KEYS, FLOAT_KEYS, REPORT
from mate_like.envs.racetrack.tracks import length_of

COLUMN = {name: place for place, name in enumerate(REPORT.names or ())}
_FLAGS = slice(len(FLOAT_KEYS), len(FLOAT_KEYS) + len(FLAG_KEYS))
_INDICES = slice(COLUMN["waypoint_behind"], COLUMN["object_ahead"] + 1)
_CHEAP_TO_COPY = 1024


class _Watched(list[Any]):
    """A list that knows whether it was changed, so that a long one need not be copied each step."""

    changed = False


def _watching(name: str) -> Callable[..., object]:
    @functools.wraps(getattr(list, name))
    def method(self: _Watched, *args: object, **kwargs: object) -> object:
        self.changed = True
        return getattr(list, name)(self, *args, **kwargs)

    return method


for _name in ("append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"):
    setattr(_Watched, _name, _watching(_name))
for _name in ("setitem", "delitem", "iadd", "imul"):
    setattr(_Watched, f"__{_name}__", _watching(f"__{_name}__"))


class Params:
    def __init__(self, rows: Array) -> None:
        forward = list(map(tuple, rows[:, :2].tolist()))
        self.waypoints = forward, forward[::-1]
        self.lent = [_Watched(each) for each in self.waypoints]
        self.track_length = length_of(rows)

    def _waypoints(self, reverse: bool) -> list[Any]:
        if len(self.waypoints[reverse]) <= _CHEAP_TO_COPY:
            return self.waypoints[reverse].copy()
        if self.lent[reverse].changed:
            self.lent[reverse] = _Watched(self.waypoints[reverse])
        return self.lent[reverse]

    def __call__(
        self, report: list[float], things: list[list[float]], own: int, clock: float
    ) -> dict[str, Any]:
        params: dict[str, Any] = dict(zip(FLOAT_KEYS, report, strict=False))
        params.update(zip(FLAG_KEYS, map(bool, report[_FLAGS]), strict=True))
        behind, ahead, *closest = map(int, report[_INDICES])
        others = things[:own] + things[own + 1 :]
        params.update(
            track_length=self.track_length,
            waypoints=self._waypoints(params["is_reversed"]),
            closest_waypoints=[behind, ahead],
            sim_time=clock,
            closest_objects=closest,
            objects_location=[each[:2] for each in others],
            objects_distance=[each[2] for each in others],
            objects_distance_from_center=[each[3] for each in others],
            objects_left_of_center=[bool(each[4]) for each in others],
            objects_heading=[each[5] for each in others],
            objects_speed=[each[6] for each in others],
        )
        return params
