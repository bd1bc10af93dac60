"""What an actor's outputs say about actions."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Generator, Tensor

_FORBIDDEN = -1e8  # finite, so that a mask that allows nothing is harmless


class Choices:
    """`scores` are `(..., branches, choices)`: logits, or for Q-learning advantages."""

    def __init__(self, outputs: Tensor, masks: Tensor, branches: int) -> None:
        self.unmasked = torch.unflatten(outputs, -1, (branches, -1))
        self.masks = masks.view(self.unmasked.shape) if masks.numel() else None
        self.scores = self.allowed(self.unmasked)

    def allowed(self, scores: Tensor) -> Tensor:
        """Other scores for these choices, with the forbidden ones far below the rest."""
        return scores if self.masks is None else scores.masked_fill(~self.masks, _FORBIDDEN)

    @cached_property
    def log_probs(self) -> Tensor:
        """Of every choice."""
        return self.scores.log_softmax(-1)

    def sample(self, random: Generator) -> Tensor:
        """A choice for each branch."""
        bounds = self.log_probs.exp().cumsum(-1)
        draws = torch.rand(*bounds.shape[:-1], 1, generator=random, device=bounds.device)
        return torch.searchsorted(bounds, (1 - draws) * bounds[..., -1:]).squeeze(-1)

    def epsilon_greedy(self, epsilon: float, random: Generator) -> Tensor:
        """The best choices or, for a share of the agents, any that are allowed."""
        best = self.scores.argmax(-1)
        exploring = torch.rand(best.shape[:-1], generator=random, device=best.device) < epsilon
        allowed = self.allowed(torch.zeros_like(self.scores))[exploring]
        best[exploring] = (
            allowed + torch.rand(allowed.shape, generator=random, device=best.device)
        ).argmax(-1)
        return best

    def log_prob(self, actions: Tensor) -> Tensor:
        """Of whole actions."""
        return self.log_probs.gather(-1, actions[..., None]).sum((-2, -1))

    def entropy(self) -> Tensor:
        """Of all branches together."""
        return -(self.log_probs.exp() * self.log_probs).sum((-2, -1))


@dataclass
class Gaussian:
    """Independent normal noise around `mean`, which is `(..., values)`."""

    mean: Tensor
    log_std: Tensor

    def sample(self, random: Generator) -> Tensor:
        """Actions, which may lie outside their box."""
        noise = torch.randn(self.mean.shape, generator=random, device=self.mean.device)
        return self.mean + noise * self.log_std.exp()

    def log_prob(self, actions: Tensor) -> Tensor:
        """Of whole actions."""
        squares = ((actions - self.mean) / self.log_std.exp()).square()
        return -(0.5 * squares + self.log_std + 0.5 * math.log(math.tau)).sum(-1)

    def entropy(self) -> Tensor:
        """Of all values together."""
        return (self.log_std + 0.5 * math.log(math.tau * math.e)).sum().expand(self.mean.shape[:-1])
