"""The seats of the racetrack's two ids. Bots are a scripted team in both."""

from typing import Any

from mate_like.core.errors import ConfigError
from mate_like.wrappers.base import Env
from mate_like.wrappers.seats import SingleTeamMultiAgent, SingleTeamSingleAgent


def one_racer(env: Env, opponent: Any = None, teammate: Any = None) -> Env:
    """The user drives the last racer, and `opponent` the others."""
    if opponent is not None and teammate is not None:
        raise ConfigError("Give the other racers as opponent= alone.")
    return SingleTeamSingleAgent(env, "racer", teammate if opponent is None else opponent)


def all_racers(env: Env, opponent: Any = None, teammate: Any = None) -> Env:
    """The user drives all racers, and `opponent` the bots."""
    return SingleTeamMultiAgent(env, "racer", opponent)
