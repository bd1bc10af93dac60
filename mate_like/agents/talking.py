"""A network with learned messages as a policy."""

from typing import Self

import numpy as np

from mate_like.agents.hooks import Place
from mate_like.agents.network_policy import NetworkPolicy
from mate_like.agents.networks.team import TeamNetwork
from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.stack.turn import Turn


class Broadcasting(NetworkPolicy):
    """Each agent sends one message to all, and acts on its features and on what it hears."""

    network: TeamNetwork

    def seated(self, place: Place) -> Self:
        twin = super().seated(place)
        twin.memory = {**twin.memory, "features": np.zeros(self.network.feature_size, np.float32)}
        return twin

    def look(self, turn: Turn) -> Array:
        turn.memory["features"] = self.network.encode(turn.observations, turn.memory, self.threads)
        return turn.memory["features"]

    def speak(self, turn: Turn) -> Array:
        return self.network.run("speaker", self.look(turn), self.threads)

    def inputs(self, turn: Turn) -> Array:
        return self.network.listen(turn.memory["features"], turn.inbox, turn.arrived, self.threads)


class Asking(Broadcasting):
    """A request has a flag for each teammate. An answer ends with flags for whom it is for."""

    def seated(self, place: Place) -> Self:
        size = self.network.stages["prior"].outputs
        if place.team.size != size:
            raise ConfigError(
                f"This policy asks among {size} teammates, but here there are {place.team.size}."
            )
        return super().seated(place)

    def speak(self, turn: Turn) -> Array:
        return (self.network.run("prior", self.look(turn), self.threads) > 0).astype(np.float32)

    def reply(self, turn: Turn) -> Array:
        asked_by = _is_addressed(turn.inbox) & turn.arrived
        content = self.network.run("speaker", turn.memory["features"], self.threads)
        return np.concatenate([content * asked_by.any(-1, keepdims=True), asked_by], axis=-1)

    def inputs(self, turn: Turn) -> Array:
        contents, flags = np.split(turn.inbox, [-turn.team.size], axis=-1)
        arrived = _is_addressed(flags) & turn.arrived
        return self.network.listen(turn.memory["features"], contents, arrived, self.threads)


def _is_addressed(flags: Array) -> Array:
    """From `(worlds, recipient, sender, flag)`, each recipient's own flag."""
    own: Array = np.einsum("wrsr->wrs", flags)
    return own > 0.5
