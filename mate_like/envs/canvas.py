"""Antialiased drawing in a game's own coordinates: Pillow at twice the size, then reduced."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from mate_like.core.arrays import Array

Colour = tuple[int, ...]  # red, green, blue, and optionally opacity
OVERSAMPLING = 2


class Canvas:
    """`origin` is the game's point at the top left, with y upwards; `scale` is pixels per unit."""

    def __init__(self, image: Image.Image, origin: tuple[float, float], scale: float) -> None:
        self.image, self.origin, self.scale = image, origin, scale
        self.draw = ImageDraw.Draw(image, "RGBA")

    @classmethod
    def blank(
        cls, size: tuple[int, int], colour: Colour, origin: tuple[float, float], scale: float
    ) -> "Canvas":
        width, height = (OVERSAMPLING * side for side in size)
        return cls(
            Image.new("RGBA" if len(colour) == 4 else "RGB", (width, height), colour), origin, scale
        )

    def copy(self) -> "Canvas":
        return Canvas(self.image.copy(), self.origin, self.scale)

    def pixels(self, points: ArrayLike) -> list[float]:
        zoom = OVERSAMPLING * self.scale
        return ((np.asarray(points) - self.origin) * (zoom, -zoom)).ravel().tolist()  # type: ignore[no-any-return]

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        self.draw.polygon(self.pixels(points), fill=colour)

    def line(self, points: ArrayLike, colour: Colour, width: float = 1.0) -> None:
        """`width` is in pixels."""
        self.draw.line(self.pixels(points), colour, round(OVERSAMPLING * width))

    def disc(self, x: float, y: float, radius: float, fill: Colour | None, **edge: Any) -> None:
        self.draw.ellipse(self._box(x - radius, y - radius, x + radius, y + radius), fill, **edge)

    def rectangle(self, corners: Sequence[float], fill: Colour | None, **edge: Any) -> None:
        self.draw.rectangle(self._box(*corners), fill, **edge)

    def _box(self, left: float, bottom: float, right: float, top: float) -> list[float]:
        zoom, (x, y) = OVERSAMPLING * self.scale, self.origin
        return [(left - x) * zoom, (y - top) * zoom, (right - x) * zoom, (y - bottom) * zoom]

    def arrow(self, start: Array, end: Array, colour: Colour, head: float) -> None:
        way = (end - start) / max(math.dist(start, end), 1e-9)
        side, neck = 0.4 * head * np.array([-way[1], way[0]]), end - head * way
        self.line([start, neck], colour, 1.5)
        self.polygon([end, neck + side, neck - side], colour)

    def text(
        self, x: float, y: float, text: str, size: int, colour: Colour, anchor: str = "mm"
    ) -> None:
        """`size` is in pixels, and `anchor` is Pillow's."""
        x, y = self.pixels([x, y])
        self.draw.text((x, y), text, colour, _font(OVERSAMPLING * size), anchor)

    def finish(self) -> Image.Image:
        return self.image.reduce(OVERSAMPLING)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
