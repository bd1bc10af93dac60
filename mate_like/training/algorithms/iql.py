"""Independent Q-learning: double, duelling DQN with prioritised replay, shared by the team."""

from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Generator, Tensor, nn

from mate_like.training.batch import Batch
from mate_like.training.distributions import Choices, Gaussian
from mate_like.training.learner import Learner, Losses
from mate_like.training.networks import Actor, Sizes, mlp
from mate_like.training.optimizers import Optimizer
from mate_like.training.replay import Replay, ReplaySettings, Target
from mate_like.training.settings import Settings, Share


class QSettings(ReplaySettings):
    """What Q-learning adds."""

    final_epsilon: Share = 0.05
    exploration: Share = 0.2  # the share of the run over which epsilon falls from 1
    priority_exponent: Share = 0.6


class Duelling(nn.Module):
    """The actor's scores are advantages, so it can play alone. A head here adds their base."""

    def __init__(self, sizes: Sizes, settings: QSettings) -> None:
        super().__init__()
        self.actor = Actor(sizes, settings)
        self.base = mlp(self.actor.latent_size, 1)

    def forward(self, batch: Batch, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The value of each of these actions, and the best actions that were allowed."""
        latent = self.actor(batch)
        choices = self.actor.choices(latent, batch.masks)
        chosen = choices.unmasked.gather(-1, actions[..., None])
        advantages = chosen - choices.unmasked.mean(-1, keepdim=True)
        values = self.base(latent).float()[..., 0] + advantages[..., 0, 0]
        return values, choices.scores.detach().max(-1).indices


class IQL(Learner):
    """Targets are lambda-returns over short rollouts, as in Peng's Q(lambda)."""

    SETTINGS: ClassVar[type[Settings]] = QSettings
    ACTIONS, ON_POLICY = "choice", False
    settings: QSettings

    def __init__(self, sizes: Sizes, settings: QSettings) -> None:
        super().__init__(sizes, settings)
        self.q = self.make_q()
        self.actor, self.target = self.q.actor, Target(self.q)
        self.optimizer = Optimizer(self.q.parameters(), settings.optimizer)
        self.replay = Replay(settings, sizes.agents)

    def make_q(self) -> Duelling:
        """The network that is trained."""
        return Duelling(self.sizes, self.settings)

    def explore(self, policy: Choices | Gaussian, random: Generator) -> Tensor:
        assert isinstance(policy, Choices)
        epsilon = 1 - self.progress / max(self.settings.exploration, 1e-9)
        return policy.epsilon_greedy(max(epsilon, self.settings.final_epsilon), random)

    def learn(self, batch: Batch) -> Iterator[Losses]:
        settings, replay = self.settings, self.replay
        replay.add(batch)
        for _ in range(max(1, round(settings.replay_ratio * len(batch) / self.worlds_per_step))):
            drawn, places = replay.sample(self.worlds_per_step, self.random)
            values, best = self.q(drawn, drawn.actions)
            with torch.no_grad():  # double Q-learning: one network chooses, and the other values
                next_values, _ = self.target.network(drawn, best)
            errors = self.errors(drawn, values, next_values)

            # The weights undo the bias of the priorities, wholly by the end of the run.
            weights = replay.priorities[places] ** -(0.4 + 0.6 * self.progress)
            weights = (weights / weights.mean()).to(errors.device)
            loss = 0.5 * (weights * errors.square().mean((1, 2))).mean()
            self.optimizer.minimize(loss, self.learning_rate)
            self.target.follow(settings.target_rate)

            surprise = errors.detach().abs().mean((1, 2)).nan_to_num(0, 0).cpu()
            replay.priorities[places] = (surprise + 1e-3) ** settings.priority_exponent
            yield {"loss": loss, "q": values.mean()}

    def errors(self, batch: Batch, values: Tensor, next_values: Tensor) -> Tensor:
        """How far the values are from their targets, and 0 where nobody acted."""
        return (self.returns(batch, next_values) - values[:, :-1]) * batch.acting[:, :-1]
