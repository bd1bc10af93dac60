"""Plane geometry for kernels. Angles are in degrees."""

import math
from typing import Any

from mate_like.kernels.jit import inline
from mate_like.kernels.simd import LANES, Lanes

_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))


@inline
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inline
def wrap(angle: float) -> float:
    """The same direction in [-180, 180)."""
    return angle - 360.0 * math.floor((angle + 180.0) / 360.0)


@inline
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inline
def bearing(x: float, y: float) -> float:
    return math.degrees(math.atan2(y, x))


@inline
def shorten(x: float, y: float, limit: float) -> tuple[float, float]:
    """The vector, scaled down to `limit` if it is longer."""
    scale = limit / max(length(x, y), limit, 1e-300)
    return x * scale, y * scale


@inline
def direction(angle: float) -> tuple[float, float]:
    """Cosine and sine. Faster than the C library's, and exact at right angles."""
    quarters = math.floor(angle * (1 / 90) + 0.5)
    radians = math.radians(angle - 90.0 * quarters)
    square = radians * radians
    cosine = sine = 0.0
    for index in range(len(_COSINE)):
        cosine = cosine * square + _COSINE[index]
    for index in range(len(_SINE)):
        sine = sine * square + _SINE[index]
    sine *= radians
    odd, sign = float(quarters & 1), 1.0 - (quarters & 2)
    return sign * (cosine * (1 - odd) - sine * odd), sign * (sine * (1 - odd) + cosine * odd)


@inline
def overlaps(x: Lanes, y: Lanes, reach: Lanes) -> Any:
    """Whether a point lies strictly within `reach` of the origin."""
    return x * x + y * y < reach * reach


@inline
def first_lanes(count: int) -> int:
    """The bits of the first `count` lanes."""
    return (1 << min(count, LANES)) - 1
