"""Different agents in one team, each of which plays one member."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn

import numpy as np

from mate_like.agents.base import AgentBase
from mate_like.agents.crew import Crew
from mate_like.agents.hooks import Lineup
from mate_like.agents.lifted import policy_of
from mate_like.agents.split import Split
from mate_like.core.arrays import Array, Tree, idle_action, put, take
from mate_like.core.errors import ConfigError
from mate_like.stack.turn import Turn


class Abreast(AgentBase):
    """What a list of agents stands for in a seat."""

    def __init__(self, members: Sequence[AgentBase]) -> None:
        if not members:
            raise ConfigError("A list of agents needs one for each scripted member of its team.")
        super().__init__()
        self.members = members

    def team_policy(self) -> "_EachItsOwn":
        return _EachItsOwn([policy_of(each) for each in self.members])

    def act(self, *_: object, **__: object) -> NoReturn:
        raise ConfigError("A list of agents can only play in a seat.")

    def shared_parts(self) -> Iterable[object]:
        return [part for member in self.members for part in member.shared_parts()]

    def spawn(self, num_agents: int) -> list[AgentBase]:  # type: ignore[override]
        return [each.spawn(num_agents)[place] for place, each in enumerate(self.members)]


class _EachItsOwn(Split):
    """`members` says which crew plays each agent. They go to the scripted agents in order."""

    def _take_on(self, crews: list[Crew], choices: Array) -> None:
        super()._take_on(crews, choices)
        self.members = np.full((len(choices), crews[0].team.size), -1)
        for crew in crews:
            if crew.talks:
                raise ConfigError(
                    f"{crew.name} sends messages, which agents of other kinds cannot read. Give "
                    f"one agent for the whole {crew.team.name} team."
                )

    def line_up(self, lineup: Lineup) -> None:
        if (scripted := lineup.present.sum(axis=1).max()) not in (0, len(self.crews)):
            raise ConfigError(
                f"The {self.crews[0].team.name} team has {scripted} scripted members, and the "
                f"list has {len(self.crews)} agents."
            )
        members = np.where(lineup.present, lineup.present.cumsum(axis=1) - 1, -1)
        self.members[lineup.worlds] = members
        for index, crew in enumerate(self.crews):
            crew.line_up(lineup.worlds, members == index, lineup.keys)

    def _turns(self, turn: Turn) -> Iterator[tuple[Crew, Turn, Array]]:
        for index, crew in enumerate(self.crews):
            part, own = turn.select(None), self.members[turn.worlds] == index
            part.idle = ~own if turn.idle is None else turn.idle | ~own
            yield crew, part, own

    def begin(self, turn: Turn) -> None:
        for crew, part, _ in self._turns(turn):
            crew.start(part)

    def act(self, turn: Turn) -> Tree:
        actions = idle_action(turn.team.action_space, len(turn.worlds), turn.team.size)
        for crew, part, own in self._turns(turn):
            put(actions, own, take(crew.step(part), own))
        return actions

    def finish(self, turn: Turn) -> None:
        for crew, part, _ in self._turns(turn):
            if crew.policy.finishes():
                crew.finish(part)
