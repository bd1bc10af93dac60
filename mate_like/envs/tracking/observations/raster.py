"""An agent's observation as a small picture, from above and centred on it."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.reading import (
    camera_block,
    obstacle_block,
    own_state,
    sight_range,
    target_block,
)
from mate_like.kernels.geometry import clip, direction
from mate_like.kernels.jit import Record, inline, kernel

CAMERAS, TARGETS, SOLID, OWN = range(4)  # the channels
_SMALLEST = 0.75  # pixels of radius, so that nothing falls between them


@inline
def _fill_disc(
    plane: Array, own: Array, zoom: float, x: float, y: float, radius: float, shade: int
) -> None:
    middle = (len(plane) - 1) / 2
    column, row = middle + (x - own[at.X]) * zoom, middle - (y - own[at.Y]) * zoom
    radius = max(radius * zoom, _SMALLEST)
    if not abs(column) + abs(row) + radius < 1e9:
        return
    for line in range(
        max(math.ceil(row - radius), 0), min(math.floor(row + radius) + 1, len(plane))
    ):
        half = math.sqrt(max(radius**2 - (line - row) ** 2, 0.0))
        for cell in range(
            max(math.ceil(column - half), 0), min(math.floor(column + half) + 1, len(plane))
        ):
            plane[line, cell] = max(plane[line, cell], shade)


@inline
def _fill_ground(pixels: Array, own: Array, zoom: float, is_camera: bool) -> None:
    """What lies beyond the terrain, and a camera's sector. A pixel is all four channels."""
    size, reach = len(pixels), sight_range(own) * is_camera
    widest = direction(own[at.VIEWING_ANGLE] / 2)[0] * reach
    for line in range(size):
        y = ((size - 1) / 2 - line) / zoom
        for cell in range(size):
            x = (cell - (size - 1) / 2) * (1 / zoom)
            outside = max(abs(x + own[at.X]), abs(y + own[at.Y])) > at.TERRAIN_SIZE
            ahead, squared = x * own[at.SIGHT_X] + y * own[at.SIGHT_Y], x * x + y * y
            lit = (squared < reach * reach) & (ahead >= 0) & (ahead * ahead >= squared * widest**2)
            pixels[line, cell, 0] = outside * (128 << 8 * SOLID) + lit * (255 << 8 * OWN)


@inline
def _draw(me: Record, observation: Array, is_camera: bool, image: Array, pixels: Array) -> None:
    own = own_state(observation)
    zoom = len(image) / 2 / own[at.MAX_SIGHT_RANGE if is_camera else at.SIGHT_RANGE]
    _fill_ground(pixels, own, zoom, is_camera)
    for index in range(me.num_obstacles):
        disc = obstacle_block(me, observation, is_camera, index)
        if disc[at.FLAG]:
            _fill_disc(image[:, :, SOLID], own, zoom, disc[at.X], disc[at.Y], disc[at.RADIUS], 255)
    for index in range(me.num_cameras):
        camera, plane = camera_block(me, observation, is_camera, index), image[:, :, CAMERAS]
        if camera[at.FLAG]:  # with a fainter dot on the side that it faces
            x, y, radius = camera[at.X], camera[at.Y], camera[at.RADIUS]
            nose = 2 * max(radius, _SMALLEST / zoom) / sight_range(camera)
            _fill_disc(plane, own, zoom, x, y, radius, 255)
            _fill_disc(
                plane,
                own,
                zoom,
                x + nose * camera[at.SIGHT_X],
                y + nose * camera[at.SIGHT_Y],
                radius / 2,
                128,
            )
    for index in range(me.num_targets):
        target = target_block(me, observation, is_camera, index)
        if target[at.FLAG]:
            shade = 255 if target[at.IS_LOADED] else 128
            _fill_disc(image[:, :, TARGETS], own, zoom, target[at.X], target[at.Y], 0.0, shade)
    for warehouse in range(0 if is_camera else at.NUM_WAREHOUSES):
        # One that is out of the picture shows at its edge.
        x = at.WAREHOUSES[warehouse, at.X] - own[at.X]
        y = at.WAREHOUSES[warehouse, at.Y] - own[at.Y]
        share = clip(own[at.SIGHT_RANGE] / max(abs(x), abs(y), 1.0), 0.0, 1.0)
        shade = (
            255 if own[at.GOAL_BITS + warehouse] else 32 if own[at.EMPTY_BITS + warehouse] else 128
        )
        x, y = own[at.X] + share * x, own[at.Y] + share * y
        _fill_disc(image[:, :, OWN], own, zoom, x, y, at.WAREHOUSE_RADIUS, shade)


@kernel
def draw_views(
    start: int, stop: int, sizes: Array, team: int, rows: Array, images: Array, pixels: Array
) -> None:
    for world in range(start, stop):
        for agent in range(rows.shape[1]):
            _draw(
                sizes[0], rows[world, agent], team == 0, images[world, agent], pixels[world, agent]
            )
