"""Where things are on a track. Arc lengths run in driving order unless a name says otherwise."""

import math
from typing import Any, TypeAlias

import numpy as np

from mate_like.core.arrays import Array
from mate_like.kernels.geometry import clip, length
from mate_like.kernels.jit import Record, inline, pasted, record

CENTRE, INNER_BORDER, OUTER_BORDER, EDGES = range(4)
SHAPE = record(
    length="f8", x="f8", y="f8", cell="f8", columns="i8", lines="i8", is_loop="?", is_clockwise="?"
)
SEGMENT = record(
    x="f8", y="f8", dx="f8", dy="f8", per_squared_length="f8", length="f8", arc="f8", row="i8"
)

# The shape, the four lines' segments, where each cell's list starts, those lists, which cells'
# centres are on the road, the waypoints' arc lengths both ways, and samples of the lanes.
Track: TypeAlias = tuple[Array, Array, Array, Array, Array, Array, Array]
# Where each track's part of each table begins, and then those tables for all tracks, end to end.
Atlas: TypeAlias = tuple[Array, ...]


@inline
def track_numbers(parameters: Any) -> Any:
    """The tracks that values of the parameter `track` stand for; one value or an array."""
    return np.int64(parameters + 0.5)


@pasted
def track_of(atlas: Atlas, world: Record) -> Track:
    edges, shapes, segments, starts, members, on_road, arcs, samples = atlas
    number = track_numbers(world.track)
    first, stop = edges[number], edges[number + 1]
    return (
        shapes[first[0] : stop[0]],
        segments[first[1] : stop[1]],
        starts[first[2] : stop[2]],
        members[first[3] : stop[3]],
        on_road[first[4] : stop[4]],
        arcs[first[5] : stop[5]],
        samples[first[6] : stop[6]],
    )


@inline
def lap_length(track: Track) -> float:
    return float(track[0][0].length)


@inline
def foot(segment: Record, x: float, y: float) -> tuple[float, float]:
    """The squared distance to a segment, and how far along it the nearest point is."""
    x, y = x - segment.x, y - segment.y
    share = clip((x * segment.dx + y * segment.dy) * segment.per_squared_length, 0.0, 1.0)
    return (x - share * segment.dx) ** 2 + (y - share * segment.dy) ** 2, share


@inline
def _cell_of(shape: Record, x: float, y: float) -> int:
    """Past the last cell is one for all the world outside the grid."""
    column, line = (x - shape.x) / shape.cell, (y - shape.y) / shape.cell
    if 0 <= column < shape.columns and 0 <= line < shape.lines:
        return int(int(line) * shape.columns + int(column))
    return int(shape.columns * shape.lines)


@inline
def nearest(track: Track, line: int, x: float, y: float) -> tuple[float, float, float, int]:
    """The line's nearest point, its arc length in the file's order, and the row before it."""
    shapes, segments, starts, members = track[:4]
    cell = _cell_of(shapes[0], x, y)
    least, best, best_share = math.inf, 0, 0.0
    for place in range(starts[cell, line], starts[cell + 1, line]):
        squared, share = foot(segments[members[place]], x, y)
        if squared < least:
            least, best, best_share = squared, members[place], share
    return _along(segments[best], best_share)


@inline
def nearest_around(
    track: Track, arc: float, reach: float, x: float, y: float
) -> tuple[float, float, float, int]:
    """Like `nearest`, on the centre line within `reach` of an arc length in the file's order."""
    shapes, segments, starts, members = track[:4]
    outside = shapes[0].columns * shapes[0].lines  # this cell lists every segment
    least, best, best_share = math.inf, 0, 0.0
    for place in range(starts[outside, CENTRE], starts[outside + 1, CENTRE]):
        segment = segments[members[place]]
        half = segment.length / 2
        if abs(lead(track, segment.arc + half, arc)) <= reach + half:
            squared, share = foot(segment, x, y)
            if squared < least:
                least, best, best_share = squared, members[place], share
    return _along(segments[best], best_share)


@inline
def _along(segment: Record, share: float) -> tuple[float, float, float, int]:
    x, y = segment.x + share * segment.dx, segment.y + share * segment.dy
    return x, y, segment.arc + share * segment.length, segment.row


