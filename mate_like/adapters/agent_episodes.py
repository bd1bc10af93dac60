"""Evaluates a game that never ends, by the episodes of its agents."""

from collections import Counter
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mate_like.adapters.evaluation import Evaluation
from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.spec import TeamSpec
from mate_like.wrappers.seats import Spectator

LONGEST = 100_000  # decisions in an episode, unless the user says otherwise
_PATIENCE = 100  # steps, at least, for which a slot's next episode is awaited
_SILENCE = 20_000  # steps without a decision, after which a team is given up

Slot: TypeAlias = tuple[int, int]  # a world, and a place in its team


class _Tally:
    """One team's episodes. Each is chosen when it begins, so its own length has no say.

    The slots get equal shares, so that an agent with short episodes does not crowd out the others.
    An episode that ends before its first decision says nothing of the policy, and is left out.
    """

    def __init__(
        self, team: TeamSpec, index: int, worlds: int, count: int, longest: int, seed: int
    ) -> None:
        self.team, self.index, self.longest = team, index, longest
        self.returns, self.lengths = np.zeros(count), np.zeros(count, np.int64)
        self.playing = np.full((worlds, team.size), -1)  # each slot's episode, if that counts
        self.taken: Counter[Slot] = Counter()
        self.sharing: dict[Slot, int] = {}  # the slots that have a share, with their last starts
        self.priority = np.random.default_rng(seed).random(self.playing.shape)  # for a remainder
        self.finished = self.step = self.last_heard = 0

    def add(self, frame: Frame) -> None:
        part, self.step = frame.teams[self.index], self.step + 1
        deciding = np.logical_and(np.asarray(part.starting), np.asarray(part.acting))
        starting = [(world, place) for world, place in np.argwhere(deciding).tolist()]
        self.sharing |= dict.fromkeys(starting, self.step)
        for slot in starting:
            if self.taken.total() < len(self.returns) and self.taken[slot] < self._share(slot):
                self.playing[slot] = self.taken.total()
                self.taken[slot] += 1
        counts = self.playing >= 0
        self.returns[self.playing[counts]] += part.reward[counts]
        acting = counts & np.asarray(part.acting)
        is_cut = acting & (self.lengths[self.playing] == self.longest)
        self.lengths[self.playing[acting & ~is_cut]] += 1
        ending = counts & np.logical_or(*frame.ends(self.index, self.team.size)) | is_cut
        self.playing[ending] = -1
        self.finished += int(ending.sum())
        if (acting | ending).any():
            self.last_heard = self.step
        elif not counts.any() and self.step > self.last_heard + self.patience:
            present = part.info["present"]
            self.sharing = {
                s: at for s, at in self.sharing.items() if present[s] or at > self.last_heard
            }

    @property
    def patience(self) -> int:
        return max(_PATIENCE, int(self.lengths.max()))

    def _share(self, slot: Slot) -> int:
        gone = sum(count for each, count in self.taken.items() if each not in self.sharing)
        share, rest = divmod(len(self.returns) - gone, len(self.sharing))
        before = sum(self.priority[other] < self.priority[slot] for other in self.sharing)
        return share + (before < rest)


def _is_stuck(tallies: list[_Tally], restarted: int) -> bool:
    """Whether only a reset can bring more episodes: the agents are gone, or play on after a cut."""
    step, heard = tallies[0].step, max(tally.last_heard for tally in tallies)
    if step > heard + _SILENCE:
        behind = min(tallies, key=lambda tally: tally.finished)
        raise ConfigError(
            f"The {behind.team.name} team has played {behind.finished:,} episodes, and no other "
            f"in {_SILENCE:,} steps. Ask for fewer."
        )
    if any((tally.playing >= 0).any() for tally in tallies):
        return False
    # After a reset that has brought nothing, it waits longer: some agents appear late.
    wait = 2 * max(restarted - heard, *(tally.patience for tally in tallies))
    return step > max(heard, restarted) + wait


def count_episodes(
    env: Spectator, count: int, seed: int, longest: int, watch: Callable[[int], None] | None
) -> Evaluation:
    """`count` episodes of each team. One of `longest` decisions counts as ended."""
    teams, worlds = env.view.game.teams, env.core.num_worlds
    tallies = [_Tally(team, at, worlds, count, longest, seed) for at, team in enumerate(teams)]
    frame = env.begin_episodes(env.core.request(seed, None))
    for team in env.candidates:
        raise ConfigError(
            f"Here a mixture would draw one {team} agent for all episodes. Evaluate each by itself."
        )
    restarted = 0
    while True:
        for tally in tallies:
            tally.add(frame)
        finished = min(tally.finished for tally in tallies)
        if watch is not None:
            watch(finished)
        if finished == count:
            break
        if _is_stuck(tallies, restarted):
            frame, restarted = env.begin_episodes(env.core.request(None, None)), tallies[0].step
        else:
            frame = env.play([None] * len(teams))
    results: dict[str, Array] = {"length": tallies[0].lengths} if len(teams) == 1 else {}
    for tally in tallies:
        results[f"{tally.team.name}_return"] = tally.returns
        if len(teams) > 1:
            results[f"{tally.team.name}_length"] = tally.lengths
    return Evaluation(results)
