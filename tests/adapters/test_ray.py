"""A real local Ray. RLlib needs the oldest Gymnasium, so `make test-oldest` runs these."""

import numpy as np
import pytest
from helpers import assert_same, example, run_example

import mate_like as mate

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.xdist_group("ray")


def test_ray_tasks_give_the_results_of_a_local_run():
    options = {"agents": {"camera": "heuristic"}, "episodes": 7, "seed": 3, "max_episode_steps": 80}
    assert_same(
        mate.evaluate(ray_address="local", **options).episodes, mate.evaluate(**options).episodes
    )
    assert not ray.is_initialized()


def test_rllib_sees_a_time_limit_as_truncation_with_the_final_observation():
    from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

    rllib = example("multi_agent_rllib")
    mate.start_local_ray(num_cpus=1)
    try:
        config = rllib.make_config(runners=0, batch_size=64, max_episode_steps=15).debugging(seed=0)
        runner = MultiAgentEnvRunner(config)
        episodes = runner.sample(num_episodes=2)
    finally:
        ray.shutdown()
    for episode in episodes:
        for own in episode.agent_episodes.values():
            assert (len(own), own.is_truncated, own.is_terminated) == (3, True, False)
    last, first = (
        e.agent_episodes["target_0"].get_observations(i)
        for e, i in zip(episodes, (-1, 0), strict=True)
    )
    assert np.any(last != first)


def test_the_rllib_example_trains_with_a_remote_runner(tmp_path):
    output = run_example(
        "multi_agent_rllib", "--runners", 1, "--iterations", 1, "--batch-size", 128, cwd=tmp_path
    )
    assert "'camera':" in output
