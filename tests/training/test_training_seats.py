"""A saved policy plays in a seat as its actor did in training, in any game and with any option."""

import numpy as np
import pytest
import torch
from extensions import Clock
from unity_helpers import executable

import mate_like as mate
from mate_like import WrapperSpec
from mate_like.spectating import spectate
from mate_like.training.batch import Batch
from mate_like.training.distributions import Choices
from mate_like.training.export import as_agent
from mate_like.training.plans import make_plan
from mate_like.training.trainer import Trainer

SMALL = {"num_envs": 6, "rollout": 4, "hidden": (32, 32), "precision": "float32", "steps": 300}
SHORT = {"max_episode_steps": 60}
LATE = [WrapperSpec(mate.ExtraCommunicationDelays, 7)]
NEAR = [WrapperSpec(mate.RestrictedCommunicationRange, 1400)]


def likeliest(policy, random):
    return policy.scores.argmax(-1) if isinstance(policy, Choices) else policy.mean


def untrained(asked, folder):
    """With weights large enough that every part of the network decides actions."""
    plan = make_plan({**SMALL, **asked})
    trainer = Trainer(plan, plan.make_env(), folder)
    random = torch.Generator().manual_seed(0)
    # A steep continuous policy would blow its own rounding up from step to step.
    spread = 0.15 if trainer.worlds.sizes.choices else 0.05
    for parameter in trainer.learner.actor.parameters():
        parameter.data += spread * torch.randn(parameter.shape, generator=random)
    trainer.collector.follow()
    return trainer


@pytest.mark.parametrize(
    "asked",
    [
        {"algorithm": "ippo"},
        {"algorithm": "ippo", "team": "target", "recurrent": True, "hidden": (32, 16, 24)},
        {"algorithm": "mappo", "messages": True, "wrappers": LATE},
        {"algorithm": "mappo", "hierarchical": True},
        {"algorithm": "tarmac", "recurrent": True, "wrappers": NEAR},
        {"algorithm": "tarmac", "wrappers": LATE, "messages": True},
        {"algorithm": "tarmac", "hierarchical": True, "messages": True},
        {"algorithm": "i2c", "wrappers": LATE},
        {"algorithm": "i2c", "team": "target", "wrappers": NEAR},
        {"algorithm": "iql", "hierarchical": True},
        {"algorithm": "qmix", "id": "MATE-MultiCamera-v0", "messages": True},
        {"algorithm": "maddpg", "recurrent": True},
        {"algorithm": "ippo", "rules": [mate.MobileCameras(), mate.Battery()]},
        {"algorithm": "ippo", "inputs": "rescaled", "levels": 0, "wrappers": [Clock]},
    ],
    ids=lambda asked: "-".join(key if key != "algorithm" else asked[key] for key in asked),
)
def test_the_saved_policy_plays_the_episodes_that_its_actor_plays(asked, tmp_path):
    trainer = untrained({**SHORT, **asked}, tmp_path)
    trainer.learner.explore, worlds, collector = likeliest, trainer.worlds, trainer.collector
    as_agent(collector.actor, worlds).save(tmp_path / "saved")
    with torch.no_grad():
        collector.latest, collector.fresh = None, torch.ones_like(collector.fresh)
        collector.collect(0)
        seeds = worlds.env.episode_seed.copy()
        batch = collector.collect(12)
    assert batch.ended[:, -1].all()
    assert len(batch.actions.unique()) > 1
    ends = worlds.env.state()

    plan = trainer.plan
    channels = [each for each in asked.get("wrappers", []) if each is not Clock]
    options = {**SHORT, "rules": asked.get("rules"), "wrappers": channels}
    seat = spectate(
        "MATE-4v8-9-v0", {plan.settings.team: tmp_path / "saved"}, {**options, "num_worlds": 6}
    )
    seat.begin_episodes(seat.core.request(seeds.tolist(), None))
    for _ in range(60):
        seat.advance([None, None])
    np.testing.assert_allclose(seat.core.state(), ends, atol=0.2)  # of lengths up to 1,500


