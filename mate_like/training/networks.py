"""The network that all agents of a team share, and its parts."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mate_like.training.batch import Batch
from mate_like.training.distributions import Choices, Gaussian
from mate_like.training.settings import Settings


@dataclass(frozen=True)
class Sizes:
    """What a learner must know of its team."""

    agents: int
    observation: int
    state: int
    actions: int  # the numbers in one action
    choices: int  # of each of those; 0 if they are continuous

    @property
    def outputs(self) -> int:
        """A score for each choice, or a mean for each number."""
        return self.actions * max(self.choices, 1)


class _OnRows(nn.Sequential):
    """With more axes a linear layer returns a view, which a ReLU's gradient would have to copy."""

    def forward(self, input: Tensor) -> Tensor:
        rows: Tensor = super().forward(input.flatten(0, -2))  # type: ignore[no-untyped-call]
        return rows.view(*input.shape[:-1], rows.shape[-1])


def mlp(*widths: int, last_relu: bool = False, last_gain: float = 1.0) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers = _OnRows()
    for depth, (inputs, outputs) in enumerate(itertools.pairwise(widths), 2):
        has_relu = last_relu or depth < len(widths)
        linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight, 2**0.5 if has_relu else last_gain)
        nn.init.zeros_(linear.bias)
        layers.extend([linear, nn.ReLU(inplace=True)] if has_relu else [linear])
    return layers


class Mail(NamedTuple):
    """What the channel delivered, by recipient and sender."""

    inbox: Tensor
    arrived: Tensor
    ages: Tensor


Channel = Callable[[Tensor, bool], Mail]  # takes each agent's message, and whether it is a reply


class Talk(nn.Module):
    """How teammates talk. `speaker` makes a message of an agent's features."""

    speaker: nn.Sequential
    heard_size: int

    def converse(self, features: Tensor, channel: Channel) -> Mail:
        """One step's messages, through the real channel."""
        return channel(self.speaker(features), False)

    def listen(self, features: Tensor, inbox: Tensor, arrived: Tensor) -> Tensor:
        """What each agent makes of the messages that have reached it."""
        raise NotImplementedError

    def recall(self, features: Tensor, batch: Batch) -> Tensor:
        """`listen` to what was delivered, with gradients that reach each message's sender."""
        worlds, steps, agents = features.shape[:3]
        places = torch.arange(worlds * steps * agents, device=features.device)
        step = torch.arange(steps, device=features.device)[:, None, None]
        sources = places.view(worlds, steps, 1, agents) - agents * batch.ages
        said = self.speaker(features).flatten(0, 2)
        # Those from before this batch take the row of zeros at the end.
        said = torch.cat([said - said.detach(), said.new_zeros(1, said.shape[1])])
        sources = torch.where(batch.ages <= step, sources, len(places))
        inbox = batch.inbox + said.index_select(0, sources.flatten()).view(batch.inbox.shape)
        return self.listen(features, inbox, batch.arrived)


class Actor(nn.Module):
    """An encoder, then perhaps a memory and messages, then a last hidden layer and the outputs.

    The memory is a minimal GRU. Its gate and its candidate follow from the input alone, so that a
    whole sequence takes one matrix product.

    Args:
        sizes, settings: Those of the run.
        talk: Makes a `Talk` for features of a given width.
        bounded: Whether continuous outputs pass a tanh.
    """

    def __init__(
        self,
        sizes: Sizes,
        settings: Settings,
        talk: Callable[[int], Talk] | None = None,
        bounded: bool = False,
    ) -> None:
        super().__init__()
        *encoder, self.latent_size = settings.hidden
        self.sizes, self.bounded = sizes, bounded and not sizes.choices
        self.memory_size = settings.memory_size if settings.recurrent else 0
        self.feature_size = encoder[-1] + self.memory_size
        self.encoder = mlp(sizes.observation, *encoder, last_relu=True)
        self.memory = mlp(encoder[-1], 2 * self.memory_size) if self.memory_size else None
        self.talk = talk(self.feature_size) if talk else None
        heard_size = self.talk.heard_size if self.talk else 0
        self.body = mlp(self.feature_size + heard_size, self.latent_size, last_relu=True)
        self.head = mlp(self.latent_size, sizes.outputs, last_gain=0.01)
        self.log_std = None if sizes.choices else nn.Parameter(torch.full((sizes.actions,), -0.5))

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each step's features, and the memory after the last step."""
        features: Tensor = self.encoder(batch.observations)
        if self.memory is None:
            return features, batch.memory
        gate, candidate = self.memory(features).float().chunk(2, dim=-1)
        gate = gate.sigmoid() * (batch.acting | batch.ended)[..., None]  # those who wait keep it
        news, kept = gate * candidate, (1 - gate) * ~batch.fresh[..., None]
        memories = [batch.memory[:, 0]]
        for new, share in zip(news.unbind(1), kept.unbind(1), strict=True):
            memories.append(torch.addcmul(new, share, memories[-1]))
        remembered = torch.stack(memories[1:], dim=1)
        return torch.cat([features, remembered.to(features.dtype)], -1), remembered[:, -1:]

    def think(self, features: Tensor, heard: Tensor | None) -> Tensor:
        """The last hidden layer, which critics may read too."""
        if heard is not None:
            features = torch.cat([features, heard.to(features.dtype)], -1)
        latent: Tensor = self.body(features)
        return latent

    def forward(self, batch: Batch) -> Tensor:
        """The last hidden layer for every step of a batch."""
        features, _ = self.encode(batch)
        return self.think(features, self.talk.recall(features, batch) if self.talk else None)

    def policy(self, latent: Tensor, masks: Tensor) -> Choices | Gaussian:
        """What the last hidden layer says about actions."""
        if self.log_std is None:
            return self.choices(latent, masks)
        mean = self.head(latent).float()
        return Gaussian(mean.tanh() if self.bounded else mean, self.log_std)

    def choices(self, latent: Tensor, masks: Tensor) -> Choices:
        """`policy`, where actions are discrete."""
        return Choices(self.head(latent).float(), masks, self.sizes.actions)
