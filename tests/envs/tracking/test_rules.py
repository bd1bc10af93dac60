"""Users' rules, the shipped ones, and entities that differ."""

import json
import os
import pickle

import numpy as np
import pytest
from helpers import ROOT, assert_same, rollout, run_cli, sampled, serving
from own_rules import Toll
from stable_baselines3 import PPO

import mate_like as mate

ID = "MATE-MultiCamera-v0"
SHIPPED = "Battery", "CameraFailures", "Fog", "MobileCameras", "MovingObstacles", "SensorNoise"
STILL = np.zeros((1, 2)), np.zeros((1, 2))


def duel(*rules, **options):
    """A camera at the origin that faces a target 300 to its right."""

    class FaceRight(mate.Rule):
        def reset(self, world):
            world.cameras.orientation, world.cameras.viewing_angle = 0, 90

    config = {
        "num_cargoes_per_target": 4,
        "camera": {"location": [[0, 0]]},
        "target": {"location": [[300, 0]]},
    }
    env = mate.make("MATE-v0", config=config, rules=[FaceRight(), *rules], **options)
    env.first = env.reset(seed=0)[0]
    return env


def test_a_rule_that_does_nothing_changes_no_bit():
    def touch(self, world):
        for entities in (world.cameras, world.targets, world.obstacles):
            for name in dir(entities):
                getattr(entities, name)

    hooks = "reset", "before_move", "after_move", "after_look", "after_step", "observe"
    idle = type("Idle", (mate.Rule,), dict.fromkeys(hooks, touch))
    plain, ruled = (mate.make_vec(ID, 5, rules=r, max_episode_steps=70) for r in ([], [idle()]))
    actions = sampled(plain.action_space, 160)
    assert_same(rollout(ruled, actions), rollout(plain, actions))
    assert_same(ruled.state(), plain.state())


def test_a_battery_runs_down_and_comes_back():
    env = duel(mate.Battery(drain=0.15, recharge=0.25))
    steps = [env.step(([[5, 0]], [[0, 0]])) for _ in range(6)]
    assert [step[0][0][0, -1] for step in steps] == [0.5, 0, 0.25, 0.5, 0.75, 1]
    assert [step[4]["coverage_rate"] for step in steps] == [1, 0, 0, 0, 0, 1]
    assert [step[1][0] for step in steps] == [1, 0, 0, 0, 0, 1]  # the fines
    assert (env.cameras[0].orientation, steps[0][4]["charge"]) == (pytest.approx(10), 0.5)


def test_a_failed_camera_is_out_until_it_is_repaired():
    env = duel(mate.CameraFailures(rate=0, repair_steps=3))
    state = env.state()
    state[-1] = 3
    env.reset(options={"state": state})
    steps = [env.step(([[5, 0]], [[0, 0]])) for _ in range(3)]
    assert [(s[0][0][0, -1], s[4]["coverage_rate"]) for s in steps] == [(1, 0), (1, 0), (0, 1)]
    assert env.cameras[0].orientation == pytest.approx(5)


def test_fog_hides_a_target_while_it_passes():
    env = duel(mate.Fog(patches=1, radius=100))
    state = env.state()
    state[-4:] = 300, -210, 0, 60  # its centre and its drift
    env.reset(options={"state": state})
    steps = [env.step(STILL) for _ in range(6)]
    assert [step[4]["coverage_rate"] for step in steps] == [1, 0, 0, 0, 0, 1]
    assert not steps[1][0][0][0, 22:27].any()


def test_a_moved_obstacle_casts_its_shadow_and_bounces():
    env = duel(mate.MovingObstacles(50), obstacle={"location": [[150, -120]], "radius": 40})
    state = env.state()
    state[-2:] = 0, 1
    env.reset(options={"state": state})
    assert [env.step(STILL)[4]["coverage_rate"] for _ in range(4)] == [1, 0, 0, 1]
    heights = [env.step(STILL) and env.obstacles[0].y for _ in range(16)]
    assert heights[-4:] == [730, 780, 730, 680]


