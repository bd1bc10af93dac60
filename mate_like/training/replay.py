"""Old experience for the algorithms that learn from it, and their slowly moving targets."""

import copy
from typing import Generic, TypeVar

import torch
from torch import Generator, Tensor, nn

from mate_like.training.batch import Batch
from mate_like.training.settings import Hidden, Positive, Settings, Share, Size

Network = TypeVar("Network", bound=nn.Module)


class ReplaySettings(Settings):
    """What the algorithms with a replay buffer add."""

    num_envs: Size = 256
    hidden: Hidden = (128, 128)
    batch_size: Size = 2048
    learning_rate: Positive = 5e-3
    replay_size: Size = 2**19  # agents' decisions
    replay_ratio: Positive = 1.5  # how often a decision is trained on, on average
    target_rate: Share = 0.05  # how far target networks move after each step


class Replay:
    """The latest rollouts, each of one world, drawn by priority. New ones get the highest so far.

    Whole rollouts lie side by side in memory, so a draw is one gather for each tensor.
    """

    def __init__(self, settings: ReplaySettings, agents: int) -> None:
        size = max(settings.replay_size // (settings.rollout * agents), settings.num_envs)
        self.priorities = torch.zeros(size)
        self.rollouts: Batch | None = None
        self.added = 0

    def add(self, batch: Batch) -> None:
        """Put its worlds' rollouts in place of the oldest."""
        size = len(self.priorities)
        if self.rollouts is None:
            self.rollouts = batch.map(lambda values: values.new_empty(size, *values.shape[1:]))
        places = (self.added + torch.arange(len(batch))) % size
        for name, values in vars(batch).items():
            getattr(self.rollouts, name)[places] = values
        self.priorities[places] = self.priorities.max() if self.added else 1.0
        self.added += len(batch)

    def sample(self, count: int, random: Generator) -> tuple[Batch, Tensor]:
        """Some rollouts, and their places in `priorities`."""
        assert self.rollouts is not None
        places = torch.multinomial(self.priorities, count, replacement=True, generator=random)
        there = places.to(self.rollouts.rewards.device)
        return self.rollouts.map(lambda values: values.index_select(0, there)), places


class Target(nn.Module, Generic[Network]):
    """`network` is a copy that follows the original slowly."""

    def __init__(self, original: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(original).requires_grad_(False)
        self.originals = list(original.parameters())

    @torch.no_grad()
    def follow(self, rate: float) -> None:
        """Move this share of the way."""
        for own, original in zip(self.network.parameters(), self.originals, strict=True):
            own.lerp_(original, rate)
