"""`evaluate`, as a function and as a command."""

import json

import numpy as np
import pytest
from helpers import assert_same, run_cli

import mate_like as mate


def test_episode_k_is_the_first_episode_of_seed_plus_k(simulator):
    whole = mate.evaluate(
        "MATE-2v2-9", episodes=9, seed=4, num_envs=4, simulator=simulator
    ).episodes
    assert len(set(whole["length"])) > 5
    for k in (0, 5, 8):
        alone = mate.evaluate("MATE-2v2-9", episodes=1, seed=4 + k).episodes
        assert_same({name: values[k : k + 1] for name, values in whole.items()}, alone)


def test_results_are_what_a_seat_sees():
    class Still(mate.CameraAgentBase):
        def act(self, observation, info=None, deterministic=None):
            return [0, 0]

    result = mate.evaluate(agents={"camera": Still()}, episodes=1, seed=3, max_episode_steps=200)
    env = mate.make(wrappers=[mate.MultiCamera])
    env.reset(seed=3)
    steps = [env.step(np.zeros((4, 2))) for _ in range(200)]
    assert result.mean("camera_return") == sum(step[1] for step in steps)
    assert result.mean("coverage_rate") == pytest.approx(
        np.mean([s[4]["coverage_rate"] for s in steps])
    )
    assert result.mean("num_delivered_cargoes") == steps[-1][4]["num_delivered_cargoes"]


@pytest.mark.parametrize(
    ("count", "quantile"), [(2, 12.706), (5, 2.776), (11, 2.228), (101, 1.984)]
)
def test_intervals_follow_students_t(count, quantile):
    result = mate.Evaluation({"x": np.arange(count)})
    assert result.interval("x") / result.stderr("x") == pytest.approx(quantile, abs=0.01)


def test_the_command_prints_means_with_intervals():
    done = run_cli("evaluate", "--episodes", 8, "--simulator", "grpc")
    assert done.returncode == 0
    assert "coverage_rate" in done.stdout
    assert "±" in done.stdout


def test_the_command_takes_a_users_class_with_arguments(tmp_path):
    (tmp_path / "short.yml").write_text(
        "max_episode_steps: 50\nnum_cargoes_per_target: 4\ntarget: {location: [[0, 0]]}"
    )
    (tmp_path / "mine.py").write_text(
        "import mate_like as mate\n"
        "class Runner(mate.TargetAgentBase):\n"
        "    def __init__(self, speed): self.speed = speed\n"
        "    def act(self, *inputs): return [self.speed, 0]\n"
    )
    agent = "--target-agent", "mine:Runner", "--target-kwargs", '{"speed": 3}'
    done = run_cli(
        "evaluate", *agent, "--config", "short.yml", "--episodes", 2, "--json", cwd=tmp_path
    )
    assert json.loads(done.stdout)["episodes"]["length"] == [50, 50]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--config", "MATE-4v8-8"], "Did you mean"),
        (["--camera-agent", "nowhere:Agent"], "nowhere"),
        (["--camera-kwargs", "{memory"], "not JSON"),
        (["--camera-kwargs", '{"memory": 3}'], "memory"),
        (["--episodes", "0"], "episodes"),
    ],
)
def test_the_command_prints_errors_in_one_line(arguments, cause):
    done = run_cli("evaluate", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
