"""Builds the tables that let a car find its place on any track in constant time."""

import math
from collections.abc import Sequence

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.envs.racetrack.geometry import EDGES, SEGMENT, SHAPE, Atlas, Track, foot
from mate_like.envs.racetrack.tracks import arcs_along, is_loop, without_repeats
from mate_like.kernels.abandonment import stop_if_abandoned
from mate_like.kernels.jit import Record, inline, kernel

_MARGIN = 1.5  # metres of grid around the track; beyond it, all segments are searched
_MOST_CELLS, _BLOCK = 500_000, 12
_MOST_DISTANCES = 2_000_000  # from blocks to segments, so a track of many rows has fewer blocks
_PAIRS_PER_CELL, _PAIRS_PER_ROW = 12, 200  # on average; past that, the cells are made larger
_MOST_CROSSINGS = 1000  # how many times its own extent a line of a track may be long
_MOST_SAMPLES, _SAMPLE_SPACING = 100_000, 0.02


def track_bytes(rows: Array) -> int:
    """About the most memory that a track's tables, and building them, take."""
    columns, lines = _grid_size(rows, _finest_cell(rows))
    samples = min(_MOST_SAMPLES, arcs_along(rows[:, :2])[-1] / _SAMPLE_SPACING)
    per_row = 2000  # five segments, and the row's copies in the scenario
    pairs = _most_pairs(rows, columns * lines)
    return int(4 * pairs + 48 * columns * lines + per_row * len(rows) + 300 * samples)


def build_track(rows: Array) -> Track:
    """The tables of a checked track, in time and memory that follow its rows and its area."""
    centre, inner, outer = rows[:, :2], rows[:, 2:4], rows[:, 4:]
    extent = math.hypot(*np.ptp(rows.reshape(-1, 2), axis=0))
    if max(arcs_along(line)[-1] for line in (centre, inner, outer)) > _MOST_CROSSINGS * extent:
        raise ConfigError("The track winds over itself too often; is it in driving order?")
    arcs = np.stack([arcs_along(centre), arcs_along(centre[::-1])])
    shape = np.zeros(1, SHAPE)
    shape["length"], shape["is_loop"] = arcs[0, -1], is_loop(rows)
    area = np.sum(centre[:-1, 0] * centre[1:, 1] - centre[1:, 0] * centre[:-1, 1])
    shape["is_clockwise"] = shape["is_loop"] & (area < 0)

    shape["x"], shape["y"] = rows.reshape(-1, 2).min(axis=0) - _MARGIN

    # The road's edge as one closed line. On a loop, the seam is crossed twice and cancels out.
    lines_of = [
        _segments(line)
        for line in (centre, inner, outer, np.vstack([inner, outer[::-1], inner[:1]]))
    ]
    starts = _lay_grid(shape, rows, lines_of)
    members = _list_members(shape, lines_of, starts)
    on_road = _road_at_centres(shape[0], lines_of[EDGES])
    segments = np.concatenate(lines_of)
    return shape, segments, starts.T.copy(), members, on_road, arcs.T.copy(), _lanes(rows)


def build_atlas(tracks: Sequence[Array]) -> Atlas:
    """The tables of all tracks of a race."""
    tables = list(zip(*map(build_track, tracks), strict=True))
    edges = np.stack([np.cumsum([0, *map(len, parts)]) for parts in tables], axis=1)
    return edges, *(parts[0] if len(parts) == 1 else np.concatenate(parts) for parts in tables)


def _extent(rows: Array) -> Array:
    return np.asarray(np.ptp(rows.reshape(-1, 2), axis=0) + 2 * _MARGIN)


def _finest_cell(rows: Array) -> float:
    most_cells = min(_MOST_CELLS, _MOST_DISTANCES / len(rows) * _BLOCK**2)
    spacing = arcs_along(rows[:, :2])[-1] / len(rows)
    return float(max(min(spacing, 0.1), math.sqrt(_extent(rows).prod() / most_cells)))


def _grid_size(rows: Array, cell: float) -> tuple[int, int]:
    width, height = _extent(rows)
    return math.ceil(width / cell), math.ceil(height / cell)


def _most_pairs(rows: Array, cells: int) -> int:
    return _PAIRS_PER_CELL * cells + _PAIRS_PER_ROW * len(rows)


def _lay_grid(shape: Array, rows: Array, lines_of: list[Array]) -> Array:
    """Give `shape` the finest grid whose lists fit, and return where each cell's list starts."""
    cell = _finest_cell(rows)
    while True:  # a single cell always fits
        columns, lines = _grid_size(rows, cell)
        shape["cell"], shape["columns"], shape["lines"] = cell, columns, lines
        room = _most_pairs(rows, columns * lines)
        counts = np.zeros((len(lines_of), columns * lines + 1), np.int32)
        for kind, own in enumerate(lines_of):
            room -= _pair_line(shape, own, kind, room, counts[kind], np.empty(0, np.int32))
            counts[kind, -1] = len(own)  # the cell for all the world outside the grid
        if room >= 0:
            ends = counts.cumsum(dtype=np.int32).reshape(counts.shape)
            return np.hstack([ends - counts, ends[:, -1:]])
        cell *= 1.5


def _list_members(shape: Array, lines_of: list[Array], starts: Array) -> Array:
    """For each line and cell, the segments that may be nearest to a point in it or may cross it."""
    members, first = np.empty(starts[-1, -1], np.int32), 0
    for kind, own in enumerate(lines_of):
        _pair_line(shape, own, kind, len(members), starts[kind].copy(), members)
        members[starts[kind, -2] : starts[kind, -1]] = np.arange(len(own))
        members[starts[kind, 0] : starts[kind, -1]] += first
        first += len(own)
    return members


