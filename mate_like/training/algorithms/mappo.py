"""Multi-agent PPO: PPO whose critic also sees the state of the whole game."""

from torch import Tensor, nn

from mate_like.training.algorithms.ippo import IPPO
from mate_like.training.batch import Batch
from mate_like.training.networks import mlp

_WIDTH = 64


class CentralCritic(nn.Module):
    """Reads the state once for the team, and joins that with each agent's own hidden layer."""

    def __init__(self, state_size: int, own_size: int) -> None:
        super().__init__()
        self.of_state = mlp(state_size, _WIDTH, _WIDTH, last_gain=0.1)
        self.of_agent = mlp(own_size, _WIDTH)
        self.head = mlp(_WIDTH, 1)

    def forward(self, states: Tensor, own: Tensor) -> Tensor:
        """A value for each agent."""
        joined = self.of_agent(own) + self.of_state(states)[:, :, None]
        values: Tensor = self.head(joined.relu())
        return values.squeeze(-1).float()


class MAPPO(IPPO):
    """The state is for training only. In play, each agent acts on its own observation."""

    CENTRAL = True

    def make_critic(self, width: int) -> nn.Module:
        return CentralCritic(self.sizes.state, width)

    def values(self, batch: Batch, seen: Tensor) -> Tensor:
        values: Tensor = self.critic(batch.states, seen)
        return values
