"""MADDPG (Lowe et al., 2017), with TD3's twin critics, smoothed targets and delayed policy."""

from collections.abc import Iterator

import torch
from torch import Generator, Tensor, nn

from mate_like.training.batch import Batch
from mate_like.training.distributions import Choices, Gaussian
from mate_like.training.learner import Learner, Losses
from mate_like.training.networks import Actor, Sizes, mlp
from mate_like.training.optimizers import Optimizer
from mate_like.training.replay import Replay, ReplaySettings, Target
from mate_like.training.settings import Positive, Share, Size, Weight, Width


class MADDPGSettings(ReplaySettings):
    """What MADDPG adds."""

    replay_ratio: Positive = 1.0
    critic_size: Width = 96
    noise: Share = 0.4  # on actions in ±1; for choices, the share that are random
    target_noise: Share = 0.1
    policy_delay: Size = 2
    saturation_weight: Weight = 0.02  # keeps the actor's outputs where they still have a slope


class Critic(nn.Module):
    """Each agent's value, from the state and from what it and its teammates see and do."""

    def __init__(self, sizes: Sizes, width: int) -> None:
        super().__init__()
        self.of_observation, self.of_state = mlp(sizes.observation, width), mlp(sizes.state, width)
        self.of_action = mlp(sizes.outputs, width)
        self.of_own, self.of_team = mlp(width, width), mlp(width, width, last_gain=0.1)
        self.head = mlp(width, 1)

    def forward(self, batch: Batch, actions: Tensor, tried: Tensor | None = None) -> Tensor:
        """With `tried`, each agent takes that action while its team keeps to `actions`."""
        seen = self.of_observation(batch.observations)
        own = (seen + self.of_action(actions)).relu()
        team = self.of_team(own.mean(2) + self.of_state(batch.states).relu())
        if tried is not None:
            own = (seen + self.of_action(tried)).relu()
        values: Tensor = self.head((self.of_own(own) + team[:, :, None]).relu())
        return values.squeeze(-1).float()


class MADDPG(Learner):
    """Discrete actions are one-hot to the critics, and their gradient is that of a softmax."""

    SETTINGS, ACTIONS, CENTRAL, ON_POLICY = MADDPGSettings, "continuous", True, False
    settings: MADDPGSettings

    def __init__(self, sizes: Sizes, settings: MADDPGSettings) -> None:
        super().__init__(sizes, settings)
        self.actor = Actor(sizes, settings, bounded=True)
        self.critics = nn.ModuleList(Critic(sizes, settings.critic_size) for _ in range(2))
        self.target_actor, self.target_critics = Target(self.actor), Target(self.critics)
        self.actor_optimizer = Optimizer(self.actor.parameters(), settings.optimizer)
        self.critic_optimizer = Optimizer(self.critics.parameters(), settings.optimizer)
        self.replay, self.updates = Replay(settings, sizes.agents), 0

    def explore(self, policy: Choices | Gaussian, random: Generator) -> Tensor:
        if isinstance(policy, Choices):
            return policy.epsilon_greedy(self.settings.noise, random)
        return _noisy(policy.mean, self.settings.noise, random)

    def learn(self, batch: Batch) -> Iterator[Losses]:
        settings = self.settings
        self.replay.add(batch)
        for _ in range(max(1, round(settings.replay_ratio * len(batch) / self.worlds_per_step))):
            drawn, _ = self.replay.sample(self.worlds_per_step, self.random)
            yield self.train_critics(drawn)
            self.updates += 1
            if self.updates % settings.policy_delay == 0:
                yield self.train_actor(drawn)
                self.target_actor.follow(settings.target_rate)
                self.target_critics.follow(settings.target_rate)

    def train_critics(self, batch: Batch) -> Losses:
        """Towards the returns that follow from the lower of the two targets."""
        with torch.no_grad():
            actor = self.target_actor.network
            actions = self.best_actions(actor.policy(actor(batch), batch.masks))
            if not self.sizes.choices:
                actions = _noisy(actions, self.settings.target_noise, self.random)
            first, second = (critic(batch, actions) for critic in self.target_critics.network)
            returns = self.returns(batch, torch.minimum(first, second))
        taken = self.for_critics(batch.actions)
        first, second = (critic(batch, taken)[:, :-1] for critic in self.critics)
        loss = 0.5 * batch.mean((first - returns).square() + (second - returns).square())
        self.critic_optimizer.minimize(loss, self.learning_rate)
        return {"loss": loss, "q": batch.mean(first)}

    def train_actor(self, batch: Batch) -> Losses:
        """Up the first critic's slope in each agent's own action."""
        latent = self.actor(batch)
        tried = self.best_actions(self.actor.policy(latent, batch.masks))
        values = self.critics[0](batch, self.for_critics(batch.actions), tried)
        saturation = self.actor.head(latent).float().square().mean(-1)
        loss = batch.mean((self.settings.saturation_weight * saturation - values)[:, :-1])
        self.actor_optimizer.minimize(loss, self.learning_rate)
        return {"policy_loss": loss}

    def best_actions(self, policy: Choices | Gaussian) -> Tensor:
        """The actor's actions, as the critics read them."""
        if isinstance(policy, Gaussian):
            return policy.mean
        soft = policy.log_probs.exp().flatten(-2)
        return self.for_critics(policy.scores.argmax(-1)) + soft - soft.detach()

    def for_critics(self, actions: Tensor) -> Tensor:
        """Choices as one-hot vectors, and continuous actions as they are."""
        if not self.sizes.choices:
            return actions
        return nn.functional.one_hot(actions, self.sizes.choices).flatten(-2).float()


def _noisy(actions: Tensor, spread: float, random: Generator) -> Tensor:
    noise = torch.randn(actions.shape, generator=random, device=random.device)
    return (actions + spread * noise.to(actions.device)).clamp(-1, 1)
