"""What every game has: done conditions, run phases, randomisation and the ends of episodes."""

import numpy as np
import pytest
from helpers import assert_same, assert_world_matches, rollout, sampled
from race_helpers import SAC, STRAIGHT

import mate_like as mate

RACE = {"track": STRAIGHT, "model_metadata": SAC, "reward_function": lambda params: 1}
ONE_SWERVES = [[-20, 1], [0, 2]]


def test_under_any_the_first_to_finish_ends_the_episode(make):
    env = make("Racetrack-MultiRacer-v0", **RACE)
    env.reset()
    steps = [env.step(ONE_SWERVES) for _ in range(60)]
    end = next(number for number, step in enumerate(steps) if step[2].any())
    assert (steps[end][1].tolist(), steps[end][2].tolist()) == ([1, 1], [True, True])
    assert_same(steps[-1][:4], (steps[end][0], [0, 0], [True, True], [False, False]))


def test_under_all_a_finished_agent_stays_finished_and_leaves(simulator, closing):
    env = closing(
        mate.parallel_env(
            "Racetrack-MultiRacer-v0", done_condition="all", simulator=simulator, **RACE
        )
    )
    env.reset()
    present = []
    while env.agents:
        present.append(tuple(env.agents))
        _, rewards, *_ = env.step({name: ONE_SWERVES[int(name[-1])] for name in env.agents})
        assert rewards == dict.fromkeys(present[-1], 1)
    assert list(dict.fromkeys(present)) == [("racer_0", "racer_1"), ("racer_1",)]


def test_sb3_has_no_idle_rows():
    with pytest.raises(mate.ConfigError, match="done_condition='any'"):
        mate.make_sb3("Racetrack-MultiRacer-v0", 1, done_condition="all", **RACE)
    for id, condition in [("Racetrack-MultiRacer-v0", "any"), ("Racetrack-v0", "all")]:
        env = mate.make_sb3(id, 1, done_condition=condition, **{**RACE, "num_racers": 2})
        env.reset()
        steps = [env.step(np.array(ONE_SWERVES[: env.num_envs])) for _ in range(160)]
        episodes = [info["episode"] for step in steps for info in step[3] if info]
        assert len(episodes) == sum(step[2].sum() for step in steps) > 2
        assert all(episode["r"] == episode["l"] for episode in episodes)


def test_phases_reach_observers_in_order_and_agents():
    heard = []

    class Listener(mate.TargetAgentBase):
        def update(self, phase):
            heard.append(("second", phase))

        def act(self, observation, info=None, deterministic=None):
            heard.append(deterministic)
            return [0, 0]

    env = mate.make(
        "MATE-MultiCamera-v0", config="MATE-1v1-0", opponent=Listener(), phase="heat-up"
    )
    env.register_observer(first := lambda phase: heard.append(("first", phase)))
    env.register_observer(Listener())
    rollout(env, [[[0, 0]]])
    env.set_phase(mate.RunPhase.TEST)
    env.step([[0, 0]])
    env.unregister_observer(first)
    env.set_phase("train")
    assert heard == [None, ("first", "test"), ("second", "test"), True, ("second", "train")]


def test_parameters_are_drawn_per_world_and_episode(make_vec):
    randomize = {
        "camera.max_sight_range": (1000, 3000),
        "camera.rotation_step": mate.Gaussian(8, 1),
        "target.sight_range": [(100, 200), (700, 1000)],
    }
    env = make_vec("MATE-v0", 800, randomize=randomize)
    observations, _ = env.reset(seed=0)
    reach = observations[0][:, 0, 19]
    turn = observations[0][:, 0, 20]
    sight = observations[1][:, 0, 15]
    assert (reach.min(), reach.mean(), reach.max()) == pytest.approx((1000, 2000, 3000), abs=60)
    assert (turn.mean(), turn.std(), np.mean(sight < 300)) == pytest.approx((8, 1, 0.25), abs=0.1)
    assert env.observation_space.contains(observations)
    assert env.camera_action_space.high[0] == 12
    assert np.all(env.reset()[0][0][:, 0, 19] != reach)
    env.set_phase("test")
    assert set(env.reset()[0][0][:, 0, 19]) == {1500}
    assert set(
        env.reset(options={"parameters": {"camera.max_sight_range": 2500}})[0][0][:, 0, 19]
    ) == {2500}
    options = {"randomize": randomize, "max_episode_steps": 5}
    assert assert_world_matches(
        make_vec("MATE-MultiCamera-v0", 3, **options),
        mate.make("MATE-MultiCamera-v0", **options),
        2,
    )


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"camera.max_sight": 1}, "camera.max_sight_range"),
        ({"obstacle.transmittance": (0, 2)}, "from 0 to 1"),
        ({"camera.radius": (50, 40)}, "high end"),
        ({"camera.radius": float("nan")}, "camera.radius"),
        ({"camera.radius": "large"}, "camera.radius"),
    ],
)
def test_bad_parameters_are_refused(parameters, cause):
    with pytest.raises(mate.ConfigError, match=cause):
        mate.make(randomize=parameters)
    with pytest.raises(mate.ConfigError, match=cause):
        mate.make().reset(options={"parameters": parameters})


@pytest.mark.parametrize("id", ["MATE-MultiCamera-v0", "Racetrack-MultiRacer-v0"])
def test_scripted_agents_hear_of_each_start_and_end(id):
    calls = []

    class Diarist(mate.RandomAgent):
        def reset(self, observation):
            calls.append("reset")

        def finish_episode(self, observation, info=None):
            calls.append("finish")

    size = {"config": "MATE-1v1-0"} if "MATE" in id else {"num_bots": 1}
    env = mate.make_vec(id, 1, opponent=Diarist(), max_episode_steps=2, **size)
    rollout(env, sampled(env.action_space, 5))
    assert calls == ["reset", "finish", "reset", "finish"]


def test_rewards_can_read_every_agents_info(make):
    def lead(params, agents_info_map):
        return agents_info_map["bot_0"]["progress"] - agents_info_map["racer_0"]["progress"]

    env = make("Racetrack-v0", track=STRAIGHT, num_bots=1, bot_speed=1.5, reward_function=lead)
    _, reward, _, _, info = rollout(env, [[0, 0]])[-1]
    assert reward == pytest.approx(10.5 - info["progress"])

    def envy(name, reward, infos):
        return int(name[-1]) * infos["target_0"]["raw_reward"]

    env = make("MATE-MultiCamera-v0", wrappers=[mate.WrapperSpec(mate.RewardFromInfo, envy)])
    steps = rollout(env, sampled(env.action_space, 30))[1:]
    assert_same([step[1] for step in steps], [-step[4]["raw_reward"] * range(4) for step in steps])
    assert np.any([step[1] for step in steps])
