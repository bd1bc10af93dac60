"""The base environment: all teams of one simulator."""

import difflib
import functools
import inspect
import secrets
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, ClassVar, Literal, TypeAlias

import gymnasium
import numpy as np

from mate_like.core.arrays import Array, Tree, read_only
from mate_like.core.checks import one_of, whole_number
from mate_like.core.errors import ConfigError, ReadOnlyError, import_extra
from mate_like.core.frame import Frame
from mate_like.core.phases import RunPhase
from mate_like.core.samplers import Gaussian, Sampler, as_samplers
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.kernels.randomness import derive
from mate_like.stack.activity import Activity
from mate_like.stack.endings import Endings
from mate_like.stack.layer import Layer, Restart, all_worlds
from mate_like.stack.mail import Mail, Mailbox
from mate_like.stack.radio import Radio
from mate_like.stack.view import TeamView, View
from mate_like.stack.window import Window

Use: TypeAlias = Literal["gymnasium", "rows", "agents"]
"""Who plays a game whose teams are slots: a user of Gymnasium, one with a row for each slot, or one
who only meets the agents that are there."""


class MultiTeamEnv(Layer, gymnasium.Env[Any, Any]):
    """Plays every team of a `Simulator`: actions, observations and rewards are tuples by team.

    Args:
        simulator: The game and its worlds.
        render_mode: As in Gymnasium.
        batched: Every value has a leading world axis, and the spaces describe one world.
        done_condition: Whether an episode ends when "any" or "all" of its agents have finished.
        phase: A `RunPhase` or its name.
        randomize: Parameters to draw for each episode: samplers, numbers or ranges, by name.

    Raises:
        ConfigError: An option cannot work.
    """

    core: "MultiTeamEnv"
    phase: RunPhase
    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012 - Gymnasium's convention
    AGENTS: ClassVar[Mapping[str, Mapping[str, str]]] = {}  # team, name, `module:Class`
    DEFAULT_AGENT: ClassVar[str] = "random"
    PER_WORLD: ClassVar = frozenset(["state", "read", "episode_seed", "parameter"])
    is_evaluating = False  # whether a `Spectator` plays it, as in `evaluate` and `watch`
    is_base = True
    # Of games whose teams are slots, such as Unity's.
    usual_sizes: Mapping[str, int] = {}  # by team, its slots without the spare ones
    has_one_agent = False
    byte_images = False  # learners get its images as bytes, although it has floats

    @classmethod
    def game_for(cls, config: Mapping[str, Any], team: str, observation: Tree) -> GameSpec:
        """The game that a lone agent is in, from its policy's scenario and what it sees."""
        raise ConfigError("In this game, a policy can only play in a seat.")

    @classmethod
    def without_rules(cls, game: GameSpec) -> GameSpec:
        """The game without what users' rules append to its observations and actions."""
        return game

    def __init__(
        self,
        simulator: Simulator,
        render_mode: str | None = None,
        batched: bool = False,
        done_condition: str = "any",
        phase: RunPhase | str = RunPhase.TRAIN,
        randomize: Mapping[str, Any] | None = None,
    ) -> None:
        self.done_condition = one_of("done_condition", str(done_condition).lower(), ["any", "all"])
        self.phase_observers: list[Any] = []
        self.set_phase(phase)
        self.core = self
        self.activity = Activity(simulator.num_worlds)
        self.spaces_fixed_by = ""  # a library that cannot follow a change of spaces
        self.num_worlds = simulator.num_worlds
        self.batched = batched or self.num_worlds > 1
        self.render_mode = render_mode
        # Whether a step does more than return its values.
        self.watched = render_mode in ("human", "rgb_array_list")
        self.pictures: list[list[Array]] = [[] for _ in range(self.num_worlds * self.watched)]
        self.window = Window(simulator.spec.name, simulator.spec.render_fps)
        # The seeds of each world's next episode. They are drawn at the first reset, so that
        # copies made before it differ.
        self.streams: Array | None = None
        self.seeds = np.zeros(self.num_worlds, np.uint64)  # of the episodes under way
        self.samplers = as_samplers(randomize or {})
        self.attach(simulator)
        self._protect_settings()

    def build(self, config: Any, overrides: Mapping[str, Any]) -> Simulator:
        """A simulator for another scenario."""
        raise ConfigError("This environment was given its simulator, and cannot make another.")

    def attach(self, simulator: Simulator) -> None:
        """Play on `simulator` from the next reset on."""
        self.simulator = simulator
        self.game = game = simulator.spec
        modes = ["rgb_array", "rgb_array_list"] if game.render_fps else []
        if modes and find_spec("pygame"):
            modes.append("human")
        self.metadata = {"render_modes": modes, "render_fps": game.render_fps}
        if self.render_mode == "human":
            import_extra("pygame", "window")
        if self.render_mode is not None:
            one_of("render_mode", self.render_mode, self.metadata["render_modes"])
        self.state_space = game.state_space
        self.check_samplers(self.samplers)
        self.endings = Endings(game, self.num_worlds, self.done_condition)
        self.mailbox = Mailbox()
        self.traffic: dict[int, Array] = {}  # by team, if the game counts delivered messages
        self.radios: dict[int, Radio] = {}  # by team, for `exchange`
        self.wanted: Wanted = frozenset()
        self.served: list[Layer] = []
        self.asked: Wanted = frozenset()  # by the last of them
        self.drawn: dict[str, Array] = {}  # by world, the parameters that any episode has changed
        for team in game.teams:
            setattr(self, f"num_{team.name}s", team.size)
        self.show_as(View.of(game))

    def switch_scenario(self, config: Any, overrides: Mapping[str, Any]) -> None:
        """Attach a simulator for another scenario."""
        self.settings = None
        self.attach(self.build(config, overrides))
        self._protect_settings()

    def _protect_settings(self) -> None:
        counts = [name for name in vars(self) if name.startswith("num_")]
        computed = _properties_of(type(self))
        options = "done_condition", "phase", "randomize", "render_mode"
        self.protect([*self.game.config, *counts, *computed, *options])

    def change_setting(self, name: str, value: Any) -> None:
        parameters = {each.replace(".", "_"): each for each in self.game.parameters}
        if name == "phase":
            self.set_phase(value)
            return
        if name in parameters:
            advice = f"Call set_parameters({{'{parameters[name]}': ...}})."
        elif name in self.game.config:
            advice = f"Call load_config({name}=...)."
        elif name in ("done_condition", "randomize", "render_mode"):
            advice = f"Give {name}= when you make the environment."
        else:
            advice = "Call load_config, or edit state() for reset(options={'state': ...})."
        raise ReadOnlyError(f"Assigning {name} would not change the game. {advice}")

    @property
    def can_pause(self) -> bool:
        return self.simulator.can_pause

    @property
    def episode_seed(self) -> Any:
        """The seed of the episode under way: `reset(seed=...)` plays it again in one world."""
        self.check_started()
        return self.seeds.copy() if self.batched else self.seeds.item()

    def parameter(self, name: str) -> Any:
        """A parameter in the episode under way; in a batch where it varies, one for each world."""
        name = one_of("parameter", name, self.game.parameters)
        if name not in self.drawn:
            return self.game.parameters[name].default
        return read_only(self.drawn[name].copy()) if self.batched else self.drawn[name].item()

    def serve(self, top: Layer, wanted: Wanted, only: bool) -> None:
        """Have the simulator compute what `top` shows, alone or besides what it does already."""
        if self.served == [top] and self.asked == wanted:
            return
        if only or top not in self.served:
            self.asked = wanted
            needed = top.require(top.view.observations | wanted)
            self.wanted = needed if only else self.wanted | needed
            self.served = [top] if only else [*self.served, top]

    def request(self, seed: Any, options: Mapping[str, Any] | None) -> Restart:
        """What a user's `reset` asks for: world i gets `seed + i`, or its entry in a list."""
        seeds: Sequence[int | None] | None = None
        if self.batched and isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_worlds:
                raise ConfigError(f"Expected {self.num_worlds} seeds, got {len(seed)}.")
            seeds = [None if each is None else whole_number("seed", each, 0) for each in seed]
        elif seed is not None:
            seed = whole_number("seed", seed, 0)
            seeds = range(seed, seed + self.num_worlds)
            gymnasium.Env.reset(self, seed=seed)
        if options:
            _check_spelling(options)
        return Restart(all_worlds(self), seeds, options or {})

    def require(self, wanted: Wanted) -> Wanted:
        return wanted

    def restart(self, request: Restart) -> Frame:
        worlds = request.worlds
        if self.streams is None:
            self.streams = np.arange(self.num_worlds, dtype=np.uint64) + secrets.randbits(63)
        streams = self.streams[worlds]
        for row, seed in enumerate(request.seeds or ()):
            if seed is not None:
                streams[row] = seed % 2**64
        keys = derive(streams, "episode")
        episodes = Episodes(worlds, keys, self._parameters(request, keys), self._states(request))
        frame = self.simulator.reset(episodes, self.wanted)
        self.streams[worlds] = derive(streams, "next")
        self.seeds[worlds] = streams
        if self.drawn or episodes.parameters:
            self._note_parameters(episodes)
        self.activity.begin(worlds)
        self.mailbox.forget(worlds)
        for radio in self.radios.values():
            radio.begin(worlds)
        if self.endings.ended:
            self.endings.begin(worlds)
        if not self.started:
            self.started = True
        frame.keys, frame.over = keys, frame.terminated | frame.truncated
        return frame

    def set_phase(self, phase: RunPhase | str) -> None:
        """Tell the observers in the order of their registration. Each has `update(phase)`."""
        vars(self)["phase"] = RunPhase.of(phase)
        self.deterministic = True if self.phase is RunPhase.TEST else None
        for observer in list(self.phase_observers):
            getattr(observer, "update", observer)(self.phase)

    def register_observer(self, observer: Any) -> None:
        if not callable(getattr(observer, "update", observer)):
            raise ConfigError(f"An observer is a function, or has update(phase); not {observer!r}.")
        self.phase_observers.append(observer)

    def unregister_observer(self, observer: Any) -> None:
        self.phase_observers = [each for each in self.phase_observers if each != observer]

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """From now on, give each new episode these numbers, or draws from these samplers."""
        self.samplers = self.samplers | self.check_samplers(as_samplers(parameters))

    def check_samplers(self, samplers: dict[str, Sampler]) -> dict[str, Sampler]:
        """The same samplers, if the game allows all that they can draw."""
        self.game.check_parameters(
            {
                name: np.array(s.mean if isinstance(s, Gaussian) else s.bounds)
                for name, s in samplers.items()
            }
        )
        return samplers

    def planned_parameters(
        self, request: Restart, keys: Array, given: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Those that a game sets by itself, unless they are `given` by the user."""
        return {}

    def _parameters(self, request: Restart, keys: Array) -> dict[str, Array]:
        samplers = {} if self.phase is RunPhase.TEST else self.samplers
        if (given := request.options.get("parameters")) is not None:
            samplers = samplers | self.check_samplers(as_samplers(given))
        allowed = self.game.parameters
        drawn = {
            name: sampler.draw(derive(keys, "parameter", name)).clip(
                allowed[name].low, allowed[name].high
            )
            for name, sampler in samplers.items()
        }
        return self.planned_parameters(request, keys, drawn) | drawn

    def _note_parameters(self, episodes: Episodes) -> None:
        for name in self.drawn.keys() | episodes.parameters.keys():
            default = self.game.parameters[name].default
            if name not in self.drawn:
                self.drawn[name] = np.full(self.num_worlds, float(default))
            self.drawn[name][episodes.worlds] = episodes.parameters.get(name, default)

    def _states(self, request: Restart) -> Array | None:
        given = request.options.get("state")
        if given is None:
            return None
        shape = self.game.state_shape()
        try:
            states = np.asarray(given, np.float64)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"A state must be an array of numbers: {error}") from None
        if states.shape not in (shape, (self.num_worlds, *shape)):
            raise ConfigError(f"Expected a state of shape {shape}, got {states.shape}.")
        return np.broadcast_to(states, (self.num_worlds, *shape))[request.worlds]

    def advance(self, actions: list[Tree]) -> Frame:
        if (self.activity.paused is not None or self.endings.held) and self.can_pause:
            self.simulator.pause(self.activity.resting)
        if self.endings.ended:
            frame = self.simulate(actions)
            self.endings.apply(frame)
        elif (frame := self.simulator.step(actions, self.wanted)).over is None:
            frame.over = frame.terminated | frame.truncated
        self.activity.over = frame.over
        if self.mailbox.delivered or self.mailbox.unread:
            frame.messages = self.mailbox.hand_over(self.activity.paused)
        return frame

    def simulate(self, actions: list[Tree]) -> Frame:
        """A step of a game whose agents end by themselves, before the done condition."""
        return self.simulator.step(actions, self.wanted)

    def post(self, mail: Mail) -> None:
        self.mailbox.accept(mail)

    def radio_of(self, team: TeamView) -> Radio:
        """What carries the user's arrays for this team."""
        if team.index not in self.radios:
            name = self.game.teams[team.index].name
            where = self.post, self.mailbox, team, name, self.num_worlds
            self.radios[team.index] = Radio(*where, self.simulator.threads)
        return self.radios[team.index]

    def read(self, name: str) -> Any:
        """One of the game's optional fields, as it is now."""
        self.check_started()
        values = self.simulator.read(frozenset([one_of("field", name, self.game.fields)]))[name]
        if self.batched:
            return values
        return values.item() if values.ndim == 1 else values[0]

    def state(self) -> Any:
        """The whole state of the game, for a central critic or `reset(options={"state": ...})`."""
        return self.read("state")

    def picture(self, world: int) -> Array:
        return self.simulator.render(world)

    def display(self, top: Layer, world: int) -> Array | list[Array] | None:
        if self.render_mode is None:
            gymnasium.logger.warn("render() needs an environment made with a render_mode.")
            return None
        top.check_started()
        world = whole_number("world", world, 0, self.num_worlds - 1)
        if self.render_mode == "rgb_array_list":
            pictures, self.pictures[world] = self.pictures[world], []
            return pictures
        if self.render_mode == "rgb_array":
            return top.picture(world)
        self.window.show(top.picture(world))
        return None

    def record(self, top: Layer, worlds: Array, begun: bool) -> None:
        """Draw these worlds after a step or a reset, if the render mode asks for that."""
        if self.render_mode == "human" and 0 in worlds:
            self.window.show(top.picture(0))
        elif self.render_mode == "rgb_array_list":
            for world in worlds.tolist():
                if begun:
                    self.pictures[world].clear()
                self.pictures[world].append(top.picture(world))

    def close(self) -> None:
        self.window.close()
        self.simulator.close()


@functools.cache
def _properties_of(kind: type) -> list[str]:
    return [name for name, _ in inspect.getmembers(kind, inspect.isdatadescriptor)]


def _check_spelling(options: Mapping[str, Any]) -> None:
    """Unknown options must pass, for PettingZoo's tests and for other people's wrappers."""
    known = "state", "parameters", "reset_mask"
    for name in options.keys() - known:
        if meant := difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.82):
            raise ConfigError(f"Unknown option of reset {name!r}. Did you mean '{meant[0]}'?")
    if "reset_mask" in options:
        raise ConfigError("reset_mask is an option of make_vec's environments.")
