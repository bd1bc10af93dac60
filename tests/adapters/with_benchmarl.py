"""Against the real BenchMARL, which needs an older TorchRL. `make test-benchmarl` runs this."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from benchmarl import algorithms
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import GruConfig, MlpConfig
from helpers import example
from own_rules import Toll

import mate_like as mate
from mate_like.adapters.benchmarl import BenchMARLTask

CAMERAS = "MATE-MultiCamera-v0"
DISCRETE = [mate.DiscreteCamera, mate.WrapperSpec(mate.FrameSkip, 5), mate.EgocentricObservation]
ONE_TARGET = mate.WrapperSpec(mate.HierarchicalCamera, multi_selection=False)

pytestmark = pytest.mark.filterwarnings("ignore:No episode terminated")


class Record(Callback):
    def __init__(self):
        super().__init__()
        self.batches, self.evaluations = [], []

    def on_batch_collected(self, batch):
        self.batches.append(batch.clone())

    def on_evaluation_end(self, rollouts):
        self.evaluations.append(rollouts)


@pytest.fixture
def experiment(tmp_path):
    """Makes an experiment of two iterations, each of 12 steps in 2 worlds."""

    def make(task, algorithm="Mappo", seed=0, model=MlpConfig, **settings):
        config = ExperimentConfig.get_from_yaml()
        config.loggers, config.save_folder = ["csv"], str(tmp_path)
        config.max_n_frames, config.evaluation_interval, config.evaluation_episodes = 48, 24, 2
        config.on_policy_collected_frames_per_batch = config.on_policy_minibatch_size = 24
        config.off_policy_collected_frames_per_batch = config.off_policy_train_batch_size = 24
        config.on_policy_n_envs_per_worker = config.off_policy_n_envs_per_worker = 2
        config.on_policy_n_minibatch_iters = config.off_policy_n_optimizer_steps = 2
        config.off_policy_memory_size = 48
        vars(config).update(settings)
        learner = getattr(algorithms, f"{algorithm}Config").get_from_yaml()
        callbacks = [Record(), task.metrics_callback()]
        return Experiment(task, learner, model.get_from_yaml(), seed, config, callbacks=callbacks)

    return make


def weights(experiment, group):
    parameters = experiment.group_policies[group].parameters()
    return torch.cat([each.detach().flatten() for each in parameters])


def train(experiment):
    """Run it, and check that each group's policy has changed."""
    before = {group: weights(experiment, group) for group in experiment.group_map}
    experiment.run()
    for group, old in before.items():
        assert weights(experiment, group).isfinite().all()
        assert not torch.equal(weights(experiment, group), old)
    return experiment.callbacks[0]


def logged(experiment, name):
    (path,) = experiment.folder_name.rglob(f"{name}.csv")
    return np.loadtxt(path, delimiter=",", ndmin=2)[:, 1]


@pytest.mark.parametrize(
    ("algorithm", "continuous"),
    [("Mappo", False), ("Qmix", False), ("Mappo", True), ("Maddpg", True), ("Masac", True)],
)
def test_it_trains_evaluates_and_logs_the_metrics(experiment, algorithm, continuous):
    wrappers = DISCRETE[1:] if continuous else DISCRETE
    run = experiment(BenchMARLTask(CAMERAS, wrappers=wrappers, max_episode_steps=23), algorithm)
    assert (run.continuous_actions, run.max_steps) == (continuous, 5)
    assert list(run.observation_spec.keys(True, True)) == [("camera", "observation")]
    assert list(run.state_spec.keys()) == ["state"]
    record = train(run)
    batch, rollouts = record.batches[-1]["next"], record.evaluations[-1]
    assert 0.1 < batch["state"].abs().max() <= 1
    assert [each["next", "truncated"].flatten().tolist() for each in rollouts] == [
        [0] * 4 + [1]
    ] * 2
    coverage = batch["info", "coverage_rate"]
    expected = {
        "collection_info": coverage,
        "collection_final": coverage[batch["done"]],
        "eval_info": torch.stack(rollouts)["next", "info", "coverage_rate"],
    }
    for prefix, values in expected.items():
        assert logged(run, f"{prefix}_coverage_rate")[-1] == pytest.approx(values.mean().item())


@pytest.mark.parametrize("algorithm", ["Mappo", "Qmix"])
@pytest.mark.parametrize(
    "wrappers", [[ONE_TARGET], [mate.HierarchicalCamera, mate.DiscreteMultiSelection]]
)
def test_masks_are_obeyed(experiment, algorithm, wrappers):
    task = BenchMARLTask(CAMERAS, wrappers=wrappers, max_episode_steps=5)
    cameras = torch.cat(train(experiment(task, algorithm)).batches)["camera"]
    assert not cameras["action_mask"].all()
    assert cameras["action_mask"].gather(-1, cameras["action"][..., None]).all()


def test_both_teams_learn_under_a_rule(experiment):
    wrappers = [mate.DiscreteCamera, mate.DiscreteTarget]
    task = BenchMARLTask("MATE-4v2-9-v0", wrappers=wrappers, rules=[Toll(2)], max_episode_steps=8)
    run = experiment(task, "Qmix")
    assert {group: len(names) for group, names in run.group_map.items()} == {
        "camera": 4,
        "target": 2,
    }
    assert train(run).batches[0]["next", "state"].max() == 10  # the rule's memory is not scaled
    assert logged(run, "eval_reward_episode_len_mean").tolist() == [5, 5]
    assert logged(run, "eval_info_toll").tolist() == [10, 10]


