"""Track files, and the tracks that are built in."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.config import read_array, read_bytes
from mate_like.core.errors import ConfigError, did_you_mean

MAX_ROWS, MAX_COORDINATE = 20_000, 1000.0
MAX_TRACKS, MAX_ROWS_IN_ALL = 256, 28_000
_WIDTH, _SPACING = 0.9, 0.15

# Corners of anticlockwise loops, which are then rounded off.
BUILT_IN = {
    "oval": [(0, -2), (4, -2), (4, 2), (-4, 2), (-4, -2)],
    "kidney": [(0, -2.5), (5, -2.5), (5, 3), (2, 3), (0, 0), (-2, 3), (-5, 3), (-5, -2.5)],
    "hairpins": [
        (0, -4),
        (7, -4),
        (7, 4),
        (4, 4),
        (4, -1),
        (1, -1),
        (1, 4),
        (-2, 4),
        (-3, 0),
        (-7, 2),
        (-7, -4),
    ],
}


def is_list(track: Any) -> bool:
    """Whether the option `track` is a list of tracks, and not the rows of one."""
    if not _has_entries(track):
        return False
    first = track[0]
    return isinstance(first, str | os.PathLike) or (_has_entries(first) and _has_entries(first[0]))


def _has_entries(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0 and len(value) > 0
    return isinstance(value, list | tuple) and len(value) > 0


def as_data(track: Any, read: Callable[[Any, str], Array]) -> list[Any]:
    """The rows of a track, or a list of those. `read` takes one track and its name for errors."""
    if isinstance(track, list | tuple) and not track:
        raise ConfigError("track is an empty list. Give at least one track.")
    if not is_list(track):
        return list(read(track, "track").tolist())
    tracks, rows = [], 0
    for place, each in enumerate(track):
        tracks.append(read(each, f"track[{place}]").tolist())
        rows += len(tracks[-1])
        if len(track) > MAX_TRACKS or rows > MAX_ROWS_IN_ALL:
            raise ConfigError(
                f"A race has at most {MAX_TRACKS} tracks, with {MAX_ROWS_IN_ALL:,} rows in all."
            )
    return tracks


def find_track(name: str | os.PathLike[str], *folders: Path) -> Path | str:
    """A track's file or its built-in name. In the `folders`, a name needs no `.npy`."""
    files = {path.stem: path for folder in reversed(folders) for path in _tracks_in(folder)}
    path, stem = Path(os.path.expanduser(name)), str(name).removesuffix(".npy")
    if stem in files:
        return files[stem]
    for candidate in *(folder / path for folder in folders), path:
        if os.path.isfile(candidate):
            return candidate
    alike = [file for each, file in files.items() if each.lower() == stem.lower()]
    if len(alike) == 1:
        return alike[0]
    if str(name).lower() in BUILT_IN:
        return str(name).lower()
    where = f", nor a track in {' or '.join(map(str, folders))}" if folders else ""
    hint = did_you_mean(stem, [*files, *BUILT_IN])[:300]
    if not files:
        hint += " Other tracks are found by name in track_folder, which is --tracks in a command."
    raise ConfigError(f"{name}: no such file or built-in track{where}. {hint}")


def _tracks_in(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):
        raise ConfigError(f"{folder}: no such folder of tracks.")
    return sorted(folder.glob("*.npy"))


def load_track(track: object, source: str = "track", *folders: Path) -> Array:
    """Rows of centre, inner and outer points, from a name, a `.npy` file or an array."""
    if not isinstance(track, str | os.PathLike):
        return check_track(track, source)
    path = find_track(track, *folders)
    if isinstance(path, str):
        return built_in(path)
    content = read_bytes(path, 16 * 2**20)
    try:
        rows = read_array(content)
    except ValueError as error:
        raise ConfigError(f"{path}: not a .npy file of numbers: {error}.") from None
    return check_track(rows, str(path))


def check_track(given: object, source: str) -> Array:
    try:
        rows = np.array(given, float)
    except (TypeError, ValueError):
        raise ConfigError(f"{source}: a track is a table of numbers.") from None
    if rows.ndim != 2 or not 2 <= len(rows) <= MAX_ROWS or rows.shape[1] < 6:
        raise ConfigError(
            f"{source}: a track has 2 to {MAX_ROWS:,} rows of 6 columns (centre, inner and outer "
            f"x and y), not the shape {rows.shape}."
        )
    rows = rows[:, :6]
    if len(bad := np.flatnonzero(~(abs(rows) <= MAX_COORDINATE).all(axis=1))):
        raise ConfigError(f"{source}: row {bad[0]} is not finite, or past {MAX_COORDINATE:g} m.")
    lengths = np.linalg.norm(np.diff(rows, axis=0).reshape(-1, 3, 2), axis=-1).sum(axis=0)
    if lengths.min() < 0.01 or np.array_equal(rows[:, 2:4], rows[:, 4:]):
        raise ConfigError(f"{source}: the track has no length or no width.")
    return rows


def is_loop(rows: Array) -> bool:
    return np.array_equal(rows[0], rows[-1])


def arcs_along(points: Array) -> Array:
    """The length of a line up to each of its points."""
    return np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())


def length_of(rows: Array) -> float:
    return float(arcs_along(rows[:, :2])[-1])


def without_repeats(rows: Array) -> Array:
    steps = np.hypot(*np.diff(rows[:, :2], axis=0).T)
    return rows.compress(np.append(True, steps > 1e-9), axis=0)


def built_in(name: str) -> Array:
    corners = np.array(BUILT_IN[name], float)
    for _ in range(6):  # Chaikin's corner cutting
        following = np.roll(corners, -1, axis=0)
        corners = np.stack([3 * corners + following, corners + 3 * following], 1).reshape(-1, 2) / 4
    loop = np.vstack([corners, corners[:1]])
    arcs = arcs_along(loop)
    even = np.linspace(0, arcs[-1], round(arcs[-1] / _SPACING), endpoint=False)
    centre = np.stack([np.interp(even, arcs, axis) for axis in loop.T], axis=1)
    way = np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)
    left = way[:, ::-1] * (-1, 1) / np.hypot(*way.T)[:, None] * _WIDTH / 2
    rows = np.hstack([centre, centre + left, centre - left]).round(6)
    return np.vstack([rows, rows[:1]])
