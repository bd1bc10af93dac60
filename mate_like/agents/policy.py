"""The base of everything that plays a team."""

from mate_like.agents.hooks import PolicyHooks
from mate_like.agents.member import Member, PolicyMember
from mate_like.core.checks import whole_number


class Policy(PolicyHooks):
    """Plays a whole team in any number of worlds at once. Only `act` must be written.

    On each step a seat calls `speak`, `reply` and `act`, each with a `Turn`. The object is shared
    by all worlds, so whatever must last through an episode belongs in `memory`.

    Args:
        seed: Combined with each episode's own seed. A subclass need not call this constructor.

    Attributes:
        TEAM: The name of the team that it plays for; None if any will do.
        memory: One agent's starting values, by name.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.given_seed = None if seed is None else whole_number("seed", seed, 0)

    def spawn(self, num_agents: int) -> list[Member]:
        """An object for each agent of a team, for `group_reset` and `group_step`."""
        return list(PolicyMember(self).spawn(num_agents))
