"""Writes traces in the layout that `deepracer-utils` loads."""

import contextlib
import csv
import hashlib
import itertools
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.core.files import replacing, write_whole
from mate_like.envs.racetrack.metadata import Metadata, load_metadata
from mate_like.envs.racetrack.records import STEP_SECONDS

HEADER = (
    "episode,steps,X,Y,yaw,steer,throttle,action,reward,done,all_wheels_on_track,progress,"
    "closest_waypoint,track_len,tstamp,episode_status,pause_duration,obstacle_crash_counter,wall_clock"
)
TRACKS = "tracks"  # the folder with a copy of each track that was driven
_BEFORE_CLOCK = HEADER.split(",").index("tstamp") - 1


class TraceFolder:
    """It never writes to a file that another has made."""

    def __init__(self, folder: Path, per_iteration: int) -> None:
        self.folder, self.per_iteration = folder, per_iteration
        self.training, self.evaluation = _Stream(), _Stream()

    def prepare(self, model: Metadata, tracks: Sequence[Array]) -> None:
        """Leave the metadata and the tracks beside the traces."""
        path = self.folder / "model" / "model_metadata.json"
        try:
            if not path.exists():
                write_whole(path, json.dumps(_as_deepracer_has_it(model), indent=2) + "\n")
            elif not np.array_equal(load_metadata(path).commands, model.commands):
                raise ConfigError(f"{path} has other actions. Give these traces another folder.")
            for rows in tracks:
                name = hashlib.sha256(rows.tobytes()).hexdigest()[:12]
                with replacing(self.folder / TRACKS / f"{name}.npy") as draft:
                    np.save(draft, rows)
        except OSError as error:
            raise ConfigError(f"{self.folder}: {error.strerror}.") from None

    def write(self, rows: list[list[object]], is_race: bool) -> None:
        """Add an episode, whose rows lack its number and the clock."""
        stream = self.evaluation if is_race else self.training
        if is_race:
            if not stream.episode:
                earlier = self.folder.glob("evaluation-*/evaluation-simtrace/0-iteration.csv")
                stream.go_on_from(max(earlier, default=None))
                stream.begin(self._evaluation_files())
        else:
            self.evaluation = _Stream()  # the next test phase is another evaluation
            if stream.episode % self.per_iteration == 0:
                first = stream.episode // self.per_iteration
                names = (f"training-simtrace/{n}-iteration.csv" for n in itertools.count(first))
                taken = stream.begin(self.folder / name for name in names)
                stream.episode = (first + taken) * self.per_iteration
        stream.write(rows)

    def _evaluation_files(self) -> Iterator[Path]:
        for second in itertools.count(int(time.time())):
            stamp = time.strftime("%Y%m%d%H%M%S", time.localtime(second))
            yield self.folder / f"evaluation-{stamp}" / "evaluation-simtrace" / "0-iteration.csv"


class _Stream:
    """Episodes that follow each other on one clock, also those of a batch."""

    def __init__(self) -> None:
        self.episode, self.clock, self.file = 0, 0.0, Path()

    def begin(self, paths: Iterator[Path]) -> int:
        """Go on in the first of these that does not exist. Returns how many did."""
        taken = 0
        while True:
            self.file = next(paths)
            self.file.parent.mkdir(parents=True, exist_ok=True)
            try:
                with self.file.open("x") as file:
                    print(HEADER, file=file)
                return taken
            except FileExistsError:
                taken += 1
                self.go_on_from(self.file)

    def go_on_from(self, earlier: Path | None) -> None:
        """`deepracer-utils` takes a folder's times as differences from row to row."""
        lines = earlier.read_text(errors="replace").splitlines() if earlier else []
        if lines[:1] == [HEADER]:
            with contextlib.suppress(ValueError, IndexError):  # it has no whole row
                self.clock = float(lines[-1].split(",")[_BEFORE_CLOCK + 1])

    def write(self, rows: list[list[object]]) -> None:
        with self.file.open("a", newline="") as file:
            writer = csv.writer(file)
            for row in rows:
                self.clock += STEP_SECONDS
                before, after = row[:_BEFORE_CLOCK], row[_BEFORE_CLOCK:]
                writer.writerow([self.episode, *before, round(self.clock, 4), *after])
        self.episode += 1


def _as_deepracer_has_it(model: Metadata) -> dict[str, object]:
    """`deepracer-utils` needs the keys that DeepRacer has defaults for."""
    defaults = {"sensor": ["observation"], "neural_network": "DEEP_CONVOLUTIONAL_NETWORK_SHALLOW"}
    given = {key: value for key, value in model.as_data().items() if value is not None}
    return defaults | given | {"version": str(model.car_version)}
