"""Unity builds behind the `Simulator` contract: one world for each."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from mate_like.core.arrays import Array, Tree, map_tree
from mate_like.core.checks import one_of, whole_number
from mate_like.core.errors import MateError, SimulatorError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.build import Build
from mate_like.unity.roster import Roster

_MAX_EMPTY_REQUESTS = 10_000


class UnitySimulator(Simulator):
    """It resets the builds once to learn their behaviors, so they must be greeted already."""

    can_pause = True

    def __init__(
        self, builds: list[Build], max_agents: int | Mapping[str, int] | None, warm_up_steps: int
    ) -> None:
        self.builds = builds
        counts: dict[str, int] = {}
        for build in builds:
            with Talk(self.builds, build):
                for name, count in _census(build, warm_up_steps).items():
                    counts[name] = max(count, counts.get(name, 0))
        self.behaviors = _team_names(sorted(counts))  # by team
        with Talk(self.builds, builds[0]):
            behaviors = {name: each for build in builds for name, each in build.behaviors.items()}
            sizes = _sizes(counts, max_agents, self.behaviors)
            teams = tuple(
                behaviors[name].team(team, sizes[name]) for team, name in self.behaviors.items()
            )
        for build in builds:
            build.behaviors = behaviors
            build.rosters = {
                self.behaviors[t.name]: Roster(behaviors[self.behaviors[t.name]], t) for t in teams
            }
        self.paused = np.zeros(len(builds), bool)
        self.untouched = [warm_up_steps == 0] * len(builds)  # still at that first reset
        super().__init__(GameSpec("unity", teams, endless=True), len(builds))

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        parts = []
        for world in episodes.worlds.tolist():
            build = self.builds[world]
            with Talk(self.builds, build):
                if not self.untouched[world] or build.outgoing or build.old_samplers:
                    _reset(build)
                self.untouched[world] = False
                for roster in build.rosters.values():
                    roster.clear()
                # What ends here belongs to the episodes that the reset has cut short.
                build.unshown = {
                    n: [r for r in each if not r.done] for n, each in build.unshown.items()
                }
                parts.append(build.next_frame())
                build.carried = [
                    (part.reward.copy(), part.info["group_reward"].copy()) for part in parts[-1]
                ]
                for part in parts[-1]:
                    part.reward[:] = part.info["group_reward"][:] = 0
        return _joined(parts)

    def pause(self, worlds: Array) -> None:
        self.paused = worlds

    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        by_behavior, parts = dict(zip(self.behaviors.values(), actions, strict=True)), []
        paused, self.paused = self.paused, np.zeros(self.num_worlds, bool)
        waiting = [not (b.unshown or rests) for b, rests in zip(self.builds, paused, strict=True)]
        for world, build in enumerate(self.builds):  # all are at work before any is waited for
            if waiting[world]:
                with Talk(self.builds, build):
                    build.answer(pb.STEP, by_behavior, world)
        for world, build in enumerate(self.builds):
            if paused[world]:
                parts.append([roster.again() for roster in build.rosters.values()])
                continue
            with Talk(self.builds, build):
                if waiting[world]:
                    build.listen()
                parts.append(build.next_frame())
            for part, (reward, group_reward) in zip(parts[-1], build.carried, strict=False):
                part.reward += reward
                part.info["group_reward"] += group_reward
            build.carried = []
        return _joined(parts)

    def close(self) -> None:
        close_all(self.builds)


def close_all(builds: Sequence[Build]) -> None:
    for build in builds:
        build.connection.exchange.close()
    for build in builds:
        build.connection.close()


class Talk(contextlib.AbstractContextManager[None]):
    """After any failure, an answer may be missing or under way, so all builds are closed."""

    def __init__(self, builds: Sequence[Build], build: Build) -> None:
        self.builds, self.build = builds, build

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if error is not None:
            theirs = isinstance(error, ValueError | DecodeError) and not isinstance(
                error, MateError
            )
            failure = self.build.connection.failure(str(error)) if theirs else None
            close_all(self.builds)
            if failure is not None:
                raise failure from None


def _reset(build: Build) -> None:
    """Reset, and go on to the first request in which somebody decides."""
    for attempt in range(_MAX_EMPTY_REQUESTS):
        build.answer(pb.STEP if attempt else pb.RESET)
        build.listen()
        if any(not record.done for records in build.request.values() for record in records):
            return
    raise ValueError(
        f"no agent asked for a decision in {_MAX_EMPTY_REQUESTS:,} steps after a reset"
    )


def _census(build: Build, steps: int) -> dict[str, int]:
    """The most agents that each behavior has at once, from a reset through `steps` idle steps."""
    alive: dict[str, set[int]] = {}
    counts: dict[str, int] = {}
    _reset(build)
    for step in range(steps + 1):
        if step:
            build.answer(pb.STEP)
            build.listen()
        for name, records in build.request.items():
            alive[name] = alive.get(name, set()) - {r.id for r in records if r.done}
            alive[name] |= {r.id for r in records if not r.done}
            counts[name] = max(counts.get(name, 1), len(alive[name]))
    return counts


def _team_names(behaviors: list[str]) -> dict[str, str]:
    """`Striker?team=0` is the team `Striker` or, if two share that name, `Striker_team0`."""
    bare = [re.sub(r"\W", "_", name.partition("?")[0]) for name in behaviors]
    names = [
        short if bare.count(short) == 1 else re.sub(r"\W", "_", name.replace("=", ""))
        for short, name in zip(bare, behaviors, strict=True)
    ]
    if len({*names}) < len(names):
        raise SimulatorError(f"The behaviors {behaviors} differ only in punctuation.")
    return dict(zip(names, behaviors, strict=True))


def _sizes(
    counts: dict[str, int], max_agents: int | Mapping[str, int] | None, behaviors: Mapping[str, str]
) -> dict[str, int]:
    given = max_agents if isinstance(max_agents, Mapping) else dict.fromkeys(behaviors, max_agents)
    sizes = dict(counts)
    for team, size in given.items():
        name = team if team in counts else behaviors[one_of("team", team, behaviors)]
        if size is not None:
            sizes[name] = whole_number(f"max_agents of {team}", size, counts[name], 2**20)
    return sizes


def _joined(worlds: list[list[TeamFrame]]) -> Frame:
    teams = worlds[0]
    if len(worlds) > 1:
        teams = [
            TeamFrame(
                *(
                    map_tree(_concatenate, *(getattr(p, name) for p in parts))
                    for name in TeamFrame.__slots__
                )
            )
            for parts in zip(*worlds, strict=True)
        ]
    return Frame(teams, *np.zeros((2, len(worlds)), bool))


def _concatenate(*arrays: Array) -> Any:
    return np.concatenate(arrays)
