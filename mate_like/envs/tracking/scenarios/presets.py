"""The 17 built-in scenarios."""

from typing import Any

DEFAULT = "MATE-4v8-9"

_Range = list[float]  # x_low, x_high, y_low, y_high


def _square(half_width: float) -> _Range:
    return [-half_width, half_width, -half_width, half_width]


def _quadrants(low: float, high: float) -> list[_Range]:
    plus, minus = [low, high], [-high, -low]
    return [plus + plus, plus + minus, minus + minus, minus + plus]


def _half_axes(low: float, high: float, across: float) -> list[_Range]:
    plus, minus, beside = [low, high], [-high, -low], [-across, across]
    return [plus + beside, beside + plus, minus + beside, beside + minus]


_INLAND = _quadrants(200, 800)
_EDGES = _half_axes(900, 900, 500)
_CAMERAS: dict[int, dict[str, Any]] = {
    1: {"location": [[0, 0]]},
    2: {"location": [[-300, -300], [300, 300]]},
    4: {"location_random_range": _quadrants(500, 800)},
    8: {
        "location_random_range": _quadrants(700, 850) + _half_axes(500, 600, 100),
        "max_sight_range": 1000,
    },
}


def standard(cameras: dict[str, Any], num_targets: int, obstacles: list[_Range]) -> dict[str, Any]:
    """A scenario with the settings that all presets share."""
    num_cameras = len(cameras.get("location", cameras.get("location_random_range", [])))
    scenario: dict[str, Any] = {
        "name": f"MultiAgentTracking({num_cameras}v{num_targets}, {len(obstacles)})",
        "num_cargoes_per_target": 8,
        "target": {
            "location_random_range": [_square(200) for _ in range(num_targets)],
            "step_size": 20,
            "sight_range": 500,
        },
    }
    if cameras:
        scenario["camera"] = {"min_viewing_angle": 30, "max_sight_range": 1500, **cameras}
    if obstacles:
        scenario["obstacle"] = {
            "location_random_range": obstacles,
            "radius_random_range": [25, 100],
            "transmittance": 0.1,
        }
    return scenario


PRESETS = {
    f"MATE-{cameras}v{targets}-{len(obstacles)}": standard(_CAMERAS[cameras], targets, obstacles)
    for cameras, targets in [(1, 1), (1, 2), (2, 2), (2, 4), (4, 2), (4, 4), (4, 8), (8, 8)]
    for obstacles in ([], [*_INLAND, *_EDGES, _square(200)])
}
PRESETS["MATE-Navigation"] = {
    **standard({}, 8, 2 * _INLAND + 2 * _EDGES + 8 * [_square(200)] + 8 * [_square(900)]),
    "reward_type": "sparse",
    "targets_start_with_cargoes": False,
}
