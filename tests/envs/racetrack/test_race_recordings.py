"""The racetrack against DeepRacer's real tracks, metadata and traces."""

import math

import numpy as np
import pytest
from race_helpers import DATA, needs_data, recorded, states_at, trace

import mate_like as mate
from mate_like.envs.racetrack.simulator import RacetrackSimulator
from mate_like.envs.racetrack.tracks import BUILT_IN

TRACES = {  # the track, the car's version, and the rounding of progress
    "v4_reinvent_base_0.csv": ("reinvent_base", 4, 1e-6),
    "v4_reinvent_base_13.csv": ("reinvent_base", 4, 1e-6),
    "v5_FS_June2020_time_trial.log": ("FS_June2020", 5, 3e-4),
    "v6_Spain_track_0.csv": ("Spain_track", 6, 1e-6),
}


def agreement(name, nudge=(0, 0)):
    """For each row: the error of progress, and whether the waypoint and the wheels agree."""
    rows, results = trace(name), []
    rows[:, 1:3] += nudge
    env, calls = recorded(track=DATA / "tracks" / f"{TRACES[name][0]}.npy")
    for episode in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
        env.reset(options={"state": states_at(episode[:1, 1:3], episode[:1, 3])[0]})
        env.step([0, 0])
        # Episodes start at multiples of 5% of the lap.
        start = (
            round(20 * (calls[-1]["projection_distance"] / env.track_length - episode[0, 7] / 100))
            / 20
            % 1
        )
        before = np.append(0, episode[:-1, 7])
        for row, state in zip(
            episode, states_at(episode[:, 1:3], episode[:, 3], progress=before), strict=True
        ):
            env.reset(options={"state": state, "parameters": {"start_position": start}})
            env.step([0, 0])
            params = calls.pop()
            closest = min(
                params["closest_waypoints"],
                key=lambda i, p=params, at=row[1:3]: math.dist(p["waypoints"][i], at),
            )
            results.append(
                (
                    abs(params["progress"] - row[7]),
                    closest == row[8],
                    params["all_wheels_on_track"] == row[6],
                )
            )
    return np.array(results)


@needs_data
def test_params_follow_from_the_logged_poses():
    results = {name: agreement(name) for name in TRACES}
    # The log rounds poses to 0.1 mm. Inside a bend, that can move the nearest point to the next
    # segment of the centre line, so some pose that rounds to the logged one must agree.
    (log,) = (name for name in TRACES if name.endswith(".log"))
    for nudge in ((5e-5, 0), (-5e-5, 0)):
        results[log][:, 0] = np.minimum(results[log][:, 0], agreement(log, nudge)[:, 0])
    for name, result in results.items():
        assert result[:, 0].max() < TRACES[name][2], name
        assert result[:, 1].all(), name
    assert np.concatenate(list(results.values()))[:, 2].mean() >= 0.999


def replay_errors(name):
    """The nose's error after 1 s of logged commands, from each row that has that much after it."""
    rows, (_, version, _) = trace(name), TRACES[name]
    starts = np.array([i for i in range(4, len(rows) - 15) if rows[i - 4, 0] == rows[i + 15, 0]])
    bounds = {
        "steering_angle": {"low": -30, "high": 30},
        "speed": {"low": 0.1, "high": rows[:, 5].max()},
    }
    metadata = {"action_space": bounds, "training_algorithm": "sac", "version": version}
    plain = [(x, 0, x, 50, x, -50) for x in (-50, 50)]  # a road so wide that no car leaves it
    spec = RacetrackSimulator.describe(
        {"track": plain, "model_metadata": metadata, "reverse_count": 99}
    )
    simulator, worlds = RacetrackSimulator(spec, len(starts)), np.arange(len(starts))
    origins = states_at(rows[:, 1:3], rows[:, 3])[:, :2]
    speeds = np.linalg.norm(origins[starts + 1] - origins[starts - 1], axis=1) * 7.5
    state = states_at(
        rows[starts, 1:3],
        rows[starts, 3],
        speeds.clip(0, 4),
        rows[starts[:, None] - [1, 2, 3], 4].mean(axis=1),
    )
    simulator.reset(mate.Episodes(worlds, worlds.astype(np.uint64), {}, state), frozenset())
    for step in range(15):
        commands = rows[starts + step, None, 4:6].copy(), np.empty((len(starts), 0, 1), np.float32)
        x, y, heading = simulator.step(commands, frozenset(["state"])).fields["state"][:, :3].T
    noses = np.stack(
        [x + 0.14 * np.cos(np.radians(heading)), y + 0.14 * np.sin(np.radians(heading))], axis=1
    )
    return np.linalg.norm(noses - rows[starts + 15, 1:3], axis=1)


@needs_data
@pytest.mark.parametrize("name", TRACES)
def test_replayed_commands_stay_near_the_logged_positions(name):
    assert np.median(replay_errors(name)) < 0.3


@pytest.mark.parametrize(
    "track",
    [*BUILT_IN, *sorted(DATA.glob("tracks/*.npy"))],
    ids=lambda each: getattr(each, "stem", each),
)
@pytest.mark.parametrize("reverse", [False, True])
def test_the_scripted_racer_finishes_each_track(track, reverse):
    assert (
        mate.evaluate("Racetrack-v0", episodes=1, track=track, reverse=reverse).mean("finish_rate")
        == 1
    )


@pytest.mark.parametrize("path", sorted(DATA.glob("metadata/*.json")), ids=lambda path: path.stem)
def test_each_metadata_file_loads(path):
    env = mate.make("Racetrack-v0", model_metadata=path)
    assert env.reset()[0] in env.observation_space
    assert env.step(env.action_space.sample())[0] in env.observation_space
