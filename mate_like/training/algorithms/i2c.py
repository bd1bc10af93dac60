"""I2C (Ding et al., 2020): MAPPO whose agents ask only the teammates that matter to them.

A teammate matters if knowing its action changes what a joint Q function advises an agent to do.
"""

import torch
from torch import Tensor, nn

from mate_like import ConfigError
from mate_like.training.algorithms.ippo import PPOSettings
from mate_like.training.algorithms.mappo import MAPPO
from mate_like.training.batch import Batch
from mate_like.training.distributions import Choices, Gaussian
from mate_like.training.learner import Losses
from mate_like.training.networks import Actor, Channel, Mail, Talk, mlp
from mate_like.training.settings import Positive, Share, Weight, Width

_MOST_CHOICES = 4096  # its table has their square
_RANK = 4  # of the table of values for a pair of agents' actions
_TABLE_ENTRIES = 2**17  # influence is worked out for as many steps of a batch as fit in this


class I2CSettings(PPOSettings):
    """What I2C adds."""

    message_size: Width = 32
    asked_share: Share = 0.5  # of all pairs and steps; those with the most influence matter
    caution: Positive = 1.2  # a request that is missed costs this many needless ones
    temperature: Positive = 0.1
    advice_weight: Weight = 0.01  # draws the policy to the softmax of the joint Q function


class Requests(Talk):
    """`prior` says whom to ask. They answer with their observation, encoded by `speaker`."""

    def __init__(self, features: int, agents: int, message_size: int) -> None:
        super().__init__()
        self.agents, self.heard_size = agents, message_size
        self.prior = mlp(features, 16, agents, last_gain=0.1)
        self.speaker = mlp(features, message_size)
        self.gate = mlp(features, message_size)

    def converse(self, features: Tensor, channel: Channel) -> Mail:
        requests = channel(self.prior(features) > 0, False)
        asked_by = requests.inbox.diagonal(dim1=-3, dim2=-1).mT > 0.5
        asked_by &= requests.arrived
        # An answer is a broadcast that names those whom it is for.
        content = self.speaker(features) * asked_by.any(-1, keepdim=True)
        answers = channel(torch.cat([content, asked_by], -1), True)
        inbox, addresses = torch.split(answers.inbox, [self.heard_size, self.agents], dim=-1)
        for_me = addresses.diagonal(dim1=-3, dim2=-1).mT > 0.5
        return Mail(inbox, answers.arrived & for_me, answers.ages)

    def listen(self, features: Tensor, inbox: Tensor, arrived: Tensor) -> Tensor:
        weights = arrived / (1 + arrived.sum(-1, keepdim=True))
        heard = (weights.to(inbox.dtype)[..., None] * inbox).sum(-2)
        return heard * torch.add(self.gate(features), 1)


class JointQ(nn.Module):
    """The team's advantage: a term for each agent's action, and a product for each pair's.

    In this form, all combinations of two agents' actions cost one small matrix product.
    """

    def __init__(self, latent_size: int, choices: int) -> None:
        super().__init__()
        self.terms = mlp(latent_size, choices * (1 + _RANK), last_gain=0.1)

    def forward(self, latent: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For `(rows, agents, ...)`: all choices' terms, those of the chosen, and the value."""
        terms = self.terms(latent).float().unflatten(-1, (-1, 1 + _RANK))
        chosen = terms.take_along_dim(actions[..., None], dim=-2).squeeze(-2)
        factors = chosen[..., 1:]
        pairs = (factors.sum(1).square() - factors.square().sum(1)).sum(-1) / 2
        return terms, chosen, chosen[..., 0].sum(1) + pairs


class I2C(MAPPO):
    """Requests and answers pass the real channel, in its two rounds."""

    SETTINGS, ACTIONS, TALKS = I2CSettings, "choice", True
    settings: I2CSettings

    def make_actor(self) -> Actor:
        sizes = self.sizes.agents, self.settings.message_size
        return Actor(self.sizes, self.settings, lambda features: Requests(features, *sizes))

    def build(self) -> None:
        if self.sizes.agents * self.sizes.choices > _MOST_CHOICES:
            raise ConfigError(f"I2C takes up to {_MOST_CHOICES:,} choices for all agents together.")
        super().build()
        self.joint_q = JointQ(self.actor.latent_size, self.sizes.choices)

    def losses(
        self, batch: Batch, latent: Tensor, policy: Choices | Gaussian, advantages: Tensor
    ) -> Losses:
        assert isinstance(policy, Choices)
        assert isinstance(self.actor.talk, Requests)
        losses = super().losses(batch, latent, policy, advantages)
        acting = batch.acting[:, :-1].flatten(0, 1)
        own, actions = (each[:, :-1].flatten(0, 1) for each in (latent.detach(), batch.actions))
        terms, chosen, q = self.joint_q(own, actions)
        q_loss = (q - (advantages.detach().flatten(0, 1) * acting).sum(1)).square().mean()

        count = max(1, _TABLE_ENTRIES // (self.sizes.agents * self.sizes.choices) ** 2)
        rows = torch.randint(len(own), (count,), generator=self.random)
        worlds, steps = rows // self.settings.rollout, rows % self.settings.rollout
        with torch.no_grad():
            influence, advice = self.influence(terms[rows], chosen[rows], actions[rows])
        others = ~torch.eye(self.sizes.agents, dtype=torch.bool, device=latent.device)
        influence = influence[:, others]
        # The prior reads what the actor has made of the observation, without changing that.
        features, _ = self.actor.encode(batch[worlds])
        asks = self.actor.talk.prior(features.detach()[torch.arange(count), steps]).float()
        least = influence.quantile(1 - self.settings.asked_share, interpolation="lower")
        matters = (influence > least).float()
        prior_loss = nn.functional.binary_cross_entropy_with_logits(
            asks[:, others], matters, pos_weight=asks.new_tensor(self.settings.caution)
        )

        scores = policy.scores[worlds, steps, :, 0]
        advice = advice.masked_fill(scores < -1e7, -1e8).softmax(-1)
        advice_loss = -(advice * scores.log_softmax(-1)).sum(-1).mul(acting[rows]).mean()
        losses["loss"] = losses["loss"] + q_loss + prior_loss
        losses["loss"] = losses["loss"] + self.settings.advice_weight * advice_loss
        heard = batch.arrived[..., others].float().mean()
        return {**losses, "q_loss": q_loss, "prior_loss": prior_loss, "answers_heard": heard}

    def influence(self, terms: Tensor, chosen: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Each teammate j's influence on each agent i, and i's logits given all other actions.

        Influence is the KL divergence between i's softmax given j's action, and with it summed out.
        """
        own, factors, taken = terms[..., 0], terms[..., 1:], chosen[..., 1:]
        rest = taken.sum(1)[:, None, None] - taken[:, :, None] - taken[:, None, :]  # (row, i, j)
        alone = own[:, :, None] + (factors[:, :, None] * rest[..., None, :]).sum(-1)
        together = (factors[:, :, None, :, None] * factors[:, None, :, None]).sum(-1)
        table = alone[..., None] + alone.transpose(1, 2)[..., None, :] + together
        table = table / self.settings.temperature  # (row, i, j, i's action, j's action)
        given = table.take_along_dim(actions[:, None, :, None], dim=-1)[..., 0].log_softmax(-1)
        summed_out = table.logsumexp(-1).log_softmax(-1)
        teammates = taken.sum(1, keepdim=True) - taken
        advice = (own + (factors * teammates[:, :, None]).sum(-1)) / self.settings.temperature
        return (given.exp() * (given - summed_out)).sum(-1), advice
