"""Track files, and the tracks that are built in."""

import os
from pathlib import Path

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.config import read_array, read_bytes
from mate_like.core.errors import ConfigError, did_you_mean

MAX_ROWS, MAX_COORDINATE = 20_000, 1000.0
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


def load_track(track: object) -> Array:
    """Rows of centre, inner and outer points, from a name, a `.npy` file or an array."""
    if not isinstance(track, str | os.PathLike):
        return check_track(track, "track")
    path = Path(os.path.expanduser(track))
    if not os.path.isfile(path):
        if str(track).lower() in BUILT_IN:
            return built_in(str(track).lower())
        raise ConfigError(
            f"{track}: no such file or built-in track. {did_you_mean(track, BUILT_IN)}"
        )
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


def without_repeats(rows: Array) -> Array:
    steps = np.hypot(*np.diff(rows[:, :2], axis=0).T)
    return rows.compress(np.append(True, steps > 1e-9), axis=0)


def built_in(name: str) -> Array:
    corners = np.array(BUILT_IN[name], float)
    for _ in range(6):  # Chaikin's corner cutting
        following = np.roll(corners, -1, axis=0)
        corners = np.stack([3 * corners + following, corners + 3 * following], 1).reshape(-1, 2) / 4
    loop = np.vstack([corners, corners[:1]])
    arcs = np.append(0, np.hypot(*np.diff(loop, axis=0).T).cumsum())
    even = np.linspace(0, arcs[-1], round(arcs[-1] / _SPACING), endpoint=False)
    centre = np.stack([np.interp(even, arcs, axis) for axis in loop.T], axis=1)
    way = np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)
    left = way[:, ::-1] * (-1, 1) / np.hypot(*way.T)[:, None] * _WIDTH / 2
    rows = np.hstack([centre, centre + left, centre - left]).round(6)
    return np.vstack([rows, rows[:1]])
