"""Ordinary scenes with default options, against the ledger that the stand-in keeps."""

import collections
import json

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import NatureCNN
from unity_helpers import executable

import mate_like as mate

pytestmark = pytest.mark.slow

SMALL = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}
SEVERAL = ["turns", "staggered", "spawning", "turns strangers", "spawning strangers masks"]
LONE = ["one", "slow", "one strangers", "slow strangers hybrid masks"]


class Scenes:
    def __init__(self, folder, closing):
        self.folder, self.closing = folder, closing

    def build(self, scene):
        script = ROOT / "tests" / "scenes.py"
        return executable(self.folder / "build", script, self.folder / "ledger", *scene.split())

    def make(self, scene, factory=mate.make, **options):
        return self.closing(factory("Unity-v0", file_name=self.build(scene), **options))

    def entries(self, key, since_reset=True):
        found = []
        for path in self.folder.glob("ledger-*"):
            own = [json.loads(line) for line in path.read_text().splitlines()]
            last_reset = max(place for place, entry in enumerate(own) if "reset" in entry)
            found += [entry for entry in own[last_reset * since_reset :] if key in entry]
        return found

    def totals(self, team="A"):
        totals = sorted(entry["total"] for entry in self.entries("total") if entry["team"] == team)
        assert len(totals) > 5
        return totals


@pytest.fixture
def scenes(tmp_path, closing):
    return Scenes(tmp_path, closing)


def reading_the_cue(rows):
    return rows.argmax(axis=-1)


@pytest.mark.parametrize("scene", LONE)
def test_a_lone_agent_is_a_plain_gymnasium_environment(scenes, scene):
    env, totals = scenes.make(scene, gym.make), [0.0]
    assert env.observation_space.shape == (3,)
    env.reset()
    for _ in range(300):
        _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        totals[-1] += reward
        if terminated or truncated:
            totals.append(0.0)
            env.reset()
    assert sorted(totals[:-1]) == scenes.totals()
    assert not scenes.entries("forbidden", since_reset=False)


def test_a_lone_agent_tells_a_step_limit_from_an_end(scenes):
    env = scenes.make("one endless")
    env.reset()
    lengths, steps = {False: set(), True: set()}, 0
    for _ in range(300):
        _, _, terminated, truncated, _ = env.step(0)
        steps += 1
        if terminated or truncated:
            lengths[truncated].add(steps)
            steps = 0
            env.reset()
    assert lengths == {False: {*range(1, 9)}, True: {9}}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_of_lone_agents(scenes, mode):
    envs = scenes.make("slow strangers", mate.make_vec, num_envs=2, autoreset_mode=mode)
    envs.reset()
    running, totals = np.zeros(2), []
    for _ in range(250):
        _, rewards, terminated, truncated, _ = envs.step(envs.action_space.sample())
        running += rewards
        totals += running[terminated | truncated].tolist()
        running[terminated | truncated] = 0
    assert sorted(totals) == scenes.totals()


@pytest.mark.parametrize("scene", [*SEVERAL, "teams"])
def test_slots_in_gymnasium(scenes, scene):
    env = scenes.make(scene)
    env.reset()
    running, totals = 0, []
    for _ in range(450):
        _, (rewards, *_), terminated, truncated, _ = env.step(env.action_space.sample())
        running, ended = running + rewards, terminated[0] | truncated[0]
        totals += running[ended].tolist()
        running[ended] = 0
    assert sorted(totals) == scenes.totals()


def sb3_totals(env):
    observations, totals, running = env.reset(), [], np.zeros(env.num_envs)
    for _ in range(400):
        observations, rewards, dones, infos = env.step(reading_the_cue(observations))
        running += rewards
        assert [infos[row]["episode"]["r"] for row in dones.nonzero()[0]] == [*running[dones]]
        totals += running[dones].tolist()
        running[dones] = 0
    return sorted(totals)


@pytest.mark.parametrize("scene", [*SEVERAL, "one strangers", "teams"])
def test_rows_in_sb3(scenes, scene):
    env = scenes.make(scene, mate.make_sb3, team="A" if scene == "teams" else None)
    assert sb3_totals(env) == scenes.totals()
    for entry in scenes.entries("total"):  # each action has reached the agent that it was for
        assert entry["team"] == "B" or entry["total"] >= entry["decisions"] * 9 / 8


def test_an_agent_that_no_warm_up_has_seen_waits_for_a_slot(scenes):
    env = scenes.make("late", mate.make_sb3)
    with pytest.warns(UserWarning, match="idle actions.*max_agents"):
        assert sb3_totals(env) == scenes.totals()


