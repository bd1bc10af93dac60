"""Where the targets will be, and how much of that the teammates' plans leave uncovered."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.expert.notes import HORIZON, PACKS, WEIGHT, X, Y
from mate_like.envs.tracking.agents.expert.particles import scatter
from mate_like.envs.tracking.agents.expert.views import in_view, planned_sector
from mate_like.envs.tracking.observations.reading import offset
from mate_like.kernels.geometry import overlaps
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.vectors import WIDTH, copy, load, store, where

_FINDING = 1.5  # an unseen target counts more: to find it also tells the team where it is going
_FAR = 4.0  # how steeply worth falls with distance, if the whole team is silent
_DOUBT, _DOUBT_PER_STEP = 0.02, 0.003  # the chance that a teammate will not keep to its plan


@inline
def gather(me: Record, notes: Array, packs: Array) -> int:
    """Fill `packs` with the particles that may come within range. Returns how many it filled."""
    count, own = 0, notes[me.index].state
    reach = own[at.MAX_SIGHT_RANGE] + me.top_speed * HORIZON / 2
    for index in range(me.num_targets):
        target = notes[index]
        is_seen = target.seen == me.step
        for number in range(1 if is_seen else PACKS):
            pack = packs[count]
            if is_seen:
                scatter(me, target, pack)
                store(pack, WEIGHT, 1 / WIDTH)
            else:
                copy(target.packs[number], pack)
                store(pack, WEIGHT, load(pack, WEIGHT) * _FINDING)
            count += overlaps(load(pack, X) - own[at.X], load(pack, Y) - own[at.Y], reach) != 0
    return count


@inline
def _is_silent(me: Record, teammate: Record) -> bool:
    return bool(me.step - teammate.planned > HORIZON)


@inline
def _silent_share(me: Record, notes: Array) -> float:
    silent = 0
    for other in range(me.num_cameras):
        silent += other != me.index and _is_silent(me, notes[other])
    return float(silent / me.num_cameras)


@inline
def leave_to_teammates(me: Record, notes: Array, packs: Array, ahead: int, worths: Array) -> None:
    """Write what it is worth to cover each particle, `ahead` steps from now."""
    own = notes[me.index].state
    # With no word from a teammate, the best guess is that it covers what is far from here.
    falloff = _FAR * _silent_share(me, notes) / own[at.MAX_SIGHT_RANGE] ** 2
    for index in range(len(packs)):
        across, along = load(packs[index], X) - own[at.X], load(packs[index], Y) - own[at.Y]
        far = falloff * (across * across + along * along)
        store(worths, index * WIDTH, load(packs[index], WEIGHT) / (1.0 + far * far))
    for other in range(me.num_cameras):
        teammate = notes[other]
        x, y = offset(teammate.state, own)
        is_near = overlaps(x, y, own[at.MAX_SIGHT_RANGE] + teammate.state[at.MAX_SIGHT_RANGE])
        if other == me.index or _is_silent(me, teammate) or not is_near:
            continue
        sector = planned_sector(teammate, me.step + ahead)
        doubt = _DOUBT + _DOUBT_PER_STEP * (me.step + ahead - teammate.planned)
        for index in range(len(packs)):
            seen = in_view(teammate, sector, load(packs[index], X), load(packs[index], Y))
            store(worths, index * WIDTH, load(worths, index * WIDTH) * where(seen, doubt, 1.0))
