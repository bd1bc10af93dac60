"""Independent PPO: every agent learns one shared policy from its own experience."""

from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Tensor, nn

from mate_like.training.batch import Batch
from mate_like.training.distributions import Choices, Gaussian
from mate_like.training.learner import Learner, Losses
from mate_like.training.networks import Actor, Sizes, mlp
from mate_like.training.optimizers import Optimizer
from mate_like.training.settings import Layers, Positive, Settings, Size, Weight


class PPOSettings(Settings):
    """What PPO adds."""

    epochs: Size = 1
    clip: Positive = 0.2
    entropy_weight: Weight = 0.005
    value_weight: Weight = 0.5
    critic_hidden: Layers = ()  # without any, the critic reads the actor's last hidden layer


class IPPO(Learner):
    """PPO with a critic that sees what its agent sees."""

    SETTINGS: ClassVar[type[Settings]] = PPOSettings
    settings: PPOSettings

    def __init__(self, sizes: Sizes, settings: PPOSettings) -> None:
        super().__init__(sizes, settings)
        self.build()
        self.optimizer = Optimizer(self.parameters(), settings.optimizer)

    def build(self) -> None:
        """Make the networks."""
        self.actor = self.make_actor()
        hidden = self.settings.critic_hidden
        self.critic_body = mlp(self.sizes.observation, *hidden, last_relu=True)
        self.critic = self.make_critic(hidden[-1] if hidden else self.actor.latent_size)

    def make_actor(self) -> Actor:
        """The policy's network."""
        return Actor(self.sizes, self.settings)

    def make_critic(self, width: int) -> nn.Module:
        """What `values` calls."""
        return mlp(width, 1)

    def values(self, batch: Batch, seen: Tensor) -> Tensor:
        """Each agent's value, from a hidden layer of its own."""
        values: Tensor = self.critic(seen)
        return values.squeeze(-1).float()

    def learn(self, batch: Batch) -> Iterator[Losses]:
        # Worlds are independent, so a block of them is a fair sample, and needs no copy.
        size = self.worlds_per_step
        for _ in range(self.settings.epochs):
            for block in torch.randperm(-(-len(batch) // size), generator=self.random).tolist():
                part = batch[block * size : (block + 1) * size]
                latent = self.actor(part)
                seen = self.critic_body(part.observations) if self.critic_body else latent
                values = self.values(part, seen)
                advantages = self.returns(part, values) - values[:, :-1]
                losses = self.losses(
                    part, latent, self.actor.policy(latent, part.masks), advantages
                )
                self.optimizer.minimize(losses["loss"], self.learning_rate)
                yield losses

    def losses(
        self, batch: Batch, latent: Tensor, policy: Choices | Gaussian, advantages: Tensor
    ) -> Losses:
        """The clipped objective, the critic's error and the entropy. `loss` is their total."""
        settings = self.settings
        value_loss = 0.5 * batch.mean(advantages.square())

        advantages = advantages.detach() - batch.mean(advantages.detach())
        advantages = advantages / (batch.mean(advantages.square()).sqrt() + 1e-8)
        ratios = (policy.log_prob(batch.actions) - batch.log_probs)[:, :-1].clamp(max=10).exp()
        clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -batch.mean(torch.minimum(ratios * advantages, clipped * advantages))
        entropy = batch.mean(policy.entropy()[:, :-1])

        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        return {"loss": loss, "value_loss": value_loss, "entropy": entropy}
