"""Plane geometry for kernels. Angles are in degrees."""

import math
from typing import Any

import numpy as np

from mate_like.kernels.jit import inline
from mate_like.kernels.simd import LANES, Lanes

# Taylor's coefficients of sin(x) / x and of (cos(x) - 1) / x², as series in x².
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(1, 9))


@inline
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inline
def wrap(angle: float) -> float:
    """The same direction in [-180, 180)."""
    if -180.0 <= angle < 180.0:
        return angle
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
def _series(terms: tuple[float, ...], x: float) -> float:
    """A polynomial of 8 terms, grouped so that a processor can work on several at once."""
    square = x * x
    low = terms[0] + terms[1] * x + (terms[2] + terms[3] * x) * square
    high = terms[4] + terms[5] * x + (terms[6] + terms[7] * x) * square
    return low + high * (square * square)


@inline
def direction(angle: float) -> tuple[float, float]:
    """Cosine and sine. Faster than the C library's, and exact at right angles."""
    quarters = np.floor(angle * (1 / 90) + 0.5)
    radians = math.radians(angle - 90.0 * quarters)
    square = radians * radians
    cosine, sine = 1.0 + square * _series(_COSINE, square), radians * _series(_SINE, square)
    odd, sign = float(int(quarters) & 1), 1.0 - (int(quarters) & 2)
    return sign * (cosine * (1 - odd) - sine * odd), sign * (sine * (1 - odd) + cosine * odd)


@inline
def overlaps(x: Lanes, y: Lanes, reach: Lanes) -> Any:
    """Whether a point lies strictly within `reach` of the origin."""
    return x * x + y * y < reach * reach


@inline
def first_lanes(count: int) -> int:
    """The bits of the first `count` lanes."""
    return (1 << min(count, LANES)) - 1
