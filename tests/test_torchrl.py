"""TorchRL."""

import torch
from helpers import assert_same, example, rollout
from torchrl.envs import check_env_specs

import mate_like as mate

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
    single = mate.make(wrappers=[mate.MultiCamera], **options)
    history = rollout(single, batch["camera", "action"][1].numpy(), seed=11)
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
