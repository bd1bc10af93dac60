"""Makes scenarios of any size."""

import math
from typing import Any

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.core.config import merge
from mate_like.envs.tracking.records import TERRAIN_SIZE
from mate_like.envs.tracking.scenarios.presets import standard
from mate_like.envs.tracking.scenarios.schema import MAX_ENTITIES, load_scenario
from mate_like.kernels.jit import kernel

_WORK = 3e9  # distances between a point and a camera that one search may compute


def generate_scenario(
    num_cameras: int, num_targets: int, num_obstacles: int = 0, seed: int = 0, **overrides: Any
) -> dict[str, Any]:
    """A scenario whose cameras are spread so that the farthest point is near one.

    Args:
        num_cameras, num_targets, num_obstacles: At most 2,048 of each, and at least one target.
        seed: For the search for the cameras' places.
        overrides: Keys of the scenario.

    Returns:
        A mapping for `config`.

    Raises:
        ConfigError: A number or an override cannot work.
    """
    num_cameras = whole_number("num_cameras", num_cameras, 0, MAX_ENTITIES)
    num_targets = whole_number("num_targets", num_targets, 1, MAX_ENTITIES)
    num_obstacles = whole_number("num_obstacles", num_obstacles, 0, MAX_ENTITIES)
    cameras: dict[str, Any] = {}
    if num_cameras:
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        places, farthest = spread(num_cameras, rng)
        cameras["location"] = (places * TERRAIN_SIZE).round(1).tolist()
        cameras["max_sight_range"] = min(1500, math.ceil(2 * farthest * TERRAIN_SIZE))
        cameras["radius"] = min(40, math.ceil(0.1 * farthest * TERRAIN_SIZE))
    scenario = standard(
        cameras, num_targets, [[-900, 900, -900, 900] for _ in range(num_obstacles)]
    )
    if num_obstacles:  # together they cover about as much ground as the presets' do
        shrink = min(1.0, math.sqrt(12 / num_obstacles))
        scenario["obstacle"]["radius_random_range"] = [round(r * shrink, 1) for r in (25, 100)]
    scenario = merge(scenario, overrides)
    load_scenario(scenario)
    return scenario


def spread(count: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Places in the square ±1, and the distance from them to its farthest point."""
    side = np.linspace(-1, 1, max(49, round(10 * math.sqrt(count)) | 1))
    points = np.stack(np.meshgrid(side, side)).reshape(2, -1)
    rounds = int(_WORK / (points.shape[1] * count))
    lattices = [
        _lattice(count, rows, staggered)
        for rows in {max(1, round(math.sqrt(count) * ratio)) for ratio in (0.9, 1, 1.1, 1.2)}
        for staggered in (False, True)
    ]
    starts = lattices + [rng.uniform(-1, 1, (count, 2)) for _ in range(min(24, rounds // 400))]
    steps = min(300, max(1, rounds // len(starts)))
    scratch = np.empty(points.shape[1]), np.empty(points.shape[1], np.int64), np.empty((count, 3))
    results = []
    for start in starts:
        best = start.copy()
        results.append((_relax(start, best, points, steps, *scratch), best))
    farthest, places = min(results, key=lambda result: result[0])
    return places, farthest


def _lattice(count: int, rows: int, staggered: bool) -> Array:
    rows = min(rows, count)
    places = []
    for row, size in enumerate(np.diff(np.arange(rows + 1) * count // rows)):
        shift, cells = (0.5 * (row % 2), size - 0.5) if staggered and size > 1 else (0.5, size)
        places += [((column + shift) / cells, (row + 0.5) / rows) for column in range(size)]
    return np.asarray(np.clip(2 * np.array(places) - 1, -0.98, 0.98))


@kernel
def _relax(
    places: Array, best: Array, points: Array, steps: int, gaps: Array, owners: Array, worst: Array
) -> float:
    """Move each camera towards the farthest point that it is nearest to, by shrinking steps."""
    least = math.inf
    for step in range(steps):
        gaps[:] = math.inf
        for own in range(len(places)):
            x, y = places[own, 0], places[own, 1]
            for point in range(len(gaps)):
                gap = (points[0, point] - x) ** 2 + (points[1, point] - y) ** 2
                owners[point] = own if gap < gaps[point] else owners[point]
                gaps[point] = min(gap, gaps[point])
            worst[own] = 0.0, x, y
        farthest = 0.0
        for point in range(len(gaps)):
            if gaps[point] > worst[owners[point], 0]:
                worst[owners[point]] = gaps[point], points[0, point], points[1, point]
                farthest = max(farthest, math.sqrt(gaps[point]))
        rate = 0.2 * (1 - step / steps) ** 2 + 0.002
        for own in range(len(places)):
            for axis in range(2):
                if farthest < least:
                    best[own, axis] = places[own, axis]
                places[own, axis] += rate * (worst[own, 1 + axis] - places[own, axis])
        least = min(least, farthest)
    return least
