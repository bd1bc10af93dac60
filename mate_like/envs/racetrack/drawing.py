"""The track from above: as a picture, and as the ground that cameras see."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mate_like.core.arrays import Array
from mate_like.envs.canvas import Canvas
from mate_like.envs.racetrack.looks import BORDER, BOX, CAR, COLOURS, DASH, GRASS, ROAD
from mate_like.envs.racetrack.records import STEP_SECONDS, RacerStatus
from mate_like.envs.racetrack.tracks import arcs_along
from mate_like.kernels.abandonment import stop_if_abandoned
from mate_like.kernels.jit import Record, record

WIDTH, HEIGHT = 800, 608
_RACERS = (255, 82, 82), (255, 221, 87), (199, 134, 255), (128, 232, 240), (255, 138, 76)
_PAINT, _DASH_LENGTH, _MOST_CELLS = 0.05, 0.15, 4096
# A ground map's corner, its cells in a metre, its size, and where its first cell is among all.
_FRAME = record(x="f8", y="f8", scale="f8", width="u8", height="u8", first="u8")


def _markings(rows: Array) -> Iterator[tuple[int, Array, float]]:
    """Each a colour, its points, and a line's width or 0 for an area."""
    centre, inner, outer = rows[:, :2], rows[:, 2:4], rows[:, 4:]
    arcs = arcs_along(centre)
    ends = np.arange(min(int(arcs[-1] / _DASH_LENGTH) // 2 * 2, 20_000)) * _DASH_LENGTH
    dashes = np.stack([np.interp(ends, arcs, axis) for axis in centre.T], axis=1).reshape(-1, 2, 2)
    quads = np.stack([inner[:-1], inner[1:], outer[1:], outer[:-1]], axis=1)
    markings = [
        *((ROAD, quad, 0.0) for quad in quads),
        *((DASH, dash, _PAINT / 2) for dash in dashes),
        *((BORDER, line, _PAINT) for line in (inner, outer, rows[0, 2:].reshape(2, 2))),
    ]
    for marking in markings:
        stop_if_abandoned()
        yield marking


def _ground_frame(rows: Array) -> tuple[Array, float, tuple[int, int]]:
    """The ground map's corner, its cells in a metre, and its width and height."""
    points = rows.reshape(-1, 2)
    corner, size = points.min(axis=0) - 0.2, np.ptp(points, axis=0) + 0.4
    scale = min(200, _MOST_CELLS / size.max())
    return corner, scale, (round(size[0] * scale), round(size[1] * scale))


def ground_bytes(rows: Array) -> int:
    """The most memory that a ground map takes: the image, and two copies on the way to an array."""
    _, _, (width, height) = _ground_frame(rows)
    return 3 * width * height


def ground_maps(tracks: Sequence[Array]) -> tuple[Array, Array]:
    """All tracks' maps end to end, and a frame for each."""
    frames, first = np.zeros(len(tracks), _FRAME), 0
    for place, (corner, scale, (width, height)) in enumerate(map(_ground_frame, tracks)):
        frames[place] = *corner, scale, width, height, first
        first += width * height
    ground = np.empty(first, np.uint8)
    for rows, cells in zip(tracks, np.split(ground, frames["first"][1:].tolist()), strict=True):
        cells[:] = _ground_map(rows).ravel()
    return ground, frames


def _ground_map(rows: Array) -> Array:
    """Colours by y and x."""
    corner, scale, size = _ground_frame(rows)
    image = Image.new("L", size, GRASS)
    draw = ImageDraw.Draw(image)
    for colour, shape, width in _markings(rows):
        cells = ((shape - corner) * scale).ravel().tolist()
        if width:
            draw.line(cells, colour, max(1, round(width * scale)), joint="curve")
        else:
            draw.polygon(cells, colour)
    return np.asarray(image)


def _colour(number: int) -> Any:
    return tuple(COLOURS[number].tolist())


def backdrop(rows: Array) -> Canvas:
    points = rows.reshape(-1, 2)
    middle, size = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) + 0.8
    scale = min(WIDTH / size[0], (HEIGHT - 40) / size[1])
    origin = middle[0] - WIDTH / 2 / scale, middle[1] + (HEIGHT + 40) / 2 / scale
    canvas = Canvas.blank((WIDTH, HEIGHT), _colour(GRASS), origin, scale)
    for colour, shape, width in _markings(rows):
        if width:
            canvas.line(shape, _colour(colour), max(0.5, width * scale))
        else:
            canvas.polygon(shape, _colour(colour))
    return canvas


def draw_race(track: Canvas, world: Record, things: Array) -> Array:
    canvas, racers = track.copy(), int(world["num_racers"])
    for index, thing in reversed(list(enumerate(things))):
        is_obstacle = 0 <= index - racers < world["num_obstacles"]
        colour = (
            _RACERS[index % len(_RACERS)]
            if index < racers
            else _colour(BOX if is_obstacle else CAR)
        )
        ahead, left = thing["half_length"], thing["half_width"]
        nose = [] if is_obstacle else [(1.5 * ahead, 0)]
        outline = np.array([(ahead, -left), *nose, (ahead, left), (-ahead, left), (-ahead, -left)])
        turned = outline @ [[thing["cos"], thing["sin"]], [-thing["sin"], thing["cos"]]]
        canvas.polygon(
            np.add(turned, (thing["x"], thing["y"])), (*colour, 255 if thing["solid"] else 150)
        )
    left, top = canvas.origin[0] + 12 / canvas.scale, canvas.origin[1] - 22 / canvas.scale
    canvas.text(left, top, f"{world['step'] * STEP_SECONDS:.1f} s", 17, _colour(BORDER), "lm")
    for index, car in enumerate(things[: min(racers, 4)]):
        status = (
            RacerStatus(car["status"]).name.lower().replace("_", " ")
            if car["status"]
            else f"{car['speed']:.1f} m/s"
        )
        place = left + (90 + 175 * index) / canvas.scale
        canvas.text(place, top, f"{car['progress']:.0f}%  {status}", 17, _RACERS[index], "lm")
    return np.array(canvas.finish())
