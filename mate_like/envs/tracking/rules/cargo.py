"""Cargo, bounties and rewards."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking.records import NOWHERE, NUM_WAREHOUSES, TERRAIN_SIZE, WAREHOUSE_RADIUS
from mate_like.envs.tracking.rules.binomial import binomial
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import below

_DOOR = TERRAIN_SIZE - 2 * WAREHOUSE_RADIUS  # the warehouses fill the corners beyond this
_MOST_DEALT_SINGLY = 2**14
_ROUTES = NUM_WAREHOUSES * (NUM_WAREHOUSES - 1)


@inline
def deal(world: Record, units: int) -> None:
    """Give each unit a source and another destination, until every warehouse is a source."""
    sources = 0
    while sources < NUM_WAREHOUSES:
        world.remaining[:] = 0
        if units <= _MOST_DEALT_SINGLY:
            for _ in range(units):
                source = below(world, NUM_WAREHOUSES)
                _stock(world, source, below(world, NUM_WAREHOUSES - 1), 1)
        else:
            _deal_in_bulk(world, units)
        sources = count_sources(world)


@inline
def _deal_in_bulk(world: Record, units: int) -> None:
    """The same odds as unit by unit: each route takes its random share of what is left."""
    for route in range(_ROUTES):
        share = binomial(world, units, 1 / (_ROUTES - route))
        _stock(world, route // (NUM_WAREHOUSES - 1), route % (NUM_WAREHOUSES - 1), share)
        units -= share


@inline
def _stock(world: Record, source: int, skipped: int, units: int) -> None:
    """The destination is the next warehouse after `source` and `skipped` others."""
    world.remaining[source, (source + 1 + skipped) % NUM_WAREHOUSES] += units


@inline
def has_cargo(world: Record, warehouse: int) -> bool:
    stock = world.remaining[warehouse]
    return bool(stock[0] + stock[1] + stock[2] + stock[3] > 0)


@inline
def count_sources(world: Record) -> int:
    sources = 0
    for warehouse in range(NUM_WAREHOUSES):
        sources += has_cargo(world, warehouse)
    return sources


@inline
def warehouse_of(target: Record) -> int:
    if min(abs(target.x), abs(target.y)) < _DOOR:
        return NOWHERE
    if target.y > 0:
        return 0 if target.x > 0 else 1
    return 3 if target.x > 0 else 2


@inline
def load(world: Record, target: Record, warehouse: int) -> None:
    """Take cargo for a random one of the destinations that this warehouse has any for."""
    stock = world.remaining[warehouse]
    goal = below(world, NUM_WAREHOUSES)
    while stock[goal] == 0:
        goal = below(world, NUM_WAREHOUSES)
    target.goal = goal
    target.weight = min(target.capacity, stock[goal])
    target.freight = target.weight * world.unit_freight
    target.bounty = target.weight * world.unit_bounty
    stock[goal] -= target.weight


@inline
def unload(target: Record) -> None:
    target.goal = NOWHERE
    target.weight = 0
    target.freight = target.bounty = 0.0


@inline
def visit(world: Record, target: Record, warehouse: int) -> None:
    if target.weight == 0 and has_cargo(world, warehouse):
        load(world, target, warehouse)
    target.empty_bits[warehouse] = not has_cargo(world, warehouse)


@inline
def settle(world: Record, targets: Array) -> float:
    """Take bounties, deliver and load. Returns the target team's reward."""
    dense = sparse = 0.0
    for index in range(len(targets)):
        target = targets[index]
        fine = min(target.bounty, 1.0) * target.is_tracked
        target.bounty -= fine
        target.lost_bounty = fine > 0
        dense -= fine
        target.individual_done = False
        warehouse = warehouse_of(target)
        if warehouse != NOWHERE:
            if warehouse == target.goal:
                payment = target.freight + target.bounty
                dense += payment
                sparse += payment - (target.weight * world.unit_bounty - target.bounty)
                world.delivered += target.weight
                world.undelivered -= target.weight
                target.individual_done = True
                unload(target)
            visit(world, target, warehouse)
    world.sparse_return += sparse
    reward = sparse if world.sparse else dense
    world.episode_return += reward
    return reward


@inline
def report(world: Record, targets: Array, reward: float, outcome: Record) -> None:
    tracked = wanted = wanted_and_tracked = 0
    for index in range(len(targets)):
        target = targets[index]
        tracked += target.is_tracked
        wanted += target.bounty > 0
        wanted_and_tracked += (target.bounty > 0) & target.is_tracked
    full_payment = (world.unit_freight + world.unit_bounty) * max(world.delivered, 1)
    outcome.target_reward = reward
    outcome.camera_reward = 0.0 - reward  # not -reward, which would print as -0.0
    outcome.target_normalized = reward / world.best_return
    outcome.camera_normalized = 0.0 - outcome.target_normalized
    outcome.coverage_rate = tracked / len(targets)
    outcome.real_coverage_rate = wanted_and_tracked / max(wanted, 1)
    outcome.mean_transport_rate = world.sparse_return / full_payment
    outcome.num_delivered_cargoes = world.delivered
    outcome.terminated = world.terminated
    outcome.truncated = world.truncated
