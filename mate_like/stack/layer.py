"""What the base environment and every wrapper have in common.

Layers talk to each other in batches of frames (`restart`, `advance`, `post`). Only the layer
that the user calls translates to and from Gymnasium's values, once per step.
"""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import gymnasium
import numpy as np

from mate_like.core.arrays import Array, Space, Tree, as_array, joint_space
from mate_like.core.classes import is_ours
from mate_like.core.errors import ConfigError, MessageError, ResetNeededError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.simulator import Wanted
from mate_like.stack.infos import Info
from mate_like.stack.mail import Mail, address, check_index
from mate_like.stack.presenter import Presenter, Step
from mate_like.stack.view import TeamView, View

Env = gymnasium.Env[Any, Any]
GUARDED: set[str] = set()  # the settings of all layers, so that other assignments stay quick


@dataclass(frozen=True)
class Restart:
    """A request for new episodes in some worlds."""

    worlds: Array
    seeds: Sequence[int | None] | None = None  # one per world; without, its stream goes on
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_seeded(self) -> Array:
        if self.seeds is None:
            return np.zeros(len(self.worlds), bool)
        return np.array([seed is not None for seed in self.seeds])


class SeenThroughWrappers(ABCMeta):
    """As in MATE, a wrapped environment is an instance of each class in its stack.

    Classes that say `is_base = True` keep the usual meaning.
    """

    def __instancecheck__(cls, instance: object) -> bool:
        if type.__instancecheck__(cls, instance):
            return True
        if "is_base" in vars(cls) or not isinstance(instance, gymnasium.Wrapper):
            return False
        return isinstance(vars(instance).get("env"), cls)


