"""`mate-like generate`."""

import numpy as np
import pytest
from helpers import run_cli

import mate_like as mate

# The smallest radii with which n discs are known to cover a unit square.
BEST_KNOWN = {1: 0.7071, 2: 0.5590, 3: 0.5039, 4: 0.3536, 5: 0.3262, 7: 0.2743, 12: 0.2023}


@pytest.mark.parametrize("count", BEST_KNOWN)
def test_the_farthest_point_is_near_a_camera(count):
    cameras = np.array(mate.generate_scenario(count, 1)["camera"]["location"])
    points = np.mgrid[-1000:1001:10, -1000:1001:10].reshape(2, -1).T
    farthest = np.linalg.norm(points[:, None] - cameras, axis=-1).min(axis=1).max()
    assert farthest < 1.05 * 2000 * BEST_KNOWN[count]


@pytest.mark.parametrize(("name", "counts"), [("big.yaml", (24, 48, 60)), ("bare.json", (0, 1, 0))])
def test_the_command_writes_a_playable_scenario(tmp_path, name, counts):
    flags = zip(["--num-cameras", "--num-targets", "--num-obstacles"], counts, strict=True)
    assert (
        run_cli(
            "generate", *(w for flag in flags for w in flag), "--path", tmp_path / name
        ).returncode
        == 0
    )
    env = mate.make(config=tmp_path / name)
    env.reset(seed=0)
    assert env.counts == counts
    assert all(obstacle.radius > 0 for obstacle in env.obstacles)


def test_bad_numbers_write_nothing(tmp_path):
    done = run_cli("generate", "--num-cargoes-per-target", 1, "--path", tmp_path / "a.yaml")
    assert "num_cargoes_per_target" in done.stderr
    assert list(tmp_path.iterdir()) == []
