import csv
import json

import numpy as np
import pytest
from helpers import SHARED_DATA

import mate_like as mate

DATA = SHARED_DATA / "racetrack"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real tracks and traces are not here")
SAC = {
    "action_space": {"steering_angle": {"low": -30, "high": 30}, "speed": {"low": 0.1, "high": 4}},
    "training_algorithm": "sac",
    "version": 6,
}
STRAIGHT = np.array([(x, 0, x, 0.5, x, -0.5) for x in np.linspace(0, 20, 41)])


def trace(name):
    """Episode, X, Y, yaw, steer, throttle, all wheels on track, progress, closest waypoint."""
    lines = (DATA / "traces" / name).read_text().splitlines()
    rows = csv.reader(line.removeprefix("SIM_TRACE_LOG:") for line in lines[name.endswith("csv") :])
    return np.array(
        [[json.loads(row[i].lower()) for i in (0, 2, 3, 4, 5, 6, 10, 11, 12)] for row in rows],
        float,
    )


def states_at(noses, headings, speed=0, steering=0, progress=0):
    origins = noses - 0.14 * np.stack(
        [np.cos(np.radians(headings)), np.sin(np.radians(headings))], axis=1
    )
    return np.stack(np.broadcast_arrays(*origins.T, headings, speed, steering, progress), axis=1)


def recorded(id="Racetrack-v0", factory=mate.make, **options):
    """An environment, and the list of all `params` that it has passed."""
    calls = []
    return factory(id, reward_function=lambda params: calls.append(params) or 1, **options), calls


def drive(env, action, steps=2000):
    """The steps up to the episode's end."""
    history = []
    while len(history) < steps and not (history and np.all(history[-1][2] | history[-1][3])):
        history.append(env.step(action))
    return history


def deepracer_folder(folder):
    """As DeepRacer-for-Cloud lays it out, with a reward for keeping to the centre line."""
    files = folder / "custom_files"
    files.mkdir(parents=True, exist_ok=True)
    actions = [{"steering_angle": angle, "speed": 1.5} for angle in (-25, 0, 25)]
    metadata = {"action_space": actions, "sensor": ["FRONT_FACING_CAMERA"], "version": "5"}
    metadata["neural_network"] = "DEEP_CONVOLUTIONAL_NETWORK"
    (files / "model_metadata.json").write_text(json.dumps(metadata))
    learning = {"lr": 0.001, "discount_factor": 0.98, "batch_size": 256, "num_epochs": 3}
    (files / "hyperparameters.json").write_text(json.dumps(learning | {"loss_type": "huber"}))
    (files / "reward_function.py").write_text(
        "def reward_function(params):\n"
        "    return 1.0 if params['distance_from_center'] < params['track_width'] / 4 else 1e-3\n"
    )
    (folder / "run.env").write_text("DR_WORLD_NAME=oval\nDR_EVAL_NUMBER_OF_TRIALS=2\n")
    return folder
