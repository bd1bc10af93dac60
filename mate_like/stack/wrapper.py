"""The base of all wrappers."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import RecordConstructorArgs

from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError, OrderError, ReadOnlyError, ScriptedTeamError
from mate_like.stack.bridge import as_layer
from mate_like.stack.layer import Env
from mate_like.stack.relay import Relay
from mate_like.stack.view import TeamView, View


def _recording(construct: Callable[..., None]) -> Callable[..., None]:
    """The outermost constructor notes its arguments, and builds a wrapper that waited for it."""
    signature = inspect.signature(construct)

    @functools.wraps(construct)
    def __init__(self: "Wrapper", *args: Any, **kwargs: Any) -> None:
        if "_saved_kwargs" in vars(self):
            construct(self, *args, **kwargs)
            return
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        arguments: dict[str, Any] = {}
        for name, value in list(bound.arguments.items())[2:]:  # after `self` and the environment
            kind = signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_KEYWORD:
                arguments |= value
            elif kind is not inspect.Parameter.VAR_POSITIONAL or value:
                arguments[name] = value
        vars(self)["_saved_kwargs"] = arguments
        construct(self, *args, **kwargs)
        self.first_values = {name: vars(self)[name] for name in arguments if name in vars(self)}
        if self.builds_last:
            self.rebuild()

    return __init__


class Wrapper(Relay, RecordConstructorArgs):
    """A layer that passes everything through, attributes included.

    Most wrappers derive from `ObservationWrapper`, `ActionWrapper` or `RewardWrapper` instead.
    Its constructor's arguments are recorded for `spec`.

    Args:
        env: An environment of this library, or any Gymnasium wrapper around one.

    Attributes:
        GAME: The name of the game that it is for, if only one.
        ADJUSTABLE: Arguments that can be assigned later, each with a function that checks it.

    Raises:
        ConfigError: It cannot work on `env`.
    """

    GAME: ClassVar[str | None] = None
    ADJUSTABLE: ClassVar[Mapping[str, Callable[[Any], Any]]] = {}
    is_base = True
    builds_last = False  # only after the constructor of its subclass
    part_of_id = False  # made by the id's entry point, which would make it again
    is_carried = False  # by a policy that was trained behind it
    sinks = False  # a factory may move it down its stack, to where it works
    _saved_kwargs: dict[str, Any]
    first_values: dict[str, Any]  # of the attributes that are named like its arguments

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            cls.__init__ = _recording(cls.__init__)  # type: ignore[method-assign]

    @_recording
    def __init__(self, env: Env) -> None:
        self.connect(env, as_layer(env))
        if not self.builds_last:
            self.rebuild()

    def rebuild(self) -> None:
        game = self.inner.view.game.name
        if self.GAME not in (None, game):
            raise ConfigError(f"{self.class_name()} is for the {self.GAME} game, not {game}.")
        self.settings = None
        super().rebuild()
        self.protect(self._saved_kwargs)

    def insert_below(self, wrap: Callable[[Env], Env]) -> None:
        """Put a wrapper under this one. This one and those above it must be rebuilt."""
        self.env = wrap(self.env)
        self.inner = as_layer(self.env)

    def change_setting(self, name: str, value: Any) -> None:
        if name not in self.ADJUSTABLE:
            raise ReadOnlyError(
                f"Assigning {name} would not change {self.class_name()}. Give it as an argument."
            )
        vars(self)[name] = self.ADJUSTABLE[name](value)

    def present_arguments(self) -> dict[str, Any]:
        """The arguments that would make it again, with what has been assigned to them since."""
        now = {name: vars(self).get(name, first) for name, first in self.first_values.items()}
        changed = {name: now[name] for name in now if now[name] is not self.first_values[name]}
        return self._saved_kwargs | changed

    def copy_onto(self, env: Env | None) -> Self:
        """A wrapper with the same attributes on another environment, or on none for keeping."""
        twin = object.__new__(type(self))
        own = vars(self).keys() - {"env", "inner", "core", "view", "presenter", "stations"}
        vars(twin).update({name: vars(self)[name] for name in own}, settings=None, passage=None)
        if env is not None:
            twin.connect(env, as_layer(env))
            twin.rebuild()
        return twin

    def chosen_teams(self, view: View, choice: str, reaches_scripted: bool) -> list[TeamView]:
        """The played teams that `choice` stands for. One that it names must be played."""
        names = [str(team.name) for team in view.game.teams]
        choice = one_of("team", choice, [*names, "both", "none"])
        chosen = [team for team in view.teams if choice in (team.name, "both")]
        if choice in names and not chosen:
            name = self.class_name()
            if not reaches_scripted:
                raise ConfigError(f"{name} is for the {choice} team, which is scripted here.")
            refusal = self.refuse_order(name, "the seat", f"the {choice} team is scripted below it")
            raise ScriptedTeamError(*refusal.args)
        return chosen

    def played(self, view: View, name: str) -> TeamView:
        """The team of this name, which the user must be playing."""
        view.game.team_index(name)
        return self.chosen_teams(view, name, reaches_scripted=False)[0]

    def refuse_order(self, first: str, second: str, why: str) -> OrderError:
        error = OrderError(f"Wrong order of wrappers: {why}. Apply {first} first, then {second}.")
        error.wrapper = type(self)
        return error

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        return self.env.spec if self.part_of_id else super().spec


class WrapperSpec:
    """A wrapper with its arguments, for `wrappers=[...]`.

    Args:
        wrapper: A wrapper's class, or a function whose first argument is the environment.
        args: Its further arguments.
        kwargs: Its keyword arguments.

    Raises:
        ConfigError: `wrapper` cannot be called.
    """

    def __init__(self, wrapper: Callable[..., Env], *args: Any, **kwargs: Any) -> None:
        if not callable(wrapper):
            raise ConfigError(f"WrapperSpec needs a wrapper class, not {wrapper!r}.")
        self.wrapper, self.args, self.kwargs = wrapper, args, kwargs

    def __call__(self, env: Env) -> Env:
        return self.wrapper(env, *self.args, **self.kwargs)

    def __repr__(self) -> str:
        arguments = [*map(repr, self.args), *(f"{k}={v!r}" for k, v in self.kwargs.items())]
        return f"WrapperSpec({', '.join([getattr(self.wrapper, '__name__', '?'), *arguments])})"
