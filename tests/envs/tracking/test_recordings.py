"""The game against transitions and results recorded from MATE."""

import json

import numpy as np
import pytest
from helpers import DATA, recording

import mate_like as mate

RECORDINGS = "2v4-0", "4v8-9", "8v8-9", "navigation"
MATCHUPS = [json.loads(line) for line in (DATA / "matchups.jsonl").read_text().splitlines()]


def replay(make_vec, name, wrappers=()):
    config, data = recording(name)
    env = make_vec("MATE-v0", len(data["state"]), config=config, wrappers=list(wrappers))
    env.reset(seed=0, options={"state": data["state"]})
    return env, data, env.step((data["camera_action"], data["target_action"]))


def close(actual, expected, tolerance=1e-3):
    return (np.abs(actual - expected) <= tolerance).reshape(len(expected), -1).all(axis=1)


def observations_agree(observations, data, suffix, tolerance=1e-3):
    """A fresh load's destination was a random draw, so there the goal entries are skipped."""
    cameras, targets = observations[0], observations[1].copy()
    drew = data["drew_cargo"]
    targets[drew, :, 19:23] = data[f"target_{suffix}"][drew, :, 19:23]
    return close(cameras, data[f"camera_{suffix}"], tolerance), close(
        targets, data[f"target_{suffix}"], tolerance
    )


def test_transitions_agree(make_vec):
    agreed = []
    for name in RECORDINGS:
        env, data, (observations, rewards, terminated, _, info) = replay(make_vec, name)
        checks = [
            close(env.state(), data["next_state"], 1e-4) | data["drew_cargo"],
            *observations_agree(observations, data, "observation"),
            rewards[1] == data["target_reward"],
            terminated == data["terminated"],
            close(env.read("target.is_colliding") * 1, data["is_colliding"] * 1),
            close(info["coverage_rate"], data["coverage_rate"]),
            close(info["real_coverage_rate"], data["real_coverage_rate"]),
        ]
        agreed.append(np.all(checks, axis=0))
    assert np.concatenate(agreed).mean() >= 0.997


@pytest.mark.parametrize(
    ("suffix", "wrappers", "tolerance"),
    [
        ("enhanced", [mate.EnhancedObservation], 1e-3),
        ("shared", [mate.SharedFieldOfView], 1e-3),
        ("relative", [mate.RelativeCoordinates], 1e-3),
        ("relative_rescaled", [mate.RelativeCoordinates, mate.RescaledObservation], 1e-6),
    ],
)
def test_wrapped_observations_agree(make_vec, suffix, wrappers, tolerance):
    agreed = []
    for name in RECORDINGS:
        _, data, step = replay(make_vec, name, wrappers)
        agreed.append(np.all(observations_agree(step[0], data, suffix, tolerance), axis=0))
    assert np.concatenate(agreed).mean() >= 0.997


@pytest.mark.parametrize("name", RECORDINGS)
def test_presets_are_the_recorded_scenarios(name):
    config, _ = recording(name)
    preset = "MATE-Navigation" if name == "navigation" else f"MATE-{name}"
    ours = mate.make(config=preset, obstacle={"transmittance": 0})
    assert ours.scenario == mate.make(config=config).scenario


@pytest.mark.parametrize("m", MATCHUPS, ids=lambda m: f"{m['camera']}-{m['target']}-{m['horizon']}")
def test_matchups_are_within_three_and_a_half_standard_errors(m):
    result = mate.evaluate(
        m["scenario"],
        {"camera": m["camera"], "target": m["target"]},
        episodes=200,
        max_episode_steps=m["horizon"],
        wrappers=[] if m["communication"] else [mate.NoCommunication],
    )
    for theirs in ("coverage_rate", "target_return", "delivered", "length"):
        ours = "num_delivered_cargoes" if theirs == "delivered" else theirs
        error = np.hypot(result.stderr(ours), m[theirs]["stderr"])
        assert abs(result.mean(ours) - m[theirs]["mean"]) <= 3.5 * error, theirs


def test_soft_coverage_agrees(make_vec):
    errors = []
    for name in RECORDINGS:
        env, data, _ = replay(make_vec, name)
        errors.append(np.abs(env.read("soft_coverage") - data["soft_coverage"]).ravel())
    errors = np.concatenate(errors)
    assert np.median(errors) < 0.01
    assert np.quantile(errors, 0.99) < 0.2