class Layer(metaclass=SeenThroughWrappers):
    """One level of a stack: the base environment, or a wrapper."""

    is_base = True
    core: Any  # the `MultiTeamEnv` at the bottom, which is itself a layer
    view: View
    presenter: Presenter
    observation_space: Space
    action_space: Space
    passage: "Passage | None" = None
    started = False
    settings: frozenset[str] | None = None  # attributes that `change_setting` guards, once built
    PER_WORLD: ClassVar[frozenset[str]] = frozenset()  # attributes that have a row for each world

    def protect(self, names: Iterable[str]) -> None:
        """From now on, an assignment to a setting of this layer, or of one below, is checked."""
        if is_ours(type(self)):  # users' classes name theirs freely
            self.settings = frozenset(names)
            GUARDED.update(self.settings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        GUARDED.update(self.settings or ())

    def is_setting(self, name: str) -> bool:
        """Whether this layer, or one below it, guards assignments to `name`."""
        return name in GUARDED and any(name in (layer.settings or ()) for layer in self.layers())

    def __setattr__(self, name: str, value: Any) -> None:
        if name in GUARDED and self.settings is not None:
            for layer in self.layers():
                if name in (layer.settings or ()):
                    layer.change_setting(name, value)
                    return
                if layer is self and name in vars(self):
                    break
        object.__setattr__(self, name, value)

    @abstractmethod
    def change_setting(self, name: str, value: Any) -> None:
        """Make an assignment take effect, or raise `ReadOnlyError` with the way to do so."""

    # Between layers

    @property
    @abstractmethod
    def can_pause(self) -> bool:
        """Whether a step can leave chosen worlds as they are."""

    @abstractmethod
    def require(self, wanted: Wanted) -> Wanted:
        """What the simulator must provide, for frames at this layer to carry `wanted`."""

    @abstractmethod
    def restart(self, request: Restart) -> Frame:
        """Begin new episodes, and return the rows of those worlds alone."""

    @abstractmethod
    def advance(self, actions: list[Tree]) -> Frame:
        """Step with checked and decoded actions, one entry per team of the game."""

    @abstractmethod
    def post(self, mail: Mail) -> None:
        """Pass messages down towards the mailbox."""

    @abstractmethod
    def picture(self, world: int) -> Array:
        """Draw one world."""

    def refresh(self) -> None:
        """Catch up with a scenario that was loaded below."""

    def show_as(self, view: View) -> None:
        """Take on the spaces and attributes that follow from `view`."""
        self.view = view
        self.started = False
        self.presenter = Presenter(view, self.core.num_worlds, self.core.batched)
        self.observation_space = self.presenter.space("observation_space")
        self.action_space = self.presenter.space("action_space")
        for team in view.teams:
            self.name_spaces(team.name, team)
        if view.seat != "everyone" or hasattr(self, "team"):
            self.name_spaces("teammate", view.teams[0])

    def name_spaces(self, prefix: str, team: TeamView) -> None:
        for kind in ("observation_space", "action_space"):
            space = getattr(team, kind)
            setattr(self, f"{prefix}_{kind}", space)
            setattr(self, f"{prefix}_joint_{kind}", joint_space(space, team.size))

    def begin_episodes(self, request: Restart, wanted: Wanted = frozenset()) -> Frame:
        """Restart as the top of the stack, which decides what the simulator computes."""
        self.refresh()
        everywhere = len(request.worlds) == self.core.num_worlds
        if not everywhere:
            self.check_started()
        self.core.serve(self, wanted, only=everywhere and self.passage is None)
        try:
            frame = self.restart(request)
        except BaseException:
            self.core.served = []
            raise
        if everywhere:
            for layer in self.layers():
                if not layer.started:
                    layer.started = True
        if self.core.watched and self.passage is None:
            self.core.record(self, request.worlds, begun=True)
        return frame

    def play(self, actions: list[Tree]) -> Frame:
        """Advance as the top of the stack, and draw the worlds that move if that is asked for."""
        if not self.core.watched or self.passage is not None:
            return self.advance(actions)
        moving = np.flatnonzero(~self.core.activity.resting)
        frame = self.advance(actions)
        self.core.record(self, moving, begun=False)
        return frame

    @classmethod
    def has_own_step(cls) -> bool:
        """Whether a subclass has replaced `step` or `reset`, as a Gymnasium wrapper would."""
        return (cls.step, cls.reset) != (Layer.step, Layer.reset)

    def layers(self) -> "Iterator[Layer]":
        """This layer and those below it."""
        yield self

    def check_started(self) -> None:
        if not (self.started and self.core.started and self.view.game is self.core.game):
            raise ResetNeededError("The environment has no episode yet: call reset() first.")

    # For users

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Begin an episode.

        Args:
            seed: Decides the episode and those after it. World i of a batch gets `seed + i`.
            options: `"state"` to start from a `state()`, and `"parameters"` for this episode alone.

        Returns:
            The observation and the `info`.

        Raises:
            ConfigError: The seed or an option cannot be used.
        """
        if self.passage is None or self.passage.request is None:
            frame = self.begin_episodes(self.core.request(seed, options))
        else:
            frame = self.begin_episodes(self.passage.request, self.passage.wanted)
        observation, _, _, _, info = self._show(frame)
        return observation, info

    def step(self, action: Any) -> Step:
        """Play one step.

        Args:
            action: An element of `action_space`, with a world axis first in a batch.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the `info`.

        Raises:
            ActionError: The action does not fit. Nothing has changed.
            ResetNeededError: There is no episode yet.
        """
        core = self.core
        if self not in core.served:
            self.check_started()
            core.serve(self, self.passage.wanted if self.passage else frozenset(), only=False)
        presenter = self.presenter
        if core.watched:
            return self._show(self.play(presenter.read(action)))
        return presenter.show(self.advance(presenter.read(action)))

    def _show(self, frame: Frame) -> Step:
        step = self.presenter.show(frame)
        if self.passage is not None:
            self.passage.frame, self.passage.info = frame, dict(step[-1])
        return step

    def render(self, world: int = 0) -> Any:
        """Draw one world, and return what `render_mode` says."""
        return self.core.display(self, world)

    def load_config(self, config: Any = None, **overrides: Any) -> None:
        """Switch this layer and all below it to another scenario. A `reset` must follow.

        Args:
            config: A preset's name or a file, which replaces the scenario, or a mapping.
            overrides: Keys of the scenario. Without `config`, they amend the present one.

        Raises:
            ConfigError: The scenario cannot work here. The episode under way can go on.
        """
        layers = list(self.layers())
        before = [dict(vars(layer)) for layer in layers]
        old, spaces = self.core.simulator, (self.observation_space, self.action_space)
        try:
            self.core.switch_scenario(config, overrides)
            self.refresh()
            library = self.core.spaces_fixed_by
            if library and spaces != (self.observation_space, self.action_space):
                raise ConfigError(
                    f"That scenario has other spaces, which {library} cannot follow. "
                    "Make a new environment for it."
                )
        except BaseException:
            for layer, attributes in zip(layers, before, strict=True):
                vars(layer).clear()
                vars(layer).update(attributes)
            raise
        old.close()

    def send_messages(self, messages: Message | Iterable[Message]) -> None:
        """Send messages to teammates. If one of them is wrong, none is sent."""
        self.check_started()
        messages = [messages] if isinstance(messages, Message) else list(messages)
        mails = address(messages, self.view.teams, self.core.num_worlds)
        for message in messages:
            self._check_own(message.world, message.sender, "send")
        for mail in mails:
            self.post(mail)

    def receive_messages(
        self,
        agent_id: Any = None,
        agent: Any = None,
        *,
        world: int = 0,
        responses: bool | None = None,
    ) -> Any:
        """Empty the queue of `agent`, of the agent `(team, index)`, or of all that you play.

        With neither, the result is shaped like an action: by team, then by agent, as far as the
        seat has those. `responses` picks one of the two rounds.
        """
        if agent_id is not None and not isinstance(agent_id, tuple | list):
            agent_id, agent = None, agent_id
        if agent is not None:
            agent_id, world = (agent.TEAM, agent.index), agent.world
        check_index("world", world, self.core.num_worlds)
        take, teams = self.core.mailbox.take, self.view.teams
        if agent_id is None and self.view.seat == "agent":
            agent_id = teams[0].name, self.seated(world)
        if agent_id is None:
            queues = [[take(world, t.name, i, responses) for i in range(t.size)] for t in teams]
            return tuple(queues) if self.view.seat == "everyone" else queues[0]
        name, index = agent_id
        for team in teams:
            if team.name == name:
                check_index(team.name, index, team.size)
                self._check_own(world, index, "receive")
                return take(world, name, index, responses)
        raise MessageError(f"Cannot read the messages of team '{name}': you do not play it.")

    def exchange(
        self, contents: Any, team: str | None = None, reply: bool = False
    ) -> tuple[Array, Array]:
        """Send one array from each of your agents to its team, through the channel wrappers.

        Args:
            contents: `(agents, ...)` numbers, with a world axis first in a batch.
            team: The team that speaks. It is needed only if you play several.
            reply: Send it in the second round, as `Policy.reply` does. The rounds keep their
                delayed messages apart, and each may have its own shape.

        Returns:
            `inbox`, as `(recipient, sender, ...)` with zeros where nothing arrived, and `arrived`,
            as `(recipient, sender)`. Each agent also gets its own message. Of delayed messages
            from one sender, the newest counts.

        Raises:
            MessageError: The contents have another shape, or the seat is for one agent.
        """
        self.check_started()
        core, teams = self.core, [each for each in self.view.teams if team in (None, each.name)]
        if self.view.seat == "agent":
            raise MessageError("exchange is for a whole team. One agent uses send_messages.")
        if len(teams) != 1:
            played = " or ".join(repr(each.name) for each in self.view.teams)
            raise MessageError(f"Say which team speaks: team={played}.")
        radio = core.radio_of(teams[0])
        radio.post, worlds = self.post, all_worlds(self)
        contents = as_array(contents) if core.batched else np.asarray(as_array(contents))[None]
        radio.broadcast(worlds, contents, silent=None, is_response=reply)
        inbox, arrived = radio.inbox(radio.receive(worlds, None, reply), len(worlds))
        return (inbox, arrived) if core.batched else (inbox[0], arrived[0])

    def seated(self, world: int) -> int:
        """The index of the user's agent, in a single seat."""
        raise NotImplementedError

    def _check_own(self, world: int, index: int, verb: str) -> None:
        if self.view.seat == "agent" and index != self.seated(world):
            own = f"{self.view.teams[0].name} {self.seated(world)}"
            raise MessageError(f"You play {own}, and cannot {verb} as number {index}.")


@dataclass
class Passage:
    """Carries what `reset` and `step` cannot, past other people's wrappers on top of a layer."""

    wanted: Wanted = frozenset()
    request: Restart | None = None
    frame: Frame | None = None
    info: Info = field(default_factory=dict)


def all_worlds(layer: Layer) -> Array:
    return np.arange(layer.core.num_worlds)
