"""A layer on top of another, which passes on all that it does not change."""

from collections.abc import Iterator
from typing import Any

import gymnasium

from mate_like.core.arrays import Array, Tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.stack.env import MultiTeamEnv
from mate_like.stack.layer import Env, Layer, Restart
from mate_like.stack.mail import Mail
from mate_like.stack.view import View


class Relay(Layer, gymnasium.Wrapper[Any, Any, Any, Any]):
    """`env` is what it wraps, and `inner` the layer that it gets frames from."""

    is_base = True
    core: MultiTeamEnv

    def connect(self, env: Env, inner: Layer) -> None:
        """Sit on `env`. A `rebuild` must follow."""
        gymnasium.Wrapper.__init__(self, env)
        self.inner, self.core = inner, inner.core

    def rebuild(self) -> None:
        """Prepare for the layers below as they are now."""
        self.show_as(self.build(self.inner.view))

    def change_setting(self, name: str, value: Any) -> None:
        self.inner.change_setting(name, value)

    @property
    def can_pause(self) -> bool:
        return self.inner.can_pause

    def build(self, view: View) -> View:
        """Check that this wrapper can sit on `view`, and say how the game looks through it."""
        return view

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted)

    def restart(self, request: Restart) -> Frame:
        return self.inner.restart(request)

    def advance(self, actions: list[Tree]) -> Frame:
        return self.inner.advance(actions)

    def post(self, mail: Mail) -> None:
        self.inner.post(mail)

    def picture(self, world: int) -> Array:
        return self.inner.picture(world)

    def seated(self, world: int) -> int:
        return self.inner.seated(world)

    def layers(self) -> Iterator[Layer]:
        yield self
        yield from self.inner.layers()

    def refresh(self) -> None:
        if self.view.game is not self.core.game:
            self.inner.refresh()
            self.rebuild()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "env" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if isinstance(self.env, Layer):
            return getattr(self.env, name)
        return self.env.get_wrapper_attr(name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        # Gymnasium asks `hasattr`, which our forwarding would answer for the layers below.
        owned = self.is_setting(name) or name in vars(self) or hasattr(type(self), name)
        if not owned and self.env.set_wrapper_attr(name, value, force=False):
            return True
        if owned or force:
            setattr(self, name, value)
        return owned or force