@pytest.mark.parametrize("model", [MlpConfig, GruConfig])
def test_racers_learn_and_their_returns_begin_anew(experiment, model):
    task = BenchMARLTask("Racetrack-MultiRacer-v0", scale_state=False, max_episode_steps=5)
    batch = train(experiment(task, model=model)).batches[0]["next"]
    racers = batch["racer"]
    assert batch["state"].abs().max() > 1
    assert torch.equal(racers["done"].all(2), batch["done"])
    torch.testing.assert_close(racers["episode_reward"][:, 9], racers["reward"][:, 5:10].sum(1))


def test_worlds_that_go_on_keep_their_state_when_others_restart(experiment):
    options = {"config": "MATE-2v2-0", "num_cargoes_per_target": 4, "target": {"step_size": 2000}}
    run = experiment(BenchMARLTask(CAMERAS, max_episode_steps=40, **options))
    batch = run.test_env.rollout(80, break_when_any_done=False)
    run.close()
    going_on = ~batch["next", "done"][:, :-1, 0]
    assert (going_on.sum(0) == 1).any()
    assert torch.equal(batch["state"][:, 1:][going_on], batch["next", "state"][:, :-1][going_on])
    assert batch["state"].abs().max() <= 1


def test_a_game_without_a_state(experiment):
    example("three_teams")
    run = experiment(BenchMARLTask("Chase-v0", max_episode_steps=5))
    assert run.state_spec is None
    train(run)


def test_a_game_on_a_server(experiment, address):
    train(experiment(BenchMARLTask(CAMERAS, simulator=address, max_episode_steps=5)))


def test_seeds_repeat_and_share_no_episodes(experiment):
    def first_states(seed, **settings):
        task = BenchMARLTask(CAMERAS, opponent="random", max_episode_steps=4)
        record = train(experiment(task, seed=seed, **settings))
        training = torch.cat(record.batches, 1)["state"][:, ::4].flatten(0, 1)
        evaluations = [torch.stack(each)["state"][:, 0] for each in record.evaluations]
        return torch.cat([training, *evaluations])

    zero, one, static = first_states(0), first_states(1), first_states(0, evaluation_static=True)
    assert len(torch.cat([zero, one]).unique(dim=0)) == 2 * (12 + 4)
    assert torch.equal(static[:14], zero[:14])
    assert torch.equal(static[14:], static[12:14])


def test_a_checkpoint_reloads_and_goes_on(experiment):
    task = BenchMARLTask(CAMERAS, wrappers=DISCRETE, rules=[Toll()], max_episode_steps=10)
    run = experiment(task, checkpoint_at_end=True)
    train(run)
    (path,) = run.folder_name.glob("checkpoints/*.pt")
    loaded = Experiment.reload_from_file(str(path), {"max_n_frames": 72})
    assert torch.equal(weights(loaded, "camera"), weights(run, "camera"))
    train(loaded)
    assert loaded.total_frames == 72


@pytest.mark.parametrize("render_mode", [None, "rgb_array"])
def test_evaluation_draws_only_with_a_render_mode(experiment, render_mode):
    run = experiment(BenchMARLTask(CAMERAS, render_mode=render_mode, max_episode_steps=3))
    videos = []
    run.logger.loggers[0].log_video = lambda name, video, step: videos.append(video)
    run.evaluate()
    run.close()
    assert [video.shape for video in videos] == ([(1, 2, 3, 800, 800)] if render_mode else [])


@pytest.mark.parametrize(
    ("id", "options", "advice"),
    [
        ("MATE-SingleCamera-v0", {}, "parallel_env"),
        ("Racetrack-v0", {}, "parallel_env"),
        (CAMERAS, {"num_envs": 4}, "n_envs_per_worker"),
        (CAMERAS, {"seed": 4}, "seed"),
        (CAMERAS, {"render_mode": "human"}, "rgb_array"),
        (CAMERAS, {"wrappers": [lambda env: env]}, "WrapperSpec"),
        (CAMERAS, {"wrappers": [mate.HierarchicalCamera]}, "multi_selection=False"),
        ("MATE-v0", {"wrappers": [mate.DiscreteCamera]}, "DiscreteTarget"),
        ("MATE-v0", {"wrappers": [ONE_TARGET, mate.DiscreteTarget]}, "masks for all"),
        ("Racetrack-MultiRacer-v0", {"done_condition": "all"}, "done_condition='any'"),
    ],
)
def test_what_cannot_work_is_refused(id, options, advice):
    with pytest.raises(mate.ConfigError, match=advice):
        BenchMARLTask(id, **options)


def test_experiments_that_cannot_work_are_refused(experiment):
    task = BenchMARLTask(CAMERAS)
    with pytest.raises(mate.ConfigError, match="train_device"):
        experiment(task, sampling_device="cuda")
    with pytest.raises(mate.ConfigError, match="DiscreteCamera"):
        task.get_env_fun(1, False, 0, "cpu")
    with pytest.raises(ValueError, match="DiscreteCamera"):  # BenchMARL's own
        experiment(task, "Qmix")


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['benchmarl'] = None; import mate_like.adapters.benchmarl"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "MissingExtraError" in result.stderr
    assert "mate-like[benchmarl]" in result.stderr
