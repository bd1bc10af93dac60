"""The base of our wrappers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import RecordConstructorArgs
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from mate_like.core.arrays import Array, Tree
from mate_like.core.errors import ConfigError, ReadOnlyError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.stack.layer import Layer, Restart
from mate_like.stack.mail import Mail
from mate_like.stack.transforms import Setting
from mate_like.stack.view import TeamView, View

Env = gymnasium.Env[Any, Any]


class Wrapper(Layer, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A layer that by default passes everything through, attributes included.

    A subclass sets its own attributes, then calls this constructor with the arguments that would
    make it again. `build` prepares all that depends on the layers below.
    """

    part_of_id = False  # made by the id's entry point, which would make it again
    # The arguments that can be assigned later, each with a function that checks a new value.
    ADJUSTABLE: ClassVar[Mapping[str, Callable[[Any], Any]]] = {}
    argument_names: frozenset[str] = frozenset()

    def __init__(self, env: Env, **arguments: Any) -> None:
        self.record(**arguments)
        gymnasium.Wrapper.__init__(self, env)
        self.inner = self.link(env)
        self.core = self.inner.core
        self.rebuild()

    def rebuild(self) -> None:
        """Prepare for the layers below as they are now."""
        self.settings = None
        self.show_as(self.build(self.inner.view))
        self.protect(self.argument_names)

    def change_setting(self, name: str, value: Any) -> None:
        if name not in self.ADJUSTABLE:
            raise ReadOnlyError(
                f"Assigning {name} would not change {self.class_name()}. Give it as an argument."
            )
        vars(self)[name] = self.ADJUSTABLE[name](value)

    @property
    def can_pause(self) -> bool:
        return self.inner.can_pause

    def record(self, **arguments: Any) -> None:
        """Keep the constructor's arguments for `spec`. The first call wins."""
        self.argument_names = self.argument_names.union(arguments)
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)

    def link(self, env: Env) -> Layer:
        return as_layer(env)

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

    def played(self, view: View, name: str) -> TeamView:
        """The team that this wrapper is for, which the user must be playing."""
        view.game.team_index(name)
        for team in view.teams:
            if team.name == name:
                return team
        raise ConfigError(f"{self.class_name()} is for the {name} team, which is scripted here.")

    def setting(self, view: View, team: TeamView, rows: int) -> Setting:
        return Setting(view.game, team, self.core.num_worlds, rows, self.core.simulator.threads)

    def refuse_order(self, first: str, second: str, why: str) -> ConfigError:
        return ConfigError(f"Wrong order of wrappers: {why}. Apply {first} first, then {second}.")

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        return self.env.spec if self.part_of_id else super().spec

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


class WrapperSpec:
    """A wrapper with its arguments, for `wrappers=[...]`."""

    def __init__(self, wrapper: Callable[..., Env], *args: Any, **kwargs: Any) -> None:
        if not callable(wrapper):
            raise ConfigError(f"WrapperSpec needs a wrapper class, not {wrapper!r}.")
        self.wrapper, self.args, self.kwargs = wrapper, args, kwargs

    def __call__(self, env: Env) -> Env:
        return self.wrapper(env, *self.args, **self.kwargs)

    def __repr__(self) -> str:
        arguments = [*map(repr, self.args), *(f"{k}={v!r}" for k, v in self.kwargs.items())]
        return f"WrapperSpec({', '.join([getattr(self.wrapper, '__name__', '?'), *arguments])})"


def as_layer(env: Env) -> Layer:
    """`env` itself if it is one of ours; otherwise a layer that calls its `reset` and `step`."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):  # we make their checks ourselves
        env = env.env  # type: ignore[attr-defined]
    if not isinstance(getattr(env, "unwrapped", None), Layer):
        raise ConfigError(f"Expected an environment of mate_like, got {env!r}.")
    if isinstance(env, Layer) and (type(env).step, type(env).reset) == (Layer.step, Layer.reset):
        return env
    from mate_like.stack.bridge import Bridge

    return Bridge(env)
