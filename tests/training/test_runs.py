"""A run's folder: what is in it, repeating and resuming it, and what is refused."""

import importlib.metadata
import json
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_games import STEPS, score, train

import mate_like as mate
from mate_like.training.algorithms.ippo import IPPO
from mate_like.training.stopping import locked

SMALL = {"num_envs": 16, "rollout": 4, "hidden": (32, 32), "max_episode_steps": 60}


def weights(run):
    return {name: values.tobytes() for name, values in run.agent.as_arrays().items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_folder_has_a_policy_that_needs_no_torch_with_settings_and_curves(tmp_path):
    run = mate.train("tarmac", steps=3000, seed=7, out=tmp_path, recurrent=True, **SMALL)
    assert (run.settings["seed"], run.settings["team"]) == (7, "camera")
    assert run.status["versions"]["torch"] == importlib.metadata.version("torch")
    assert run.status["finished"]
    assert 3000 <= run.status["steps"] == run.curves["steps"][-1] <= 3000 + 16 * 4 * 5
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("coverage_rate")
    assert [each.value for each in board] == pytest.approx(run.curves["coverage_rate"])
    code = (
        "import sys, mate_like as mate; run = mate.Run(sys.argv[1]);"
        "print(mate.evaluate(**run.match(), episodes=2).mean('coverage_rate'));"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path])
    assert float(printed) == mate.evaluate(**run.match(), episodes=2).mean("coverage_rate")


@pytest.mark.parametrize("algorithm", ["ippo", "i2c", "qmix", "maddpg"])
@pytest.mark.slow
def test_a_run_by_steps_repeats_exactly_on_one_thread_or_two(algorithm, tmp_path):
    lossy = [mate.WrapperSpec(mate.RandomMessageDropout, 0.2)]
    options = {"steps": 2000, "wrappers": lossy, "rules": [mate.Fog()], **SMALL}
    state = torch.get_rng_state(), torch.get_num_threads()
    first = mate.train(algorithm, out=tmp_path / "a", threads=1, **options)
    again = mate.train(settings=tmp_path / "a" / "settings.json", out=tmp_path / "b", threads=2)
    other = mate.train(algorithm, out=tmp_path / "c", seed=1, **options)
    assert weights(first) == weights(again) != weights(other)
    np.testing.assert_array_equal(first.curves["loss"], again.curves["loss"])
    assert torch.equal(state[0], torch.get_rng_state())
    assert state[1] == torch.get_num_threads()


def test_a_folder_that_is_in_use_is_left_alone(tmp_path):
    train(tmp_path, steps=1)
    before = contents(tmp_path)
    with pytest.raises(mate.ConfigError, match="exists already"):
        train(tmp_path, steps=1)
    with pytest.raises(mate.ConfigError, match=r"trained with gamma=0\.99, not 0\.5"):
        train(tmp_path, resume=True, gamma=0.5)
    with pytest.raises(mate.ConfigError, match="trained with task=None, not 'talk'"):
        train(tmp_path, resume=True, task="talk")
    with locked(tmp_path), pytest.raises(mate.ConfigError, match="Another process"):
        train(tmp_path, resume=True)
    assert contents(tmp_path) == before


def test_without_a_folder_each_run_gets_a_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [str(train(None, steps=1).folder) for _ in range(2)]
    assert names == ["runs/ippo-pair-seed0", "runs/ippo-pair-seed0-2"]


@pytest.mark.parametrize("algorithm", ["ippo", "iql"])
def test_resuming_goes_on_from_what_was_learned(algorithm, tmp_path):
    first = train(tmp_path, algorithm)
    rows, learned = first.curves, weights(first)
    assert weights(mate.train(resume=True, out=tmp_path)) == learned  # nothing is left to do
    longer = mate.train(resume=True, out=tmp_path, steps=14_000)
    assert longer.status["steps"] >= 14_000
    assert weights(longer) != learned
    curves, count = longer.curves, len(rows["steps"])
    np.testing.assert_array_equal(curves["reward"][:count], rows["reward"])
    assert (np.diff(curves["steps"]) > 0).all()
    assert curves["reward"][count] > 0.85
    assert score(longer) == STEPS


