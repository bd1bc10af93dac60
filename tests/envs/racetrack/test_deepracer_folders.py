"""The files that DeepRacer's users have, as they lie in their folders."""

import copy
import json
import pickle
import sys

import numpy as np
import pytest
import yaml
from race_helpers import STRAIGHT, deepracer_folder

import mate_like as mate

ID = "Racetrack-v0"
OBSTACLES = """DR_WORLD_NAME=Straight
DR_RACE_TYPE=OBJECT_AVOIDANCE
DR_TRAIN_REVERSE_DIRECTION=True
DR_TRAIN_CHANGE_START_POSITION=False
DR_OA_NUMBER_OF_OBSTACLES=6
DR_OA_OBJECT_POSITIONS="0.25, -1;0.5, 1"
DR_H2B_NUMBER_OF_BOT_CARS=3
"""


def read(folder, env=OBSTACLES):
    deepracer_folder(folder)
    np.save(folder / "Straight.npy", STRAIGHT)
    (folder / "run.env").write_bytes(env if isinstance(env, bytes) else env.encode())
    return mate.DeepRacerFolder(folder)


def test_an_env_file_makes_the_race(tmp_path):
    job = read(tmp_path, OBSTACLES + "DR_EVAL_MAX_RESETS=7\nDR_WORLD_NAM=x\nDR_CAR_COLOR=Red")
    config = mate.make(ID, **job.options).game.config
    assert config["track"] == STRAIGHT.tolist()
    assert config["object_positions"] == [[0.25, -1], [0.5, 1]]
    assert (config["reverse"], config["start_advance"], config["num_bots"]) == (True, 0, 0)
    assert (config["number_of_resets"], job.racing["number_of_resets"]) == (0, 7)
    assert (job.training["gamma"], job.training["learning_rate"]) == (0.98, 0.001)
    listed = {"DR_H2B_NUMBER_OF_BOT_CARS", "DR_WORLD_NAM", "DR_CAR_COLOR", "loss_type", "sensor"}
    assert listed <= job.unhonoured.keys()
    assert "DR_WORLD_NAM: it is not known here, and may stand for DR_WORLD_NAME" in str(job)


@pytest.mark.parametrize(
    "env",
    [
        "\ufeff" + OBSTACLES.replace("\n", "\r\n"),
        OBSTACLES.replace("\n", "\r"),
        OBSTACLES.replace("DR_", "export DR_").replace("=True", "='true'  # clockwise"),
        OBSTACLES.replace("=", " = ").replace("\n", " \n\n"),
        OBSTACLES.replace('"', "").rstrip(),
        "DR_WORLD_NAME=oval\nPLACE=Straight\n" + OBSTACLES.replace("=Straight", "=$PLACE"),
    ],
)
def test_an_env_file_as_people_save_it(tmp_path, env):
    assert read(tmp_path, env).options == read(tmp_path).options


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (OBSTACLES.encode("utf-16"), "save the file as UTF-8"),
        (OBSTACLES.encode("utf-16-le"), "save the file as UTF-8"),
        (OBSTACLES + "\nDR_RUN_ID 0", "line 9: expected NAME=value"),
        (OBSTACLES + "DR_TRAIN_START_POSITION_OFFSET=0,5", "START_POSITION_OFFSET is '0,5'"),
        (OBSTACLES.replace("=True", "=maybe"), "REVERSE_DIRECTION is 'maybe'"),
        ("DR_WORLD_NAME=$(touch ran)", "needs a shell"),
        ("DR_WORLD_NAME=${HOME}", "needs a shell"),
        ("DR_WORLD_NAME=\u201coval\u201d", "curly quotes"),
        ("DR_RACE_TYPE=TIME_TRIAL", "names no track"),
        (OBSTACLES + "DR_LOCAL_S3_REWARD_KEY=files/fast.py", "no fast.py, which DR_LOCAL_S3_REW"),
        ("A=aaaaaaaa\n" + "A=$A$A$A$A\n" * 50, "past the limit"),
    ],
)
def test_a_bad_env_file_is_refused_with_its_cause(tmp_path, monkeypatch, env, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mate.ConfigError, match=cause):
        read(tmp_path, env)
    assert not (tmp_path / "ran").exists()


def test_the_yaml_file_of_a_job_gives_the_same_race(tmp_path):
    expected = read(tmp_path).options
    params = {"WORLD_NAME": "Straight", "RACE_TYPE": "OBJECT_AVOIDANCE", "REVERSE_DIR": "True"}
    params |= {"CHANGE_START_POSITION": "false", "OBJECT_POSITIONS": ["0.25, -1", "0.5, 1"]}
    params["REWARD_FILE_S3_KEY"] = "custom_files/reward_function.py"
    (tmp_path / "training_params.yaml").write_text(yaml.dump(params, default_style="'"))
    assert mate.DeepRacerFolder(tmp_path).options == expected
    with pytest.raises(mate.ConfigError, match=r"DR_WORLD_NAME in .* WORLD_NAME in .* differ"):
        read(tmp_path, "DR_WORLD_NAME=oval")
    (tmp_path / "run.env").unlink()
    assert mate.DeepRacerFolder(tmp_path).options == expected


def test_paths_count_from_their_file(tmp_path, monkeypatch):
    home = tmp_path / "race"
    read(home)
    keys = {"track": ["Straight.npy", "oval"], "reward_function": "custom_files/reward_function.py"}
    keys["model_metadata"] = "custom_files/model_metadata.json"
    (home / "race.json").write_text(json.dumps(keys))
    monkeypatch.chdir(tmp_path)
    env = mate.make(ID, config="race/race.json")
    env.reset(seed=0)
    assert (env.track[0].tolist(), env.step(1)[1]) == (STRAIGHT.tolist(), 1)


def reward_folder(folder, bonus):
    (folder / "lines").mkdir(parents=True)
    (folder / "lines" / "fast.py").write_text(f"from . import slow\nBONUS = slow.BASE + {bonus}")
    (folder / "lines" / "slow.py").write_text("import math\nBASE = math.floor(100.5)")
    (folder / "counting.py").write_text(
        "import dataclasses\n@dataclasses.dataclass\nclass Count:\n    n: 'int' = 0\n"
        "count = Count()\ndef tick():\n    count.n += 1\n    return count.n\n"
    )
    (folder / "reward.py").write_text(
        "from counting import tick\ndef reward_function(params):\n"
        "    import lines.fast\n    return tick() + lines.fast.BONUS\n"
    )
    return folder / "reward.py"


def test_each_car_has_its_own_copy_of_a_rewards_siblings(tmp_path):
    files = [reward_folder(tmp_path / str(bonus), bonus) for bonus in (10, 20)]
    envs = [mate.make_vec(ID, 2, reward_function=file) for file in files]
    for env in envs:
        env.reset(seed=0)
        env.step(np.zeros((2, 2)))
    envs += [copy.deepcopy(envs[0]), pickle.loads(pickle.dumps(envs[1]))]
    assert [env.step(np.zeros((2, 2)))[1].tolist() for env in envs] == [[112] * 2, [122] * 2] * 2
    assert "counting" not in sys.modules


def test_a_fault_in_a_sibling_names_both_files(tmp_path):
    file = reward_folder(tmp_path, 0)
    (tmp_path / "counting.py").write_text("\n1 / 0")
    with pytest.raises(mate.RewardFunctionError, match=r"reward.py, line 1: .*counting.py, line 2"):
        mate.make(ID, reward_function=file)
