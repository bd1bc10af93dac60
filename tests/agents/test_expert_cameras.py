"""The expert cameras: how well they cover, and that they do so by fair means."""

import copy
import pickle

import numpy as np
import pytest
from helpers import assert_same, in_python, rollout, sampled, serving

import mate_like as mate
from mate_like import WrapperSpec as Spec
from mate_like.envs.tracking.agents.expert.camera import ExpertCameraAgent
from mate_like.kernels import vectors
from mate_like.kernels.jit import kernel

pytestmark = pytest.mark.slow

SILENCE = Spec(mate.NoCommunication, "camera")
DROPOUT = Spec(mate.RandomMessageDropout, 0.5)
DELAY = Spec(mate.ExtraCommunicationDelays, 3)
RANGE = Spec(mate.RestrictedCommunicationRange, 1300)


def coverages(cameras="expert", targets="greedy", episodes=8, steps=300, **options):
    agents = {"camera": cameras, "target": targets}
    result = mate.evaluate(agents=agents, episodes=episodes, max_episode_steps=steps, **options)
    return result.episodes["coverage_rate"]


def coverage(*arguments, **options):
    return coverages(*arguments, **options).mean()


@pytest.mark.parametrize("target", ["greedy", "heuristic", "random", "waypoint"])
def test_they_beat_greedy_cameras_even_without_messages(target):
    greedy = coverage("greedy", target)
    assert coverage("expert", target) > greedy + 0.15
    assert coverage("expert", target, wrappers=[SILENCE]) > greedy + 0.05


@pytest.mark.parametrize("channel", [DROPOUT, DELAY, RANGE])
def test_a_poor_channel_is_felt_but_is_better_than_none(channel):
    poor = coverages(wrappers=[channel])
    assert np.any(poor != coverages())
    assert poor.mean() > coverage(wrappers=[SILENCE]) + 0.01


def test_stale_messages_do_no_harm():
    def delayed(steps):
        return coverages(episodes=16, wrappers=[Spec(mate.ExtraCommunicationDelays, steps)])

    silent = coverages(episodes=16, wrappers=[SILENCE])
    assert delayed(50).mean() > silent.mean() - 0.01
    assert_same(delayed(150), silent)


@pytest.mark.parametrize(
    "options",
    [
        {"config": "MATE-1v1-0"},
        {"config": "MATE-2v4-0"},
        {"config": "MATE-4v2-9"},
        {"config": "MATE-8v8-9"},
        {"camera": {"rotation_step": 1, "zooming_step": 0.5}},
        {"camera": {"rotation_step": 1e6, "zooming_step": 1e6}},
        {"camera": {"min_viewing_angle": [20, 30, 90, 180], "rotation_step": [2, 5, 9, 30]}},
        {"rules": ["SensorNoise"]},
        {"rules": ["Fog", "MobileCameras", "MovingObstacles"]},
    ],
    ids=str,
)
def test_they_suit_other_scenarios(options):
    assert coverage(**options) > coverage("greedy", **options) + 0.05


def test_they_suit_a_large_scenario():
    options = {"config": mate.generate_scenario(12, 24, 10), "episodes": 2, "steps": 150}
    assert coverage(**options) > coverage("greedy", **options) + 0.1


def by_hand(env, steps, meddle=lambda observations: observations):
    """The actions of a team that plays through `group_step`."""
    observations, _ = env.reset(seed=0)
    agents, actions = ExpertCameraAgent(seed=0).spawn(env.num_teammates), []
    mate.group_reset(agents, observations)
    for _ in range(steps):
        actions.append(np.array(mate.group_step(env, agents, meddle(observations))))
        observations = env.step(actions[-1])[0]
    return np.array(actions)