@inline
def is_on_road(track: Track, x: float, y: float) -> bool:
    """As its cell's centre is, unless an odd number of edges lie between them."""
    shapes, segments, starts, members, on_road = track[:5]
    shape = shapes[0]
    cell = _cell_of(shape, x, y)
    inside = on_road[cell] != 0
    if cell < shape.columns * shape.lines and starts[cell, EDGES] < starts[cell + 1, EDGES]:
        way_x = shape.x + (cell % shape.columns + 0.5) * shape.cell - x
        way_y = shape.y + (cell // shape.columns + 0.5) * shape.cell - y
        for place in range(starts[cell, EDGES], starts[cell + 1, EDGES]):
            edge = segments[members[place]]
            to_x, to_y = edge.x - x, edge.y - y
            apart = (way_x * to_y > way_y * to_x) != (
                way_x * (to_y + edge.dy) > way_y * (to_x + edge.dx)
            )
            across = (edge.dx * to_y > edge.dy * to_x) != (
                edge.dx * (to_y - way_y) > edge.dy * (to_x - way_x)
            )
            inside ^= apart & across
    return bool(inside)


@inline
def across(
    track: Track, x: float, y: float, centre_x: float, centre_y: float
) -> tuple[bool, float]:
    """Whether a point is nearer to the inner border, and the width beside its centre point."""
    inner_x, inner_y, _, _ = nearest(track, INNER_BORDER, centre_x, centre_y)
    outer_x, outer_y, _, _ = nearest(track, OUTER_BORDER, centre_x, centre_y)
    inward = (x - inner_x) ** 2 + (y - inner_y) ** 2 < (x - outer_x) ** 2 + (y - outer_y) ** 2
    return inward, length(inner_x - outer_x, inner_y - outer_y)


@inline
def is_left(world: Record, track: Track, inward: bool) -> bool:
    return bool(inward != (track[0][0].is_clockwise != world.is_reversed))


@inline
def in_driving_order(world: Record, track: Track, arc: float) -> float:
    """From the file's order, or back."""
    return max(lap_length(track) - arc, 0.0) if world.is_reversed else arc


@inline
def on_lap(track: Track, arc: float) -> float:
    total = lap_length(track)
    return arc - total * math.floor(arc / total) if track[0][0].is_loop else clip(arc, 0.0, total)


@inline
def lead(track: Track, ahead: float, behind: float) -> float:
    """How far one arc length is ahead of another, the short way round."""
    total, gap = lap_length(track), ahead - behind
    return gap - total * math.floor(gap / total + 0.5) if track[0][0].is_loop else gap


@inline
def lane_point(
    world: Record, track: Track, arc: float, lane: float
) -> tuple[float, float, float, float]:
    """A point between the inner (1) and the outer (-1) lane, and the way forward there."""
    samples = track[6]
    place = (
        in_driving_order(world, track, on_lap(track, arc)) / lap_length(track) * (len(samples) - 1)
    )
    index = min(max(int(place), 0), len(samples) - 2)
    side, share = 1 if lane > 0 else 2, abs(lane)
    here, there = samples[index], samples[index + 1]
    x = here[0, 0] + share * (here[side, 0] - here[0, 0])
    y = here[0, 1] + share * (here[side, 1] - here[0, 1])
    dx = there[0, 0] + share * (there[side, 0] - there[0, 0]) - x
    dy = there[0, 1] + share * (there[side, 1] - there[0, 1]) - y
    sign = -1.0 if world.is_reversed else 1.0
    return x + (place - index) * dx, y + (place - index) * dy, sign * dx, sign * dy


@inline
def waypoints_around(world: Record, track: Track, arc: float, row: int) -> tuple[int, int]:
    arcs = track[5][:, int(world.is_reversed)]
    ahead = len(arcs) - 1 - row if world.is_reversed else row + 1
    while ahead > 1 and arcs[ahead - 1] > arc:
        ahead -= 1
    while ahead < len(arcs) and arcs[ahead] <= arc:
        ahead += 1
    return ahead - 1, ahead % len(arcs)


@inline
def to_world(thing: Record, ahead: float, left: float) -> tuple[float, float]:
    return (
        thing.x + ahead * thing.cos - left * thing.sin,
        thing.y + ahead * thing.sin + left * thing.cos,
    )


@inline
def to_own(thing: Record, x: float, y: float) -> tuple[float, float]:
    x, y = x - thing.x, y - thing.y
    return x * thing.cos + y * thing.sin, y * thing.cos - x * thing.sin


@inline
def corner(thing: Record, number: int) -> tuple[float, float]:
    return to_world(
        thing, thing.half_length * (1 - (number & 2)), thing.half_width * (1 - 2 * (number & 1))
    )


@inline
def pokes_into(thing: Record, other: Record) -> bool:
    """Whether a corner of one lies inside the other."""
    if abs(thing.x - other.x) + abs(thing.y - other.y) > 1:
        return False
    inside = False
    for number in range(4):
        x, y = corner(thing, number)
        ahead, left = to_own(other, x, y)
        inside |= (abs(ahead) < other.half_length) & (abs(left) < other.half_width)
    return inside
