"""Lets the like networks of a mixture play in one pass, behind one set of wrappers."""

from collections.abc import Callable, Sequence
from typing import Self, cast

import numpy as np

from mate_like.agents.behind import Behind
from mate_like.agents.hooks import Lineup, Place, PolicyHooks
from mate_like.agents.network_policy import NetworkPolicy
from mate_like.agents.networks.mlp import Mlp
from mate_like.agents.split import Split
from mate_like.core.arrays import Array
from mate_like.stack.turn import Turn

Choose = Callable[[Array], Array]  # from episodes' keys to places in a list
_MOST_MEMBERS = 256


class _Through:
    """A mixture's draw, passed through a table."""

    def __init__(self, choose: Choose, table: Array) -> None:
        self.choose, self.table = choose, table

    def __call__(self, keys: Array) -> Array:
        return self.table.take(self.choose(keys))


class _PoolPolicy(NetworkPolicy):
    choose: Choose
    members: Array  # by world

    def seated(self, place: Place) -> Self:
        twin = super().seated(place)
        twin.members = np.zeros(place.num_worlds, np.uint8)
        return twin

    def line_up(self, lineup: Lineup) -> None:
        super().line_up(lineup)
        self.members[lineup.worlds] = self.choose(lineup.keys)

    def begin(self, turn: Turn) -> None:
        turn.memory["member"] = self.members[turn.worlds, None]


def _kind(policy: PolicyHooks) -> object:
    """What policies must have in common to be pooled; None if this one cannot be."""
    if not (isinstance(policy, Behind) and type(inner := policy.policy) is NetworkPolicy):
        return None
    if not isinstance(inner.network, Mlp) or inner.joint or (kind := inner.network.kind()) is None:
        return None
    if any(":" in name for name, *_ in policy.recipe):  # a user's wrapper may hold anything
        return None
    recipe = repr([each[:2] for each in policy.recipe])
    place = policy.game_name, policy.knows_rules, policy.given_seed
    return kind, inner.deterministic, recipe, place


def _pool(alike: Sequence[Behind], choose: Choose) -> Behind:
    first, inner = alike[0], [cast(NetworkPolicy, each.policy) for each in alike]
    network = Mlp.pooled([cast(Mlp, each.network) for each in inner])
    policy = _PoolPolicy(network, False, inner[0].deterministic)
    policy.choose = choose
    pool = Behind(policy, first.recipe, first.game_name, first.given_seed)
    pool.knows_rules = first.knows_rules
    return pool


def mixed(policies: Sequence[PolicyHooks], choose: Choose, seed: int | None) -> Split:
    """It plays exactly as `Split(policies, choose, seed)` would."""
    kinds = list(map(_kind, policies))
    groups: list[list[int]] = []
    for place, kind in enumerate(kinds):
        open_ones = (g for g in groups if kinds[g[0]] == kind and len(g) < _MOST_MEMBERS)
        if kind is not None and (group := next(open_ones, None)):
            group.append(place)
        else:
            groups.append([place])
    in_group, as_member = np.zeros((2, len(policies)), np.intp)
    players = []
    for number, group in enumerate(groups):
        in_group[group], as_member[group] = number, range(len(group))
        alike = [cast(Behind, policies[place]) for place in group]
        players.append(alike[0] if len(alike) == 1 else _pool(alike, _Through(choose, as_member)))
    return Split(players, _Through(choose, in_group), seed)
