"""The tables of large tracks: their size, and that they still give exact answers."""

import tracemalloc

import numpy as np
import pytest
import shapely

import mate_like as mate
from mate_like.envs.racetrack import drawing, geometry, gridding


def ring(count, radius):
    angles = np.linspace(0, 2 * np.pi, count - 1, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    rows = np.hstack([circle * (radius + aside) for aside in (0, -0.5, 0.5)])
    return np.vstack([rows, rows[:1]])


@pytest.mark.parametrize(("count", "radius"), [(20_000, 50), (20_000, 1), (10, 900), (200, 5)])
def test_a_track_stays_within_its_estimate_and_finds_the_nearest_point(count, radius):
    rows = ring(count, radius)
    gridding.build_track(ring(9, 3))  # loads the kernel
    tracemalloc.start()
    track = gridding.build_track(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= gridding.track_bytes(rows) < 2**27
    assert drawing.ground_maps([rows])[0].nbytes * 3 == drawing.ground_bytes(rows)

    track = track[0].view(np.recarray), track[1].view(np.recarray), *track[2:]  # as in a kernel
    centre, rng = shapely.LineString(rows[:, :2]), np.random.default_rng(0)
    road = shapely.Polygon(rows[:, 4:], [rows[:, 2:4]])
    for x, y in rng.choice(rows[:, :2], 40) + rng.uniform(-1, 1, (40, 2)):
        found = geometry.nearest(track, geometry.CENTRE, x, y)
        distance = centre.distance(shapely.Point(x, y))
        assert np.hypot(found[0] - x, found[1] - y) == pytest.approx(distance, abs=1e-9)
        assert geometry.is_on_road(track, x, y) == shapely.contains_xy(road, x, y)


def test_a_large_track_out_of_order_is_refused():
    with pytest.raises(mate.ConfigError, match="driving order"):
        gridding.build_track(np.random.default_rng(0).permutation(ring(20_000, 50)))