def test_a_mobile_camera_drives_at_its_speed():
    env = duel(mate.MobileCameras(speed=5))
    assert env.action_space[0].high.tolist() == [[5, 2.5, 5, 5]]
    observations = env.step(([[0, 0, 30, 40]], [[0, 0]]))[0]
    assert observations[0][0, 13:15].tolist() == observations[1][0, 27:29].tolist() == [3, 4]


def test_each_camera_has_its_own_noise():
    def sightings(**noise):
        everywhere = {"max_sight_range": 3000, "min_viewing_angle": 180}
        options = {"rules": [mate.SensorNoise(**noise)] if noise else [], "camera": everywhere}
        observations = mate.make_vec("MATE-4v8-0-v0", 400, **options).reset(seed=0)[0][0]
        return observations[..., 22:62].reshape(400, 4, 8, 5)

    clean, noisy = sightings(), sightings(error=20, miss_rate=0.25, false_rate=0)
    seen = clean[..., 4] > 0
    assert noisy[seen][:, 4].mean() == pytest.approx(0.75, abs=0.02)
    errors = (noisy - clean)[noisy[..., 4] > 0][:, :2]
    assert abs(errors).max() <= 20.001
    assert errors.std() == pytest.approx(20 / 3**0.5, rel=0.03)
    assert len(np.unique(errors[:, 0].round(3))) > 0.9 * len(errors)
    ghosts = sightings(error=0, miss_rate=0, false_rate=0.1)
    assert ghosts[~seen][:, 4].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("simulator", ["local", "grpc"])
