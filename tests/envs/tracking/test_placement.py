"""Where a tracking episode's entities and cargo start."""

import hashlib

import numpy as np
import pytest

import mate_like as mate
from mate_like.envs.tracking.observations.layout import split_state

MIDDLE = [-300, 300, -300, 300]


def start(worlds=64, **config):
    config = {"num_cargoes_per_target": 4, "target": {"location": [[0, -700]]}, **config}
    env = mate.make_vec("MATE-v0", worlds, config=config)
    env.reset(seed=0)
    return split_state(env.state(), env.counts)


def has_everywhere(entities, values):
    return (entities[..., : len(values)] == values).all(axis=-1).any(axis=-1).all()


def gaps(discs, x, y):
    return np.hypot(discs[..., 0] - x, discs[..., 1] - y) - discs[..., 2]


def test_fixed_entities_stand_as_written():
    wall = [[x, 300] for x in range(-900, 900, 30)]
    obstacles = [*wall, [1000, 0], [870, 870], [0, 50]]
    parts = start(
        camera={"location": [[0, 0], [-1000, 400]]},
        obstacle={"location": obstacles, "location_random_range": [[5, 5, 290, 290]], "radius": 50},
    )
    assert all(has_everywhere(parts["obstacle_states"], [*at, 50]) for at in [*obstacles, [5, 290]])
    assert has_everywhere(parts["camera_states"], [-1000, 400, 40])


def test_random_entities_yield_to_fixed_ones_whatever_the_shuffle():
    parts = start(
        camera={"location": [[-100, 0]], "location_random_range": [MIDDLE] * 3},
        obstacle={"location": [[100, 0]], "location_random_range": [MIDDLE] * 6, "radius": 60},
        target={"location": [[0, 150]]},
    )
    assert has_everywhere(parts["target_states"], [0, 150])
    assert has_everywhere(parts["obstacle_states"], [100, 0, 60])
    discs = np.concatenate([parts["camera_states"][..., :3], parts["obstacle_states"]], axis=1)
    for x, radius in [(-100, 40), (100, 60)]:
        touching = (gaps(discs, x, 0) < radius + 10) & (discs[..., 2] > 0)
        assert np.all(touching.sum(axis=1) == 1)  # itself


def test_a_random_radius_yields_to_a_fixed_target():
    parts = start(obstacle={"location": [[0, -650]], "radius_random_range": [20, 200]})
    radii = parts["obstacle_states"][..., 2]
    assert has_everywhere(parts["target_states"], [0, -700])
    assert 20 <= radii.min() < 25 < 45 < radii.max() <= 50


@pytest.mark.parametrize(
    "areas", [[[900, 950, 900, 950]], [[0, 5, 0, 5]] * 2, [[970, 990, -100, 100]]]
)
def test_a_range_that_never_has_room_keeps_its_obstacles(areas):
    found = start(obstacle={"location_random_range": areas, "radius": 50})["obstacle_states"]
    assert np.all(found[..., 2] == 50)
    assert np.all((found[..., :2] >= areas[0][::2]) & (found[..., :2] <= areas[0][1::2]))


def test_a_fixed_target_inside_a_disc_is_named_and_starts_at_its_edge():
    with pytest.warns(UserWarning, match=r"target.location\[0\].*obstacle.location\[1\]"):
        parts = start(obstacle={"location": [[0, 500], [0, -600]], "radius": 300})
    x, y = parts["target_states"][0, 0, :2]
    assert 0 <= gaps(np.array([0, -600, 300]), x, y) < 2


def test_a_sealed_warehouse_is_refused():
    with pytest.raises(mate.ConfigError, match=r"obstacle.location\[0\].*warehouse 1"):
        start(obstacle={"location": [[-925, 925]], "radius": 120})


def test_limits_of_unknown_parameters_are_refused():
    with pytest.raises(mate.ConfigError, match=r"parameter_limits.*'target\.step_size'"):
        start(parameter_limits={"target_step_size": 50})


def test_a_large_deal_is_multinomial():
    units, worlds = 100_000, 4000
    parts = start(worlds, num_cargoes_per_target=units, targets_start_with_cargoes=False)
    routes = parts["remaining_cargoes"][:, ~np.eye(4, dtype=bool)]
    assert np.all(routes.sum(axis=1) == units)
    scores = (routes - units / 12) / np.sqrt(units * 11 / 144)
    np.testing.assert_allclose(scores.mean(axis=0), 0, atol=0.07)
    np.testing.assert_allclose(np.cov(scores.T), (12 * np.eye(12) - 1) / 11, atol=0.09)
    assert np.mean(abs(scores) > 1.96) == pytest.approx(0.05, abs=0.005)


def test_presets_start_as_they_were_released():
    digest = hashlib.sha256()
    for config in mate.PRESETS:
        env = mate.make_vec("MATE-v0", 32, config=config)
        observations, _ = env.reset(seed=0)
        for values in (*observations, env.state()):
            digest.update(values.astype(np.float32).tobytes())
    assert digest.hexdigest()[:16] == "abd570cf6b81248d"
