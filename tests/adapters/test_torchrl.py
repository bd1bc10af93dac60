"""TorchRL."""

import pytest
import torch
from helpers import assert_same, example, rollout
from torchrl import collectors
from torchrl.envs import ActionMask, EnvBase, TransformedEnv, check_env_specs

import mate_like as mate
from mate_like.kernels.randomness import spread_seeds

mappo = example("mappo_torchrl")


def test_the_specs_hold_and_resets_are_partial(simulator, closing):
    options = {
        "config": "MATE-2v2-0",
        "num_cargoes_per_target": 4,
        "target": {"step_size": 2000},
        "max_episode_steps": 40,
    }
    env = closing(
        mate.make_torchrl("MATE-v0", 3, wrappers=[mate.MultiCamera], simulator=simulator, **options)
    )
    check_env_specs(env)
    env.set_seed(10)
    batch = env.rollout(80, break_when_any_done=False)
    assert (batch["next", "done"].sum(dim=0) == 1).any()
    single, seed = (
        mate.make(wrappers=[mate.MultiCamera], **options),
        spread_seeds(10, 3, "train")[1],
    )
    history = rollout(single, batch["camera", "action"][1].numpy(), seed=seed)
    expected = [step[0] for step in history if len(step) == 5]
    assert_same(list(batch["next", "camera", "observation"][1].numpy()), expected)
    acted_on = [step[0] for step in history if len(step) == 2 or not (step[2] or step[3])]
    assert_same(list(batch["camera", "observation"][1].numpy()), acted_on[:80])


def test_truncation_bootstraps_from_the_final_observation():
    env = mate.make_torchrl("MATE-MultiCamera-v0", 2, wrappers=mappo.WRAPPERS, max_episode_steps=10)
    actor, loss = mappo.make_loss(env)
    with torch.no_grad():
        batch = env.rollout(4, actor, break_when_any_done=False)
        mappo.estimate_advantages(loss, batch)
        last = batch["next"][:, 1]
        assert last["truncated"].all()
        with loss.critic_network_params.to_module(loss.critic_network):
            final_value = loss.critic_network.module(last["state"], last["camera", "observation"])
    torch.testing.assert_close(
        batch["value_target"][:, 1], last["camera", "reward"] + 0.9 * final_value
    )


def test_the_step_mask_pauses_worlds(simulator, closing):
    env = closing(mate.make_torchrl("MATE-MultiCamera-v0", 3, simulator=simulator))
    before = env.rand_action(env.reset())
    before["_step"] = torch.tensor([True, False, True])
    after = env.step(before)["next"]
    assert env.batch.core.episode_step.tolist() == [1, 0, 1]
    assert_same(after["camera", "observation"][1], before["camera", "observation"][1])


def test_a_world_that_cannot_pause_is_refused():
    example("three_teams")
    env = mate.make_torchrl("Chase-v0", 2)
    before = env.rand_action(env.reset())
    before["_step"] = torch.tensor([True, False])
    with pytest.raises(mate.ConfigError, match="cannot pause"):
        env.step(before)


@pytest.mark.parametrize("multi_selection", [False, True])
def test_action_masks_are_obeyed(multi_selection):
    wrappers = [mate.WrapperSpec(mate.HierarchicalCamera, multi_selection)]
    env = mate.make_torchrl("MATE-MultiCamera-v0", 3, wrappers=wrappers)
    check_env_specs(env)
    env = TransformedEnv(env, ActionMask(("camera", "action"), ("camera", "action_mask")))
    batch = env.rollout(20)["camera"]
    assert not batch["action_mask"].all()
    chosen = (
        batch["action"] + 2 * torch.arange(8) if multi_selection else batch["action"][..., None]
    )
    assert batch["action_mask"].gather(-1, chosen).all()


def test_agents_end_one_by_one():
    env = mate.make_torchrl("Racetrack-MultiRacer-v0", 3, done_condition="all")
    assert env.group_map == {"racer": ["racer_0", "racer_1"]}
    check_env_specs(env)
    env.set_seed(0)
    batch = env.rollout(300, break_when_any_done=False)
    ended = batch["next", "racer", "done"]
    assert_same(ended.all(dim=2), batch["next", "done"])
    assert (ended.any(dim=2) != ended.all(dim=2)).any()
    assert not batch["next", "racer", "reward"][batch["racer", "done"]].any()
    assert env.rollout(2000, break_when_all_done=True, break_when_any_done=False)["next", "done"][
        :, -1
    ].all()


def test_it_draws_and_plays_a_game_without_cameras():
    env = mate.make_torchrl("MATE-Navigation-v0", 2, render_mode="rgb_array")
    assert list(env.group_map) == ["target"]
    env.rollout(2)
    assert env.render().shape == (800, 800, 3)


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("MATE-2v2-0-v0", {"num_cargoes_per_target": 4, "target": {"step_size": 2000}}),
        ("Racetrack-MultiRacer-v0", {"num_racers": 2, "done_condition": "all"}),
    ],
)
def test_our_partial_reset_equals_torchrls_own(id, options):
    ours, theirs = envs = [mate.make_torchrl(id, 5, **options) for _ in range(2)]
    theirs.maybe_reset = lambda tensordict: EnvBase.maybe_reset(theirs, tensordict)
    for env in envs:
        env.set_seed(0)
    latest, partial = [env.reset() for env in envs], 0
    torch.manual_seed(0)
    for _ in range(400):
        given = ours.full_action_spec.rand().set("memory", torch.rand(5, 3))
        pairs = [
            env.step_and_maybe_reset(each.update(given.clone()))
            for env, each in zip(envs, latest, strict=True)
        ]
        for own, expected in zip(*pairs, strict=True):
            assert_same(own.numpy(), expected.numpy())
        latest = [pair[1] for pair in pairs]
        partial += 0 < pairs[0][0]["next", "done"].sum() < 5
    assert partial > 3


def test_a_finished_racer_does_not_cut_its_worlds_trajectory():
    env = mate.make_torchrl("Racetrack-MultiRacer-v0", 4, done_condition="all")
    env.set_seed(0)
    kind = getattr(collectors, "Collector", None) or collectors.SyncDataCollector
    batch = next(iter(kind(env, None, frames_per_batch=400, total_frames=400)))
    ids, done = batch["collector", "traj_ids"], batch["next", "done"][..., 0]
    assert (batch["next", "racer", "done"].any(dim=2)[..., 0] != done).any()
    assert_same(ids[:, 1:] != ids[:, :-1], done[:, :-1])
