"""Built-in agents, and the helpers that agents' bases give to users' code."""

import numpy as np
import pytest
from helpers import assert_same

import mate_like as mate


class Idle(mate.CameraAgentBase):
    def act(self, observation, info=None, deterministic=None):
        self.state, observation, info, _ = self.check_inputs(observation, info)
        return self.DEFAULT_ACTION


def test_the_helpers_name_the_parts_of_an_observation():
    env, agent = mate.make(wrappers=[mate.EnhancedObservation]), Idle(seed=0)
    observation = env.reset(seed=0)[0][0][2]
    agent.reset(observation)
    assert (agent.index, agent.agent_id, agent.TEAM) == (2, "camera_2", mate.Team.CAMERA)
    assert (agent.num_teammates, agent.num_opponents, agent.num_obstacles) == (4, 8, 9)
    assert agent.observation_space == env.camera_observation_space
    assert agent.action_space == env.camera_action_space
    assert agent.observation_slices["opponent_mask"] == slice(26, 62, 5)
    for name in ("orientation", "sight_range", "min_viewing_angle", "zooming_step", "location"):
        assert getattr(agent.state, name) == pytest.approx(getattr(env.cameras[2], name), abs=1e-3)
    target, seen = agent.get_opponent_state(observation, 5)
    assert (seen, target.index, target.is_loaded) == (True, 5, True)
    assert (target - agent.state).norm == pytest.approx((env.targets[5] - env.cameras[2]).norm)
    states, flags = agent.get_all_obstacle_states(observation)
    assert [state.radius for state in states] == pytest.approx([o.radius for o in env.obstacles])
    assert flags == (True,) * 9
    assert agent.get_teammate_states(observation)[0][1].viewing_angle == pytest.approx(
        env.cameras[1].viewing_angle
    )
    ready = mate.RescaledObservation(mate.RelativeCoordinates(env))
    assert_same(
        agent.rescale_observation(agent.convert_coordinates(observation)),
        ready.reset(seed=0)[0][0][2],
    )
    for step in range(3):
        agent.predict(observation, {"note": step})
        assert (agent.episode_step, agent.last_info) == (step, {"note": step})


@pytest.mark.parametrize(
    "observation", [np.zeros(126), np.zeros((4, 126)), np.full(126, np.nan), []]
)
def test_an_agent_refuses_what_is_no_observation(observation):
    with pytest.raises(mate.ConfigError, match="observation"):
        mate.GreedyCameraAgent().reset(observation)


def test_spawned_agents_differ_but_follow_the_seed():
    observations = mate.make().reset(seed=0)[0][0]

    def actions():
        agents = mate.RandomCameraAgent(seed=3).spawn(4)
        mate.group_reset(agents, observations)
        return mate.group_act(agents, observations)

    assert_same(actions(), actions())
    assert len(np.unique(actions())) == 8


def test_without_cameras_the_heuristic_target_is_the_greedy_one():
    results = [
        mate.evaluate("MATE-Navigation", {"target": name}, episodes=3)
        for name in ("heuristic", "greedy")
    ]
    assert_same(*(result.episodes for result in results))


class Constant(mate.CameraAgentBase):
    def __init__(self, turn):
        self.turn = turn

    def act(self, observation, info=None, deterministic=None):
        return [self.turn, 0]


def test_a_mixture_draws_one_candidate_for_the_whole_team():
    mixture = mate.MixtureCameraAgent([Constant(1), Constant(2), Constant(3)], weights=[3, 1, 0])
    env = mate.make_vec("MATE-MultiTarget-v0", 300, opponent=mixture)
    env.reset(seed=0)
    before = env.cameras
    env.step(np.zeros((300, 8, 2)))
    turns = np.array(
        [
            [round(b.orientation - a.orientation) % 360 for a, b in zip(*pair, strict=True)]
            for pair in zip(before, env.cameras, strict=True)
        ]
    )
    assert np.all(turns == turns[:, :1])
    assert set(turns.flat) == {1, 2}
    assert np.mean(turns == 1) == pytest.approx(0.75, abs=0.08)


def test_spawned_mixtures_draw_alike():
    agents = mate.MixtureCameraAgent([Constant(1), Constant(2)], seed=0).spawn(4)
    observations, turns = mate.make().reset(seed=0)[0][0], []
    for _ in range(20):
        mate.group_reset(agents, observations)
        turns.append(tuple(mate.group_act(agents, observations)[:, 0]))
    assert set(turns) == {(1, 1, 1, 1), (2, 2, 2, 2)}


@pytest.mark.parametrize(
    "arguments", [([],), (["greedy"], [1, 1]), (["greedy"], [-1]), ([mate.GreedyTargetAgent()],)]
)
def test_a_bad_mixture_is_refused(arguments):
    with pytest.raises(mate.ConfigError):
        mate.MixtureCameraAgent(*arguments)


def test_the_greedy_camera_zooms_to_fit_its_target():
    env = mate.make(
        "MATE-1v1-0-v0", camera={"zooming_step": 180}, wrappers=[mate.EnhancedObservation]
    )
    observation = env.reset(seed=0)[0][0][0]
    for distance in np.linspace(310, 1190, 30):
        observation[22:24] = distance, 0
        agent = mate.GreedyCameraAgent()
        agent.reset(observation)
        angle = observation[18] + agent.predict(observation)[1]
        assert 1500 * np.sqrt(30 / angle) == pytest.approx(
            distance * (1 + np.sin(np.radians(angle / 2))), rel=1e-4
        )


def test_heuristic_cameras_plan_alike_for_targets_past_the_64th():
    env = mate.make(config=mate.generate_scenario(6, 70), wrappers=[mate.EnhancedObservation])
    observations = env.reset(seed=0)[0][0]
    targets = observations[:, 22:372].reshape(6, 70, 5)
    targets[:, 6:] = 0
    targets[:, :6, :2] *= 4

    def plan(shift):
        observations[:, 22:372] = np.roll(original, shift, axis=1).reshape(6, -1)
        agents = mate.HeuristicCameraAgent(seed=0).spawn(6)
        mate.group_reset(agents, observations)
        mate.group_step(env, agents, observations)
        return agents[1].last_responses[0].content["poses"]

    original = targets.copy()
    assert plan(0)[:, 0].sum() >= 4
    assert_same(plan(62), plan(0))
