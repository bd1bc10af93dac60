"""MAPPO in TorchRL: cameras act on their own views, and one critic sees the whole state."""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.modules import MLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import mate_like as mate
from mate_like import WrapperSpec

WRAPPERS = [
    mate.DiscreteCamera,
    WrapperSpec(mate.AuxiliaryCameraRewards, {"unique_coverage": 0.4}),
    WrapperSpec(mate.FrameSkip, 5),
    mate.EgocentricObservation,
    WrapperSpec(mate.StackObservations, 2),
]


class CentralCritic(nn.Module):
    """A value for each camera, from the state and that camera's own view."""

    def __init__(self, state_size, view_size):
        super().__init__()
        self.of_state = nn.Linear(state_size, 64)
        self.of_both = MLP(64 + view_size, 1, num_cells=[128, 64], activation_class=nn.ReLU)

    def forward(self, state, views):
        shared = self.of_state(state / 1000).relu().unsqueeze(-2).expand(*views.shape[:-1], -1)
        return self.of_both(torch.cat([shared, views], dim=-1))


def make_loss(env):
    view_size = env.observation_spec["camera", "observation"].shape[-1]
    network = MLP(view_size, 25, num_cells=[128, 128], activation_class=nn.ReLU)
    actor = ProbabilisticActor(
        TensorDictModule(network, [("camera", "observation")], [("camera", "logits")]),
        in_keys={"logits": ("camera", "logits")},
        out_keys=[("camera", "action")],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(
        CentralCritic(env.observation_spec["state"].shape[-1], view_size),
        ["state", ("camera", "observation")],
        [("camera", "state_value")],
    )
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.005)
    names = {
        "reward": "reward",
        "action": "action",
        "value": "state_value",
        "done": "done",
        "terminated": "terminated",
    }
    loss.set_keys(**{role: ("camera", name) for role, name in names.items()})
    loss.make_value_estimator(ValueEstimators.GAE, gamma=0.9, lmbda=0.8)
    return actor, loss


def estimate_advantages(loss, batch):
    """Only `terminated` stops the bootstrap, so a time limit does not look like a loss."""
    for flag in ("done", "terminated"):
        each_camera = batch["next", flag].unsqueeze(-2).expand_as(batch["next", "camera", "reward"])
        batch["next", "camera", flag] = each_camera
    with torch.no_grad():
        loss.value_estimator(
            batch,
            params=loss.critic_network_params,
            target_params=loss.target_critic_network_params,
        )
    advantage = batch["advantage"]
    batch["advantage"] = (advantage - advantage.mean()) / (advantage.std() + 1e-8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=150)
    parser.add_argument("--worlds", type=int, default=128)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    env = mate.make_torchrl("MATE-MultiCamera-v0", arguments.worlds, wrappers=WRAPPERS)
    env.set_seed(0)
    actor, loss = make_loss(env)
    optimizer = torch.optim.Adam(loss.parameters(), 1e-3)
    latest = env.reset()
    for iteration in range(arguments.iterations):
        steps = []
        with torch.no_grad():
            for _ in range(30):
                step, latest = env.step_and_maybe_reset(actor(latest))
                steps.append(step)
        batch = torch.stack(steps, dim=1)
        estimate_advantages(loss, batch)
        samples = batch.reshape(-1)
        for _ in range(2):
            for rows in torch.randperm(len(samples)).chunk(8):
                terms = loss(samples[rows])
                optimizer.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                nn.utils.clip_grad_norm_(loss.parameters(), 0.5)
                optimizer.step()
        if iteration % 10 == 0 or iteration == arguments.iterations - 1:
            coverage = batch["next", "info", "coverage_rate"].mean()
            print(f"iteration {iteration}: coverage {coverage:.3f}")


if __name__ == "__main__":
    main()
