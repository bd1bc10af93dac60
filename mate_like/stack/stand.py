"""A base without a game, on which wrappers can be built and then run by hand."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mate_like.core.arrays import Tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.stack.env import MultiTeamEnv
from mate_like.stack.mail import Mail, Mailbox


class _NoGame(Simulator):
    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        raise NotImplementedError("Nothing plays on a stand.")

    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        raise NotImplementedError("Nothing plays on a stand.")


class Stand(MultiTeamEnv):
    """Shows one team of a game in the game's own units, as a seat would."""

    def __init__(
        self,
        game: GameSpec,
        team: int,
        num_worlds: int,
        threads: int | None = 1,
        post: Callable[[Mail], None] | None = None,
        mailbox: Mailbox | None = None,
    ) -> None:
        super().__init__(_NoGame(game, num_worlds, threads), batched=True)
        self.settings, self.mailbox = None, mailbox or self.mailbox
        self.channel = post or self.mailbox.accept
        self.show_as(replace(self.view, teams=(self.view.teams[team],), seat="team"))

    def post(self, mail: Mail) -> None:
        self.channel(mail)
