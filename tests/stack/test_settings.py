"""Nothing is accepted and then ignored."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
import yaml
from helpers import assert_same, rollout, sampled

import mate_like as mate
from mate_like import WrapperSpec as Spec

ID = "MATE-MultiCamera-v0"


@pytest.mark.parametrize(
    ("id", "name", "advice"),
    [
        (ID, "max_episode_steps", "load_config"),
        (ID, "reward_type", "load_config"),
        (ID, "target_step_size", "set_parameters"),
        (ID, "remaining_cargoes", "edit state"),
        (ID, "num_cameras", "load_config"),
        (ID, "done_condition", "when you make"),
        ("Racetrack-v0", "laps", "load_config"),
        ("Racetrack-v0", "track", "load_config"),
    ],
)
def test_an_assignment_is_refused_with_the_way_to_do_it(id, name, advice):
    env, vector = mate.make(id), mate.make_vec(id, 2)
    for assign in [
        lambda: setattr(env.unwrapped, name, 5),
        lambda: setattr(env, name, 5),
        lambda: setattr(vector, name, 5),
        lambda: setattr(mate.parallel_env(id), name, 5),
        lambda: gym.make(id).set_wrapper_attr(name, 5),
        lambda: vector.set_attr(name, 5),
        lambda: mate.make_sb3(id, 2).set_attr(name, 5),
    ]:
        with pytest.raises(mate.ReadOnlyError, match=advice):
            assign()


def test_some_settings_can_be_assigned_from_any_layer():
    wrappers = [Spec(mate.RandomMessageDropout, 0), Spec(mate.FrameSkip, 2)]
    env = mate.make(ID, wrappers=wrappers)
    env.dropout_rate, env.phase, env.opponent_agent = 1, "test", "naive"
    wrappers[0] = Spec(mate.RandomMessageDropout, 1)
    expected = mate.make(ID, wrappers=wrappers, opponent="naive")
    actions = sampled(env.action_space, 5)
    assert_same(rollout(env, actions), rollout(expected, actions))
    env.send_messages(mate.Message(0, 1, "lost", "camera"))
    assert (env.receive_messages(("camera", 1)), env.unwrapped.deterministic) == ([], True)
    with pytest.raises(mate.ConfigError, match="from 0 to 1"):
        env.dropout_rate = 2
    with pytest.raises(mate.ReadOnlyError, match="FrameSkip"):
        env.frame_skip = 3


def test_what_describes_the_game_cannot_be_edited_but_its_copies_can():
    env = pickle.loads(pickle.dumps(mate.make(ID)))
    env.reset()
    config = env.game.config
    for edit in [
        lambda: config.update(max_episode_steps=5),
        lambda: config["camera"].__setitem__("radius", 5),
        lambda: config["target"]["location_random_range"].pop(),
        lambda: env.game.parameters.clear(),
    ]:
        with pytest.raises(mate.ReadOnlyError, match="load_config"):
            edit()
    for array in (env.remaining_cargoes, env.bounties, env.target_goals):
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0
    assert yaml.safe_load(yaml.safe_dump(config)) == json.loads(json.dumps(config)) == config
    edited = copy.deepcopy(config)
    edited["camera"]["radius"] = 5
    assert mate.make(config=edited).camera_radius == 5


def test_a_parameter_reads_as_it_is_in_the_episode(make, make_vec):
    env = make(ID, randomize={"target.step_size": 5, "high_capacity_target_split": 0.25})
    env.reset()
    assert (env.target_step_size, env.num_high_capacity_targets) == (5, 2)
    env.set_phase("test")
    env.reset()
    assert env.target_step_size == 20
    envs = make_vec(ID, 3, randomize={"camera.radius": (10, 30)})
    envs.reset()
    assert_same(envs.get_attr("camera_radius"), [each[0].radius for each in envs.cameras])


@pytest.mark.parametrize(
    "channel",
    [
        Spec(mate.NoCommunication, "camera"),
        mate.NoCommunication,
        lambda env: mate.RandomMessageDropout(env, 0.5),
        Spec(mate.RestrictedCommunicationRange, 0),
        Spec(mate.ExtraCommunicationDelays, 9),
        Spec(mate.MessageFilter, lambda env, message: False),
        Spec(mate.EnhancedObservation, "camera"),
    ],
)
@pytest.mark.parametrize("seat", [{"id": "MATE-MultiTarget-v0"}, {"team": "target"}])
def test_a_factory_puts_channels_under_its_seat(channel, seat):
    def states(env):
        env.reset(seed=0)
        return [(env.step(np.zeros((8, 2))), env.state())[1] for _ in range(40)]

    given = states(mate.make(**seat, opponent="heuristic", wrappers=[channel]))
    assert_same(given, states(mate.make(wrappers=[channel, Spec(mate.MultiTarget, "heuristic")])))
    assert not np.array_equal(given, states(mate.make(**seat, opponent="heuristic")))


def test_a_wrapper_that_cannot_reach_its_team_is_refused():
    with pytest.raises(mate.ConfigError, match="Apply NoCommunication first, then the seat"):
        mate.NoCommunication(mate.make("MATE-MultiTarget-v0"), "camera")


@pytest.mark.parametrize(
    ("id", "options", "cause"),
    [
        (ID, {"teammate": "naive"}, "no teammate"),
        ("Racetrack-MultiRacer-v0", {"teammate": "random"}, "teammate"),
        (ID, {"team": "target"}, "has a seat already"),
    ],
)
def test_options_without_effect_are_refused(id, options, cause):
    with pytest.raises(mate.ConfigError, match=cause):
        mate.make(id, **options)


def test_a_misspelt_option_of_reset_is_refused():
    with pytest.raises(mate.ConfigError, match="Did you mean 'parameters'"):
        mate.make(ID).reset(options={"parameter": {"camera.radius": 5}})


def test_load_config_amends_the_present_scenario(make):
    race = make("Racetrack-v0", track="kidney", num_obstacles=2)
    before = race.game.config
    race.load_config(laps=2)
    race.load_config({"num_bots": 1})
    assert race.game.config == {**before, "laps": 2, "num_bots": 1}
    env = make(ID, config="MATE-2v4-0", camera={"radius": 9})
    env.load_config(camera={"rotation_step": 3})
    assert (env.num_cameras, env.camera_radius, env.camera_rotation_step) == (2, 9, 3)
    env.load_config("MATE-1v1-9")
    assert (env.num_cameras, env.camera_radius) == (1, 40)


def test_adapters_refuse_a_scenario_with_other_spaces():
    env = mate.make_sb3(ID, 2)
    env.reset()
    with pytest.raises(mate.ConfigError, match="other spaces"):
        env.env_method("load_config", "MATE-2v2-0")
    assert not env.step(np.zeros((8, 2)))[2].any()
    env.env_method("load_config", max_episode_steps=1)
    env.reset()
    assert env.step(np.zeros((8, 2)))[2].all()


@pytest.mark.parametrize(
    "name", ["camera.rotation_step", "camera.zooming_step", "target.step_size"]
)
def test_a_parameter_past_the_action_space_is_refused(name):
    env = mate.make(ID)
    with pytest.raises(mate.ConfigError, match="parameter_limits"):
        env.set_parameters({name: (1, 40)})
    with pytest.raises(mate.ConfigError, match="parameter_limits"):
        env.reset(options={"parameters": {name: 40}})


def test_a_full_action_turns_by_the_parameter():
    name = "camera.rotation_step"
    env = mate.make(ID, parameter_limits={name: 20}, randomize={name: (1, 2)})
    env.set_parameters({name: 20})
    env.reset(seed=0)
    before = env.cameras[0].orientation
    env.step(np.ones((4, 2)))
    assert (env.cameras[0].orientation - before) % 360 == pytest.approx(20)


def test_a_change_for_some_worlds_is_refused_and_reads_are_by_world():
    env = mate.make_sb3(ID, 2, seed=0)
    with pytest.raises(mate.ConfigError, match="all worlds"):
        env.env_method("set_opponent", "naive", indices=[0])
    with pytest.raises(mate.ConfigError, match="all worlds"):
        env.set_attr("phase", "test", indices=0)
    with pytest.raises(mate.ConfigError, match="share their options"):
        env.set_options([{}] * 7 + [{"parameters": {"camera.radius": 5}}])
    with pytest.raises(mate.ConfigError, match="one value for all"):
        mate.make_vec(ID, 2).set_attr("phase", ["test", "train"])
    observations = env.reset()
    (state,) = env.env_method("state", indices=[4])
    assert state[13] / 2000 == pytest.approx(observations[4, 13])
    assert env.get_attr("episode_seed") == env.seed(0)


@pytest.mark.parametrize(("skip", "limit"), [(1, 10_005), (4, 2_600), (1, 7)])
def test_gymnasiums_time_limit_is_the_games(skip, limit):
    stack = [Spec(mate.FrameSkip, skip)]
    env = gym.make(
        ID, max_episode_steps=limit, opponent="random", stack=stack, num_cargoes_per_target=999
    )
    for each in (env, gym.make(env.spec)):
        each.reset(seed=0)
        ends = [each.step(np.zeros((4, 2)))[3] for _ in range(limit)]
        assert ends.index(True) == limit - 1


def test_max_cycles_can_be_assigned():
    env = mate.parallel_env(ID)
    env.max_cycles = 1
    env.reset()
    env.step({name: [0, 0] for name in env.agents})
    assert env.agents == []


@pytest.mark.parametrize(
    "factory", [mate.make_vec, mate.make_sb3, mate.make_torchrl, mate.parallel_env, mate.aec_env]
)
def test_every_adapter_has_the_controls(factory):
    env = factory(ID)
    env.set_opponent("mixture")
    env.set_parameters({"camera.radius": 7})
    env.set_phase("heatup")
    env.reset()
    game = env.batch.env
    assert (np.ravel(game.camera_radius)[0], game.phase) == (7, "heatup")
    assert list(game.episode_candidates) == ["target"]


def test_set_opponent_means_what_opponent_does():
    envs = [mate.make("Racetrack-v0", num_racers=2, opponent=name) for name in (None, "random")]
    envs[0].set_opponent("random")
    actions = sampled(envs[0].action_space, 20)
    assert_same(rollout(envs[0], actions), rollout(envs[1], actions))
    with pytest.raises(mate.ConfigError, match="every team"):
        mate.parallel_env().set_opponent("naive")


@pytest.mark.parametrize(
    "make",
    [
        mate.make_sb3,
        mate.make_torchrl,
        mate.parallel_env,
        mate.aec_env,
        lambda id: mate.AgentRows(mate.make_vec(id, 2)),
    ],
)
def test_an_adapter_passes_assignments_on_and_loads_scenarios(make):
    env = make("MATE-MultiCamera-v0")
    env.phase = "test"
    assert env.batch.core.phase is mate.RunPhase.TEST
    with pytest.raises(mate.ReadOnlyError, match="load_config"):
        env.max_episode_steps = 2
    env.load_config(max_episode_steps=2)
    env.reset()
    assert env.batch.core.game.config["max_episode_steps"] == 2
    assert np.all(env.episode_seed == env.batch.core.seeds)


def test_a_limit_cannot_be_raised_past_gymnasiums_own():
    env = gym.make("MATE-MultiCamera-v0", max_episode_steps=5)
    with pytest.raises(mate.ConfigError, match="TimeLimit of 5"):
        env.get_wrapper_attr("load_config")(max_episode_steps=9)
    assert env.get_wrapper_attr("max_episode_steps") == 5