def test_a_users_rule_pays_ends_and_reports(simulator, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests")
    options = {"episodes": 3, "simulator": simulator}
    plain = mate.evaluate(max_episode_steps=4, **options).episodes
    ruled = mate.evaluate(rules=[Toll(2.5)], **options).episodes
    assert (ruled["length"].tolist(), ruled["toll"].tolist()) == ([4] * 3, [10] * 3)
    assert_same(ruled["target_return"], plain["target_return"] - 10)
    assert_same(ruled["camera_return"], plain["camera_return"])


def test_a_shared_server_runs_only_the_rules_that_it_names(address):
    with pytest.raises(mate.ConfigError, match="--rule"):
        mate.make(rules=[Toll()], simulator=address).reset()
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    with serving("--rule", "own_rules:Toll", env=environment) as server:
        env = mate.make(rules=[Toll(), "Fog"], simulator=server.address)
        assert env.reset(seed=0)[0][1].shape == (8, 132)
        env.close()


def test_memory_is_in_states_and_pickles():
    env = mate.make_vec(ID, 3, rules=[*SHIPPED, Toll(0.1)], randomize={"fog.radius": (100, 400)})
    actions = sampled(env.action_space, 10)
    rollout(env, actions[:5])
    twin, state = pickle.loads(pickle.dumps(env)), env.state()
    assert all(env.state_space.contains(row) for row in state)
    for action in actions[5:]:
        assert_same(twin.step(action)[:4], env.step(action)[:4])
    env.reset(options={"state": state})
    np.testing.assert_allclose(env.state(), state, atol=1e-9)


def test_rules_come_by_name_from_files_and_the_command_line(tmp_path):
    config = {**mate.PRESETS["MATE-4v8-9"], "rules": ["Battery", {"name": "Fog", "radius": 3000}]}
    (tmp_path / "foggy.json").write_text(json.dumps(config))
    result = mate.evaluate(episodes=2, max_episode_steps=5, config=tmp_path / "foggy.json")
    assert (result.mean("coverage_rate"), result.mean("charge") > 0) == (0, True)
    options = "--options", '{"max_episode_steps": 5}', "--json", "--episodes", 2
    done = run_cli("evaluate", "--rule", 'Fog {"radius": 3000}', *options)
    assert json.loads(done.stdout)["episodes"]["coverage_rate"] == [0, 0]


class Steady(mate.CameraAgentBase):
    def act(self, observation, info=None, deterministic=None):
        self.get_all_opponent_states(observation)
        return [1, 0]


@pytest.mark.parametrize("camera", ["greedy", "heuristic", "learned", "expert", Steady()])
def test_agents_that_know_no_rules_play_as_without_them(camera):
    harmless = [mate.Battery(drain=0), mate.MobileCameras(), Toll(0)]
    agents = {"camera": camera, "target": "learned"}
    plain, ruled = (
        mate.evaluate(agents=agents, episodes=2, max_episode_steps=40, rules=r)
        for r in ([], harmless)
    )
    assert_same(ruled.episodes["coverage_rate"], plain.episodes["coverage_rate"])


@pytest.mark.parametrize(
    "wrapper", [mate.SharedFieldOfView, mate.EnhancedObservation, mate.EgocentricObservation]
)
def test_wrappers_leave_a_rules_numbers_alone(wrapper):
    rules = [mate.Battery(0.01, 0)]
    plain, ruled = (mate.make(ID, wrappers=[wrapper], rules=each) for each in ([], rules))
    turns = [np.array([[0, 0], [0.2, 0], [0.4, 0], [1, 0]])]
    before, after = rollout(plain, turns)[-1][0], rollout(ruled, turns)[-1][0]
    assert_same(after[:, :-1], before)
    np.testing.assert_allclose(after[:, -1], [1, 0.99, 0.98, 0.95], rtol=1e-6)


@pytest.mark.parametrize(
    ("hook", "fault", "cause"),
    [
        ("after_move", lambda w: w.targets.location.fill(np.nan), "location holds nan"),
        ("before_move", lambda w: w.obstacles.location.fill(1e9), "inside the terrain"),
        ("before_move", lambda w: w.cameras.action.fill(np.inf), "action holds NaN or infinity"),
        ("after_look", lambda w: setattr(w.cameras, "radius", np.ones(7)), "broadcast"),
        ("after_move", lambda w: w.cameras.locaton, "Did you mean 'location'"),
        ("after_step", lambda w: w.cameras.reward.fill(np.nan), "reward holds NaN"),
        ("after_move", lambda w: setattr(w, "terminated", True), "only after_step"),
        ("after_move", lambda w: w.targets.action.fill(0), "read-only"),
        ("after_step", lambda w: 1 / 0, "ZeroDivisionError"),
        ("observe", lambda w: {"camera": np.zeros(3)}, "shape"),
    ],
)
def test_a_bad_rule_is_named_and_a_reset_mends_it(hook, fault, cause):
    bad = type("Bad", (mate.Rule,), {hook: lambda _, w: fault(w) if w.step[0] == 2 else None})
    env, actions = mate.make(ID, rules=[bad()]), [np.zeros((4, 2))] * 3
    with pytest.raises(mate.RuleError, match=f"Bad failed in {hook}.*{cause}"):
        rollout(env, actions)
    with pytest.raises(mate.ResetNeededError):
        env.step(actions[0])
    assert_same(rollout(env, actions[:1]), rollout(mate.make(ID), actions[:1]))


def test_unlike_entities_keep_their_values_through_shuffling_and_states(simulator):
    camera = {"max_sight_range": [350, 750], "min_viewing_angle": [30, 60], "radius": [20, 50]}
    config = {
        "num_cargoes_per_target": 4,
        "high_capacity_target_split": 0,
        "camera": {"location": [[-500, 0], [500, 0]], **camera},
        "target": {"location": [[0, -300], [0, 300]], "step_size": [5, 20]},
        "obstacle": {"location": [[0, -700], [0, 700]], "radius": [30, 90]},
    }
    env, orders = mate.make(config=config, simulator=simulator), set()
    for seed in range(8):
        env.reset(seed=seed)
        state = env.state()
        env.reset(options={"state": state})
        np.testing.assert_allclose(env.state(), state, atol=1e-9)
        cameras = [
            (c.x, c.max_sight_range, round(c.min_viewing_angle), c.radius) for c in env.cameras
        ]
        assert sorted(cameras) == [(-500, 350, 30, 20), (500, 750, 60, 50)]
        assert sorted((t.y, t.step_size) for t in env.targets) == [(-300, 5), (300, 20)]
        assert sorted((o.y, o.radius) for o in env.obstacles) == [(-700, 30), (700, 90)]
        orders.add(cameras[0][0])
    assert len(orders) == 2
    env.close()


@pytest.mark.parametrize(("transmittance", "seen"), [([1, 0], 1), ([0, 1], 0)])
def test_each_obstacle_has_its_own_transmittance(transmittance, seen):
    places = {"location": [[150, 0], [-500, 500]], "radius": 40}
    assert duel(obstacle={**places, "transmittance": transmittance}).coverage_rate == seen


def test_a_list_needs_a_value_for_each_entity():
    with pytest.raises(mate.ConfigError, match="'max_sight_range' has 2 values for 4 entities"):
        mate.make(camera={"max_sight_range": [350, 750]})
    with pytest.raises(mate.ConfigError, match=r"'camera.radius\[1\]' is -1"):
        mate.make(camera={"radius": [1, -1, 1, 1]})


def test_senders_in_one_slot_collide():
    env = mate.make_vec(ID, 2000, wrappers=[mate.WrapperSpec(mate.SlottedChannel, 4)])
    env.reset(seed=0)
    arrived = env.exchange(np.ones((2000, 4, 1)))[1]
    assert (arrived == arrived[:, :1]).all()
    assert arrived.mean() == pytest.approx((3 / 4) ** 3, abs=0.02)


def test_a_waypoint_target_walks_all_over_at_full_speed():
    env = mate.make_vec("MATE-4v8-0-v0", 16, team="camera", opponent="waypoint")
    env.reset(seed=0)
    places = np.array(
        [env.step(np.zeros((16, 4, 2))) and env.read("target.location") for _ in range(600)]
    )
    assert np.median(np.linalg.norm(np.diff(places, axis=0), axis=-1)) >= 10 - 1e-3
    assert np.histogram2d(*places.reshape(-1, 2).T, 4, [(-1000, 1000)] * 2)[0].min() > 0


def test_no_rule_takes_back_an_end():
    never = type(
        "Never", (mate.Rule,), {"after_step": lambda _, w: setattr(w, "terminated", False)}
    )
    assert mate.evaluate(rules=[Toll(5), never()], episodes=2).episodes["length"].tolist() == [2, 2]


def test_a_misspelt_hook_and_a_rule_changed_for_a_server_are_refused():
    with pytest.raises(mate.ConfigError, match="Did you mean 'after_move'"):
        type("Typo", (mate.Rule,), {"after_moves": lambda _, world: None})
    changed = Toll()
    changed.toll = 3.0
    with pytest.raises(mate.ConfigError, match=r"Toll\.toll was changed"):
        mate.make(rules=[changed], simulator="grpc")


def test_a_policy_is_saved_with_its_rules_or_refused(tmp_path):
    def agent(*rules):
        return mate.PolicyAgent(PPO("MlpPolicy", mate.make_sb3(ID, 1, rules=rules), seed=0))

    options = {"rules": [mate.Battery()], "episodes": 2, "max_episode_steps": 9}
    live = agent(mate.Battery())
    live.save(tmp_path / "agent")
    results = [mate.evaluate(agents={"camera": a}, **options) for a in (live, tmp_path / "agent")]
    assert results[0].mean("charge") == pytest.approx(results[1].mean("charge"))
    with pytest.raises(mate.ConfigError, match="not data"):
        agent(Toll(object())).save(tmp_path / "lost")
    assert not (tmp_path / "lost").exists()


def test_a_rules_argument_may_have_an_exponent_in_yaml(tmp_path):
    scenario = "num_cargoes_per_target: 4\ntarget: {location: [[0, 0]]}\n"
    (tmp_path / "s.yaml").write_text(scenario + "rules: [{name: Battery, drain: 5e-3}]\n")
    assert mate.make(config=tmp_path / "s.yaml").parameter("battery.drain") == 0.005
