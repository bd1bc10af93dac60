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