def _pair_line(
    shape: Array, segments: Array, kind: int, room: int, cursors: Array, members: Array
) -> int:
    stop_if_abandoned()
    near = np.empty(len(segments), np.int64)
    return _pair_up(shape, segments, kind == EDGES, room, near, cursors, members)


def _segments(points: Array) -> Array:
    steps = np.diff(points, axis=0)
    rows = np.flatnonzero((steps**2).sum(axis=1) > 1e-24)
    segments = np.zeros(len(rows), SEGMENT)
    (segments["x"], segments["y"]), (segments["dx"], segments["dy"]) = points[rows].T, steps[rows].T
    segments["length"] = np.hypot(*steps[rows].T)
    segments["arc"] = arcs_along(points)[rows]
    segments["row"] = rows
    # Not a power, whose last bit can depend on where NumPy finds the arrays in memory.
    segments["per_squared_length"] = 1 / np.square(segments["length"])
    return segments


@inline
def _distance(segment: Record, x: float, y: float) -> float:
    return math.sqrt(foot(segment, x, y)[0])


@inline
def _may_be_nearest(segments: Array, index: int, x: float, y: float, radius: float) -> bool:
    """Whether a disc reaches the strip across a segment, or the wedge at its start."""
    own, before = segments[index], segments[index - 1]
    along = ((x - own.x) * own.dx + (y - own.y) * own.dy) / own.length
    past_the_bend = ((x - own.x) * before.dx + (y - own.y) * before.dy) / before.length
    after_start = index == 0 or max(along, past_the_bend) >= -radius
    return bool(after_start and (index == len(segments) - 1 or along <= own.length + radius))


@kernel
def _pair_up(
    shapes: Array,
    segments: Array,
    crossing: bool,
    room: int,
    near: Array,
    cursors: Array,
    members: Array,
) -> int:
    """Advance a cell's cursor for each of its segments, and list those if `members` has rows.

    Works in blocks of cells, each with a short list. Returns how many pairs of a cell and a
    segment there are, and stops early once that is above `room`.
    """
    shape, count = shapes[0], 0
    radius = 0.7072 * shape.cell
    across, down = math.ceil(shape.columns / _BLOCK), math.ceil(shape.lines / _BLOCK)
    for block in range(across * down):
        top, left = divmod(block, across)
        x = shape.x + (left + 0.5) * _BLOCK * shape.cell
        y = shape.y + (top + 0.5) * _BLOCK * shape.cell
        least, size = math.inf, 0
        for index in range(len(segments)):
            least = min(least, _distance(segments[index], x, y))
        for index in range(len(segments)):
            close = (
                _distance(segments[index], x, y) <= (0 if crossing else least) + 2 * _BLOCK * radius
            )
            if close and (crossing or _may_be_nearest(segments, index, x, y, _BLOCK * radius)):
                near[size] = index
                size += 1
        for inside in range(_BLOCK**2 if size else 0):
            line, column = top * _BLOCK + inside // _BLOCK, left * _BLOCK + inside % _BLOCK
            if count > room:
                return count
            if line >= shape.lines or column >= shape.columns:
                continue
            cell = line * shape.columns + column
            x, y = shape.x + (column + 0.5) * shape.cell, shape.y + (line + 0.5) * shape.cell
            least = math.inf
            for index in near[:size]:
                least = min(least, _distance(segments[index], x, y))
            for index in near[:size]:
                close = _distance(segments[index], x, y) <= (
                    radius if crossing else least + 2 * radius
                )
                if close and (crossing or _may_be_nearest(segments, index, x, y, radius)):
                    if len(members):
                        members[cursors[cell]] = index
                    cursors[cell] += 1
                    count += 1
    return count


def _road_at_centres(shape: Record, edges: Array) -> Array:
    """A cell's centre is on the road if an odd number of edges lie to its left."""
    xs = shape["x"] + (np.arange(shape["columns"]) + 0.5) * shape["cell"]
    begins, ends = edges["y"].copy(), np.roll(edges["y"], -1)
    on_road = np.zeros((shape["lines"], shape["columns"]), np.uint8)
    for line, cells in enumerate(on_road):
        y = shape["y"] + (line + 0.5) * shape["cell"]
        crossed = edges[(begins > y) != (ends > y)]
        cells[:] = (
            np.sort(crossed["x"] + (y - crossed["y"]) * crossed["dx"] / crossed["dy"]).searchsorted(
                xs
            )
            % 2
        )
    return np.append(on_road, np.uint8(0))


def _lanes(rows: Array) -> Array:
    """The centre line and the inner and outer lanes, at even steps of the centre's arc length."""
    is_closed, rows = is_loop(rows), without_repeats(rows)
    arcs = arcs_along(rows[:, :2])
    even = np.linspace(0, arcs[-1], min(_MOST_SAMPLES, math.ceil(arcs[-1] / _SAMPLE_SPACING) + 1))
    centre = np.stack([np.interp(even, arcs, axis) for axis in rows[:, :2].T], axis=1)
    # Cubic Hermite splines through the lanes, so that bots turn smoothly.
    lanes = (rows[:, 2:] + np.tile(rows[:, :2], 2)) / 2
    slopes = np.gradient(lanes, arcs, axis=0)
    if is_closed:
        slopes[[0, -1]] = (slopes[0] + slopes[-1]) / 2
    index = (arcs.searchsorted(even, side="right") - 1).clip(0, len(rows) - 2)
    span = np.diff(arcs)[index, None]
    t, rise = (even - arcs[index])[:, None] / span, lanes[index + 1] - lanes[index]
    bend = (1 - t) * (slopes[index] * span - rise) - t * (slopes[index + 1] * span - rise)
    return np.hstack([centre, lanes[index] + t * rise + t * (1 - t) * bend]).reshape(-1, 3, 2)