@pytest.mark.parametrize("scene", [*SEVERAL, "one strangers", "teams", "late"])
@pytest.mark.filterwarnings("error:In Unity")
def test_agents_in_pettingzoo(scenes, scene):
    env = scenes.make(scene, mate.parallel_env)
    observations, _ = env.reset()
    totals, ended = collections.Counter(), []
    for _ in range(450):
        actions = {name: observations[name].argmax() for name in env.agents}
        observations, rewards, terminated, truncated, _ = env.step(actions)
        totals.update(rewards)
        ended += [name for name in rewards if terminated[name] or truncated[name]]
    assert sorted(totals[name] for name in ended if name[0] == "A") == scenes.totals()
    assert all(each["total"] >= each["decisions"] * 9 / 8 for each in scenes.entries("total"))


@pytest.mark.parametrize("scene", ["turns strangers", "spawning"])
def test_agents_one_after_another(scenes, scene):
    env = scenes.make(scene, mate.aec_env)
    env.reset()
    totals, ended = collections.Counter(), []
    for name in env.agent_iter(1500):
        _, reward, terminated, truncated, _ = env.last()
        totals[name] += reward
        ended += [name] * (terminated or truncated)
        env.step(None if terminated or truncated else 0)
    assert sorted(totals[name] for name in ended) == scenes.totals()


def evaluate(scenes, scene, agents=None, episodes=20, **options):
    return mate.evaluate("Unity-v0", agents, episodes, file_name=scenes.build(scene), **options)


@pytest.mark.parametrize("scene", ["one", "turns", "staggered", "spawning", "one strangers"])
def test_an_evaluation_has_episodes_of_the_ledger(scenes, scene):
    result = evaluate(scenes, f"{scene} endless", {"A": mate.PolicyAgent(reading_the_cue)}, 60)
    shown = collections.Counter(
        zip(result.episodes["A_return"], result.episodes["length"], strict=True)
    )
    kept = collections.Counter((e["total"], e["decisions"]) for e in scenes.entries("total"))
    assert shown.total() == 60
    assert shown <= kept


def test_an_evaluation_does_not_favour_short_episodes(scenes):
    result = evaluate(scenes, "unlike endless", num_envs=2)
    assert sorted(result.episodes["length"]) == [2] * 10 + [20] * 10


def test_an_evaluation_of_two_teams_and_of_an_agent_that_never_ends(scenes):
    result = evaluate(scenes, "teams endless", {"B": mate.PolicyAgent(reading_the_cue)})
    rates = [result.mean(f"{team}_return") / result.mean(f"{team}_length") for team in "AB"]
    assert rates[0] < 0.8 < 1.1 < rates[1]
    with pytest.raises(mate.ConfigError, match="mixture"):
        evaluate(scenes, "one", {"A": mate.MixtureAgent(["random", "random"])})
    cut = evaluate(scenes, "immortal", episodes=3, max_episode_steps=30)
    assert cut.episodes["length"].tolist() == [30] * 3


def test_an_evaluation_resets_a_scene_whose_agents_are_gone(scenes):
    assert (evaluate(scenes, "mortal endless", episodes=5).episodes["B_length"] > 0).all()


def test_an_evaluation_counts_only_episodes_with_a_decision_and_of_any_slot(scenes):
    assert evaluate(scenes, "one strangers endless").episodes["length"].min() > 0
    lengths = evaluate(scenes, "mixed endless", episodes=4).episodes["length"]
    assert {*lengths.tolist()} == {2, 20}


def test_a_run_keeps_its_teams_name_and_plays_the_other_side(scenes, tmp_path):
    build, small = scenes.build("sides endless"), {"steps": 128, "hidden": (8, 8), "threads": 1}
    run = mate.train(
        id="Unity-v0", team="Ball_team0", file_name=build, out=tmp_path / "run", **small
    )
    assert mate.compare([run], episodes=2).team == "Ball_team0"
    for opponent in run.agent, mate.MixtureAgent([run.agent, "random"]):
        env = scenes.make("sides endless", team="Ball_team0", opponent=opponent, max_agents=1)
        env.reset()
        assert env.step(env.action_space.sample())[1].shape == (1,)
        assert opponent.TEAM == "Ball_team0"


def test_the_test_phase_postpones_parameters(scenes):
    env = scenes.make("one", gym.make, phase="test")
    env.unwrapped.set_parameters({"gravity": 3})
    for phase, received in ("test", []), ("train", [[0, 3.0]]):
        env.unwrapped.set_phase(phase)
        env.reset()
        assert [each["parameter"] for each in scenes.entries("parameter", False)] == received


def test_a_wrapper_for_another_games_team_is_refused(scenes):
    with pytest.raises(mate.ConfigError, match="'camera'"):
        scenes.make("turns", wrappers=[mate.MultiCamera])


