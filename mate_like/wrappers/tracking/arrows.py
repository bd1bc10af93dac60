"""Messages in pictures."""

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.checks import whole_number
from mate_like.core.frame import Frame
from mate_like.stack.layer import Env, Restart
from mate_like.stack.mail import Mail
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper


class RenderCommunication(Wrapper):
    """Draws every message that arrived lately as a fading arrow.

    Args:
        duration: For how many steps an arrow shows.
    """

    GAME = "tracking"

    def __init__(self, env: Env, duration: int = 20) -> None:
        self.duration = whole_number("duration", duration, 1)
        super().__init__(env)

    def build(self, view: View) -> View:
        self.recent: list[list[Mail]] = [[]]  # by step, the newest last
        listeners = self.core.mailbox.listeners
        if self.core.render_mode is not None and self.overhear not in listeners:
            listeners.append(self.overhear)
        return view

    def overhear(self, mail: Mail) -> None:
        self.recent[-1].append(mail.select(mail.kept))

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        self.recent = [[mail.without(request.worlds) for mail in step] for step in self.recent]
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        frame = self.inner.advance(actions)
        paused = self.core.activity.paused
        if paused is None or not paused.all():
            self.recent = [*self.recent[-self.duration :], []]
        return frame

    def picture(self, world: int) -> Array:
        from mate_like.envs.tracking.drawing import draw_messages

        strengths = {}
        for step, mails in enumerate(self.recent):
            age = max(0, len(self.recent) - 2 - step)
            for mail in mails:
                for row in np.flatnonzero(mail.worlds == world):
                    link = mail.team, mail.senders[row], mail.recipients[row]
                    strengths[link] = 1 - age / self.duration
        picture = self.inner.picture(world)
        if not strengths:
            return picture
        names = "camera.location", "target.location"
        fields = self.core.simulator.read(frozenset(names))
        places = [fields[name][world] for name in names]
        return draw_messages(
            picture,
            [
                (t, places[t][a], places[t][b], strength)
                for (t, a, b), strength in strengths.items()
            ],
        )