def test_a_delayed_message_passes_its_gradient_to_the_step_that_sent_it(tmp_path):
    trainer = untrained({"algorithm": "tarmac", "wrappers": LATE, "rollout": 6}, tmp_path)
    with torch.no_grad():
        batch = trainer.collector.collect(6)
    assert set(batch.ages[batch.arrived].tolist()) == {2}  # 7 steps, at 5 for each decision
    actor = trainer.learner.actor
    features = actor.encode(batch)[0].detach().requires_grad_()
    said = actor.talk.speaker(features)
    torch.testing.assert_close(batch.inbox[0, 5, 1, 2], said[0, 3, 2])
    actor.talk.recall(features, batch)[0, 5, 1].sum().backward()
    reached = features.grad.abs().sum(-1).nonzero().tolist()
    assert reached == [[0, 3, 0], [0, 3, 2], [0, 3, 3], [0, 5, 1]]


def test_returns_bootstrap_a_truncation_and_pass_over_waiting_and_restarts():
    def column(*values):
        return torch.tensor(values)[None, :, None]

    no, yes = False, True
    batch = Batch(
        **dict.fromkeys(Batch.__annotations__, torch.zeros(1, 8, 0))
        | {
            "rewards": column(0.0, 1, 2, 4, 0, 8, 0, 16),
            "acting": column(yes, no, yes, no, yes, no, yes, yes),
            "ended": column(no, no, no, yes, no, yes, no, no),
            "terminated": column(no, no, no, no, no, yes, no, no),
        }
    )
    returns = batch.returns(column(0.0, 999, 10, 100, 30, 999, 50, 200), 0.5, 0.25)
    truncated = 4 + 0.5 * 100
    waited = 1 + 0.5 * (2 + 0.75 * 10 + 0.25 * truncated)
    assert returns[batch.acting[:, :-1]].tolist() == [waited, truncated, 8, 16 + 0.5 * 200]


@pytest.mark.parametrize(
    ("algorithm", "id", "options"),
    [
        ("iql", "Racetrack-v0", {"num_racers": 2, "opponent": "line_follower"}),
        ("qmix", "Racetrack-MultiRacer-v0", {"done_condition": "all"}),
        ("tarmac", "Racetrack-MultiRacer-v0", {"num_bots": 1}),
        ("maddpg", "MATE-SingleTarget-v0", SHORT),
        ("mappo", "MATE-Navigation-v0", SHORT),
        ("i2c", "MATE-2v4-0-v0", {"simulator": "grpc", "hierarchical": True, **SHORT}),
        ("ippo", "MATE-2v4-0-v0", {"wrappers": [mate.EnhancedObservation], **SHORT}),
    ],
)
@pytest.mark.slow
def test_other_games_and_seats_train_and_can_be_compared(algorithm, id, options, tmp_path):
    run = mate.train(algorithm, id, out=tmp_path, **SMALL, **options)
    assert np.isfinite(run.curves["loss"]).all()
    assert np.isfinite(mate.compare([run], episodes=2).figure(algorithm)[0])


@pytest.mark.slow
def test_a_racer_learns_to_lap(tmp_path):
    run = mate.train(id="Racetrack-v0", steps=150_000, num_envs=128, batch_size=1024, out=tmp_path)
    assert mate.evaluate(**run.match(), episodes=16).mean("finish_rate") == 1


class Bonus(mate.Rule):
    def after_step(self, world):
        world.cameras.reward += 1


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"rules": [Bonus()]}, {"reward": "given"}),
        ({"rules": [mate.Battery()]}, {"reward": {"unique_coverage": 1}}),
        ({"wrappers": [WrapperSpec(mate.AuxiliaryCameraRewards, {})]}, {"reward": "given"}),
        ({"wrappers": [WrapperSpec(mate.FrameSkip, 3)]}, {"frame_skip": 1}),
        ({"wrappers": [Clock]}, {"inputs": "given"}),
        ({"wrappers": [WrapperSpec(mate.DiscreteCamera, 3)]}, {"levels": 0}),
    ],
)
def test_the_recipe_gives_way_to_what_the_user_has_chosen(options, kept):
    assert make_plan(options).settings.model_dump().items() >= kept.items()


@pytest.mark.slow
def test_a_unity_build_is_trained_in(tmp_path):
    player = executable(tmp_path / "game", "-m", "mate_like", "unity-player", "Racetrack-v0")
    run = mate.train(id="Unity-v0", file_name=player, steps=300, out=tmp_path / "run")
    assert run.settings["num_envs"] == 1
    assert np.isfinite(run.curves["episode_return"]).any()
    with mate.make("Unity-v0", file_name=player) as env:
        observation, _ = env.reset()
    assert observation.shape == (run.agent.policy.inputs,)