def test_a_warm_start_has_the_weights_of_another_run(tmp_path):
    train(tmp_path / "a")
    assert score(train(tmp_path / "b", steps=1, warm_start=tmp_path / "a")) == STEPS
    with pytest.raises(mate.ConfigError, match="another network"):
        train(tmp_path / "c", warm_start=tmp_path / "a", recurrent=True)
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_process_leaves_a_run_that_resumes_from_anywhere(how, tmp_path):
    (tmp_path / "short.yaml").write_text("max_episode_steps: 60\nnum_envs: 16\nconfig: own.json\n")
    scenario = mate.PRESETS["MATE-2v4-0"]
    (tmp_path / "own.json").write_text(json.dumps({**scenario, "num_cargoes_per_target": 5}))
    command = [sys.executable, "-m", "mate_like", "train", "--episodes", "0"]
    folder, begin = tmp_path / "run", ["--seconds", "100", "--settings", "short.yaml"]
    with subprocess.Popen([*command, *begin, "--out", "run"], cwd=tmp_path) as process:
        while not (folder / "curves.csv").exists() or not mate.Run(folder).status["steps"]:
            assert process.poll() is None
            time.sleep(0.05)
        saved = mate.Run(folder).status["steps"]
        process.send_signal(how)
    stopped = mate.Run(folder).status
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    assert not stopped["finished"]
    assert stopped["steps"] > saved if how == signal.SIGINT else stopped["steps"] == saved
    run = mate.train(resume=True, out=folder, seconds=stopped["seconds"] + 0.2)
    assert run.status["finished"]
    assert run.status["steps"] > stopped["steps"]
    assert run.agent.config["num_cargoes_per_target"] == 5

    (tmp_path / "own.json").write_text(json.dumps({**scenario, "num_cargoes_per_target": 6}))
    with pytest.raises(mate.ConfigError, match=r"scenario .* has changed"):
        mate.train(resume=True, out=folder)


def test_an_option_that_no_file_can_hold_is_asked_for_again(tmp_path):
    mate.train(steps=1, out=tmp_path, opponent=mate.NaiveTargetAgent(), **SMALL)
    with pytest.raises(mate.ConfigError, match="opponent was a Python object"):
        mate.train(resume=True, out=tmp_path, steps=1000)
    run = mate.train(resume=True, out=tmp_path, steps=1000, opponent=mate.NaiveTargetAgent())
    assert run.status["steps"] >= 1000


@pytest.mark.parametrize("algorithm", ["ippo", "iql", "maddpg"])
@pytest.mark.slow
def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_policy(
    algorithm, tmp_path
):
    with pytest.raises(mate.TrainingError, match="not finite"):
        train(tmp_path, algorithm, steps=40_000, spoil_after=400)
    run = mate.Run(tmp_path)
    assert not run.status["finished"]
    assert score(run, spoil_after=0) == STEPS


class Lazy(IPPO):
    def learn(self, batch):
        yield {"loss": torch.zeros(()), "mine": batch.rewards.max()}