def test_ppo_learns_a_scene_with_one_agent(scenes):
    env = scenes.make("slow endless", gym.make)
    model = PPO("MlpPolicy", env, n_steps=128, learning_rate=0.01, gamma=0.1, seed=0).learn(512)
    assert model.predict(np.eye(3), deterministic=True)[0].tolist() == [0, 1, 2]
    result = evaluate(scenes, "one endless", {"A": mate.PolicyAgent(model)})
    assert (result.episodes["A_return"] >= result.episodes["length"] * 9 / 8).all()


@pytest.mark.parametrize("factory", [gym.make, mate.make_sb3])
def test_images_reach_the_cnn(scenes, factory):
    env = scenes.make("one image only", factory)
    seen = env.reset()[0]
    assert (seen.dtype, seen.shape, seen.max() % 100) == (np.uint8, (36, 40, 3), 0)
    model = PPO("CnnPolicy", env, **SMALL).learn(32)
    plain = scenes.make("one image only", team="A")
    for agent in mate.PolicyAgent(model), mate.PolicyAgent(model.policy, plain):
        assert evaluate(scenes, "one image only", {"A": agent}, 2).mean("length") >= 1
    both = PPO("MultiInputPolicy", scenes.make("one image", factory), **SMALL).learn(32)
    assert isinstance(both.policy.features_extractor.extractors["eye"], NatureCNN)
    assert scenes.make("one image only", factory, byte_images=False).reset()[0].dtype == np.float32


@pytest.mark.parametrize(
    ("scene", "factory", "options"),
    [
        ("slow masks", gym.make, {}),
        ("slow masks hybrid", gym.make, {"stack": [mate.DiscreteAction]}),
        ("staggered masks", mate.make_sb3, {"num_envs": 2}),
        ("teams masks", mate.make_sb3, {"team": "B"}),
    ],
)
def test_masks_reach_maskable_ppo(scenes, scene, factory, options):
    MaskablePPO("MlpPolicy", scenes.make(scene, factory, **options), **SMALL).learn(200)
    assert scenes.entries("total")
    assert not scenes.entries("forbidden", since_reset=False)


def test_a_model_with_hybrid_actions_is_saved_and_seated(scenes, tmp_path):
    scene = "teams hybrid masks endless"
    env = scenes.make(scene, mate.make_sb3, team="B")
    model = PPO("MlpPolicy", env, n_steps=128, learning_rate=0.01, gamma=0.1, seed=0).learn(1500)
    mate.PolicyAgent(model).save(tmp_path / "b.agent")
    model.save(tmp_path / "b.zip")
    loaded = mate.PolicyAgent(PPO.load(tmp_path / "b.zip"), scenes.make(scene, team="B"))
    for opponent in tmp_path / "b.agent", loaded:
        for path in tmp_path.glob("ledger-*"):
            path.unlink()
        sb3 = scenes.make(scene, mate.make_sb3, team="A", opponent=opponent)
        sb3.reset()
        for _ in range(60):
            sb3.step(np.zeros((1, 4)))
        theirs = [entry for entry in scenes.entries("total") if entry["team"] == "B"]
        assert len(theirs) > 5
        assert all(entry["total"] >= entry["decisions"] * 9 / 8 for entry in theirs)
        assert not scenes.entries("forbidden")


def test_an_old_package_gets_numbers_drawn_for_each_episode(scenes):
    env = scenes.make("one old", mate.make_sb3, parameters={"mass": (1, 2)})
    sb3_totals(env)
    draws = [entry["parameter"] for entry in scenes.entries("parameter")]
    assert all(kind == 0 and 1 <= mass <= 2 for kind, mass in draws)
    assert len({mass for _, mass in draws}) == len(scenes.totals())


@pytest.mark.parametrize(
    "factory", [mate.make, gym.make, mate.make_sb3, mate.parallel_env, mate.evaluate]
)
def test_unknown_options_get_our_names(factory):
    for option, ours in [
        ("worker_id", "port="),
        ("timeout_wait", "timeout="),
        ("no_grafics", "no_graphics"),
    ]:
        with pytest.raises(mate.ConfigError, match=f"no option '{option}'.*{ours}"):
            factory("Unity-v0", **{option: 1})


def test_errors_name_the_scenes_teams(scenes):
    with pytest.raises(mate.ConfigError, match="team='A' or 'B'"):
        scenes.make("teams", mate.make_sb3)
    with pytest.raises(mate.ConfigError, match="team='A' or 'B'"):
        mate.PolicyAgent(reading_the_cue, scenes.make("teams"))
