"""QMIX (Rashid et al., 2018): Q-learning on a monotonic mix of the agents' values."""

from torch import Tensor, nn

from mate_like.training.algorithms.iql import IQL, Duelling, QSettings
from mate_like.training.batch import Batch
from mate_like.training.networks import Sizes, mlp
from mate_like.training.settings import Width


class QMIXSettings(QSettings):
    """What QMIX adds."""

    recurrent: bool = True
    mixer_size: Width = 32


class Mixed(Duelling):
    """The team's value. The state makes the mixer's weights, and none of them is negative."""

    def __init__(self, sizes: Sizes, settings: QMIXSettings) -> None:
        super().__init__(sizes, settings)
        self.units = settings.mixer_size
        outputs = (sizes.agents + 2) * self.units + 1
        self.hypernetwork = mlp(sizes.state, 64, outputs, last_gain=0.1)

    def forward(self, batch: Batch, actions: Tensor) -> tuple[Tensor, Tensor]:
        values, best = super().forward(batch, actions)
        values = values * ~batch.terminated
        agents, units = self.actor.sizes.agents, self.units
        made = self.hypernetwork(batch.states).float()
        first, bias, second, base = made.split([agents * units, units, units, 1], dim=-1)
        # With the offsets, the mixer starts near the agents' mean.
        first = (first.unflatten(-1, (agents, units)) + 1).abs()
        hidden = nn.functional.elu((values[..., None] * first).mean(-2) + bias)
        return (hidden * (second + 1).abs()).mean(-1, keepdim=True) + base, best


class QMIX(IQL):
    """The team learns from the mean of its agents' rewards. Each plays by its own values."""

    SETTINGS, CENTRAL = QMIXSettings, True
    settings: QMIXSettings

    def make_q(self) -> Duelling:
        return Mixed(self.sizes, self.settings)

    def errors(self, batch: Batch, values: Tensor, next_values: Tensor) -> Tensor:
        return super().errors(batch.as_team(), values, next_values)