def test_an_algorithm_of_ones_own_is_trained_logged_and_resumed(tmp_path):
    train(tmp_path, Lazy, steps=2000)
    run = mate.train(resume=True, out=tmp_path, steps=4000)
    assert run.settings["algorithm"].endswith("test_runs:Lazy")
    assert set(run.curves["mine"]) == {1}
    assert score(run) < STEPS


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"algorithm": "mapo"}, "Did you mean 'mappo'"),
        ({"algorithm": "os:system"}, "subclass of Learner"),
        ({"learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"replay_size": 1000}, "IPPO has no setting 'replay_size'"),
        ({"algorithm": "iql", "epochs": 2}, "IQL has no setting 'epochs'"),
        ({"algorithm": "iql", "levels": 0}, "needs discrete actions"),
        ({"algorithm": "i2c", "levels": 41}, "up to 4,096 choices"),
        ({"seconds": 0}, "seconds"),
        ({"seed": -1}, "seed"),
        ({"hidden": [64]}, "hidden"),
        ({"memory_size": 8}, "needs recurrent"),
        ({"team": "cameras"}, "Did you mean 'camera'"),
        ({"id": "MATE-MultiCamera-v0", "team": "target"}, "seats the camera team"),
        ({"id": "MATE-Navigation-v0", "team": "camera"}, "no camera"),
        ({"team": "target", "hierarchical": True}, "for the cameras"),
        ({"hierarchical": True, "levels": 5}, "levels is for continuous"),
        ({"id": "MATE-SingleCamera-v0", "messages": True}, "whole team"),
        ({"id": "Racetrack-v0", "inputs": "egocentric"}, "for the tracking game"),
        ({"id": "Racetrack-MultiRacer-v0", "algorithm": "iql", "messages": True}, "tarmac or i2c"),
        ({"wrappers": ["ImageObservation"]}, "no images"),
        ({"wrappers": ["evaluate"]}, "must name a Wrapper"),
        ({"wrappers": [{"name": "RandomMessageDropout", "rate": 1}]}, "Bad arguments"),
        ({"opponent": "gredy"}, "Did you mean 'greedy'"),
        ({"reward": {"coverage": 1}}, "Did you mean 'coverage_rate'"),
        ({"reward": "coverage_rate"}, "such as {coverage_rate: 1}"),
        ({"team": "target", "inputs": "forecast"}, "is for the cameras"),
        ({"wrappers": [mate.MultiCamera]}, "makes its own seat"),
        ({"settings": {"out": "here"}}, "no setting"),
        ({"warm_start": "absent"}, "folder of a run"),
        ({"device": "cuda:99"}, "Cannot train on the device"),
        ({"num_envs": 2**20}, "the limit is 8"),
        ({"settings": "absent.yaml"}, "absent.yaml"),
        ({"resume": True}, "holds no run"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(arguments, cause, tmp_path):
    with pytest.raises(mate.ConfigError, match=cause):
        mate.train(out=tmp_path / "run", **arguments)
    assert not list(tmp_path.iterdir())


def test_arguments_override_a_file_as_people_type_it(tmp_path):
    text = "\ufeffalgorithm: IQL\r\nsteps: 1e3\r\nlearning_rate: 1e-3\r\nseed: 3\r\nlevels:\r\n"
    (tmp_path / "s.yaml").write_bytes(text.encode())
    run = mate.train(settings=tmp_path / "s.yaml", seed=4, out=tmp_path / "run", **SMALL)
    stored = json.loads((run.folder / "settings.json").read_text())
    expected = {"algorithm": "iql", "steps": 1000, "learning_rate": 1e-3, "seed": 4, "levels": 5}
    assert stored.items() >= expected.items()


class Blinding(mate.ObservationWrapper):
    calls = 0

    def observation(self, turn):
        self.calls += 1
        return turn.observations * (np.nan if self.calls > 50 else 1.0)


@pytest.mark.parametrize("options", [{"wrappers": [Blinding]}, {"learning_rate": 1e30}])
def test_other_numbers_that_are_not_finite_stop_it_too(options, tmp_path):
    with pytest.raises(mate.TrainingError, match="not finite"):
        train(tmp_path, batch_size=4096, **options)
    arrays = mate.Run(tmp_path).agent.as_arrays()
    assert abs(arrays["weights_0"]).max() < 10


class Scaled(mate.ObservationWrapper):
    def __init__(self, env, scale, table):
        super().__init__(env)
        self.scale, self.table = scale, table

    def observation(self, turn):
        return turn.observations * self.scale.mean() * self.table[1, "1e3"]


class Toll(mate.Rule):
    def __init__(self, table, extra=0.0):
        self.table, self.extra = table, extra

    def after_step(self, world):
        world.metrics["toll"] = np.full(len(world.step), self.table.get(1, -1) + self.extra)


def test_the_arguments_of_ones_own_classes_come_back_as_they_were(tmp_path):
    wrapper = mate.WrapperSpec(Scaled, np.ones((2, 1), np.float32), {(1, "1e3"): 1.0})
    mate.train(steps=1, out=tmp_path, wrappers=[wrapper], rules=[Toll({1: 5})], **SMALL)
    run = mate.train(resume=True, out=tmp_path, steps=1000)
    assert set(run.curves["toll"]) == {5}
    assert mate.compare([tmp_path], episodes=2, metric="toll").figure("ippo")[0] == 5
    (scale,) = [each.arguments["scale"] for each in run.agent.recipe if "scale" in each.arguments]
    assert (scale.dtype, scale.shape) == (np.float32, (2, 1))


def test_a_run_that_was_just_trained_remembers_its_objects(tmp_path):
    rule = Toll({1: 5})
    rule.extra = 4.0
    wrappers = [mate.WrapperSpec(gymnasium.wrappers.TransformReward, lambda reward: 0 * reward + 2)]
    run = mate.train(steps=1, out=tmp_path, rules=[rule], wrappers=wrappers, **SMALL)
    assert run.curves["reward"].tolist() == [5 * 2]
    assert mate.compare([run], episodes=2, metric="toll").figure("ippo")[0] == 9
    with pytest.raises(mate.ConfigError, match="was a Python object"):
        mate.compare([tmp_path], wrappers=[])


def test_a_channels_short_key_leaves_the_other_wrappers(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "seconds: 500\nrules: [{name: Battery, drain: 1e-3}]\nwrappers:\n"
        "- {name: ExtraCommunicationDelays, delay: 5}\n"
        "- {name: RandomMessageDropout, dropout_rate: 1e-1}\n"
    )
    options = {"dropout": 0.3, "range": 900, "steps": 1, "out": tmp_path / "run", **SMALL}
    run = mate.train(settings=tmp_path / "s.yaml", **options)
    assert [list(each.values())[1] for each in run.settings["wrappers"]] == [900, 5, 0.3]
    assert (run.settings["seconds"], run.settings["rules"][0]["drain"]) == (None, 1e-3)
    assert mate.train(resume=True, **options).settings == run.settings
    changed = mate.Run(run.folder).match(dropout=0)["wrappers"]
    assert [list(each.kwargs.values()) for each in changed] == [[900], [5], [0]]


def test_a_file_that_has_changed_or_a_lost_checkpoint_is_noticed(tmp_path):
    reward, folder = tmp_path / "reward.py", tmp_path / "run"
    reward.write_text("def reward_function(params):\n    return 2.0\n")
    mate.train(id="Racetrack-v0", reward_function=reward, steps=1, out=folder, **SMALL)
    reward.write_text("def reward_function(params):\n    return 5.0\n")
    for call in lambda: mate.train(resume=True, out=folder), lambda: mate.compare([folder]):
        with pytest.raises(mate.ConfigError, match=r"reward\.py, or a file .* has changed"):
            call()
    result = mate.compare([folder], reward_function=reward, episodes=1)
    assert result.figure("ippo")[0] == 5 * result.figure("ippo", "length")[0]
    with pytest.raises(mate.ConfigError, match="no others can be given"):
        mate.compare([folder], reward_function=reward, opponent="random")

    (folder / "checkpoint.pt").unlink()
    before = contents(folder)
    with pytest.raises(mate.ConfigError, match=r"checkpoint\.pt is gone"):
        mate.train(resume=True, out=folder, steps=1000)
    assert contents(folder) == before
