"""Times laps and counts incidents, from what each step's `info` says."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.frame import TeamFrame
from mate_like.envs.racetrack.records import CRASHED, OFF_TRACK, STEP_SECONDS
from mate_like.kernels.jit import kernel, record

# Times are in steps. `best` is 0 until a lap is complete.
_WATCH = record(**dict.fromkeys(["laps", "last_lap", "best", "status", "offs", "crashes"], "i8"))


@kernel
def _tick(resting: Array, laps: Array, statuses: Array, clocks: Array, watches: Array) -> None:
    for world in range(len(clocks)):
        if resting[world]:
            continue
        clocks[world] += 1
        for own, watch in enumerate(watches[world]):
            if laps[world, own] > watch.laps:
                steps = clocks[world] - watch.last_lap
                watch.best = min(watch.best, steps) if watch.laps else steps
                watch.laps, watch.last_lap = laps[world, own], clocks[world]
            if statuses[world, own] != watch.status:  # a finished racer keeps its last one
                watch.status = statuses[world, own]
                watch.offs += watch.status == OFF_TRACK
                watch.crashes += watch.status == CRASHED


class LapTimer:
    """A stopwatch for each racer of each world."""

    def __init__(self, num_worlds: int, num_racers: int) -> None:
        self.clocks = np.zeros(num_worlds, np.int64)
        self.watches = np.zeros((num_worlds, num_racers), _WATCH)

    def begin(self, worlds: Array) -> None:
        self.clocks[worlds], self.watches[worlds] = 0, np.zeros((), _WATCH)

    def add(self, racers: TeamFrame, resting: Array) -> None:
        """Count one step."""
        laps, statuses = (racers.info[name].copy() for name in ("lap_count", "status"))
        self.progress = racers.info["progress"]
        _tick(resting, laps, statuses, self.clocks, self.watches)

    def results(self, worlds: Array) -> dict[str, Array]:
        """Those of all racers together and, if there are several, those of each."""
        watches = self.watches[worlds]
        laps, seconds = watches["laps"], watches["last_lap"] * STEP_SECONDS
        best = np.where(laps > 0, watches["best"] * STEP_SECONDS, np.nan)
        with np.errstate(invalid="ignore"):  # without a lap there is no time
            results = {"lap_time": seconds.sum(axis=1) / laps.sum(axis=1)}
            own = {"lap_time": seconds / laps, "best_lap": best, "laps": laps}
        own |= {"off_tracks": watches["offs"], "crashes": watches["crashes"]}
        results["best_lap"] = np.fmin.reduce(best, axis=1)
        results |= {name: own[name].sum(axis=1) for name in ("laps", "off_tracks", "crashes")}
        if watches.shape[1] > 1:
            own["progress"] = self.progress[worlds]
            results |= {f"racer.{name}": values for name, values in own.items()}
        return results