@pytest.mark.parametrize("size", [1e-3, 1e6])
@pytest.mark.parametrize(
    "key", ["max_sight_range", "rotation_step", "zooming_step", "min_viewing_angle", "step_size"]
)
def test_actions_are_finite_at_the_limits_of_a_scenario(key, size):
    kind = "target" if key == "step_size" else "camera"
    options = {kind: {key: min(size, 180) if key == "min_viewing_angle" else size}}
    env = mate.make(config="MATE-4v8-0", wrappers=[mate.MultiCamera], **options)
    assert np.isfinite(by_hand(env, 12)).all()


def test_a_camera_learns_of_a_teammates_view_only_through_messages():
    def blind_the_others(observations):
        observations = observations.copy()
        observations[1:, 22:62] = 0
        return observations

    def first_cameras_actions(channel, *meddle):
        return by_hand(mate.make(wrappers=[*channel, mate.MultiCamera]), 40, *meddle)[:, 0]

    assert_same(
        first_cameras_actions([SILENCE], blind_the_others), first_cameras_actions([SILENCE])
    )
    assert np.any(first_cameras_actions([], blind_the_others) != first_cameras_actions([]))


@pytest.mark.parametrize("channel", [[], [DELAY, DROPOUT, RANGE]])
def test_the_compiled_team_plays_as_separate_agents_do(channel):
    def final_state(agent):
        env = mate.make(wrappers=[*channel, Spec(mate.MultiTarget, agent)])
        rollout(env, sampled(env.action_space, 40))
        return env.state()

    assert_same(final_state(ExpertCameraAgent()), final_state(in_python(ExpertCameraAgent)()))


def test_batches_threads_and_servers_change_no_result():
    expected = coverages(steps=60, num_envs=8, threads=2)
    assert_same(coverages(steps=60, num_envs=3, threads=1), expected)
    with serving() as server:
        assert_same(coverages(steps=60, simulator=server.address), expected)


def test_copies_play_on_alike():
    env = mate.make("MATE-MultiTarget-v0", opponent="expert")
    actions = sampled(env.action_space, 30)
    rollout(env, actions)
    twins = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    first, *others = ([twin.step(action)[0] for action in actions] for twin in twins)
    assert_same(others, [first, first])


def test_they_play_in_a_mixture():
    mixture = mate.MixtureCameraAgent(candidates=["expert", "random"])
    assert coverage("random") + 0.1 < coverage(mixture) < coverage("expert")


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30, 0])
def test_as_teammates_they_talk_to_the_user_and_survive_nonsense(value):
    env = mate.SingleCamera(mate.make(shuffle_entities=False), "expert")
    env.reset(seed=0)
    for step in range(1, 10):
        request = env.step([0, 0])[4]["messages"][0].content
        assert (request["step"], request["targets"].shape) == (step, (8, 5))
        nonsense = {name: np.full(np.shape(part), value) for name, part in request.items()}
        nonsense.update(step=step + 1, planned=step)
        env.send_messages(mate.Message(env.index, None, nonsense, mate.Team.CAMERA))
    assert np.isfinite(env.unwrapped.state()).all()


@kernel
def find_bearings(x, y, angles):
    for start in range(0, len(x), vectors.WIDTH):
        vectors.store(
            angles, start, vectors.bearings(vectors.load(x, start), vectors.load(y, start))
        )


def test_bearings_are_as_near_as_stated():
    x, y = np.random.default_rng(0).normal(0, 500, (2, 1600)).astype(np.float32)
    angles = np.empty_like(x)
    find_bearings(x, y, angles)
    assert angles == pytest.approx(np.degrees(np.arctan2(y, x)), abs=0.05)


@pytest.mark.parametrize("scenario", ["MATE-4v8-9-v0", "MATE-2v4-0-v0"])
def test_the_expert_targets_earn_more_than_greedy_ones(scenario):
    expert, greedy = (
        mate.evaluate(scenario, {"target": name}, 16).mean("normalized_target_return")
        for name in ("expert", "greedy")
    )
    assert expert > greedy
