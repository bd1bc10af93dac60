"""Run by ML-Agents' own Python: steps a player, or loads a demo, and saves what it decoded."""

import pickle
import sys

import numpy as np
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel


def step_player(file_name, port):
    parameters, statistics = EnvironmentParametersChannel(), StatsSideChannel()
    parameters.set_uniform_sampler_parameters("camera.max_sight_range", 1000, 1200, seed=0)
    env = UnityEnvironment(
        file_name,
        base_port=int(port),
        seed=1,
        num_areas=2,
        no_graphics=True,
        side_channels=[parameters, statistics],
    )
    env.reset()
    history = []
    for _ in range(5):
        history.append({})
        for name, spec in env.behavior_specs.items():
            both = env.get_steps(name)
            history[-1][name] = [(steps.obs[0], steps.group_reward) for steps in both]
            env.set_actions(
                name, ActionTuple(np.full((len(both[0]), spec.action_spec.continuous_size), 0.5))
            )
        env.step()
    env.close()
    return history, sorted(statistics.get_and_reset_stats())


def load_demo(path):
    from mlagents.trainers.buffer import BufferKey
    from mlagents.trainers.demo_loader import demo_to_buffer
    from mlagents.trainers.trajectory import ObsUtil

    _, buffer = demo_to_buffer(path, 1)
    return np.array(buffer[ObsUtil.get_name_at(0)]), np.array(buffer[BufferKey.CONTINUOUS_ACTION])


result = globals()[sys.argv[1]](*sys.argv[3:])
with open(sys.argv[2], "wb") as file:
    pickle.dump(result, file)
