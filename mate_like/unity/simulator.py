"""Unity builds behind the `Simulator` contract: one world for each."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mate_like.core.arrays import Array, Tree, map_tree
from mate_like.core.checks import one_of, whole_number
from mate_like.core.errors import SimulatorError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.build import Build, Talk, close_all
from mate_like.unity.census import Census, take_census
from mate_like.unity.roster import Roster

_SPARE_SLOTS, _SPARE_BYTES = 32, 4 * 2**20


class UnitySimulator(Simulator):
    """It plays the builds for a moment to learn their behaviors, so they must be greeted already.

    Args:
        builds: One for each world.
        max_agents, warm_up_steps: As for `UnityEnv`.
        with_spare_slots: For a user to whom an empty slot does no harm.

    Attributes:
        behaviors: Unity's names, by team.
        usual_sizes: By team, its slots without the spare ones.
    """

    can_pause = True

    def __init__(
        self,
        builds: list[Build],
        max_agents: int | Mapping[str, int] | None,
        warm_up_steps: int | None,
        with_spare_slots: bool,
    ) -> None:
        self.builds = builds
        steps = 0 if warm_up_steps is None and max_agents is not None else warm_up_steps
        census = take_census(builds, steps)
        self.behaviors = _team_names(sorted(census))
        self.usual_sizes: dict[str, int] = {}
        behaviors = {name: each for build in builds for name, each in build.behaviors.items()}
        given, teams = _given_sizes(census, max_agents, self.behaviors), {}
        with Talk(builds, builds[0]):
            for team, name in self.behaviors.items():
                size = self.usual_sizes[team] = given.get(name, census[name].slots)
                if with_spare_slots and name not in given:
                    size += min(_SPARE_SLOTS, _SPARE_BYTES // behaviors[name].observation_bytes)
                teams[name] = behaviors[name].team(team, size)
        for build in builds:
            build.behaviors, build.may_ignore = dict(behaviors), steps is None
            build.rosters = {n: Roster(behaviors[n], teams[n], n in given) for n in teams}
        self.paused = np.zeros(len(builds), bool)
        self.untouched = [steps == 0] * len(builds)  # still at the first reset
        super().__init__(GameSpec("unity", tuple(teams.values()), endless=True), len(builds))

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        parts = []
        for world in episodes.worlds.tolist():
            build = self.builds[world]
            with Talk(self.builds, build):
                if not self.untouched[world] or build.needs_reset:
                    build.reset()
                self.untouched[world] = False
                for name, roster in build.rosters.items():
                    roster.clear()
                    # What ends here belongs to the episodes that the reset has cut short.
                    roster.receive([r for r in build.request.get(name, ()) if not r.done])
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
        waiting = [b.is_shown and not rests for b, rests in zip(self.builds, paused, strict=True)]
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
                    build.hand_out()
                parts.append(build.next_frame())
            for part, (reward, group_reward) in zip(parts[-1], build.carried, strict=False):
                part.reward += reward
                part.info["group_reward"] += group_reward
            build.carried = []
        return _joined(parts)

    def close(self) -> None:
        close_all(self.builds)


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


def _given_sizes(
    census: Census, max_agents: int | Mapping[str, int] | None, behaviors: Mapping[str, str]
) -> dict[str, int]:
    """By behavior, as far as the user has said."""
    given = max_agents if isinstance(max_agents, Mapping) else dict.fromkeys(behaviors, max_agents)
    sizes = {}
    for team, size in given.items():
        name = team if team in census else behaviors[one_of("team", team, behaviors)]
        if size is not None:
            sizes[name] = whole_number(f"max_agents of {team}", size, census[name].peak, 2**20)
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
