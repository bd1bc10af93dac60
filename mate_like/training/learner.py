"""The base of algorithms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Literal

import torch
from torch import Generator, Tensor, nn

from mate_like.training.batch import Batch
from mate_like.training.distributions import Choices, Gaussian
from mate_like.training.networks import Actor, Sizes
from mate_like.training.settings import Settings

Losses = dict[str, Tensor]


class Units(nn.Module):
    """The mean and the variance of the discounted return, whatever the game pays."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("mean", "variance", "count"):
            self.register_buffer(name, torch.zeros(()))

    def update(self, batch: Batch, gamma: float) -> None:
        """Take a new batch into account."""
        zeros = torch.zeros_like(batch.rewards)
        earned = batch.returns(zeros, gamma, 1.0)
        to_come = replace(batch, rewards=zeros).returns(zeros + 1, gamma, 1.0)
        # The one value that, bootstrapped at every cut, gives itself back on average.
        mean = batch.mean(earned) / (1 - batch.mean(to_come)).clamp(min=1e-3)
        variance = batch.mean((earned + to_come * mean - mean).square())
        self.count += 1
        self.mean.lerp_(mean, (1 / self.count).clamp(min=0.05))
        self.variance.lerp_(variance, 1 / self.count)


class Learner(nn.Module):
    """An algorithm. Its constructor makes `actor` and whatever else it trains, and `learn` trains.

    A copy of the actor collects the next batch while `learn` works on the last. All that is in
    `state_dict` goes into checkpoints.

    Args:
        sizes: Those of the team.
        settings: An instance of `SETTINGS`.

    Attributes:
        SETTINGS: The class of its settings.
        ACTIONS: `"choice"` if it needs one discrete action, `"continuous"` if it prefers those.
        CENTRAL: Whether it reads `batch.states`.
        ON_POLICY: Whether it reads `batch.log_probs`.
        TALKS: Whether its actor has learned messages.
        progress: The share of the run that has passed.
        random: The generator for all of its draws, on the CPU.
    """

    SETTINGS: ClassVar[type[Settings]] = Settings
    ACTIONS: ClassVar[Literal["any", "choice", "continuous"]] = "any"
    CENTRAL: ClassVar[bool] = False
    ON_POLICY: ClassVar[bool] = True
    TALKS: ClassVar[bool] = False

    actor: Actor

    def __init__(self, sizes: Sizes, settings: Settings) -> None:
        super().__init__()
        self.sizes, self.settings = sizes, settings
        self.progress, self.random = 0.0, Generator()
        self.units = Units()

    def learn(self, batch: Batch) -> Iterator[Losses]:
        """Train on a new batch, and yield numbers for the curves after each step."""
        raise NotImplementedError(f"{type(self).__name__} must define learn(self, batch).")

    def explore(self, policy: Choices | Gaussian, random: Generator) -> Tensor:
        """The actions to collect with. It runs beside `learn`, so it must not read the weights."""
        return policy.sample(random)

    @property
    def learning_rate(self) -> float:
        """It falls to zero over the run."""
        return self.settings.learning_rate * (1 - self.progress)

    def returns(self, batch: Batch, values: Tensor) -> Tensor:
        """Lambda-returns. Like the values, they are in units that keep them near 0 ± 1."""
        mean, spread = self.units.mean, self.units.variance.sqrt() + 1e-12
        values = mean + spread * values
        return (
            batch.returns(values, self.settings.gamma, self.settings.trace_decay) - mean
        ) / spread

    @property
    def worlds_per_step(self) -> int:
        """How many worlds' rollouts make one step of the optimiser."""
        return max(1, self.settings.batch_size // (self.settings.rollout * self.sizes.agents))
