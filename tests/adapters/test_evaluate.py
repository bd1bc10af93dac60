"""`evaluate`, as a function and as a command."""

import dataclasses
import json

import numpy as np
import pytest
from helpers import assert_same, example, run_cli

import mate_like as mate


def test_each_episode_is_played_again_from_its_seed(simulator):
    whole = mate.evaluate("MATE-2v2-9", episodes=9, seed=4, num_envs=4, simulator=simulator)
    assert len(set(whole.episodes["length"])) > 5
    for k in (0, 5, 8):
        alone = mate.evaluate("MATE-2v2-9", episodes=1, seed=whole.seeds[k]).episodes
        assert_same({name: values[k : k + 1] for name, values in whole.episodes.items()}, alone)


def test_a_metric_may_have_a_shape():
    class Counting(example("three_teams").Chase):
        @classmethod
        def describe(cls, config):
            info = {"left": mate.Field((2,), summary="mean"), "grid": mate.Field((1, 2), "int64")}
            return dataclasses.replace(super().describe(config), info=info)

        def frame(self, worlds, rewards):
            frame, left = super().frame(worlds, rewards), self.steps_left[worlds, None]
            frame.info = {"left": left * [1.0, 2.0], "grid": left[:, None] + [[3, 4]]}
            return frame

    mate.register("Counting-v0", Counting)
    result = mate.evaluate("Counting-v0", episodes=3, num_envs=2, max_episode_steps=5)
    assert_same((result.mean("left"), result.episodes["grid"]), ([2, 4], [[[3, 4]]] * 3))
    assert result.summary()["grid[0, 1]"] == {"mean": 4, "stderr": 0, "ci95": 0}
    assert "left[1]: 4 ± 0" in str(result)


@pytest.mark.parametrize("id", ["MATE-MultiCamera-v0", "MATE-SingleTarget-v0", "Racetrack-v0"])
def test_a_function_plays_as_the_user_of_make_would(id):
    env, seen = mate.make(id, max_episode_steps=3), []
    agent = mate.PolicyAgent(lambda rows: seen.append(rows.copy()) or np.ones((len(rows), 2)))
    options = {"start_position": 0} if id == "Racetrack-v0" else {}
    mate.evaluate(id, {env.team: agent}, episodes=1, seed=3, max_episode_steps=3, **options)
    first = env.reset(seed=3)[0]
    second = env.step(np.ones(env.action_space.shape))[0]
    own, size = getattr(env, "index", slice(None)), 15  # teammates may act otherwise
    assert_same(seen[0][own], first)
    assert_same(seen[1][own][..., :size], second[..., :size])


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
        (["--camera-kwargs", "{memory"], "needs double quotes"),
        (["--camera-kwargs", '{"memory": 3}'], "memory"),
        (["--episodes", "0"], "episodes"),
        (["Racetrack-v0", "--racer-agent", "random", "--racer-agent=default"], "more than once"),
        (["--config", "MATE-2v2-0", "--options", '{"config": "MATE-1v1-0"}'], "both give config"),
        (["--demo-team", "target"], "needs --demo"),
    ],
)
@pytest.mark.slow
def test_the_command_prints_errors_in_one_line(arguments, cause):
    done = run_cli("evaluate", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
