import numpy as np
import pytest
from race_helpers import DATA, SAC, STRAIGHT, needs_data

import mate_like as mate


def finish_rate(track, **options):
    result = mate.evaluate("Racetrack-v0", episodes=100, track=track, num_obstacles=6, **options)
    return result.mean("finish_rate")


@pytest.mark.parametrize("track", ["oval", "kidney", "hairpins"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"randomize_obstacles": True, "reverse": True},
        {"model_metadata": SAC, "observation": "features"},
    ],
)
def test_it_passes_obstacles(track, options):
    assert finish_rate(track, **options) >= 0.95


@needs_data
@pytest.mark.parametrize("path", sorted(DATA.glob("tracks/*.npy")), ids=lambda path: path.stem)
def test_it_passes_obstacles_on_real_tracks(path):
    if path.stem == "Straight_track":  # six boxes fill its 5.7 m from side to side
        result = mate.evaluate("Racetrack-v0", track=path, num_obstacles=2)
        assert result.mean("finish_rate") == 1
    else:
        assert finish_rate(path) >= 0.95


def test_nobody_starts_against_a_box_on_a_narrow_road():
    narrow = STRAIGHT * np.tile([1, 0.58], 3)
    env = mate.make("Racetrack-v0", track=narrow, object_positions=[(0.5, 1)], start_position=0.5)
    env.reset()
    assert env.step([0, 0])[4]["status"] == mate.RacerStatus.IN_PROGRESS
