"""Experience, as tensors that start with `(worlds, steps, agents)`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import mate_like as mate

Array = NDArray[Any]


@mate.kernel
def _look_back(
    returns: Array,
    gamma: float,
    trace_decay: float,
    values: Array,
    rewards: Array,
    acting: Array,
    terminated: Array,
    ended: Array,
) -> None:
    for world, agent in np.ndindex(len(values), values.shape[2]):
        later = values[world, -1, agent]
        for step in range(values.shape[1] - 1, 0, -1):
            now, before = (world, step, agent), (world, step - 1, agent)
            discount = 0.0 if terminated[now] else gamma if acting[before] else 1.0
            trace = 0.0 if ended[now] else trace_decay if acting[now] else 1.0
            later = rewards[now] + discount * ((1 - trace) * values[now] + trace * later)
            returns[before] = later


@dataclass
class Batch:
    """Each step has an observation, the reward and flags that came with it, and the answer to it.

    After an episode's last observation comes a step that no loss counts, and then the next
    episode. So the value of a last observation is at hand when a time limit is to be bootstrapped.
    What a run has no use for is a tensor without elements.
    """

    observations: Tensor
    states: Tensor  # (worlds, steps, width): what a central critic sees
    masks: Tensor  # the choices that were allowed
    rewards: Tensor
    terminated: Tensor
    ended: Tensor  # terminated or truncated
    acting: Tensor  # the game asked this agent for an action
    fresh: Tensor  # its memory starts anew
    memory: Tensor  # before this observation
    inbox: Tensor  # (worlds, steps, recipient, sender, width), as the channel delivered it
    arrived: Tensor
    ages: Tensor  # how many steps ago each message was sent
    actions: Tensor
    log_probs: Tensor

    @classmethod
    def joined(cls, steps: Sequence[Self]) -> Self:
        """Batches of the same worlds, one after another in time."""
        return cls(**{key: torch.cat([vars(s)[key] for s in steps], 1) for key in vars(steps[0])})

    def map(self, function: Callable[[Tensor], Tensor]) -> Self:
        """A batch of what `function` makes of each tensor."""
        return type(self)(**{name: function(values) for name, values in vars(self).items()})

    def __getitem__(self, worlds: slice | Tensor) -> Self:
        return self.map(lambda values: values[worlds])

    def __len__(self) -> int:
        return len(self.rewards)

    def as_team(self) -> Self:
        """The rewards and flags of the team as one agent, which ends when its last member does."""
        ended = self.ended.all(2, keepdim=True)
        return replace(
            self,
            rewards=self.rewards.mean(2, keepdim=True),
            terminated=ended & self.terminated.all(2, keepdim=True),
            ended=ended,
            acting=self.acting.any(2, keepdim=True),
        )

    def returns(self, values: Tensor, gamma: float, trace_decay: float) -> Tensor:
        """The lambda-return of each step but the last, given a value for every step.

        An agent that waits for its turn is neither discounted nor bootstrapped until it acts.
        """
        columns = values.detach(), self.rewards, self.acting, self.terminated, self.ended
        arrays = [each.contiguous().cpu().numpy() for each in columns]
        returns = np.empty_like(arrays[0][:, 1:], order="C")
        _look_back(returns, gamma, trace_decay, *arrays)
        return torch.from_numpy(returns).to(values.device)

    def mean(self, values: Tensor) -> Tensor:
        """The mean of a number for each step but the last, over the agents that acted."""
        acting = self.acting[:, :-1]
        return (values * acting).sum() / acting.sum().clamp(min=1)
