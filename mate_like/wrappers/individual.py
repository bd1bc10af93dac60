"""One reward and one pair of flags for each agent."""

from dataclasses import replace

from mate_like.core.arrays import Tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.stack.layer import Env, Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper


class RepeatedRewardIndividualDone(Wrapper):
    """Rewards and flags become arrays with an entry for each agent.

    Args:
        target_done_at_destination: An agent is also `terminated` on each step that its game marks
            as `individual_done` (a target's delivery), and plays on.
    """

    def __init__(self, env: Env, target_done_at_destination: bool = False) -> None:
        self.target_done_at_destination = target_done_at_destination
        super().__init__(env)

    def build(self, view: View) -> View:
        names = {f"{team.name}.individual_done": team for team in view.game.teams}
        self.marks = [
            (view.game.team_index(team.name), team.size, name)
            for name, team in names.items()
            if self.target_done_at_destination and name in view.game.fields
        ]
        return replace(view, individual=view.seat != "agent")

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted | {name for _, _, name in self.marks})

    def restart(self, request: Restart) -> Frame:
        return self._mark(self.inner.restart(request))

    def advance(self, actions: list[Tree]) -> Frame:
        return self._mark(self.inner.advance(actions))

    def _mark(self, frame: Frame) -> Frame:
        for index, size, name in self.marks:
            part = frame.teams[index]
            terminated, part.truncated = frame.ends(index, size)
            part.info["individual_done"] = frame.fields[name]
            part.terminated = terminated | frame.fields[name]
        return frame
