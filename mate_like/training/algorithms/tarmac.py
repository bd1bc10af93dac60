"""TarMAC (Das et al., 2019): MAPPO whose agents broadcast messages, and attend to some."""

import torch
from torch import Tensor, nn

from mate_like.training.algorithms.ippo import PPOSettings
from mate_like.training.algorithms.mappo import MAPPO
from mate_like.training.networks import Actor, Talk, mlp
from mate_like.training.settings import Width


class TarMACSettings(PPOSettings):
    """The two parts of a message."""

    key_size: Width = 8
    message_size: Width = 32


class Attention(Talk):
    """A message is a key and a value. A receiver weighs the values by its query of the keys."""

    def __init__(self, features: int, key_size: int, message_size: int) -> None:
        super().__init__()
        self.key_size, self.heard_size = key_size, message_size
        self.speaker = mlp(features, key_size + message_size)
        self.query = mlp(features, key_size, last_gain=0.1)
        self.gate = mlp(features, message_size)

    def listen(self, features: Tensor, inbox: Tensor, arrived: Tensor) -> Tensor:
        keys, values = torch.split(inbox, [self.key_size, self.heard_size], dim=-1)
        scores = (keys * self.query(features)[..., None, :]).sum(-1).float() / self.key_size**0.5
        # A softmax with one more entry, of score 0, which takes the weight if nothing arrives.
        weights = scores.clamp(max=30).exp() * arrived
        weights = weights / (1 + weights.sum(-1, keepdim=True))
        heard: Tensor = (weights.to(values.dtype)[..., None] * values).sum(-2)
        # What a message means depends on where its receiver stands, which a product learns fast.
        return heard * torch.add(self.gate(features), 1)


class TarMAC(MAPPO):
    """Messages pass the real channel, and the policy's gradient flows back to their senders."""

    SETTINGS, TALKS = TarMACSettings, True
    settings: TarMACSettings

    def make_actor(self) -> Actor:
        sizes = self.settings.key_size, self.settings.message_size
        actor = Actor(self.sizes, self.settings, lambda features: Attention(features, *sizes))
        # Messages mean nothing at first, so the policy starts deaf to them.
        nn.init.zeros_(actor.body.get_parameter("0.weight")[:, actor.feature_size :])
        return actor
