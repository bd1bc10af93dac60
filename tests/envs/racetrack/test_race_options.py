"""Each option of a race counts, in an evaluation too, or is refused."""

import json

import numpy as np
import pytest
from race_helpers import SAC, STRAIGHT

import mate_like as mate

ID = "Racetrack-v0"
CHOICE = {"steering_angle": 0, "speed": 1}


def starts(**options):
    """Each evaluated episode's start, and whether it is reversed."""
    seen = []

    def note(params, agents_info_map):
        seen.append((agents_info_map["racer_0"]["start_ndist"], params["is_reversed"]))
        return 0

    mate.evaluate(ID, episodes=40, max_episode_steps=1, reward_function=note, **options)
    return seen


def test_an_evaluation_spreads_its_starts():
    shares = [share for share, _ in starts()]
    assert len(set(shares)) == 40
    assert np.histogram(shares, 4, (0, 1))[0].min() > 0
    on_open_road = {share for share, _ in starts(track=STRAIGHT)}
    assert len(on_open_road) == 40
    assert max(on_open_road) < 0.05


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start_position": 0}, {(0, False)}),
        ({"start_advance": 0, "reverse": True}, {(0, True)}),
        ({"start_position": 0.25, "start_advance": 0.5}, {(0.25, False), (0.75, False)}),
        ({"start_position": 0.5, "alternate_direction": True}, {(0.5, False), (0.5, True)}),
    ],
)
def test_given_starts_count_however_they_are_given(tmp_path, options, expected):
    (tmp_path / "race.json").write_text(json.dumps(options))
    for given in (options, {"config": options}, {"config": tmp_path / "race.json"}):
        assert set(starts(**given)) == expected


def test_randomised_starts_count():
    assert set(starts(randomize={"start_position": 0.3, "reverse": 1})) == {(0.3, True)}


@pytest.mark.parametrize(
    ("options", "paused"),
    [
        ({}, 30),
        ({"phase": "test"}, 30),
        ({"phase": "train"}, 1),
        ({"off_track_penalty": 0}, 1),
        ({"config": {"off_track_penalty": 1}}, 15),
        ({"randomize": {"off_track_penalty": 4}}, 60),
    ],
)
def test_an_evaluation_has_race_penalties_unless_told(options, paused):
    judged = {"reward_function": lambda params: 1, "number_of_resets": 1}
    result = mate.evaluate(ID, {"racer": "random"}, 5, **judged, **options).episodes
    assert (result["length"] - result["racer_return"]).tolist() == [paused] * 5


def test_a_random_driver_with_resets_loses_to_the_line_follower():
    erratic, steady = (
        mate.evaluate(ID, {"racer": name}, 20, number_of_resets=100)
        for name in ("random", "line_follower")
    )
    assert erratic.episodes["racer_return"].max() < steady.episodes["racer_return"].min()
    assert erratic.episodes["length"].min() > steady.episodes["length"].max()
    assert steady.mean("finish_rate") == 1
    assert steady.interval("length") > 0


def test_an_episode_follows_from_its_seed_alone():
    options = {"alternate_direction": True, "number_of_resets": 2, "num_obstacles": 2}
    one, many = (
        mate.evaluate(ID, {"racer": "random"}, 6, num_envs=worlds, **options) for worlds in (1, 4)
    )
    np.testing.assert_equal(one.episodes, many.episodes)


@pytest.mark.parametrize(
    ("change", "right"),
    [
        ({"sensors": ["STEREO_CAMERAS"]}, "'sensor'"),
        ({"Sensor": ["STEREO_CAMERAS"]}, "'sensor'"),
        ({"VERSION": 3}, "'version'"),
        ({"trainingAlgorithm": "sac"}, "'training_algorithm'"),
        ({"algorithm": "sac"}, "'training_algorithm'"),
        ({"action-space-type": "continuous"}, "'action_space_type'"),
        ({"num_sectors": 4}, "'lidar_config.num_sectors'"),
        ({"lidar_config": {"clipping_distance": 1}}, "'clipping_dist'"),
        ({"action_space": [{"steering": 0, "speed": 1}]}, "'steering_angle'"),
        ({"action_space": [{**CHOICE, "Speed": 2}]}, "'speed'"),
        ({"action_space": {**SAC["action_space"], "speed": {"Low": 1, "high": 2}}}, "'low'"),
        ({"action_space": {**SAC["action_space"], "sensor": "LIDAR"}}, "'sensor', at the top"),
    ],
)
def test_a_misspelt_key_of_metadata_is_named(change, right):
    with pytest.raises(mate.ConfigError, match=f"unknown key .* {right}"):
        mate.make(ID, model_metadata={"action_space": [CHOICE], **change})


def test_other_tools_keys_are_accepted():
    others = ["neural_network", "preprocess_type", "name", "description", "simapp_version"]
    metadata = {"action_space": [{**CHOICE, "index": 0}], **dict.fromkeys(others, "x")}
    assert mate.make(ID, model_metadata=metadata).action_space.n == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model_metadata": {**SAC, "action_space_type": "discrete"}}, "is continuous"),
        ({"track": STRAIGHT, "laps": 2}, "laps .* loop"),
        ({"track": STRAIGHT, "start_position": 1}, "the end of this open track"),
        ({"object_positions": [(0.5, 1)], "randomize_obstacles": True}, "object_positions"),
        ({"object_positions": [(0, 1), (0.99, 1)]}, "overlap"),
        ({"num_obstacles": 100}, "100 obstacles do not fit"),
        ({"num_racers": 40}, "grid"),
        ({"num_racers": 3, "start_spacing": 0}, "overlap"),
        ({"drop_duplicate_waypoints": "maybe"}, "boolean"),
        ({"opponent": "line_follower"}, "num_racers"),
        ({"id": "Racetrack-MultiRacer-v0", "teammate": "line_follower"}, "Racetrack-v0"),
        ({"id": "Racetrack-MultiRacer-v0", "opponent": "random"}, "num_bots"),
    ],
)
def test_what_would_be_ignored_or_not_fit_is_refused(options, cause):
    with pytest.raises(mate.ConfigError, match=cause):
        mate.make(**{"id": ID, **options})


def test_a_sweep_may_reach_a_race_that_has_no_use_for_an_option():
    options = {"lane_change": True, "bot_speed": 1, "off_track_penalty": 3}
    assert [mate.make(ID, num_bots=n, **options).unwrapped.num_bots for n in (0, 1)] == [0, 1]


def test_a_races_own_config_makes_it_again():
    game = mate.make(ID, model_metadata=SAC).unwrapped.game
    assert mate.make(ID, config=game.config).unwrapped.game.config == game.config
