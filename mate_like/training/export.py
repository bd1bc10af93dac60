"""An actor as an agent that runs without torch."""

from typing import Any

from torch import nn

import mate_like as mate
from mate_like import ConfigError
from mate_like.training.networks import Actor
from mate_like.training.worlds import Worlds


def as_agent(actor: Actor, worlds: Worlds) -> mate.PolicyAgent:
    """A copy of its weights, with the wrappers that it is trained behind."""
    stages: dict[str, Any] = {"encoder": actor.encoder, "head": [*actor.body, *actor.head]}
    if actor.memory is not None:
        stages["memory"] = actor.memory
    if actor.talk is not None:
        stages |= dict(actor.talk.named_children())
    noise = None if actor.log_std is None or actor.bounded else _array(actor.log_std)
    try:
        network = mate.TeamNetwork(
            {name: _layers(stage) for name, stage in stages.items()},
            _array(worlds.scales["observations"].rows),
            noise,
            actor.bounded,
            worlds.team.masked and bool(actor.sizes.choices),
        )
    except ValueError as error:
        raise ConfigError(f"This actor is no TeamNetwork, and cannot be saved: {error}.") from None
    return mate.PolicyAgent(network.frozen(), worlds.env)


def _layers(stage: Any) -> list[Any]:
    if others := [each for each in stage if type(each) not in (nn.Linear, nn.ReLU)]:
        raise ValueError(f"it has a {type(others[0]).__name__}")
    linear = [each for each in stage if isinstance(each, nn.Linear)]
    return [(_array(each.weight).T, _array(each.bias)) for each in linear]


def _array(tensor: Any) -> Any:
    return tensor.detach().cpu().numpy().copy()
