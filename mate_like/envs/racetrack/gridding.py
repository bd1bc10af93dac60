"""Builds the tables that let a car find its place on any track in constant time."""

import math

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.core.jit import Record, inline, kernel
from mate_like.envs.racetrack.geometry import EDGES, SEGMENT, SHAPE, Track, foot
from mate_like.envs.racetrack.tracks import without_repeats

_MARGIN = 1.5  # metres of grid around the track; beyond it, all segments are searched
_MOST_CELLS, _BLOCK = 500_000, 12
_MOST_SAMPLES, _SAMPLE_SPACING = 100_000, 0.02


def build_track(rows: Array) -> Track:
    centre, inner, outer = rows[:, :2], rows[:, 2:4], rows[:, 4:]
    arcs = np.stack([_arcs(centre), _arcs(centre[::-1])])
    shape = np.zeros(1, SHAPE)
    shape["length"], shape["is_loop"] = arcs[0, -1], np.array_equal(rows[0], rows[-1])
    area = np.sum(centre[:-1, 0] * centre[1:, 1] - centre[1:, 0] * centre[:-1, 1])
    shape["is_clockwise"] = shape["is_loop"] & (area < 0)

    points = rows.reshape(-1, 2)
    low, size = points.min(axis=0) - _MARGIN, np.ptp(points, axis=0) + 2 * _MARGIN
    cell = max(min(arcs[0, -1] / len(rows), 0.1), math.sqrt(size.prod() / _MOST_CELLS))
    columns, lines = (_BLOCK * math.ceil(side / cell / _BLOCK) for side in size)
    for name, value in {
        "x": low[0],
        "y": low[1],
        "cell": cell,
        "columns": columns,
        "lines": lines,
    }.items():
        shape[name] = value

    # The road's edge as one closed line. On a loop, the seam is crossed twice and cancels out.
    lines_of = [
        _segments(line)
        for line in (centre, inner, outer, np.vstack([inner, outer[::-1], inner[:1]]))
    ]
    segments, firsts = np.concatenate(lines_of), np.cumsum([0, *map(len, lines_of)])
    starts = np.zeros((4, columns * lines + 2), np.int32)
    members: list[Array] = []
    for kind, own in enumerate(lines_of):
        cells, indices = _candidates(shape, own, kind == EDGES)
        cells = np.append(cells, np.full(len(own), columns * lines))
        starts[kind, 1:] = np.bincount(cells, minlength=columns * lines + 1).cumsum()
        starts[kind] += sum(len(each) for each in members)
        members.append(
            np.append(indices, np.arange(len(own)))[cells.argsort(kind="stable")] + firsts[kind]
        )
    on_road = _road_at_centres(shape[0], lines_of[EDGES])
    return (
        shape,
        segments,
        starts,
        np.concatenate(members).astype(np.int32),
        on_road,
        arcs,
        _lanes(rows),
    )


def _arcs(points: Array) -> Array:
    return np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())


def _segments(points: Array) -> Array:
    steps = np.diff(points, axis=0)
    rows = np.flatnonzero((steps**2).sum(axis=1) > 1e-24)
    segments = np.zeros(len(rows), SEGMENT)
    (segments["x"], segments["y"]), (segments["dx"], segments["dy"]) = points[rows].T, steps[rows].T
    segments["length"] = np.hypot(*steps[rows].T)
    segments["arc"] = _arcs(points)[rows]
    segments["row"] = rows
    segments["per_squared_length"] = segments["length"] ** -2
    return segments


def _candidates(shape: Array, segments: Array, crossing: bool) -> tuple[Array, Array]:
    """Pairs of a cell and a segment that may be nearest to a point in it, or that may cross it."""
    near, pairs = np.empty(len(segments), np.int64), np.empty((0, 2), np.int32)
    while (count := _pair_up(shape, segments, crossing, near, pairs)) > len(pairs):
        if count > 50_000_000:
            raise ConfigError("The track winds over itself too often; is it in driving order?")
        pairs = np.empty((count, 2), np.int32)
    return pairs[:, 0], pairs[:, 1]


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
def _pair_up(shapes: Array, segments: Array, crossing: bool, near: Array, pairs: Array) -> int:
    """Works in blocks of cells, each with a short list. Returns how many pairs there are."""
    shape, count = shapes[0], 0
    radius = 0.7072 * shape.cell
    for block in range(shape.columns * shape.lines // _BLOCK**2):
        top, left = divmod(block, shape.columns // _BLOCK)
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
            x, y = shape.x + (column + 0.5) * shape.cell, shape.y + (line + 0.5) * shape.cell
            least = math.inf
            for index in near[:size]:
                least = min(least, _distance(segments[index], x, y))
            for index in near[:size]:
                close = _distance(segments[index], x, y) <= (
                    radius if crossing else least + 2 * radius
                )
                if close and (crossing or _may_be_nearest(segments, index, x, y, radius)):
                    if count < len(pairs):
                        pairs[count] = line * shape.columns + column, index
                    count += 1
    return count


def _road_at_centres(shape: Record, edges: Array) -> Array:
    """A cell's centre is on the road if an odd number of edges lie to its left."""
    xs = shape["x"] + (np.arange(shape["columns"]) + 0.5) * shape["cell"]
    ends = np.roll(edges["y"], -1)
    on_road = np.zeros((shape["lines"], shape["columns"]), np.uint8)
    for line, cells in enumerate(on_road):
        y = shape["y"] + (line + 0.5) * shape["cell"]
        crossed = edges[(edges["y"] > y) != (ends > y)]
        cells[:] = (
            np.sort(crossed["x"] + (y - crossed["y"]) * crossed["dx"] / crossed["dy"]).searchsorted(
                xs
            )
            % 2
        )
    return np.append(on_road, np.uint8(0))


def _lanes(rows: Array) -> Array:
    """The centre line and the inner and outer lanes, at even steps of the centre's arc length."""
    is_loop, rows = np.array_equal(rows[0], rows[-1]), without_repeats(rows)
    arcs = _arcs(rows[:, :2])
    even = np.linspace(0, arcs[-1], min(_MOST_SAMPLES, math.ceil(arcs[-1] / _SAMPLE_SPACING) + 1))
    centre = np.stack([np.interp(even, arcs, axis) for axis in rows[:, :2].T], axis=1)
    # Cubic Hermite splines through the lanes, so that bots turn smoothly.
    lanes = (rows[:, 2:] + np.tile(rows[:, :2], 2)) / 2
    slopes = np.gradient(lanes, arcs, axis=0)
    if is_loop:
        slopes[[0, -1]] = (slopes[0] + slopes[-1]) / 2
    index = (arcs.searchsorted(even, side="right") - 1).clip(0, len(rows) - 2)
    span = np.diff(arcs)[index, None]
    t, rise = (even - arcs[index])[:, None] / span, lanes[index + 1] - lanes[index]
    bend = (1 - t) * (slopes[index] * span - rise) - t * (slopes[index + 1] * span - rise)
    return np.hstack([centre, lanes[index] + t * rise + t * (1 - t) * bend]).reshape(-1, 3, 2)
