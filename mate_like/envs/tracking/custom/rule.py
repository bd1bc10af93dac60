"""The base of rules."""

import difflib
import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.core.spec import Parameter, Summary
from mate_like.envs.tracking.custom.world import World

if TYPE_CHECKING:  # Pillow is loaded only when something is drawn
    from mate_like.envs.canvas import Canvas


class Rule:
    """Changes the tracking game, in any number of worlds at once. Every hook is optional.

    A step calls `before_move`, moves, calls `after_move`, looks, calls `after_look`, pays, calls
    `after_step`, and writes the observations for `observe`. A reset calls `reset`, `after_look`
    and `observe`. One object serves all worlds, so what lasts belongs in `memory`. The `args`
    and `kwargs` of its constructor are recorded, so that a server can make it again.

    Attributes:
        memory: Starting values by kind and name. The kinds are `"camera"`, `"target"` and
            `"obstacle"`, with a value for each entity, and `"world"`. They are part of `state()`.
        parameters: Numbers that `randomize` can set for each episode, by name.
        actions: For a team, the limits of numbers that are added to each agent's action. With
            `{"camera": (5, 5)}` there are two more, each from -5 to 5.
        summaries: For a metric, `"sum"` or `"last"` in place of its mean over an episode.
    """

    memory: Mapping[str, Mapping[str, Any]] = {}
    parameters: Mapping[str, Parameter] = {}
    actions: Mapping[str, tuple[float, ...]] = {}
    summaries: Mapping[str, Summary] = {}
    given: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})  # to its constructor

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        hooks = [name for name in vars(Rule) if name.startswith(("before_", "after_"))]
        for name in vars(cls).keys() - hooks:
            if meant := difflib.get_close_matches(name, hooks, n=1, cutoff=0.85):
                raise ConfigError(f"{cls.__name__}.{name} is no hook. Did you mean '{meant[0]}'?")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        rule = super().__new__(cls)
        object.__setattr__(rule, "given", (args, kwargs))
        return rule

    def __init__(self) -> None:
        pass  # so that a rule without arguments refuses any

    def arguments(self) -> dict[str, Any]:
        """What its constructor was given, by name."""
        signature = inspect.signature(type(self).__init__)
        bound = signature.bind(self, *self.given[0], **self.given[1]).arguments
        arguments: dict[str, Any] = {}
        for name, value in list(bound.items())[1:]:
            is_many = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            arguments |= value if is_many else {name: value}
        return arguments

    def changed_attributes(self) -> list[str]:
        """The names of its numbers and texts that a rule made from `arguments` would not have."""
        first = vars(type(self)(*self.given[0], **self.given[1]))
        plain = {k: v for k, v in vars(self).items() if isinstance(v, int | float | str | None)}
        return [name for name, value in plain.items() if first.get(name, ...) != value]

    def reset(self, world: World) -> None:
        """An episode begins: everything is placed, and the memory is refilled."""

    def restore(self, world: World) -> None:
        """An episode begins from a `state()`, in place of `reset`. The memory is the state's."""

    def before_move(self, world: World) -> None:
        """The actions are known. Change them, or move things yourself."""

    def after_move(self, world: World) -> None:
        """Cameras have turned and targets have moved, and nobody has looked yet."""

    def after_look(self, world: World) -> None:
        """Change the `sees_*` masks. A hidden target is neither observed, tracked nor fined."""

    def after_step(self, world: World) -> None:
        """Change a team's `reward`, set `world.terminated`, or add to `world.metrics`."""

    def observe(self, world: World) -> Mapping[str, Array] | None:
        """Return `(worlds, agents, width)` numbers by team, to append to its observations.

        It may also change a team's `observation`, but nothing else: it is called again whenever
        a world is shown.
        """

    def draw(self, world: World, canvas: "Canvas") -> None:
        """Draw on the picture of one world, in the game's coordinates."""
