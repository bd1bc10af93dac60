"""What sightings tell of a target: its place, velocity, speed and goal."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking.agents.expert.notes import (
    GOAL_X,
    GOAL_Y,
    GOALS,
    PACKS,
    ROAMING,
    WEIGHT,
    X,
    Y,
)
from mate_like.envs.tracking.records import NOWHERE, NUM_WAREHOUSES, TERRAIN_SIZE, WAREHOUSES
from mate_like.envs.tracking.rules.cargo import warehouse_of
from mate_like.kernels.geometry import length, overlaps
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.vectors import WIDTH

_LONGEST_GAP = 4  # steps between two sightings that still give a velocity
_NOISY = 6.0  # the jitter at which a sighting and the track count the same
_LEAST_TRUST = 0.4  # in a sighting, however noisy
_ROAMING_FIT = 0.8  # how well roaming explains any step, where a step straight to a goal gets 1
_CHANGE_OF_MIND = 0.002  # added to each goal's chance on each step
_NEAR = 150.0  # a particle this far from a sighting counts a quarter
_UNFORESEEN = 0.005  # added to each goal's chance, in case no particle came near


@inline
def report(target: Record, step: int, x: float, y: float) -> None:
    """Keep the newest sighting. Of two that disagree, the one nearer to the track is likelier."""
    if not overlaps(x, y, 2 * TERRAIN_SIZE) or step < target.reported:
        return
    x_before, y_before = target.x + target.velocity_x, target.y + target.velocity_y
    rival = length(target.reported_x - x_before, target.reported_y - y_before)
    if step > target.reported or overlaps(x - x_before, y - y_before, rival):
        target.reported, target.reported_x, target.reported_y = step, x, y


@inline
def follow(me: Record, target: Record, discs: Array) -> None:
    """Bring the track up to the newest report."""
    gap = target.reported - target.seen
    jump = length(target.reported_x - target.x, target.reported_y - target.y)
    if gap > _LONGEST_GAP:
        _find_again(target)
    elif target.streak and jump > 3 * (gap * me.top_speed + me.jitter):
        return  # a false sighting; if more follow, the gap grows until one is believed
    else:
        _measure_velocity(me, target, gap)
        target.is_sliding = _touches(target, discs)
        if not target.is_sliding:  # along a disc, its heading says little of its goal
            _weigh_goals(target)
    target.seen = target.reported
    _leave_warehouse(target)


@inline
def _measure_velocity(me: Record, target: Record, gap: int) -> None:
    """An alpha-beta filter that takes sightings as they are, unless they have proved noisy."""
    miss_x = target.reported_x - target.x - gap * target.velocity_x
    miss_y = target.reported_y - target.y - gap * target.velocity_y
    if target.streak:  # equal steps up and down settle at the median
        me.jitter = max(me.jitter * (1.05 if length(miss_x, miss_y) > me.jitter else 0.95), 0.1)
    trust = max(1 / (1 + (me.jitter / _NOISY) ** 2), _LEAST_TRUST, 2 / (target.streak + 2))
    target.x = target.reported_x - (1 - trust) * miss_x
    target.y = target.reported_y - (1 - trust) * miss_y
    target.velocity_x += trust**2 / (2 - trust) * miss_x / gap
    target.velocity_y += trust**2 / (2 - trust) * miss_y / gap
    target.streak += 1
    # The fastest step so far, which fades sooner if noise may have lengthened it.
    pace, fading = length(target.velocity_x, target.velocity_y), 0.001 + 0.1 * (1 - trust)
    target.speed = max(pace, target.speed * (1 - fading), 1e-3)
    me.top_speed = max(0.999 * me.top_speed, target.speed)


@inline
def _touches(target: Record, discs: Array) -> bool:
    found = False
    for index in range(len(discs)):
        x, y = target.x - discs[index, 0], target.y - discs[index, 1]
        found |= overlaps(x, y, discs[index, 2] + 0.25 * target.speed)
    return found


@inline
def _weigh_goals(target: Record) -> None:
    """A goal is likely if little drift explains the velocity. Drifts last, so steps count less."""
    for warehouse in range(NUM_WAREHOUSES):
        x, y = WAREHOUSES[warehouse, 0] - target.x, WAREHOUSES[warehouse, 1] - target.y
        distance = max(length(x, y), 1e-6)
        drift_x = target.velocity_x / target.speed - x / distance
        drift_y = target.velocity_y / target.speed - y / distance
        squared = drift_x**2 + drift_y**2
        target.chances[warehouse] /= 1 + 0.2 * squared + squared**2
    target.chances[ROAMING] *= _ROAMING_FIT
    _normalise(target.chances, _CHANGE_OF_MIND)


@inline
def _normalise(chances: Array, floor: float) -> None:
    total = 0.0
    for goal in range(GOALS):
        chances[goal] += floor
        total += chances[goal]
    for goal in range(GOALS):
        chances[goal] /= total


@inline
def _leave_warehouse(target: Record) -> None:
    warehouse = warehouse_of(target)
    if warehouse != NOWHERE:
        for other in range(NUM_WAREHOUSES):
            target.chances[other] = (other != warehouse) * (1 - target.chances[ROAMING]) / 3


@inline
def _find_again(target: Record) -> None:
    """The particles that came near the sighting tell where the target is going."""
    target.x, target.y = target.reported_x, target.reported_y
    target.velocity_x = target.velocity_y = 0.0
    target.streak = 0
    target.chances[:] = 0
    for index in range(PACKS):
        pack = target.packs[index]
        for lane in range(WIDTH):
            squared = (pack[X + lane] - target.x) ** 2 + (pack[Y + lane] - target.y) ** 2
            goal = _goal_at(pack[GOAL_X + lane], pack[GOAL_Y + lane])
            target.chances[goal] += pack[WEIGHT + lane] / (1 + squared / _NEAR**2) ** 2
    _normalise(target.chances, _UNFORESEEN)


@inline
def _goal_at(x: float, y: float) -> int:
    for warehouse in range(NUM_WAREHOUSES):
        if x == WAREHOUSES[warehouse, 0] and y == WAREHOUSES[warehouse, 1]:
            return warehouse
    return ROAMING
