"""The seats of the racetrack's two ids. Bots are a scripted team in both."""

from mate_like.core.errors import ConfigError
from mate_like.options import AgentLike
from mate_like.stack.layer import Env
from mate_like.wrappers.seats import SingleTeamMultiAgent, SingleTeamSingleAgent


class _OneRacer(SingleTeamSingleAgent):
    """To one racer, the opponents are the other racers."""

    def set_opponent(self, agent: AgentLike) -> None:
        self.set_teammate(agent)


def one_racer(
    env: Env, opponent: AgentLike | None = None, teammate: AgentLike | None = None
) -> Env:
    """The user drives the last racer, and `opponent` the others."""
    if opponent is not None and teammate is not None:
        raise ConfigError("Give the other racers as opponent= alone.")
    others = teammate if opponent is None else opponent
    if others is not None and env.get_wrapper_attr("num_racers") == 1:
        raise ConfigError(
            "opponent= plays the other racers, and there are none. Give num_racers=2 or more; to "
            "choose who drives the bots, use Racetrack-MultiRacer-v0."
        )
    return _OneRacer(env, "racer", others)


def all_racers(
    env: Env, opponent: AgentLike | None = None, teammate: AgentLike | None = None
) -> Env:
    """The user drives all racers, and `opponent` the bots."""
    if teammate is not None:
        raise ConfigError(
            "You drive all racers here, so teammate= has nobody to play. To drive one among "
            "scripted racers, use Racetrack-v0 with num_racers= and opponent=."
        )
    if opponent is not None and env.get_wrapper_attr("num_bots") == 0:
        raise ConfigError(
            "opponent= plays the bots here, and there are none. Give num_bots=, or use "
            "Racetrack-v0 to race against scripted racers."
        )
    return SingleTeamMultiAgent(env, "racer", opponent)
