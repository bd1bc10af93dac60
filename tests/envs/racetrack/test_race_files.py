"""The files that DeepRacer's users bring: reward functions, metadata and tracks."""

import io
import json
import random

import numpy as np
import pytest
from helpers import damaged, rollout
from race_helpers import SAC, STRAIGHT, recorded

import mate_like as mate

COUNTING = """
calls = 0
print("loaded")
def reward_function(params):
    global calls
    calls += 1
    print("called")
    return calls + params["steps"] / 100
"""
CHOICES = {
    "action_space": [
        {"steering_angle": 45, "speed": 8, "index": 3},
        {"steering_angle": 0, "speed": 1},
    ]
}


def test_each_car_has_its_own_module_and_prints_are_off(tmp_path, capsys, make_vec):
    (tmp_path / "reward.py").write_bytes(COUNTING.replace("\n", "\r\n").encode("utf-8-sig"))
    env = make_vec("Racetrack-MultiRacer-v0", 2, reward_function=tmp_path / "reward.py")
    assert rollout(env, np.zeros((2, 2, 2, 2)))[-1][1].tolist() == [[2.02] * 2] * 2
    assert capsys.readouterr().out == ""
    rollout(
        mate.make("Racetrack-v0", reward_function=tmp_path / "reward.py", reward_prints=True),
        [[0, 0]],
    )
    assert capsys.readouterr().out == "loaded\ncalled\n"


@pytest.mark.parametrize("rows", [41, 5000])
def test_changing_params_harms_no_later_call(rows):
    def vandal(params):
        count = len(params["waypoints"]) + len(params["objects_location"][0])
        params["waypoints"].pop()
        params["objects_location"][0].clear()
        params.clear()
        return count

    track = [(x, 0, x, 0.5, x, -0.5) for x in np.linspace(0, 20, rows)]
    env = mate.make("Racetrack-v0", reward_function=vandal, track=track, num_obstacles=1)
    assert [step[1] for step in rollout(env, [[0, 0]] * 3)[1:]] == [rows + 2] * 3


@pytest.mark.parametrize(
    ("code", "line", "cause"),
    [
        ("def reward_function(params)\n    return 1", 1, "SyntaxError"),
        ("\nimport rospy", 2, "rospy"),
        ("def reward(params): pass", None, "no function named"),
        (
            "def reward_function(params):\n    params.clear()\n    return math.pi",
            3,
            "NameError.*steps=1.0",
        ),
        (
            "def reward_function(params):\n    return params['objects_speed'][0]",
            2,
            "IndexError.*steps=1.0",
        ),
        ("\ndef reward_function(params):\n    return float('nan')", 2, "nan.*progress="),
        ("def reward_function(params):\n    return -1.35e5", 1, "135000.*waypoints="),
        ("def reward_function(params):\n    pass", 1, "NoneType"),
        ("def reward_function(params):\n    raise SystemExit", 2, "SystemExit"),
    ],
)
def test_a_faulty_reward_function_is_located(tmp_path, code, line, cause):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(
        mate.RewardFunctionError, match=f"mine.py{f', line {line}' if line else ''}: .*{cause}"
    ) as raised:
        rollout(mate.make("Racetrack-v0", reward_function=tmp_path / "mine.py"), [[0, 0]])
    assert (raised.value.file, raised.value.line) == (str(tmp_path / "mine.py"), line)


@pytest.mark.parametrize(
    ("metadata", "action", "command"),
    [
        (CHOICES, 0, (45, 8)),
        (
            {**SAC, "training_algorithm": "Clipped_PPO", "action_space_type": "Continuous"},
            [-0.5, 7],
            (-15, 4),
        ),
        (SAC, [-0.5, 2], (-0.5, 2)),
        (None, [1, -1], (30, 0.5)),
    ],
)
def test_actions_become_commands(tmp_path, metadata, action, command):
    (tmp_path / "model.json").write_bytes(json.dumps(metadata).encode("utf-8-sig"))
    env, calls = recorded(model_metadata=metadata and tmp_path / "model.json")
    rollout(env, [action])
    assert (calls[0]["steering_angle"], calls[0]["speed"]) == pytest.approx(command)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({}, "'action_space' is missing"),
        ({"action_space": []}, "at least 1"),
        ({"action_space": [{"speed": 1}]}, r"action_space\[0\].steering_angle"),
        ({**CHOICES, "training_algorithm": "sac"}, "continuous"),
        ({**CHOICES, "action_space_type": "continuous"}, "action_space_type"),
        ({**CHOICES, "sensor": ["LIDAR"]}, "one camera"),
        ({**CHOICES, "sensor": ["STEREO_CAMERA"]}, "STEREO_CAMERAS"),
        ({**CHOICES, "version": "7"}, "version"),
        ({**CHOICES, "lidar_config": {"num_sectors": 7}}, "divide 64"),
        (
            {
                "action_space": {
                    "steering_angle": {"low": 1, "high": 1},
                    "speed": {"low": 1, "high": 2},
                }
            },
            "low must be below",
        ),
    ],
)
def test_malformed_metadata_is_named(tmp_path, metadata, cause):
    (tmp_path / "model.json").write_text(json.dumps(metadata))
    with pytest.raises(mate.ConfigError, match=f"model.json: .*{cause}"):
        mate.make("Racetrack-v0", model_metadata=tmp_path / "model.json")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (STRAIGHT[:1], "rows"),
        (STRAIGHT[:, :4], "6 columns"),
        (np.where(STRAIGHT == 3, np.nan, STRAIGHT), "row 6"),
        (STRAIGHT[[0, 0]], "no length"),
        (STRAIGHT.astype(object), "not plain numbers"),
    ],
)
def test_a_malformed_track_is_named(tmp_path, rows, cause):
    np.save(tmp_path / "track.npy", rows, allow_pickle=True)
    with pytest.raises(mate.ConfigError, match=f"track.npy: .*{cause}"):
        mate.make("Racetrack-v0", track=tmp_path / "track.npy")


def test_damaged_tracks_are_refused_or_run(tmp_path):
    np.save(file := io.BytesIO(), STRAIGHT)
    rng, refused = random.Random(0), 0
    for _ in range(150):
        (tmp_path / "track.npy").write_bytes(damaged(rng, file.getvalue()))
        try:
            env = mate.make("Racetrack-v0", track=tmp_path / "track.npy")
        except mate.ConfigError:
            refused += 1
        else:
            assert rollout(env, [[0, 0]] * 3)[-1][0] in env.observation_space
    assert 100 < refused < 150


def test_a_server_opens_no_track_file(tmp_path, address):
    np.save(tmp_path / "track.npy", STRAIGHT)
    for config in (
        {"track": str(tmp_path / "track.npy")},
        {"model_metadata": "a.json"},
        {"reward_function": "a.py"},
    ):
        with pytest.raises(mate.ConfigError, match=next(iter(config))):
            mate.make("Remote-v0", simulator=address, game_name="racetrack", config=config)
