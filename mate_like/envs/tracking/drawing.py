"""Pictures of a world."""

import functools
from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image

from mate_like.core.arrays import Array
from mate_like.envs.canvas import Canvas, Colour
from mate_like.envs.tracking.fields.coverage import DISC, trace_views
from mate_like.envs.tracking.records import TERRAIN_SIZE, WAREHOUSE_RADIUS, WAREHOUSES
from mate_like.kernels.jit import Record

SIZE = 800
_SCALE = 0.37
_ORIGIN = -SIZE / 2 / _SCALE, TERRAIN_SIZE + 42 / _SCALE  # leaves room for the score line

_PAGE, _GROUND, _GRID = (17, 21, 30), (27, 33, 46), (35, 43, 59)
_TEXT, _FAINT, _WHITE = (226, 231, 240), (139, 149, 168), (255, 255, 255)
_ROCK, _ROCK_EDGE = (72, 82, 103), (104, 116, 141)
_VIEW, _TRACKED = (255, 221, 140), (255, 82, 82)
CARGO = (255, 138, 76), (77, 184, 255), (94, 214, 140), (199, 134, 255)  # by destination
MESSAGES = (255, 236, 179), (128, 232, 240)  # by team


@functools.cache
def _terrain() -> Canvas:
    canvas = Canvas.blank((SIZE, SIZE), _PAGE, _ORIGIN, _SCALE)
    edge = TERRAIN_SIZE
    canvas.rectangle((-edge, -edge, edge, edge), _GROUND)
    for line in np.linspace(-edge, edge, 11):
        canvas.line([(line, -edge), (line, edge)], _GRID)
        canvas.line([(-edge, line), (edge, line)], _GRID)
    return canvas


def draw_world(
    world: Record,
    cameras: Array,
    targets: Array,
    obstacles: Array,
    *,
    overlay: Callable[[Canvas], object] | None = None,
) -> Array:
    canvas = _terrain().copy()
    _draw_views(canvas, world, cameras, obstacles)
    _draw_frame(canvas)
    _draw_warehouses(canvas, world["remaining"])
    for x, y, radius in obstacles[["x", "y", "radius"]].tolist():
        canvas.disc(x, y, radius, _ROCK, outline=_ROCK_EDGE, width=3)
    for x, y, radius, ahead_x, ahead_y in cameras[
        ["x", "y", "radius", "facing_x", "facing_y"]
    ].tolist():
        canvas.disc(x, y, radius, _PAGE, outline=_VIEW, width=4)
        canvas.disc(x + 0.45 * radius * ahead_x, y + 0.45 * radius * ahead_y, 0.36 * radius, _VIEW)
    _draw_targets(canvas, targets)
    if overlay is not None:
        overlay(canvas)
        _draw_frame(canvas)
    _draw_score(canvas, world, targets)
    return np.array(canvas.finish())


def _draw_views(canvas: Canvas, world: Record, cameras: Array, obstacles: Array) -> None:
    outlines = np.empty((len(cameras), 540, 2))
    trace_views(world, cameras, obstacles, np.empty(len(obstacles), DISC), outlines)
    for place, outline in zip(cameras[["x", "y"]].tolist(), outlines, strict=True):
        corners = np.vstack([place, _simplified(outline), place]).clip(-1e4, 1e4)
        canvas.polygon(corners, (*_VIEW, 40))
        canvas.line(corners, (*_VIEW, 170), 0.5)


def _simplified(outline: Array) -> Array:
    """Every eighth point, and both ends of each jump between an obstacle and what is behind it."""
    steps = np.hypot(*np.diff(outline, axis=0).T)
    jumps = steps > 1.5 * np.minimum(np.roll(steps, 1), np.roll(steps, -1))
    kept = np.arange(len(outline)) % 8 == 0
    kept[-1] = True
    kept[1:] |= jumps
    kept[:-1] |= jumps
    return outline.compress(kept, axis=0)


def _draw_frame(canvas: Canvas) -> None:
    """Covers the views where they reach past the terrain."""
    edge, far = TERRAIN_SIZE, 1.2 * TERRAIN_SIZE
    for box in [
        (-far, -far, -edge, far),
        (edge, -far, far, far),
        (-far, edge, far, far),
        (-far, -far, far, -edge),
    ]:
        canvas.rectangle(box, _PAGE)
    canvas.rectangle((-edge, -edge, edge, edge), None, outline=_ROCK, width=2)


def _draw_warehouses(canvas: Canvas, remaining: Array) -> None:
    """Each shows its stock as a number, and as a bar in the colours of the destinations."""
    half = WAREHOUSE_RADIUS
    for (x, y), colour, stock in zip(WAREHOUSES.tolist(), CARGO, remaining.tolist(), strict=True):
        total = sum(stock)
        box = x - half, y - half, x + half, y + half
        canvas.rectangle(box, (*colour, 70 if total else 20), outline=colour, width=3)
        canvas.text(x, y + 14, str(total), 20 if total < 1000 else 12, _TEXT if total else _FAINT)
        left = x - 56.0
        for units, shade in zip(stock, CARGO, strict=True):
            if units:
                right = left + 112 * units / total
                canvas.rectangle((left, y - 54, right, y - 36), shade)
                left = right


def _draw_targets(canvas: Canvas, targets: Array) -> None:
    shrink = min(1.0, 5 / len(targets) ** 0.5)
    for x, y, capacity, goal, tracked in targets[
        ["x", "y", "capacity", "goal", "is_tracked"]
    ].tolist():
        radius = (11 + 6 * capacity) * max(shrink, 0.4)
        if tracked:
            canvas.disc(x, y, radius + 16, (*_TRACKED, 70), outline=_TRACKED, width=3)
        canvas.disc(x, y, radius, CARGO[goal] if goal >= 0 else _GROUND, outline=_WHITE, width=3)


def _draw_score(canvas: Canvas, world: Record, targets: Array) -> None:
    tracked, delivered = int(targets["is_tracked"].sum()), int(world["delivered"])
    entries: list[tuple[str, Colour]] = [
        (f"step {world['step']:,}", _FAINT),
        (f"tracked {tracked} of {len(targets)}", _TRACKED if tracked else _FAINT),
        (f"delivered {delivered:,} of {delivered + world['undelivered']:,}", _TEXT),
        (f"targets' score {world['episode_return']:,.0f}", _TEXT),
    ]
    for x, (text, colour) in zip((-1000, -620, -110, 470), entries, strict=True):
        canvas.text(x, TERRAIN_SIZE + 55, text, 17, colour, "lm")


def draw_messages(picture: Array, arrows: Iterable[tuple[int, Array, Array, float]]) -> Array:
    """Add arrows, each a team, the sender's and the recipient's place, and a strength up to 1."""
    canvas = Canvas.blank((SIZE, SIZE), (0, 0, 0, 0), _ORIGIN, _SCALE)
    for team, start, end, strength in sorted(arrows, key=lambda arrow: arrow[-1]):
        distance = float(np.hypot(*(end - start)))
        if distance > 1:
            way = (end - start) / distance
            # Stop short of both agents, and keep right of the answer.
            gap, aside = min(50, distance / 4) * way, 8 * np.array([way[1], -way[0]])
            colour = (*MESSAGES[team], round(220 * strength))
            canvas.arrow(start + gap + aside, end - gap + aside, colour, head=min(30, distance / 3))
    image, overlay = Image.fromarray(picture), canvas.finish()
    image.paste(overlay, mask=overlay)
    return np.array(image)
