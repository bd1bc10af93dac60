"""When the episode of a world ends, if its agents can finish before it does."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.frame import Frame
from mate_like.core.spec import GameSpec
from mate_like.kernels.jit import kernel


@kernel
def _latch(
    terminated: Array, truncated: Array, rewards: Array, ended: Array, counts: Array
) -> None:
    """`ended` keeps how each agent finished: 1 terminated, 2 truncated."""
    for world in range(len(ended)):
        for agent in range(ended.shape[1]):
            if ended[world, agent]:
                rewards[world, agent] = 0
            else:
                ended[world, agent] = 1 if terminated[world, agent] else 2 * truncated[world, agent]
            counts[world, 0] += ended[world, agent] != 0
            counts[world, 1] += ended[world, agent] == 1


@kernel
def _conclude(counts: Array, needed: int, terminated: Array, truncated: Array, over: Array) -> int:
    """Returns how many worlds have ended although their simulator would go on."""
    early = 0
    for world in range(len(counts)):
        if counts[world, 0] >= needed and not (terminated[world] or truncated[world]):
            terminated[world], truncated[world] = counts[world, 1] > 0, counts[world, 1] == 0
            early += 1
        over[world] = terminated[world] or truncated[world]
    return early


@kernel
def _end_with_world(
    ended: Array, over: Array, by_rules: Array, terminated: Array, truncated: Array
) -> None:
    for world in range(len(ended)):
        for agent in range(ended.shape[1]):
            if over[world] and not ended[world, agent]:
                ended[world, agent] = 1 if by_rules[world] else 2
            terminated[world, agent] = ended[world, agent] == 1
            truncated[world, agent] = ended[world, agent] == 2


class Endings:
    """A finished agent stays finished and earns nothing. `any` or `all` of them end a world."""

    def __init__(self, game: GameSpec, num_worlds: int, condition: str) -> None:
        self.game = game
        teams = enumerate(() if game.endless else game.teams)
        self.ended = {
            i: np.zeros((num_worlds, t.size), np.uint8)
            for i, t in teams
            if t.individual_ends and t.size
        }
        self.needed = (
            1 if condition == "any" else sum(each.shape[1] for each in self.ended.values())
        )
        self.over = np.zeros(num_worlds, bool)
        self.held: list[tuple[Array, Frame]] = []  # ended worlds that the simulator plays on
        # In a single seat, the team and each world's agent whose end is also the world's.
        self.decisive: tuple[int, Array] | None = None

    def begin(self, worlds: Array) -> None:
        self.decisive = None  # a seat says so again after each restart
        self.over = self.over.copy()
        self.over[worlds] = False
        for ended in self.ended.values():
            ended[worlds] = 0
        still = ((self.over[held].nonzero()[0], held, last) for held, last in self.held)
        self.held = [(held[rows], last.take(rows)) for rows, held, last in still if len(rows)]

    def apply(self, frame: Frame) -> None:
        counts = np.zeros((len(self.over), 2), np.int64)
        for index, ended in self.ended.items():
            part = frame.teams[index]
            rewards = part.reward if part.reward.ndim == 2 else np.empty(ended.shape)
            _latch(part.terminated, part.truncated, rewards, ended, counts)  # type: ignore[arg-type]
        if self.decisive is not None:
            team, agents = self.decisive
            finished = self.ended[team][np.arange(len(agents)), agents] != 0
            counts[finished, 0] = self.needed
        for worlds, last in self.held:
            frame.overwrite(worlds, last)
            frame.terminated[worlds], frame.truncated[worlds] = last.terminated, last.truncated
        frame.over = np.empty_like(self.over)
        early = _conclude(counts, self.needed, frame.terminated, frame.truncated, frame.over)
        for index, ended in self.ended.items():
            part = frame.teams[index]
            _end_with_world(ended, frame.over, frame.terminated, part.terminated, part.truncated)  # type: ignore[arg-type]
        if early:
            worlds = (frame.over & ~self.over).nonzero()[0]
            self.held.append((worlds, last := frame.take(worlds)))
            self._earn_nothing(last)
        self.over = frame.over

    def _earn_nothing(self, frame: Frame) -> None:
        declared = [self.game.info, *(team.info for team in self.game.teams)]
        infos = [frame.info, *(part.info for part in frame.teams)]
        for fields, info in zip(declared, infos, strict=True):
            for name, field in fields.items():
                if field.summary == "sum":
                    info[name][:] = 0
        for part in frame.teams:
            part.reward[:] = 0
