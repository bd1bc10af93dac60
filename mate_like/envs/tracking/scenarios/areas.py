"""The areas that a scenario gives its entities, and the conflicts that no draw can avoid."""

from typing import Any, Protocol

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.records import FAR_AWAY, RADIUS, WAREHOUSE_RADIUS, WAREHOUSES, X, Y
from mate_like.kernels.simd import LANES

_KINDS = "camera", "obstacle", "target"  # in the order of placing
_CORNERS = WAREHOUSE_RADIUS * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])


class Entities(Protocol):
    """The part of a scenario that places things."""

    camera: Any
    obstacle: Any

    @property
    def counts(self) -> tuple[int, int, int]: ...


def area_table(scenario: Entities) -> Array:
    """A row of x low, x high, y low and y high for each camera, then obstacle, then target."""
    return np.array([area for kind in _KINDS for area in getattr(scenario, kind).areas], float)


def fixed_discs(scenario: Entities) -> Array:
    """The rows X, Y and RADIUS, with a column for each area, and padding.

    An entity whose area is one point stands there with its least radius. The rest are far away.
    """
    areas = area_table(scenario)
    discs = np.zeros((3, len(areas) + LANES))
    discs[X, : len(areas)] = np.where(_is_point(areas), areas[:, 0], FAR_AWAY)
    discs[Y, : len(areas)] = areas[:, 2]
    radii = _least_radii(scenario)
    discs[RADIUS, : len(radii)] = radii
    return discs


def sealed_warehouse(scenario: Entities) -> str | None:
    """Name a disc that covers a whole warehouse wherever it lands, if there is one."""
    areas, radii = area_table(scenario), _least_radii(scenario)
    corners = (WAREHOUSES[:, None] + _CORNERS).reshape(-1, 2)
    covered = _always_covers(areas, radii, corners).reshape(len(WAREHOUSES), len(_CORNERS), -1)
    for warehouse, disc in np.argwhere(covered.all(axis=1)):
        name = _name(scenario, disc)
        return f"{name} covers all of warehouse {warehouse}, so no target could reach its cargo"
    return None


def covered_target(scenario: Entities) -> str | None:
    """Name a fixed target that is inside a disc wherever that lands, if there is one."""
    areas, radii = area_table(scenario), _least_radii(scenario)
    for target in len(radii) + np.flatnonzero(_is_point(areas[len(radii) :])):
        for disc in np.flatnonzero(_always_covers(areas, radii, areas[None, target, ::2])):
            inner, outer = _name(scenario, int(target)), _name(scenario, int(disc))
            return (
                f"{inner} is inside {outer}, which is solid, so that target starts at a free "
                "point nearby. Move one of them."
            )
    return None


def _is_point(areas: Array) -> Array:
    return np.asarray((areas[:, ::2] == areas[:, 1::2]).all(axis=1))


def _least_radii(scenario: Entities) -> Array:
    cameras, _, obstacles = scenario.counts
    of_obstacles = scenario.obstacle.lists.get("radius", scenario.obstacle.radii[0])
    radii = (
        np.broadcast_to(scenario.camera.radius, cameras),
        np.broadcast_to(of_obstacles, obstacles),
    )
    return np.concatenate(radii)


def _always_covers(areas: Array, radii: Array, points: Array) -> Array:
    """By point and disc: whether the point is inside, even from the area's farthest corner."""
    ends = areas[: len(radii)].reshape(-1, 2, 2)
    farthest = abs(ends - points[:, None, :, None]).max(axis=-1)
    return np.asarray((farthest**2).sum(axis=-1) < radii**2)


def _name(scenario: Entities, area: int) -> str:
    names = [
        f"'{kind}.{key}[{index}]'"
        for kind in _KINDS
        for key in ("location", "location_random_range")
        for index in range(len(getattr(getattr(scenario, kind), key)))
    ]
    return names[area]
